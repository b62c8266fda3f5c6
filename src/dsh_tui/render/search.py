"""The records of a session that match a search. It works in slices, so keys are answered while it runs."""

from __future__ import annotations

import asyncio
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from dsh_core import Record
from dsh_tui.slices import PAINT_SECONDS, slices

COMPILED = 100  # characters of a word, since a pattern's size is limited


class Search:
    def __init__(self, wanted: Callable[[Record], bool] = lambda record: True) -> None:
        self._wanted = wanted
        self.clear()

    def clear(self) -> None:
        self.query = ""
        self.words: list[str] = []
        self._done = self._latest = _Scan("", ())

    @property
    def found(self) -> list[int]:
        """The indexes of the records."""
        return self._done.found

    async def run(self, query: str, records: Sequence[Record]) -> None:
        """If it is cancelled, the last search stands, and a narrower one skips what this has ruled out."""
        scan = self._latest = self._latest.followed_by(query, len(records))
        async for batch in slices(scan.candidates):
            if self._latest is not scan:
                raise asyncio.CancelledError  # by `clear`
            scan.look_at([records[index] for index in batch], self._wanted)
        self.query, self.words, self._done = query, query.lower().split(), scan
        self.catch_up(records)

    def catch_up(self, records: Sequence[Record]) -> None:
        if self.words:
            self._done.catch_up(records, self._wanted)

    def has(self, record: Record) -> bool:
        at = bisect_left(self.found, record.index)
        return self.found[at : at + 1] == [record.index]


class _Scan:
    def __init__(self, query: str, candidates: Sequence[int], seen: int = 0) -> None:
        self.candidates = candidates
        self.found: list[int] = []
        self._words = query.split()
        self._finder = cache(_finder)  # only as each is needed: a pasted page has hundreds of words
        self._looked = 0  # at this many of the candidates
        self._running: list[int] = []  # those among them that may have changed since
        self._seen = seen  # how many records there were

    def followed_by(self, query: str, records: int) -> _Scan:
        if not query.strip():
            return _Scan(query, ())
        if not (self._words and all(word in query for word in self._words)):
            return _Scan(query, range(records), records)
        possible = sorted({*self.found, *self._running})
        return _Scan(query, [*possible, *self.candidates[self._looked :], *range(self._seen, records)], records)

    def look_at(self, batch: list[Record], wanted: Callable[[Record], bool]) -> None:
        self._looked += len(batch)
        self._running += [record.index for record in batch if record.end is None]
        left: Iterable[tuple[Record, str]] = ((record, "\n".join(record.texts())) for record in batch)
        for has in map(self._finder, self._words):
            if not (left := [pair for pair in left if has(pair[1])]):
                break
        for record, _ in left:
            if wanted(record):
                insort(self.found, record.index)

    def catch_up(self, records: Sequence[Record], wanted: Callable[[Record], bool]) -> None:
        """Once it has looked at every candidate."""
        changed, self._running, self._seen = [*self._running, *range(self._seen, len(records))], [], len(records)
        for index in changed:
            del self.found[bisect_left(self.found, index) : bisect_right(self.found, index)]
        self.look_at([records[index] for index in changed], wanted)


def neighbour(indexes: Sequence[int], here: float, direction: int) -> int:
    """The next of `indexes` after `here`, or the one before it. It goes round at the ends."""
    return indexes[(bisect_right(indexes, here) if direction > 0 else bisect_left(indexes, here) - 1) % len(indexes)]


async def warm_up() -> None:
    """While the user has yet to type. The first pattern takes 25 ms to load."""
    await asyncio.sleep(PAINT_SECONDS)
    await asyncio.to_thread(_finder, "a")


def _finder(word: str) -> Callable[[str], bool]:
    """Whether a text has `word` in any letter case.

    pydantic's patterns run on Rust's regex, which scans 100 MB in 40 ms. `re` takes 570, and lowering the text 250.
    """
    from pydantic_core import SchemaValidator, core_schema

    pattern = "(?i)" + "".join(f"\\x{{{ord(letter):x}}}" for letter in word[:COMPILED])
    has = SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")).isinstance_python
    return has if len(word) <= COMPILED else lambda text: has(text) and word.lower() in text.lower()
