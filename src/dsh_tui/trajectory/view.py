"""The Trajectory tab: it ties the timeline, the rows and the details to one selection, and has their keys."""

from __future__ import annotations

from dataclasses import dataclass
from operator import attrgetter
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message

from dsh_core import Bill, Diffs, Record, Session, ToolRecord, Turn
from dsh_tui import outside
from dsh_tui.dialogs.picker import Picker
from dsh_tui.keys import way_to
from dsh_tui.locales import later, t
from dsh_tui.render.bar import Bar
from dsh_tui.render.box import Column, Row
from dsh_tui.render.look import Look
from dsh_tui.render.query import Query
from dsh_tui.render.search import Search, neighbour
from dsh_tui.reports.panes import pane_source
from dsh_tui.trajectory.details import Details
from dsh_tui.trajectory.heading import filters, heading
from dsh_tui.trajectory.outline import Filter
from dsh_tui.trajectory.rows import RecordRows
from dsh_tui.trajectory.timeline import Timeline


class Trajectory(Column):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "turn_tab(-1)"),
        Binding("right,l", "turn_tab(1)"),
        *(Binding(str(index + 1), f"tab({index})") for index in range(6)),
        Binding("enter", "open"),
        Binding("escape", "back"),
        Binding("m", "mark(1)"),
        Binding("M", "mark(-1)"),
        Binding("slash", "search"),
        Binding("n", "match(1)"),
        Binding("N", "match(-1)"),
        Binding("f", "filter", priority=True),  # the slowest key is spared 2 ms of bubbling; a search line still has it
        Binding("space", "fold('this')"),
        Binding("t", "fold('turns')"),
        Binding("c", "fold('calls')"),
        Binding("w", "scale"),
        Binding("plus,equals_sign", "zoom(1)"),
        Binding("minus", "zoom(-1)"),
        Binding("left_square_bracket", "pan(-1)"),
        Binding("right_square_bracket", "pan(1)"),
        Binding("y", "copy"),
        Binding("o", "page"),
        Binding("g", "ask('conversation')"),
        Binding("u", "ask('rewind')"),
        Binding("b", "ask('fork')"),
        Binding("s", "ask('subagent')"),
    ]

    @dataclass
    class Asked(Message):
        what: str
        record: Record

    class Moved(Message):
        pass

    diffs: Diffs

    def __init__(self) -> None:
        super().__init__(id="trajectory")
        self._search = Search()
        self.rows = RecordRows(self._search, self._moved_by_the_user)
        self.details = Details()
        self.timeline = Timeline(self._search, self.go_to)
        self._heading = Bar(self._heading_lines, id="totals")
        self._query = Query()
        self._reading = self._narrow = False
        self._shown: tuple[Session, Bill] | None = None

    def compose(self) -> ComposeResult:
        yield from (self._heading, self.timeline)
        yield Row(self.rows, self.details, id="records-and-details")
        yield self._query

    @property
    def keys(self) -> list[tuple[str, ...]]:
        if self._query.has_focus:
            return [("Enter", later("keep")), ("Esc", later("clear"))]
        if self._reading:
            shared = [("←→", later("tabs")), ("y", later("copy")), ("o", later("pager"))]
            return [("↑↓", later("scroll")), *shared, ("Esc", later("back"))]
        matches = [("n N", later("next match")), ("Esc", later("clear"))] if self._search.words else []
        row = self.rows.row_at_cursor
        if self._shown and isinstance(row, ToolRecord) and row.call_id in self._shown[0].state.delegated:
            matches.append(("s", later("open the subagent")))
        usual = [("Enter", later("details")), ("←→", later("tabs")), ("m", later("next mark")), ("/", later("search"))]
        rest = [
            ("u", later("undo")),
            ("f", later("filter")),
            ("b", later("fork")),
            ("Space", later("fold")),
            ("w", later("time")),
            (way_to("help"), later("keys")),
        ]
        return [*matches, *usual, *rest]

    def show(self, session: Session, bill: Bill) -> None:
        self._shown = session, bill
        self._search.clear()
        self.rows.show(session, bill)
        self.timeline.show(session)
        self.rows.outline.catch_up()  # now, while the user is waiting for the session anyway
        self.timeline.follow(None)

    def forget(self) -> None:
        """What it has drawn."""
        self.details.forget()
        self.redraw()

    def redraw(self) -> None:
        if self.display:
            self._catch_up()

    def rehearse(self, size: Size) -> None:
        self._catch_up()
        super().rehearse(size)

    def enter(self) -> None:
        self._reading = False
        self.fit(self._narrow)
        self.screen.set_focus(self.rows)

    def fit(self, narrow: bool) -> None:
        """Where it is narrow, the details open over the rows."""
        self._narrow = narrow
        self.details.display, self.rows.display = not narrow or self._reading, not (narrow and self._reading)

    def go_to(self, record: Record) -> None:
        self.rows.outline.catch_up()
        self.rows.outline.reveal(record)
        self.rows.select(record)

    async def find(self, query: str) -> None:
        """Search, and go to the first match from here on."""
        if self._shown:
            await self._search.run(query, self._shown[0].trajectory.records)
            self.details.pager.words = self._search.words
            self._go_to_match(self._here() - 0.25, 1)
            self.post_message(self.Moved())  # the keys on offer have changed

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "back":  # with nothing to leave, Esc stops the turn
            return bool(self._reading or self._search.words or (self._shown and self.rows.outline.filter))
        return self._shown is not None

    def action_turn_tab(self, direction: int) -> None:
        self.details.turn_tab(direction)

    def action_tab(self, index: int) -> None:
        self.details.open_tab(index)

    def action_open(self) -> None:
        if self._reading:
            self.enter()
        elif self.rows.row_at_cursor:
            self._reading = True
            self.fit(self._narrow)
            self.screen.set_focus(self.details.pager)

    async def action_back(self) -> None:
        if self._reading:
            self.enter()
        elif self._search.words:
            await self.find("")
            self._search.clear()
        else:
            self.only("")

    def action_mark(self, direction: int) -> None:
        assert self._shown
        trajectory = self._shown[0].trajectory
        if marked := self._listed(trajectory.marked):
            self.go_to(trajectory.records[neighbour(marked, self._here(), direction)])
        else:
            self.notify(t("No row has a mark."))

    def action_search(self) -> None:
        self._query.open(self._search.query)

    def action_match(self, direction: int) -> None:
        self._go_to_match(self._here(), direction)

    def on_descendant_focus(self) -> None:
        """Tab and the mouse lead to the details too."""
        if self.screen.focused in (self.rows, self.details.pager):
            self._reading = self.screen.focused is self.details.pager

    def on_query_typed(self, message: Query.Typed) -> None:
        self.run_worker(self.find(message.text), exclusive=True)

    def on_query_closed(self) -> None:
        self.enter()
        if not self._query.value.strip():
            self._search.clear()

    def action_filter(self) -> None:
        assert self._shown
        chosen = self.rows.outline.filter
        self.app.push_screen(
            Picker(t("Show only"), filters(self._shown[0]), f"{chosen.by}:{chosen.value}" if chosen else None),
            self.only,
        )

    def action_only_mark(self, mark: str) -> None:
        self.only(f"mark:{mark}")

    def action_fold(self, what: str) -> None:
        outline, row = self.rows.outline, self.rows.row_at_cursor
        if what != "this":
            (outline.fold_turns if what == "turns" else outline.fold_calls)()
        elif row:
            row = outline.fold(row)
        self.rows.select(row)

    def action_scale(self) -> None:
        self.timeline.action_scale()

    def action_zoom(self, direction: int) -> None:
        self.timeline.zoom(direction)

    def action_pan(self, direction: int) -> None:
        self.timeline.pan(direction * self.timeline.size.width / 4)

    def action_copy(self) -> None:
        self.app.run_worker(outside.copy(self.app, self._source()))

    def action_page(self) -> None:
        self.app.run_worker(outside.page(self.app, self._source()))

    def action_ask(self, what: str) -> None:
        if record := self._record():
            self.post_message(self.Asked(what, record))

    def _catch_up(self) -> None:
        if self._shown:
            self._search.catch_up(self._shown[0].trajectory.records)
            self.rows.catch_up()
            self._moved()

    def _source(self) -> str:
        row = self.rows.row_at_cursor
        return pane_source(row, self.details.tab, *self._shown, self.diffs) if row and self._shown else ""

    def _record(self) -> Record | None:
        """A turn's heading stands for its first record."""
        row = self.rows.row_at_cursor
        if isinstance(row, Turn):
            return self._shown[0].trajectory.records[row.first] if self._shown else None
        return row

    def _here(self) -> float:
        row = self.rows.row_at_cursor
        return row.first - 0.5 if isinstance(row, Turn) else row.index if row else -1

    def _listed(self, indexes: list[int]) -> list[int]:
        """Those that pass the filter."""
        assert self._shown
        if not (chosen := self.rows.outline.filter):
            return indexes
        return sorted(set(indexes).intersection(map(attrgetter("index"), chosen.of(self._shown[0]))))

    def _go_to_match(self, here: float, direction: int) -> None:
        if self._shown and (found := self._listed(self._search.found)):
            self.go_to(self._shown[0].trajectory.records[neighbour(found, here, direction)])
            self.details.show_match(self._search.words)
        self.details.pager.redraw()
        self.redraw()

    def only(self, chosen: str | None) -> None:
        if chosen is not None:
            row, (by, _, value) = self.rows.row_at_cursor, chosen.partition(":")
            self.rows.outline.set_filter(Filter(by, value) if by else None)
            self.rows.select(row)

    def _moved_by_the_user(self) -> None:
        self._moved()
        if self._shown and self._shown[0].state.delegated:  # the keys on offer then depend on the row
            self.post_message(self.Moved())

    def _moved(self) -> None:
        if self._shown:
            self.details.show(self.rows.row_at_cursor, *self._shown, self.diffs)
            self.timeline.follow(self._record())
            self._heading.redraw()

    def _heading_lines(self, width: int, look: Look) -> list[Text]:
        if not self._shown:
            return []
        return [heading(self._shown[0], self._search, self.rows.outline.filter, self._here(), width, look)]
