"""Edit a few lines of text."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import TextArea

from dsh_core import DshError
from dsh_tui import wording
from dsh_tui.dialogs.dialog import Dialog, Words
from dsh_tui.locales import later
from dsh_tui.text import visible


class TextEditor(Dialog[str]):
    """Stays open, with the text and the reason, for as long as `accept` raises."""

    DEFAULT_CLASSES = "wide"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "save", priority=True)]

    def __init__(self, title: str, text: str, accept: Callable[[str], Awaitable[object]]) -> None:
        super().__init__(title, "", [("Ctrl+S", later("save"), "save"), ("Esc", later("cancel"), "dismiss(None)")])
        self._accept, self._problem = accept, Words(classes="problem")
        self._area = TextArea(visible(text), highlight_cursor_line=False)
        self._area.cursor_blink = False

    def content(self) -> ComposeResult:
        yield from (self._area, self._problem)

    async def action_save(self) -> None:
        try:
            await self._accept(self._area.text)
        except DshError as error:
            self._problem.update(Text(wording.said(str(error))))
            self._problem.display = True
        else:
            self.dismiss(self._area.text)
