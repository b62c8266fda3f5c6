"""A modal screen over a dimmed picture of the one below."""

from __future__ import annotations

from functools import lru_cache
from typing import TypeVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.await_remove import AwaitRemove
from textual.color import Color
from textual.geometry import Region
from textual.renderables.background_screen import BackgroundScreen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets._toast import ToastRack

from dsh_tui.render.layout import fitted
from dsh_tui.render.thrifty import Thrifty

T = TypeVar("T")


class Overlay(Thrifty[T]):
    paints = False  # until it has been laid out, which takes Textual three rounds

    def __init__(self) -> None:
        super().__init__()
        self._backdrop: list[Strip] = []

    @property
    def is_modal(self) -> bool:
        """A ModalScreen would bring styles of its own, and so have the whole stylesheet read again."""
        return True

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        if not self.paints:
            event.refresh_styles = False  # they were applied a moment ago
            self.call_after_refresh(self._appear)

    def expect_toasts(self) -> None:
        if not self.query_children(ToastRack):
            self.mount(ToastRack())

    def remove(self) -> AwaitRemove:
        """With no parent named, Textual does not lay out and paint the screen below twice more."""
        return self.app._prune(self)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual would take the picture through Rich and back, at three times the cost."""
        if self.styles.background.a == 1:
            return super().render_lines(crop)
        if self._dirty_regions or not self._backdrop:
            self._dirty_regions.clear()
            stack, tint = self.app.screen_stack, self.styles.background
            below = stack[stack.index(self) - 1]._compositor.render_strips()
            self._backdrop = [
                Strip([Segment(text, _dimmed(style, tint)) for text, style, _ in line], line.cell_length)
                for line in below
            ]
        return fitted(self._backdrop, crop, self.rich_style)  # for a moment after a resize, it has its old size

    def _extend_compose(self, widgets: list[Widget]) -> None:
        """The rack for toasts can wait until there is one."""

    def _appear(self) -> None:
        self.paints = True
        self._compositor_refresh()


@lru_cache(256)
def _dimmed(style: Style | None, tint: Color) -> Style | None:
    (segment,) = BackgroundScreen.process_segments([Segment("", style)], tint)
    return segment.style
