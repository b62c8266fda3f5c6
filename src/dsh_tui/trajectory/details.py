"""The pane beside the rows, with its tabs."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult

from dsh_core import Bill, Diffs, ModelRecord, Record, Request, Session, ToolRecord, Turn
from dsh_tui import wording
from dsh_tui.locales import t
from dsh_tui.render.bar import Bar
from dsh_tui.render.blocks import Report
from dsh_tui.render.box import Column, Row
from dsh_tui.render.hints import tabs
from dsh_tui.render.layout import clip
from dsh_tui.render.look import Look
from dsh_tui.reports import request
from dsh_tui.reports.blocks import Block, source
from dsh_tui.reports.panes import PAYLOAD, REQUEST, RESULT, SUMMARY, Panes, panes
from dsh_tui.text import one_line
from dsh_tui.trajectory.rows import colour


class Details(Row):
    def __init__(self) -> None:
        super().__init__(id="details")
        self.pager = Report()
        self._heading = Bar(self._heading_lines, id="details-heading")
        self._edge = Bar(self._edge_lines, id="details-edge")
        self._row: Record | Turn | None = None
        self._panes: Panes = {}
        self._wanted = SUMMARY  # kept from row to row, to compare one tab across them
        self._version: object = 0
        self._drawn: tuple[Record | Turn | None, str, object] = None, "", 0

    def compose(self) -> ComposeResult:
        yield self._edge
        yield Column(self._heading, self.pager)

    def on_descendant_focus(self) -> None:
        self._edge.redraw()

    def on_descendant_blur(self) -> None:
        self._edge.redraw()

    @property
    def tab(self) -> str:
        return self._wanted if self._wanted in self._panes else SUMMARY

    def show(self, row: Record | Turn | None, session: Session, bill: Bill, diffs: Diffs) -> None:
        self._version = _version(row, session, bill)
        if (row, self._version) != self._drawn[::2]:  # a call gains its Changes tab when it has run
            self._row, self._panes = row, panes(row, session, bill, diffs) if row else {}
        self._draw()

    def forget(self) -> None:
        """The next `show` builds the pane anew, even for the same row."""
        self._drawn = *self._drawn[:2], object()

    def turn_tab(self, direction: int) -> None:
        if names := list(self._panes):
            self.open_tab((names.index(self.tab) + direction) % len(names))

    def open_tab(self, index: int) -> None:
        if index < len(self._panes):
            self._wanted = list(self._panes)[index]
            self._draw()

    def show_match(self, words: list[str]) -> None:
        """Open the first tab that has the first word, at that place."""
        names = (name for name in (SUMMARY, RESULT, PAYLOAD) if name in self._panes)
        self._wanted = next((name for name in names if words[0] in source(self._panes[name]()).lower()), SUMMARY)
        self._draw()
        self.pager.scroll_to_match()

    def _draw(self) -> None:
        row, before = self._row, self._drawn
        self._drawn = row, self.tab, self._version
        if self._drawn != before:
            self.pager.show(self._blocks(), keep_place=self._drawn[:2] == before[:2])
            self._heading.redraw()

    def _blocks(self) -> Sequence[Block]:
        """Of a large request, the start comes at once and the rest follows."""
        self.workers.cancel_node(self)
        row = self._row
        if self.tab == REQUEST and isinstance(row, ModelRecord) and row.requests and request.is_slow(row.requests[-1]):
            self.run_worker(self._complete(row.requests[-1]))
            return request.opening(row.requests[-1])
        return self._panes[self.tab]() if row else []

    async def _complete(self, sent: Request) -> None:
        await request.prepare(sent)
        self.pager.show(request.whole(sent), keep_place=True)

    def _edge_lines(self, width: int, look: Look) -> list[Text]:
        return [Text("┃", look.edge) if self.pager.has_focus else Text("│", look.rule)] * self.size.height

    def _heading_lines(self, width: int, look: Look) -> list[Text]:
        if not (row := self._row):
            return []
        if isinstance(row, Turn):
            title = Text(t("Turn {number}", number=row.number), look.bold)
        else:
            name = f" {one_line(row.name, 64)}" if isinstance(row, ToolRecord) else ""
            place = f"  {wording.hierarchy(row)}"
            title = Text.assemble((wording.label(row), colour(row, look)), (name, look.bold), (place, look.muted))
        return [clip(Text.assemble(" ", title), width), *tabs(list(self._panes), self.tab, "tab", 1, width, look)]


def _version(row: Record | Turn | None, session: Session, bill: Bill) -> object:
    if isinstance(row, Turn):  # a title or a subagent can add to its cost and its changes after it has ended
        return row.steps, row.calls, row.end, bill.of_turn(row.number).requests, len(session.trajectory.past.edits)
    return row and row.version
