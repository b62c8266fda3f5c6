"""Which rows the Trajectory lists, once turns and calls are folded and a filter is applied."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

import msgspec

from dsh_core import Record, Session, ToolRecord, Turn

Row = Record | Turn


class Filter(msgspec.Struct, frozen=True):
    by: str  # "kind", "tool", "mark" or "file"
    value: str  # for a mark, "" stands for any

    def of(self, session: Session, start: int = 0) -> list[Record]:
        """The records that pass, from that index on."""
        trajectory, value = session.trajectory, self.value
        if self.by == "mark":
            marked = map(trajectory.records.__getitem__, trajectory.marked[bisect_left(trajectory.marked, start) :])
            return [record for record in marked if not value or value in record.marks]
        listed = {"tool": trajectory.by_tool, "kind": trajectory.by_kind, "file": trajectory.by_file}[self.by]
        records = listed.get(value, [])
        return records[bisect_left(records, start, key=attrgetter("index")) :]


class Outline:
    def __init__(self, session: Session) -> None:
        self.rows: list[Row] = []
        self.filter: Filter | None = None
        self._session, self._trajectory = session, session.trajectory
        self._turns_folded = self._calls_folded = False
        self._flipped_turns: set[int] = set()
        self._flipped_steps: set[tuple[int, int]] = set()
        self._seen = self._refiled = 0  # how much of the trajectory's lists the rows reflect

    def is_folded(self, row: Row) -> bool:
        if isinstance(row, Turn):
            return self._turns_folded != (row.number in self._flipped_turns)
        return self._calls_folded != ((row.turn, row.step) in self._flipped_steps)

    def fold(self, row: Row) -> Row:
        """Fold or unfold what `row` heads or belongs to. Returns the row that then stands for it."""
        if isinstance(row, Record) and row.kind in ("assistant", "tool", "nested"):
            self._flipped_steps ^= {(row.turn, row.step)}
        else:
            row = row if isinstance(row, Turn) else self._trajectory.turns.get(row.turn, row)
            self._flipped_turns ^= {row.number} if isinstance(row, Turn) else set()
        self._rebuild(self._first_of_turn(row))
        return row

    def fold_turns(self) -> None:
        self._turns_folded, self._flipped_turns = not self._turns_folded, set()
        self._rebuild(0)

    def fold_calls(self) -> None:
        self._calls_folded, self._flipped_steps = not self._calls_folded, set()
        self._rebuild(0)

    def set_filter(self, chosen: Filter | None) -> None:
        self.filter = chosen
        self._rebuild(0)

    def reveal(self, record: Record) -> None:
        """Undo whatever hides `record`."""
        if self.rows and self.rows[self.find(record)] is record:
            return
        if self.filter:
            self.set_filter(None)
        if (turn := self._trajectory.turns.get(record.turn)) and self.is_folded(turn):
            self.fold(turn)
        if isinstance(record, ToolRecord) and self.is_folded(record):
            self.fold(record)

    def find(self, row: Row) -> int:
        """Its place, or that of the row before it."""
        return max(bisect_right(self.rows, _order(row), key=_order) - 1, 0)

    def catch_up(self) -> None:
        self._rebuild(self._seen)

    def _first_of_turn(self, row: Row) -> int:
        turn = row if isinstance(row, Turn) else self._trajectory.turns.get(row.turn)
        return turn.first if turn else 0

    def _stale_from(self) -> int:
        records, seen = self._trajectory.records, self._seen
        if self.filter:
            return min([seen, *self._trajectory.refiled[self._refiled :]])
        turn = self._trajectory.turns.get(records[seen].turn) if seen < len(records) else None
        return min(turn.first, seen) if turn and self.is_folded(turn) else seen  # its prompt may have come only now

    def _rebuild(self, start: int) -> None:
        rows, start = self.rows, min(start, self._stale_from())
        del rows[bisect_right(rows, start - 1.0, key=_order) :]
        if rows and isinstance(rows[-1], Turn):  # the heading comes back with its first row
            rows.pop()
        for turn, shown in self._groups(start):
            if turn and shown and not (rows and isinstance(rows[-1], Record) and rows[-1].turn == turn.number):
                rows.append(turn)
            rows += shown
        self._seen, self._refiled = len(self._trajectory.records), len(self._trajectory.refiled)

    def _groups(self, start: int) -> Iterator[tuple[Turn | None, list[Record]]]:
        if self.filter:
            passing = groupby(self.filter.of(self._session, start), attrgetter("turn"))
            return ((self._trajectory.turns.get(number), list(records)) for number, records in passing)
        return ((turn, self._unfolded(turn, span)) for turn, span in self._spans(start))

    def _spans(self, start: int) -> Iterator[tuple[Turn | None, range]]:
        """The records from `start` on, a turn at a time, with those between turns."""
        records, turns = self._trajectory.records, self._trajectory.turns
        while start < len(records):
            turn = turns.get(records[start].turn)
            if turn and turn.first <= start < turn.first + turn.size:
                yield turn, range(start, start := turn.first + turn.size)
            else:
                yield None, range(start, start := start + 1)

    def _unfolded(self, turn: Turn | None, span: range) -> list[Record]:
        if turn and self.is_folded(turn):
            head = self._head(turn)
            return [self._trajectory.records[head]] if head in span else []
        records = self._trajectory.records[span.start : span.stop]
        if self._calls_folded or self._flipped_steps:
            folded_calls, flipped = self._calls_folded, self._flipped_steps
            records = [
                record
                for record in records
                if not isinstance(record, ToolRecord)
                or folded_calls == (bool(flipped) and (record.turn, record.step) in flipped)
            ]
        return records

    def _head(self, turn: Turn) -> int:
        """A folded turn keeps its prompt."""
        records, first = self._trajectory.records, range(turn.first, turn.first + min(turn.size, 8))
        return next((index for index in first if records[index].kind == "user"), turn.first)


def _order(row: Row) -> float:
    return row.first - 0.5 if isinstance(row, Turn) else row.index
