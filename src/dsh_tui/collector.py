"""Keeps Python's garbage collections out of the way of keys. Walking a session of 20,000 steps takes 200 ms."""

from __future__ import annotations

import asyncio
import gc

from textual._styles_cache import StylesCache

from dsh_core import Session

LONG = 1000  # records
MANY = 25_000  # objects, which take about 15 ms to walk
KEY_SECONDS = 0.05
PAUSE_SECONDS = 0.1  # for the frame that is due


class Collector:
    def __init__(self) -> None:
        self._due: asyncio.TimerHandle | None = None
        self._usual = gc.get_threshold()
        self._everything = False  # is to be looked at next time
        self._grown = False  # something has been spared that no long session accounts for

    def spare(self) -> None:
        """What exists now is not looked at again until a large session closes."""
        gc.freeze()
        gc.enable()

    def hold(self) -> None:
        """Until a key's frame is out. Drawing one makes enough objects for ten small collections."""
        if gc.get_threshold() == self._usual:
            gc.set_threshold(MANY)
            asyncio.get_running_loop().call_later(KEY_SECONDS, gc.set_threshold, *self._usual)

    def opened(self, session: Session) -> None:
        if len(session.trajectory.records) >= LONG:
            self.spare()

    def closed(self, session: Session) -> None:
        if self._grown or len(session.trajectory.records) >= LONG:
            self._everything, self._grown = True, False
            self.soon()

    def soon(self) -> None:
        """After a dialog or a turn. Else their garbage piles up, and some later key pays for all of it."""
        if self._due:
            self._due.cancel()
        self._due = asyncio.get_running_loop().call_later(PAUSE_SECONDS, self._collect)

    def _collect(self) -> None:
        if not gc.isenabled():  # a log is being read
            return
        StylesCache.get_inner_outer.cache_clear()  # it would keep the lines of the last 1,024 widgets alive
        if self._everything:
            gc.unfreeze()
        gc.collect()
        if self._everything or len(gc.get_objects()) > MANY:
            self._grown |= not self._everything
            self.spare()
        self._everything = False
