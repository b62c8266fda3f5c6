"""The view that the model gets: its messages, and how full its window is."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from dsh_core.session import events as ev
from dsh_core.session.debugging import Rewound
from dsh_core.session.media import Media
from dsh_core.session.messages import Attachment, Message, estimate, tool_message

LOST_RESULT = "Error: The log has no result for this call, so its outcome is unknown."


class Entry(msgspec.Struct, eq=False):
    seq: int  # negative for a message that no event holds
    message: Message
    tokens: int
    wire: dict[object, bytes] = msgspec.field(default_factory=dict)  # encoded once for each dialect, not once a request

    @classmethod
    def of(cls, message: Message, seq: int = -1) -> Entry:
        return cls(seq, message, estimate(message))


class Request(msgspec.Struct):
    """What a model is sent. It shares the history's list, so keeping one for every step costs nothing."""

    shape: ev.RequestShape
    dialect: ev.Dialect | None  # None in a log of dsh's
    source: Sequence[Entry]
    count: int
    media: Callable[[Attachment], bytes | None] = lambda image: None

    @property
    def entries(self) -> Sequence[Entry]:
        return self.source[: self.count]

    def of(self, entries: Sequence[Entry]) -> Request:
        """The same request with only those entries."""
        return msgspec.structs.replace(self, source=entries, count=len(entries))


class _Moment(NamedTuple):
    """The history just before an event, for a rewind to come back to."""

    seq: int
    source: list[Entry]
    length: int
    correction: int
    shape: ev.RequestShape | None


class History:
    """Whatever the log lacks, each call here is followed by its result, or no server would accept the request."""

    def __init__(self, media: Media) -> None:
        self.media = media
        self.entries: list[Entry] = []  # only ever appended to or swapped for a new list
        self.by_seq: dict[int, Entry] = {}
        self.shape: ev.RequestShape | None = None
        self.dialect: ev.Dialect | None = None
        self.context: ev.RequestContext | None = None
        self.rewritten_by = ""  # what last swapped the list: "prompt", "pruning", "compaction" or "rewind"
        self.tool_tokens = 0
        self.message_tokens = 0
        self.measured = False  # whether a provider has reported usage
        self._correction = 0  # what the provider last counted, less our estimate of the same request
        self._latest: dict[str, Message] = {}
        self._moments: list[_Moment] = []
        self._awaited: list[str] = []
        self._held: list[Entry] = []  # arrived between a call and its result

    @property
    def used(self) -> int:
        """Tokens in the next request: the last reported size, plus an estimate of what has changed since."""
        return max(self.tool_tokens + self.message_tokens + self._correction, 0)

    @property
    def scale(self) -> float:
        """Real tokens for each estimated one, if that is more than one."""
        return max(1.0, self.used / (self.tool_tokens + self.message_tokens or 1))

    def latest(self, kind: str) -> Message | None:
        """The newest message from that source that the model can still see."""
        return self._latest.get(kind)

    def request(self) -> Request:
        shape = self.shape or ev.RequestShape(ev.RequestConfig("unknown", "unknown"))
        return Request(shape, self.dialect, self.entries, len(self.entries), self.media.read)

    def apply(self, event: ev.Event) -> None:
        data = event.data
        if message := ev.message_of(data):
            if isinstance(data, ev.AssistantMessage) and data.usage:
                self._correction = data.usage.prompt_tokens - self.tool_tokens - self.message_tokens
                self.measured = True
            entry = self.by_seq[event.seq] = Entry.of(message, event.seq)
            if event.replaces:
                self._replace(entry, event.replaces)
            else:
                self._admit(entry)
        elif isinstance(data, ev.StepEnd | ev.TurnStart):
            self._settle()
        elif isinstance(data, ev.RequestHeader):
            self._reshape(data.header)
        elif isinstance(data, ev.RequestContext):
            self.context = data
        elif isinstance(data, ev.Dialect):
            self.dialect = data
        elif isinstance(data, Rewound):
            self._remember(event.seq)
            if data.conversation and data.to is not None:
                self._go_back(self._moments[bisect_left(self._moments, min(data.to, event.seq), key=_seq)])

    def _reshape(self, shape: ev.RequestShape) -> None:
        self.shape, self.tool_tokens = shape, len(msgspec.json.encode(shape.tools)) // 4

    def _remember(self, seq: int) -> None:
        self._moments.append(_Moment(seq, self.entries, len(self.entries), self._correction, self.shape))

    def _go_back(self, moment: _Moment) -> None:
        self.entries, self._correction = moment.source[: moment.length], moment.correction
        self.message_tokens, self.rewritten_by = sum(entry.tokens for entry in self.entries), "rewind"
        self._latest = {entry.message.source.kind: entry.message for entry in self.entries}
        if moment.shape:  # the prompt goes with the tools, so a later change of them is made again
            self._reshape(moment.shape)

    def _admit(self, entry: Entry) -> None:
        message = entry.message
        if message.role == "tool":
            if message.tool_call_id in self._awaited:
                self._answer_lost(self._awaited.index(message.tool_call_id))
                del self._awaited[0]
                self._append(entry)
            return
        if message.role == "assistant":
            self._settle()
        elif message.role != "user" and self.entries:  # many servers take a system message only at the start
            entry.message = msgspec.structs.replace(message, role="user")
        if self._awaited or self._held:
            self._held.append(entry)
        else:
            self._append(entry)
            self._awaited = [call.id for call in message.calls]

    def _settle(self) -> None:
        self._answer_lost(len(self._awaited))
        while self._held:
            self._append(self._held.pop(0))

    def _answer_lost(self, count: int) -> None:
        for _ in range(count):
            self._append(Entry.of(tool_message(self._awaited.pop(0), LOST_RESULT, is_error=True)))

    def _append(self, entry: Entry) -> None:
        if entry.message.role != "tool":
            self._remember(entry.seq)
        self.entries.append(entry)
        self.message_tokens += entry.tokens
        self._latest[entry.message.source.kind] = entry.message

    def _replace(self, entry: Entry, span: ev.Replace) -> None:
        try:
            start = self.entries.index(self.by_seq[span.start_seq])
            end = self.entries.index(self.by_seq[span.end_seq], start) + 1
        except (KeyError, ValueError):
            return  # what it replaces was on a damaged line
        if (role := entry.message.role) != "tool":
            self._remember(entry.seq)
        while role != "tool" and end < len(self.entries) and self.entries[end].message.role == "tool":
            end += 1
        hidden = self.entries[start:end]
        freed = sum(old.tokens for old in hidden)
        self.message_tokens += entry.tokens
        # The estimate's error leaves with the text that caused it. In Chinese, it is most of the count.
        self._correction -= self._correction * freed // (self.tool_tokens + self.message_tokens)
        self.message_tokens -= freed
        for old in hidden:
            old.wire.clear()
        self.entries = [*self.entries[:start], entry, *self.entries[end:]]
        self.rewritten_by = {"tool": "pruning", "system": "prompt"}.get(role, "compaction")
        if role != "tool":  # pruning comes in hundreds, and hides no source
            self._latest = {kept.message.source.kind: kept.message for kept in self.entries}


def _seq(moment: _Moment) -> int:
    return moment.seq
