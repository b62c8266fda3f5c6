"""Ask for one line of text."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from os.path import commonprefix
from pathlib import Path

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.widgets import Input

from dsh_core import DshError
from dsh_tui import wording
from dsh_tui.composer.files import entries
from dsh_tui.dialogs.dialog import Dialog, Words
from dsh_tui.locales import later
from dsh_tui.render.field import Field
from dsh_tui.text import one_line

MAX_FOLDERS = 24


class Prompt(Dialog[str]):
    """Stays open, with the text and the reason, for as long as `accept` raises."""

    def __init__(
        self,
        title: str,
        about: str,
        accept: Callable[[str], Awaitable[object]] | None = None,
        *,
        keys: Sequence[tuple[str, ...]] = (("Enter", later("confirm")), ("Esc", later("cancel"))),
        text: str = "",
        secret: bool = False,
        folders: Path | None = None,
    ) -> None:
        """With `folders`, Tab completes the path of a folder, starting from that one."""
        super().__init__(title, about, [("Tab", later("complete")), *keys] if folders else keys)
        self._folders, self._found = folders, Words(classes="about")
        self._found.display = False
        self._accept, self._secret, self._text = accept, secret, text
        self._problem = Words(classes="problem")

    def content(self) -> ComposeResult:
        yield (field := Field(self._text, password=self._secret))
        field.cursor_blink = False
        yield self._found
        yield self._problem

    async def key_tab(self, event: events.Key) -> None:
        if not self._folders:
            return
        event.stop()
        field = self.query_one(Input)
        found = await asyncio.to_thread(entries, self._folders, field.value, only_folders=True)
        if len(shared := commonprefix(found)) >= len(field.value):  # noqa: RUF071
            field.value, field.cursor_position = shared, len(shared)
        names = [f"{one_line(Path(path).name)}/" for path in found[:MAX_FOLDERS]] + ["…"] * (len(found) > MAX_FOLDERS)
        self._found.update(Text("  ".join(names)))
        self._found.display, self._problem.display = len(found) > 1, False

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            if self._accept and event.value.strip():
                await self._accept(event.value.strip())
        except DshError as error:
            self._problem.update(Text(wording.said(str(error))))
            self._problem.display = True
        else:
            self.dismiss(event.value.strip())
