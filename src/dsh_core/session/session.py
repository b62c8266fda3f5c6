"""A session: one log and the views folded from it."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

from dsh_core.errors import LogError
from dsh_core.session import codec
from dsh_core.session.events import (
    AssistantAttempt,
    AssistantMessage,
    Event,
    Header,
    InboxSpliced,
    Progress,
    Replace,
    Title,
    ToolResult,
)
from dsh_core.session.history import History
from dsh_core.session.log import Log
from dsh_core.session.media import Media
from dsh_core.session.messages import Struct
from dsh_core.session.records import LIVE_OUTPUT_CHARS
from dsh_core.session.state import State
from dsh_core.session.stats import Stats
from dsh_core.session.trajectory import Trajectory

BATCH_SECONDS = 0.8
MAX_LOGGED_OUTPUT = 1 << 20  # characters of progress for one call
MAX_TITLE_CHARS = 200
OUTPUT_NOT_LOGGED = "\n[Later output was not logged.]"
UNLOGGED = -1  # the `seq` of a delta on its way to a batch

logger = logging.getLogger(__name__)


def now() -> int:
    return time.time_ns() // 1_000_000


class Session:
    def __init__(self, header: Header, log: Log) -> None:
        self.header, self.workspace = header, Path(header.cwd)
        self.log = log
        self.read_only = False  # it was opened for viewing, and `log.path` is the file that it came from
        self.parent: Session | None = None  # of a subagent that is running
        self.problems: list[str] = []  # what had to be skipped to open it
        self.secrets: Collection[str] = ()  # no event keeps one
        self.state = State()
        # Subagents share their root's images, since a fork inherits some and an export has one folder of them.
        nested = header.origin == "subagent" and log.path.parent.parent.name == "subagents"
        self.folder = log.path.parents[2] if nested else log.path.parent
        self.media = Media(self.folder / "media")
        self.history = History(self.media)
        self.stats = Stats()
        self.trajectory = Trajectory(self.history)
        self.last = Event(-1, header.created_at, Struct())
        self._watchers: list[Callable[[Event], object]] = []
        self._batch: dict[str | None, list[Progress]] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._logged_output = Counter[str]()

    @property
    def id(self) -> str:
        return self.header.id

    @property
    def preset(self) -> str:
        return self.state.preset or self.header.agent_preset or "standard"

    def rename(self, title: str) -> None:
        self.append(Title(" ".join(title.split())[:MAX_TITLE_CHARS], [], {"kind": "user"}))

    def lineage(self) -> list[Session]:
        """Itself, then each parent."""
        return [self, *(self.parent.lineage() if self.parent else ())]

    def watch(self, watcher: Callable[[Event], object]) -> Callable[[], None]:
        """Call `watcher` with each event once the views have it. Returns the way to stop."""
        self._watchers.append(watcher)
        return lambda: self._watchers.remove(watcher)

    def append(
        self, data: Struct, *, replaces: Replace | None = None, sources: Sequence[int] = (), time: int | None = None
    ) -> Event:
        """Write an event, and only then let it take effect."""
        if self.read_only:
            raise LogError("This session is open for viewing only. Send a message to carry on in a copy of it.")
        if isinstance(data, InboxSpliced) and data.inserted and not self.log.is_open:
            self.log.open()
        # The event that ends a stream holds all of it, which leaves nothing for a batch to save.
        if isinstance(data, AssistantMessage | AssistantAttempt | ToolResult):
            self._batch.pop(data.message.tool_call_id if isinstance(data, ToolResult) else None, None)
        self._write_batch()
        event = self._write(Event(self.last.seq + 1, time or now(), data, replaces), sources)
        self.fold(event)
        self._notify(event)
        return event

    def stream(self, progress: Progress) -> None:
        """Show a delta at once, and log it with the next batch."""
        (pieces := self._batch.setdefault(progress.call_id, [])).append(progress)
        if progress.call_id is not None:  # only the end is logged, and a flood is 100 MB by the next batch
            pieces[:] = [Progress("".join(piece.text for piece in pieces)[-LIVE_OUTPUT_CHARS:])]
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(BATCH_SECONDS, self._on_timer)
        event = Event(UNLOGGED, now(), progress)
        self.trajectory.apply(event)
        self._notify(event)

    def fold(self, event: Event) -> None:
        self.last = event
        self.state.apply(event)
        self.trajectory.apply(event)  # first, to see the history as the request for this reply had it
        self.history.apply(event)
        self.stats.apply(event)

    async def sync(self) -> None:
        """Wait until the disk has every event so far."""
        if self.log.unsynced:
            await asyncio.to_thread(self.log.sync)

    def close(self) -> None:
        self._drop_batch()
        self.log.close()

    def _write(self, event: Event, sources: Sequence[int] = ()) -> Event:
        try:
            line = codec.encode(event, sources)
        except UnicodeEncodeError:
            event.data = codec.without_surrogates(event.data)
            line = codec.encode(event, sources)
        for secret in self.secrets:
            if secret.encode() in line:
                event.data = codec.decode(line := line.replace(secret.encode(), b"[API key]")).data
        self.log.write(line)
        self.last = event
        return event

    def _notify(self, event: Event) -> None:
        for watcher in tuple(self._watchers):
            try:
                watcher(event)
            except Exception:
                logger.exception("A watcher of session %s failed", self.id)

    def _on_timer(self) -> None:
        with suppress(LogError):  # the next event meets the same fault, and stops the turn
            self._write_batch()

    def _write_batch(self) -> None:
        for call_id, pieces in self._drop_batch().items():
            text = "".join(piece.text for piece in pieces)
            if call_id is not None:
                if self._logged_output[call_id] >= MAX_LOGGED_OUTPUT:
                    continue
                self._logged_output[call_id] += len(text)
                text += OUTPUT_NOT_LOGGED * (self._logged_output[call_id] >= MAX_LOGGED_OUTPUT)
            reasoning = "".join(piece.reasoning for piece in pieces)
            if text or call_id is None:  # even an empty one, which gives a reply its place among the rows
                self._write(Event(self.last.seq + 1, now(), Progress(text, reasoning, call_id)))

    def _drop_batch(self) -> dict[str | None, list[Progress]]:
        if self._timer is not None:
            self._timer.cancel()
        batch, self._batch, self._timer = self._batch, {}, None
        return batch
