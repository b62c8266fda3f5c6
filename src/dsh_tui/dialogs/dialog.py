"""What the modal dialogs share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from dsh_tui.dialogs.frame import Frame, Framed
from dsh_tui.dialogs.overlay import Overlay
from dsh_tui.locales import later

T = TypeVar("T")


class Words(Static, inherit_css=False):
    """Styles of its own would have the whole stylesheet read again when the first dialog opens."""


class Dialog(Overlay[T | None]):
    """Esc dismisses it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "dismiss(None)", priority=True)]

    def __init__(self, title: str, about: str, keys: Sequence[tuple[str, ...]]) -> None:
        super().__init__()
        self._title, self._about, self._keys = title, about, keys

    @property
    def layout(self) -> Framed:
        return Framed()

    def content(self) -> ComposeResult:
        yield from ()

    async def on_key(self, event: events.Key) -> None:
        """A function key that is shown with an action runs it."""
        for key, _, *name in self._keys:
            if name and key.startswith("F") and key.lower() == event.key:
                await self.run_action(name[0])

    def compose(self) -> ComposeResult:
        yield Frame(self._title, self._about, self._keys)
        yield from self.content()


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "dismiss(True)"), Binding("n", "dismiss(False)")]

    def __init__(self, title: str, about: str, yes: str, no: str = later("cancel")) -> None:
        super().__init__(title, about, [("y", yes, "dismiss(True)"), ("n", no, "dismiss(False)")])
