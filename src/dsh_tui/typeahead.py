"""Keys take effect in the order in which they were typed.

Textual inserts a letter at once, but runs a key's binding only after the key has bubbled up to the app. So in a burst,
as over SSH or during launch, the letters after Enter would join the message that it sends.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from textual import events
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.dom import DOMNode
from textual.widgets import TextArea

PATIENCE_SECONDS = 0.25  # a dialog that closes never answers


class Typeahead:
    def __init__(self, app: App[Any], deliver: Callable[[events.Event], Awaitable[None]], busy: asyncio.Lock) -> None:
        """While `busy` is held, as when the session on the screen is about to change, keys wait."""
        self._app, self._deliver, self._busy = app, deliver, busy
        self._waiting = asyncio.Queue[events.Event]()

    def begin_with(self, typed: str) -> None:
        """Bytes that were read before Textual had the terminal."""
        for event in XTermParser().feed(typed) if typed else ():
            if isinstance(event, events.Event):
                self.holds(event)

    def holds(self, event: events.Event) -> bool:
        """Whether `event` is input, which `run` will deliver in its turn."""
        if held := isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self._waiting.put_nowait(event)
        return held

    async def run(self) -> None:
        while True:
            await self._pass_on(await self._waiting.get())

    async def _pass_on(self, event: events.Event) -> None:
        async with self._busy:
            path = (self._app.focused or self._app.screen).ancestors_with_self
        if isinstance(path[0], TextArea) and isinstance(event, events.Key) and event.is_printable:
            path = path[:1]  # no binding takes a letter there, so only the editor has to catch up
        await self._deliver(event)
        for node in path:
            await _caught_up(node)


async def _caught_up(node: DOMNode) -> None:
    done = asyncio.get_running_loop().create_future()
    if node.call_later(lambda: done.set_result(None)):
        await asyncio.wait([done], timeout=PATIENCE_SECONDS)
