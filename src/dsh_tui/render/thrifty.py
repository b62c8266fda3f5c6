"""The base of the main screen and the dialogs: a key costs one paint, where Textual would make up to four."""

from __future__ import annotations

import asyncio
from typing import TypeVar

import textual.screen
from textual._compositor import Compositor, ReflowResult
from textual.geometry import Region, Size
from textual.reactive import var
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

T = TypeVar("T")

# Textual waits for its own 60 Hz timer before it paints, which a key's echo would pay for. We pace the frames already.
vars(textual.screen)["UPDATE_PERIOD"] = 0.001


class _Compositor(Compositor):
    def reflow(self, parent: Widget, size: Size) -> ReflowResult:
        result = super().reflow(parent, size)
        self._full_map_invalidated = False  # or the next widget to ask for its size would have it all done again
        return result


class Thrifty(Screen[T]):
    focused = var[Widget | None](None, init=False)  # or each change of it would paint the whole screen again
    paints = True

    def __init__(self) -> None:
        super().__init__()
        self._compositor = _Compositor()

    async def on_idle(self) -> None:
        """Textual paints next. Every widget that the same key changed gets to report first."""
        await asyncio.sleep(0)

    def render_lines(self, crop: Region) -> list[Strip]:
        """It lies under every changed line, and is only ever a background."""
        return [Strip.blank(crop.width, self.visual_style.rich_style)] * crop.height

    def _screen_resized(self, size: Size) -> None:
        if size != self._compositor.size:  # else the layout that gave it this size would be repeated
            super()._screen_resized(size)

    def _compositor_refresh(self) -> None:
        if self.paints and not self._repaint_required:  # else a paint of everything is about to follow
            super()._compositor_refresh()
