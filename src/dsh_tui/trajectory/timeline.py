"""Three tracks of bars above the rows. Drawing looks up one record for each cell, however long the session."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import groupby, pairwise
from operator import itemgetter

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual import events

from dsh_core import ModelRecord, Record, Session, now
from dsh_tui import formats, wording
from dsh_tui.locales import t
from dsh_tui.render.canvas import Canvas, action
from dsh_tui.render.layout import clip
from dsh_tui.render.look import Look
from dsh_tui.render.search import Search
from dsh_tui.trajectory.rows import colour
from dsh_tui.trajectory.tracks import Tracks, extent

RIGHT = 2
WIDEST_BAR = 6  # cells, at equal widths
_TRACKS = range(len(wording.TRACKS))
_REVERSE = Style(reverse=True)


class Timeline(Canvas):
    _tracks: Tracks

    def __init__(self, search: Search, on_pick: Callable[[Record], None]) -> None:
        super().__init__(id="timeline")
        self.real_time = False
        self._search, self._on_pick = search, on_pick
        self._session: Session | None = None
        self._selected: Record | None = None
        self._zoom, self._left = 1, 0.0
        self._dragged = False
        self._bars: list[Text] = []
        self._bars_key: object = None

    def show(self, session: Session) -> None:
        self._session, self._tracks, self._selected = session, Tracks(session), None
        self._zoom, self._left, self._bars_key = 1, 0.0, None

    def follow(self, selected: Record | None) -> None:
        self._tracks.catch_up()
        if selected is not self._selected:
            self._selected = selected
            if selected and not self._left <= extent(selected, self.real_time)[0] < self._left + self._span():
                self._centre()
        self.redraw()

    def action_scale(self) -> None:
        self.real_time, self._zoom = not self.real_time, 1
        self.redraw()

    def zoom(self, direction: int, around: int | None = None) -> None:
        """Around a column, or else around the selection."""
        fraction = ((around or 0) - _left_margin()) / self._cells()
        point = self._left + fraction * self._span()
        closest = self._cells() * (1 if self.real_time else 1 / WIDEST_BAR)
        if direction < 0 or self._span() > closest:
            self._zoom = self._zoom * 2 if direction > 0 else max(self._zoom // 2, 1)
        self._left = point - fraction * self._span()
        if around is None:
            self._centre()
        self.redraw()

    def pan(self, cells: float) -> None:
        self._left += cells * self._span() / self._cells()
        self.redraw()

    def lines(self, width: int, height: int) -> list[Text]:
        if not self._session:
            return []
        self._left = max(min(self._left, self._span() * (self._zoom - 1)), 0)
        edges = self._edges()
        session, search = self._session, self._search
        key = (edges[0], edges[-1], width, session.last.seq, self._tracks.seen, self.real_time, search.query, self.look)
        if key != self._bars_key or session.trajectory.reply:
            self._bars_key, self._bars = key, [self._track(track, edges) for track in _TRACKS]
        first, last = extent(self._selected, self.real_time) if self._selected else (-1, -1)
        start = bisect_right(edges, first) - 1
        end = min(max(bisect_left(edges, last), start + 1), len(edges) - 1)
        lines = []
        for name, bars in zip(wording.TRACKS, self._bars, strict=True):
            (line := bars.copy()).stylize_before(self.look.cursor, max(start, 0), max(end, 0))
            lines.append(Text.assemble(clip(Text(f"  {t(name)}", self.look.faint), _left_margin()), line))
        return [*lines, self._axis(edges)]

    def clicked(self, x: int, y: int) -> None:
        if self._session and _left_margin() <= x < _left_margin() + self._cells() and not self._dragged:
            edges = self._edges()[x - _left_margin() : x - _left_margin() + 2]
            found = (self._records(track, edges)[0] for track in (*_TRACKS[y : y + 1], *_TRACKS))
            if record := next(filter(None, found), None):
                self._on_pick(record)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.zoom(1, event.x)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.zoom(-1, event.x)

    def on_mouse_down(self) -> None:
        self._dragged = False

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button and event.delta_x:
            self._dragged = True
            self.pan(-event.delta_x)

    def _cells(self) -> int:
        return max(self.size.width - _left_margin() - RIGHT, 1)

    def _span(self) -> float:
        """How much is in view: milliseconds of work, or records."""
        assert self._session
        if self.real_time:
            return max(self._session.trajectory.clock(now()), 1) / self._zoom
        cells = self._cells()
        each = min(cells // max(self._tracks.seen, 1), WIDEST_BAR)  # a whole number of cells, where they fit
        return (cells / each if each else self._tracks.seen) / self._zoom

    def _edges(self) -> list[float]:
        step = self._span() / self._cells()
        return [round(self._left + cell * step, 6) for cell in range(self._cells() + 1)]

    def _centre(self) -> None:
        if self._selected:
            self._left = round(extent(self._selected, self.real_time)[0] - self._span() / 2)

    def _records(self, track: int, edges: list[float]) -> list[Record | None]:
        return self._tracks.cells(track, edges, self.real_time, self._search.found)

    def _track(self, track: int, edges: list[float]) -> Text:
        look, blank = self.look, (" ", Style())
        found = zip(self._records(track, edges), pairwise(edges), strict=True)
        cells = (self._bar(record, start, end, look) if record else blank for record, (start, end) in found)
        runs = groupby(cells, itemgetter(1))
        return Text.assemble(*(("".join(glyph for glyph, _ in run), style) for style, run in runs))

    def _bar(self, record: Record, start: float, end: float, look: Look) -> tuple[str, Style]:
        first, last = extent(record, self.real_time)
        style = look.rule if self._search.words and not self._search.has(record) else colour(record, look)
        if "failed" in record.marks:
            style = look.bad
            if first >= start:
                return "✗", style + _REVERSE
        if isinstance(record, ModelRecord) and not record.purpose:
            took = max((record.end or now()) - record.start, 1)
            waited = (record.first_token - record.start) / took if record.first_token else 1
            if (start + end) / 2 < first + (last - first) * waited and (last > end or waited == 1):
                return "░", style
        return ("▌" if last - first < (end - start) / 2 and self.real_time else "▉" if last <= end else "█"), style

    def _axis(self, edges: list[float]) -> Text:
        look = self.look
        ends = [formats.duration(edges[0]), formats.duration(edges[-1])] if self.real_time else ["", ""]
        mode = (t("real time") if self.real_time else t("equal widths")) + (f" ×{self._zoom}" if self._zoom > 1 else "")
        left = Text.assemble("─" * (_left_margin() - 1), (ends[0] and f" {ends[0]} ", look.faint))
        right = Text.assemble(
            (f" {mode} ", look.faint + action("scale")), (ends[1] and f"· {ends[1]} ", look.faint), "─"
        )
        return Text.assemble(left, "─" * (self.size.width - left.cell_len - right.cell_len), right, style=look.rule)


def _left_margin() -> int:
    return max(cell_len(t(name)) for name in wording.TRACKS) + 4
