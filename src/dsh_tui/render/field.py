"""A line to type in."""

from __future__ import annotations

from textual.geometry import Size
from textual.reactive import var
from textual.widgets import Input

from dsh_tui.text import visible


class Field(Input):
    virtual_size = var(Size(0, 0))  # its own size is fixed, so a letter need not lay the screen out again

    def on_mount(self) -> None:
        self.validate_on = set()  # it has no validators, and being found valid would restyle it

    def validate_value(self, value: str) -> str:
        """It may start with a title, a path or a model's id, or get a paste, and Textual draws it as it is."""
        return visible(value).replace("\n", " ").replace("\t", " ")

    def watch_has_focus(self, value: bool) -> None:
        """No style depends on it, so none is applied again."""
