"""Something to read and scroll."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Size

from dsh_tui.dialogs.dialog import Dialog
from dsh_tui.locales import later
from dsh_tui.render.blocks import Report
from dsh_tui.reports.blocks import Block


class Fitting(Report):
    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return self.height_at(width, container.height - 2)  # a line shows above the dialog, and one below


class Reader(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,q,f1", "dismiss(None)")]

    def __init__(self, title: str, blocks: Sequence[Block], classes: str = "wide") -> None:
        super().__init__(title, "", [("↑↓", later("scroll")), ("Esc", later("close"), "dismiss(None)")])
        self._blocks = blocks
        self.add_class(classes)

    def content(self) -> ComposeResult:
        yield Fitting(self._blocks)
