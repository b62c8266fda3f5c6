"""The base of our widgets: lines on Textual's Line API, of which only the changed ones are painted again."""

from __future__ import annotations

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual import events
from textual.filter import ANSIToTruecolor
from textual.geometry import Region, Size
from textual.reactive import var
from textual.strip import Strip
from textual.widget import Widget

from dsh_tui.render.layout import fitted, to_strip
from dsh_tui.render.look import Look, look_of


def action(name: str) -> Style:
    """Makes a span run one of our own actions, on the nearest widget that has it, when it is clicked."""
    return Style.from_meta({"action": name})


class Canvas(Widget):
    """It has no border or padding of its own, which lets it skip Textual's cache of styled lines."""

    ALLOW_SELECT = False
    virtual_size = var(Size(0, 0))  # nothing here scrolls by it, and a change would lay the screen out a second time

    _rehearsing: Size | None = None

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._strips: list[Strip] = []
        self._known: dict[object, Strip] = {}
        self._base: Style | None = None
        self._drawn_at = Size(0, 0)

    @property
    def size(self) -> Size:
        return self._rehearsing or self.region.size

    @property
    def look(self) -> Look:
        return look_of(self.app.theme_variables)

    @property
    def base(self) -> Style:
        self._base = self._base or self.rich_style
        return self._base

    def lines(self, width: int, height: int) -> Sequence[Text]:
        """What to show now."""
        return []

    def strips(self, width: int, height: int) -> list[Strip]:
        known, self._known, strips = self._known, {}, []
        for line in self.lines(width, height)[:height]:
            key = (line.plain, tuple(line.spans), line.style, width, self.base)
            strips.append(self._known.setdefault(key, known.get(key) or to_strip(line, width, self.base)))
        return strips

    def redraw(self) -> None:
        # While it is hidden that is no size, so that its old lines are not painted once it shows again.
        width, height = self._drawn_at = self.size
        if not (width and height):
            return
        old, self._strips = self._strips, self.strips(width, height)
        changed = [y for y in range(height) if not _same(old[y : y + 1], self._strips[y : y + 1])]
        if changed:
            self.refresh(Region(0, changed[0], width, changed[-1] - changed[0] + 1))

    def redraw_when_painted(self) -> None:
        """For when its size is about to change, so that drawing now would be wasted."""
        self._drawn_at = Size(0, 0)
        self.refresh()

    def rehearse(self, size: Size) -> None:
        """Fill its caches for that size while it is hidden."""
        self._rehearsing = size
        self._drawn(size)
        self._rehearsing = None

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width, self.base)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._dirty_regions.clear()
        size = self.size
        if self._drawn_at != size:  # Textual paints before it reports that a widget shows or has a new size
            self._drawn_at, self._strips = size, self._drawn(size)
        strips = fitted(self._strips, crop, self.base)
        for line_filter in self.get_line_filters():
            if not isinstance(line_filter, ANSIToTruecolor):  # we use no ANSI colours
                background = self.background_colors[1]
                strips = [strip.apply_filter(line_filter, background) for strip in strips]
        return strips

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._base = None
        self.call_next(self.redraw)

    def watch_has_focus(self, value: bool) -> None:
        """Not `on_focus`, which runs before this is set. No style depends on it, so none is applied again."""
        self.redraw()

    def on_hide(self) -> None:
        self._drawn_at = Size(0, 0)

    async def on_click(self, event: events.Click) -> None:
        if name := event.style.meta.get("action"):
            method = f"action_{name.partition('(')[0]}"
            await self.app.run_action(name, next(node for node in self.ancestors_with_self if hasattr(node, method)))
        else:
            self.clicked(event.x, event.y)

    def clicked(self, x: int, y: int) -> None:
        """A click on anything but an action."""

    def _drawn(self, size: Size) -> list[Strip]:
        """A tiny terminal may leave it no room, which `strips` need not think of."""
        return self.strips(*size) if size.area else []


def _same(old: list[Strip], new: list[Strip]) -> bool:
    return len(old) == len(new) and all(a is b or a == b for a, b in zip(old, new, strict=True))
