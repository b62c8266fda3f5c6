"""A dialog's border, title and keys, and the layout that puts its content inside them.

They are one widget, beside the content and not around it, since each widget and each level of nesting adds about 2 ms
to the key that opens a dialog.
"""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text
from textual.geometry import NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, WidgetPlacement
from textual.layouts.vertical import VerticalLayout
from textual.widget import Widget

from dsh_tui.render.canvas import Canvas
from dsh_tui.render.hints import hints
from dsh_tui.render.layout import clip, wrap
from dsh_tui.text import visible

CONTENT_INSET = 2
TEXT_INSET = 3
LINES_BELOW = 2  # the keys and the border
LEAST_CONTENT = 2  # lines, which a long heading leaves free in a small terminal


class Frame(Canvas):
    def __init__(self, title: str, about: str, keys: Sequence[tuple[str, ...]]) -> None:
        super().__init__(id="frame")
        self._title, self._about, self._keys = visible(title), visible(about), keys

    def heading(self, width: int, height: int) -> list[Text]:
        """What stands between the border and the content."""
        texts = (Text(self._title, self.look.bold), Text(self._about, self.look.muted))
        lines = [line for text in texts if text for line in (*wrap(text, width - 2 * TEXT_INSET), Text())]
        return lines[: max(height - 1 - LINES_BELOW - LEAST_CONTENT, 0)]

    def lines(self, width: int, height: int) -> list[Text]:
        edge, room, gap = self.look.edge, width - 2 * TEXT_INSET, " " * (TEXT_INSET - 1)

        def between_sides(line: Text) -> Text:
            return Text.assemble(("│", edge), gap, clip(line, room), gap, ("│", edge))

        heading = [*map(between_sides, self.heading(width, self.screen.size.height))]
        return [
            Text(f"╭{'─' * (width - 2)}╮", edge),
            *heading,
            *[between_sides(Text())] * (height - 1 - len(heading) - LINES_BELOW),
            between_sides(hints(self._keys, room, self.look)),
            Text(f"╰{'─' * (width - 2)}╯", edge),
        ]


class Framed(VerticalLayout):
    """The first child is a Frame, as tall as the others need. They give way to its keys in a small terminal."""

    def arrange(self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True) -> ArrangeResult:
        frame, *content = children
        assert isinstance(frame, Frame)
        (outer,) = super().arrange(parent, [frame], size)
        width = outer.region.width
        top = 1 + len(frame.heading(width, size.height))
        room = Region(CONTENT_INSET, top, max(width - 2 * CONTENT_INSET, 0), max(size.height - top - LINES_BELOW, 0))
        inner = WidgetPlacement.translate(super().arrange(parent, content, room.size), room.offset)
        bottom = min(max((place.region.bottom + place.margin.bottom for place in inner), default=top), room.bottom)
        return [
            outer._replace(region=Region(0, 0, width, bottom + LINES_BELOW)),
            *(place._replace(region=place.region.intersection(room), margin=NULL_SPACING) for place in inner),
        ]
