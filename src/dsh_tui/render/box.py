"""Containers that only arrange their children."""

from __future__ import annotations

from textual.containers import Horizontal, Vertical
from textual.geometry import Region, Size
from textual.reactive import var
from textual.strip import Strip

from dsh_tui.render.canvas import Canvas


class Column(Vertical):
    """It paints nothing, so the screen shows in its gaps. Textual would paint it under each child's every line."""

    virtual_size = var(Size(0, 0))  # as for a Canvas

    def rehearse(self, size: Size) -> None:
        """As for a Canvas. Textual keeps the arrangement too."""
        for place in self.arrange(size).placements:
            if isinstance(place.widget, Canvas | Column):
                place.widget.rehearse(place.region.size)

    def render_lines(self, crop: Region) -> list[Strip]:
        return []


class Row(Horizontal, Column):
    pass
