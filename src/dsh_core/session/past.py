"""The view of what can be taken back, and of what has been.

A rewind brings back the session as it was before some event. Rewinds are events too, so going back to before one
reverses it, and nothing that was ever in the session is out of reach.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from dsh_core.session.changes import FileChange, net
from dsh_core.session.records import Record, RewindRecord, ToolRecord, Turn


class Edit(NamedTuple):
    by: ToolRecord | RewindRecord
    files: list[FileChange]
    checkpoint: str


class Past:
    def __init__(self, records: list[Record], turns: dict[int, Turn]) -> None:
        self.edits: list[Edit] = []  # in the order in which they reached the workspace
        self.diffed: list[ToolRecord] = []  # the calls that edited a file, whether or not a checkpoint has it
        self.rewinds: list[RewindRecord] = []
        self.redoable: list[RewindRecord] = []
        self.counts: dict[tuple[str, str | None, str | None], FileChange] = {}
        self._records, self._turns = records, turns
        self._undone: list[tuple[int, frozenset[tuple[int, int]]]] = [(-1, frozenset())]  # spans, after each rewind

    def first_from(self, seq: int) -> int:
        """The index of the first record that began at that event or later."""
        return bisect_left(self._records, seq, key=lambda record: record.seq)

    def point(self, record: Record) -> int:
        """The event to go back before, to be rid of `record`. A reply and its calls go together."""
        if isinstance(record, ToolRecord):
            earlier = (self._records[index] for index in range(record.index, -1, -1))
            record = next((found for found in earlier if found.kind == "assistant"), record)
        opens_turn = record.step <= 1 and record.kind in ("system", "user", "context")
        return turn.seq if opens_turn and (turn := self._turns.get(record.turn)) else record.seq

    def since(self, seq: int) -> list[Edit]:
        return [edit for edit in self.edits if edit.by.seq >= seq]

    def changes(self, turn: int | None = None) -> list[FileChange]:
        """What one turn did to the files, or what stands of the whole session's work."""
        return self.net(file for edit in self.edits if turn in (None, edit.by.turn) for file in edit.files)

    def net(self, changes: Iterable[FileChange]) -> list[FileChange]:
        return [self.counts.get((file.name, file.before, file.after), file) for file in net(changes)]

    def counted(self, files: list[FileChange]) -> None:
        self.counts |= {(file.name, file.before, file.after): file for file in files}

    def rewound(self, record: RewindRecord) -> None:
        event = record.event
        self.rewinds.append(record)
        self.edits.append(Edit(record, event.files, event.checkpoint))
        if not event.redo:
            self.redoable.append(record)
        elif self.redoable:
            self.redoable.pop()
        if event.conversation and event.to is not None:
            before = self._undone[-1][1]
            then = self._undone[max(bisect_left(self._undone, event.to, key=lambda kept: kept[0]) - 1, 0)][1]
            self._undone.append((record.seq, now := then | {(event.to, record.seq)}))
            self._mark(min((start for start, _ in before ^ now), default=record.seq), now)

    def _mark(self, start: int, spans: frozenset[tuple[int, int]]) -> None:
        def is_undone(seq: int) -> bool:
            return any(first <= seq < last for first, last in spans)

        for record in self._records[self.first_from(start) :]:
            if record.undone != is_undone(record.seq):
                record.undone, record.version = not record.undone, record.version + 1
        for turn in reversed(self._turns.values()):
            if turn.seq < start:
                break
            turn.undone = is_undone(turn.seq)
