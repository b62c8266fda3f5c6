"""The records of a session that match a search. It works in slices, so keys are answered while it runs."""

from __future__ import annotations

import asyncio
from bisect import bisect_left, bisect_right, insort
from collections.abc import AsyncIterator, Callable, Sequence

from dsh_core import Record
from dsh_tui.slices import PAINT_SECONDS, slices


class Search:
    def __init__(self, wanted: Callable[[Record], bool] = lambda record: True) -> None:
        self._wanted = wanted
        self.query = ""
        self.words: list[str] = []
        self.found: list[int] = []  # indexes of records
        self._texts: list[bytes] = []  # kept only while there is a search
        self._running: list[int] = []  # whose texts may be out of date

    async def prepare(self, records: Sequence[Record]) -> None:
        """Most of the work, which can be done while the user is still typing."""
        await self._read_all(records, PAINT_SECONDS)

    async def run(self, query: str, records: Sequence[Record]) -> None:
        """If it is cancelled, the last search stands."""
        words, found = query.lower().split(), list[int]()
        if words:
            await self._read_all(records)
            narrower = self.words and all(any(old in word for word in words) for old in self.words)
            changing, end = self._running[:], len(self._texts)
            async for batch in self._slices(self.found[:] if narrower else range(end)):
                found += self._matching(words, batch)
            self._running = [*changing, *range(end, len(self._texts))]  # all that `catch_up` can have met meanwhile
        self.query, self.words, self.found = query, words, found
        self.catch_up(records)

    def clear(self) -> None:
        self.query, self.words, self.found, self._texts, self._running = "", [], [], [], []

    def catch_up(self, records: Sequence[Record]) -> None:
        if self.words:
            self._read(records, len(records))

    def has(self, record: Record) -> bool:
        at = bisect_left(self.found, record.index)
        return self.found[at : at + 1] == [record.index]

    async def _read_all(self, records: Sequence[Record], after: float = 0) -> None:
        async for batch in self._slices(range(len(self._texts), len(records)), after):
            self._read(records, batch[-1] + 1)
        self._read(records, len(records))

    async def _slices(self, indexes: Sequence[int], after: float = 0) -> AsyncIterator[Sequence[int]]:
        texts = self._texts
        async for batch in slices(indexes, after):
            if self._texts is not texts:
                raise asyncio.CancelledError  # by `clear`
            yield batch

    def _read(self, records: Sequence[Record], end: int) -> None:
        """Take in the records that were running, and the new ones before `end`."""
        changed = [*self._running, *range(len(self._texts), end)]
        self._texts += [b""] * (end - len(self._texts))
        for record in filter(self._wanted, map(records.__getitem__, changed)):
            self._texts[record.index] = "\n".join(record.texts()).lower().encode(errors="replace")
            if self.has(record):
                del self.found[bisect_left(self.found, record.index)]
        self._running = [index for index in changed if records[index].end is None]
        for index in self._matching(self.words, changed) if self.words else ():
            insort(self.found, index)

    def _matching(self, words: list[str], indexes: Sequence[int]) -> Sequence[int]:
        for word in (word.encode(errors="replace") for word in words):
            indexes = [index for index in indexes if word in self._texts[index]]
        return indexes


def neighbour(indexes: Sequence[int], here: float, direction: int) -> int:
    """The next of `indexes` after `here`, or the one before it. It goes round at the ends."""
    return indexes[(bisect_right(indexes, here) if direction > 0 else bisect_left(indexes, here) - 1) % len(indexes)]
