"""The line in which a search is typed. It shows only while it has the keys."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Input

from dsh_tui.locales import t
from dsh_tui.render.field import Field
from dsh_tui.render.search import warm_up


class Query(Field):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel"), Binding("enter", "keep")]

    @dataclass
    class Typed(Message):
        text: str

    class Closed(Message):
        pass

    def open(self, text: str) -> None:
        self.cursor_blink, self.placeholder, self.value, self.display = False, t("Search"), text, True
        self.screen.set_focus(self)
        self.run_worker(warm_up(), group="warm-up")

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self.post_message(self.Typed(event.value))

    def on_blur(self) -> None:
        self.display = False

    def action_cancel(self) -> None:
        self.value = ""
        self.action_keep()

    def action_keep(self) -> None:
        self.post_message(self.Closed())
