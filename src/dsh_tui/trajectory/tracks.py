"""Which record stands for each cell of the timeline."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from math import ceil

from dsh_core import Record, Session, now
from dsh_tui import wording

OVERLAPPING = 10  # the most calls that run at once
_TRACK_OF = {kind: number for number, kinds in enumerate(wording.TRACKS.values()) for kind in kinds}


def extent(record: Record, real_time: bool) -> tuple[float, float]:
    if real_time:
        return record.at, record.at + (record.end or now()) - record.start
    return record.index, record.index + 1


class Tracks:
    """It searches lists of numbers, since reaching into a long session's records misses the processor's cache."""

    def __init__(self, session: Session) -> None:
        self._trajectory = session.trajectory
        self._track_of: list[int | None] = []
        self._indexes: list[list[int]] = [[] for _ in wording.TRACKS]
        self._times: list[list[int]] = [[] for _ in wording.TRACKS]

    @property
    def seen(self) -> int:
        return len(self._track_of)

    def catch_up(self) -> None:
        for record in self._trajectory.records[self.seen :]:
            self._track_of.append(track := _TRACK_OF.get(record.kind))
            if track is not None:
                self._indexes[track].append(record.index)
                self._times[track].append(record.at)

    def cells(self, track: int, edges: Sequence[float], real_time: bool, matches: list[int]) -> list[Record | None]:
        """Of those that start in a cell, a failure shows first, then a match, then the last."""
        records, indexes, track_of = self._trajectory.records, self._indexes[track], self._track_of
        starts, failed = self._times[track] if real_time else indexes, self._trajectory.failed
        shown: list[Record | None] = []
        for edge, (first, end) in zip(edges, pairwise([bisect_left(starts, ceil(e)) for e in edges]), strict=False):
            if first == end:
                earlier = reversed(indexes[max(first - (OVERLAPPING if real_time else 1), 0) : first])
                shown.append(next((records[i] for i in earlier if extent(records[i], real_time)[1] > edge), None))
                continue
            low, chosen = indexes[first], indexes[end - 1]
            for index in _within(failed, low, chosen) + _within(matches, low, chosen):
                if track_of[index] == track:
                    chosen = index
                    break
            shown.append(records[chosen])
        return shown


def _within(indexes: list[int], low: int, high: int) -> list[int]:
    return indexes and indexes[bisect_left(indexes, low) : bisect_right(indexes, high)]
