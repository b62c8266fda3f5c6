"""The frame that the modal dialogs share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.geometry import Region
from textual.strip import Strip
from textual.widgets import Static

from dsh_tui.dialogs.overlay import Overlay
from dsh_tui.locales import later
from dsh_tui.render.bar import Bar
from dsh_tui.render.hints import hints
from dsh_tui.text import visible

T = TypeVar("T")


class Words(Static, inherit_css=False):
    """Styles of its own would have the whole stylesheet read again when the first dialog opens."""


class _Frame(Vertical):
    def render_lines(self, crop: Region) -> list[Strip]:
        """Every line between the first and the last is the same, so one is drawn."""
        draw, last = super().render_lines, self.outer_size.height - 1
        (top,), (side,), (bottom,) = (draw(Region(crop.x, y, crop.width, 1)) for y in (0, min(1, last), last))
        return [top if y == 0 else bottom if y == last else side for y in crop.line_range]


class Dialog(Overlay[T | None]):
    """Esc dismisses it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "dismiss(None)", priority=True)]

    def __init__(self, title: str, about: str, keys: Sequence[tuple[str, ...]]) -> None:
        super().__init__()
        self._title, self._about, self._keys = title, about, keys

    def content(self) -> ComposeResult:
        yield from ()

    async def on_key(self, event: events.Key) -> None:
        """A function key that is shown with an action runs it."""
        for key, _, *name in self._keys:
            if name and key.startswith("F") and key.lower() == event.key:
                await self.run_action(name[0])

    def compose(self) -> ComposeResult:
        with _Frame(classes="dialog"):
            yield Words(Text(visible(self._title)), classes="title")
            if self._about:
                yield Words(Text(visible(self._about)), classes="about")
            yield from self.content()
            yield Bar(lambda width, look: [hints(self._keys, width, look)], id="dialog-keys")


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "dismiss(True)"), Binding("n", "dismiss(False)")]

    def __init__(self, title: str, about: str, yes: str, no: str = later("cancel")) -> None:
        super().__init__(title, about, [("y", yes, "dismiss(True)"), ("n", no, "dismiss(False)")])
