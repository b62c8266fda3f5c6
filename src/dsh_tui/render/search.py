"""The records of a session that match a search. It works in slices, so keys are answered while it runs."""

from __future__ import annotations

import asyncio
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Sequence
from functools import cache

from dsh_core import Record
from dsh_tui.slices import slices

COMPILED = 100  # characters of a word, since a pattern's size is limited


class Search:
    def __init__(self, wanted: Callable[[Record], bool] = lambda record: True) -> None:
        self._wanted = wanted
        self.clear()

    def clear(self) -> None:
        self.query = ""
        self.words: list[str] = []
        self.found: list[int] = []  # indexes of records
        self._matches = self._wanted
        self._seen = 0  # how many records there were
        self._running: list[int] = []  # those of them that may have changed since
        self._round = object()

    async def run(self, query: str, records: Sequence[Record]) -> None:
        """If it is cancelled, the last search stands."""
        words, this_round, seen = query.split(), self._round, len(records)
        matches, found, running = _matcher(words, self._wanted), list[int](), list[int]()
        narrower = self.words and all(old in query for old in self.query.split())
        candidates = sorted({*self.found, *self._unsettled(records)}) if narrower else range(seen)
        async for batch in slices(candidates if words else ()):
            if self._round is not this_round:
                raise asyncio.CancelledError  # by `clear`
            found += [index for index in batch if matches(records[index])]
            running += [index for index in batch if records[index].end is None]
        self.query, self.words, self.found = query, query.lower().split(), found
        self._matches, self._seen, self._running = matches, seen, running
        self.catch_up(records)

    def catch_up(self, records: Sequence[Record]) -> None:
        if not self.words:
            return
        changed = [records[index] for index in self._unsettled(records)]
        for record in changed:
            if self.has(record):
                del self.found[bisect_left(self.found, record.index)]
            if self._matches(record):
                insort(self.found, record.index)
        self._seen, self._running = len(records), [record.index for record in changed if record.end is None]

    def has(self, record: Record) -> bool:
        at = bisect_left(self.found, record.index)
        return self.found[at : at + 1] == [record.index]

    def _unsettled(self, records: Sequence[Record]) -> list[int]:
        return [*self._running, *range(self._seen, len(records))]


def neighbour(indexes: Sequence[int], here: float, direction: int) -> int:
    """The next of `indexes` after `here`, or the one before it. It goes round at the ends."""
    return indexes[(bisect_right(indexes, here) if direction > 0 else bisect_left(indexes, here) - 1) % len(indexes)]


def _matcher(words: Sequence[str], wanted: Callable[[Record], bool]) -> Callable[[Record], bool]:
    finder = cache(_finder)  # only as each is needed: a pasted page has hundreds of words

    def matches(record: Record) -> bool:
        text = "\n".join(record.texts())
        for word in words:
            if not finder(word)(text):
                return False
        return wanted(record)

    return matches


def _finder(word: str) -> Callable[[str], bool]:
    """Whether a text has `word` in any letter case.

    pydantic's patterns run on Rust's regex, which scans 100 MB in 40 ms. `re` takes 570, and lowering the text 250.
    """
    from pydantic_core import SchemaValidator, core_schema

    pattern = "(?i)" + "".join(f"\\x{{{ord(letter):x}}}" for letter in word[:COMPILED])
    has = SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")).isinstance_python
    return has if len(word) <= COMPILED else lambda text: has(text) and word.lower() in text.lower()
