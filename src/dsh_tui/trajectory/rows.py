"""One line for each row of the outline."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from rich.cells import set_cell_size
from rich.style import Style
from rich.text import Text

from dsh_core import Bill, ChangesRecord, ModelRecord, Record, Session, ToolRecord, Turn, now
from dsh_tui import formats, wording
from dsh_tui.locales import t, tn
from dsh_tui.render import files
from dsh_tui.render.calls import call_line
from dsh_tui.render.layout import clip, spread
from dsh_tui.render.look import Look
from dsh_tui.render.rows import Rows
from dsh_tui.render.search import Search
from dsh_tui.trajectory.outline import Outline, Row

LABEL_WIDTH = 10
_COLOURS = {"user": "accent", "context": "info", "compaction": "info", "assistant": "model", "request": "model"}
_COLOURS |= {"tool": "warning", "nested": "warning", "rewind": "info"}
_IN_THE_SIGN = ("failed", "denied", "interrupted")


def colour(record: Record, look: Look) -> Style:
    style: Style = look.undone if record.undone else getattr(look, _COLOURS.get(record.kind, "muted"))
    return style


class RecordRows(Rows):
    outline: Outline

    def __init__(self, search: Search, on_move: Callable[[], None]) -> None:
        super().__init__(id="records")
        self._search, self._on_move = search, on_move
        self._shown: tuple[Session, Bill] | None = None
        self.following = True

    @property
    def row_at_cursor(self) -> Row | None:
        return self.outline.rows[min(self.cursor, self.count() - 1)] if self.count() else None

    def show(self, session: Session, bill: Bill) -> None:
        self._shown, self.outline, self.following = (session, bill), Outline(session), True
        self.cursor = self.top = 0

    def catch_up(self) -> None:
        row = self.row_at_cursor
        self.outline.catch_up()
        if self.following:
            self.cursor = max(self.count() - 1, 0)
        elif row:  # a filter can let in a row above it
            self.cursor = self.outline.find(row)
        self.redraw()

    def select(self, row: Row | None) -> None:
        """That row, or the nearest that is listed. One that is out of view comes to the middle."""
        index = self.outline.find(row) if row else self.count()
        if not self.top <= index < self.top + self.size.height:
            self.top = index - self.size.height // 2
        self.go(index)

    def count(self) -> int:
        return len(self.outline.rows) if self._shown else 0

    def moved(self) -> None:
        self.following = self.cursor >= self.count() - 1
        self._on_move()

    def lines(self, width: int, height: int) -> list[Text]:
        filtered = self._shown and self.outline.filter
        empty = t("No row passes the filter. Esc clears it.") if filtered else t("Each step will show here.")
        return [Text(), Text(f"  {empty}", self.look.muted)]

    def row_key(self, index: int) -> Hashable:
        row = self.outline.rows[index]
        assert self._shown
        bill = self._shown[1]
        state = (row.end, row.undone, bill.prices, bill.total.requests) if isinstance(row, Turn) else row.version
        return row, state, row.end is None and now(), self.outline.is_folded(row), self._search.query

    def row(self, index: int, width: int) -> Text:
        row, look = self.outline.rows[index], self.look
        if isinstance(row, Turn):
            return self._heading(row, width, look)
        step, label = f"{row.step:>3} " if row.kind == "assistant" else "    ", wording.label(row)
        style = colour(row, look) + (look.match if self._search.has(row) else None)
        body = self._body(row, width - len(step) - LABEL_WIDTH, look)
        if self._search.words:
            body.highlight_words(self._search.words, look.match, case_sensitive=False)
        line = Text.assemble((step, look.faint), (set_cell_size(label, LABEL_WIDTH), style), body)
        if row.undone:
            line = Text.assemble(("  ↶ ", look.faint), line[4:])
            line.stylize(look.undone, 4)
        return line

    def _heading(self, turn: Turn, width: int, look: Look) -> Text:
        assert self._shown
        bill, arrow = self._shown[1], "▸" if self.outline.is_folded(turn) else "▾"
        title = Text(f"{arrow} {t('Turn {number}', number=turn.number)} ", look.faint if turn.undone else look.bold)
        title.append(f"{t('undone')} " * turn.undone)
        spent = bill.of_turn(turn.number)
        facts = [wording.work(turn), formats.duration((turn.end or now()) - turn.start)]
        right = Text(f" {' · '.join([*facts, wording.cost(spent, bill)] if spent.known else facts)}", look.faint)
        return clip(Text.assemble(title, ("─" * (width - title.cell_len - right.cell_len), look.rule), right), width)

    def _body(self, record: Record, width: int, look: Look) -> Text:
        assert self._shown
        workspace = self._shown[0].workspace
        signs = Text("".join(f"{wording.MARK_SIGNS[m]} " for m in record.marks if m not in _IN_THE_SIGN), look.warning)
        if isinstance(record, ToolRecord):
            if record.parent:
                return Text.assemble(("└ ", look.faint), call_line(record, workspace, width - 2, look, signs))
            return call_line(record, workspace, width, look, signs)
        quiet = not isinstance(record, ModelRecord) or not str(record.text) or record.purpose
        style = (
            look.bad
            if "failed" in record.marks
            else look.bold
            if record.kind == "user"
            else look.muted
            if quiet
            else ""
        )
        left = Text(wording.gist(record, workspace), style)
        if isinstance(record, ChangesRecord) and record.changes:
            return spread(left, Text.assemble(files.total(record.changes, look), " " * 7), width)
        if not isinstance(record, ModelRecord):
            return clip(left, width)
        if record.status != "ok":
            left = Text.assemble((f"{wording.SIGNS[record.status]} ", look.status[record.status]), left)
        if record.message and (calls := len(record.message.calls)) and self.outline.is_folded(record):
            signs.append(f"▸ {tn(calls, '{n} call|{n} calls')} ", look.faint)
        took = formats.duration((record.end or now()) - record.start)
        return spread(left, signs.append(f"{took:>6}", look.faint), width)
