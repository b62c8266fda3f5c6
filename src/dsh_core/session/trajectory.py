"""The view of what happened, one record a row."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import Counter
from operator import attrgetter
from typing import Any, TypeVar

import msgspec

from dsh_core.session import events as ev
from dsh_core.session import streams
from dsh_core.session.changes import Changed, FileChange, Recounted
from dsh_core.session.debugging import HOLD, Intervention, Rewound
from dsh_core.session.delegated import Waited
from dsh_core.session.history import Entry, History, Request
from dsh_core.session.hook_run import HookRun
from dsh_core.session.marks import Repeats, cache_miss, command_ending, marks
from dsh_core.session.messages import Message, Source, Text, ToolSchema, Usage
from dsh_core.session.past import Edit, Past
from dsh_core.session.records import (
    ASKS_THE_USER,
    LIVE_OUTPUT_CHARS,
    ChangesRecord,
    Charge,
    CompactionRecord,
    Growing,
    MessageRecord,
    ModelRecord,
    NoticeRecord,
    Record,
    RewindRecord,
    ToolRecord,
    Turn,
)

R = TypeVar("R", bound=Record)


class Trajectory:
    def __init__(self, history: History) -> None:
        self.records: list[Record] = []
        self.turns: dict[int, Turn] = {}
        self.calls: dict[str, ToolRecord] = {}
        self.charges: list[Charge] = []
        self.marked: list[int] = []  # the indexes of the records that have marks
        self.failed: list[int] = []  # and of those among them that failed
        self.mark_counts = Counter[str]()
        self.by_kind: dict[str, list[Record]] = {}
        self.by_tool: dict[str, list[Record]] = {}
        self.by_file: dict[str, list[Record]] = {}  # the calls and rewinds that changed it
        self.refiled: list[int] = []  # a record's index for each change to its marks or files, however late
        self.reply: ModelRecord | None = None  # of the open step
        self.side: dict[str, ModelRecord] = {}  # requests on the side that are still open
        self.compaction: CompactionRecord | None = None  # while one runs
        self.turn: Turn | None = None  # the open one
        self.past = Past(self.records, self.turns)
        self._history = history
        self._seq = 0  # of the event being folded or, for a delta that is not logged yet, of the next
        self.turn_changes: list[FileChange] = []  # of the open turn
        self._step = self._step_start = self._step_calls = 0
        self._idle_ms = self._idle_since = 0
        self._schemas: dict[str, ToolSchema] = {}
        self._approvals: dict[str, tuple[ToolRecord, int, bool]] = {}
        self._repeats = Repeats()
        self._last_measured: ModelRecord | None = None
        self._cache_seen = False

    def clock(self, time: int) -> int:
        """How long the agent has worked until `time`, which is now or later."""
        return (time if self.turn or self.compaction else self._idle_since) - self._idle_ms

    def apply(self, event: ev.Event) -> None:
        self._seq = max(self._seq, event.seq)
        changed = self._fold(event.data, event)
        self._seq = max(self._seq, event.seq + 1)
        if changed:
            changed.version += 1
            if not isinstance(event.data, ev.Progress) and (found := marks(changed)) != changed.marks:
                self._mark(changed, found)

    def _fold(self, data: object, event: ev.Event) -> Record | None:
        """Returns the record that the event changed."""
        time = event.time
        match data:
            case ev.Progress():
                return self._progress(data, time)
            case ev.StepStart():
                self._step, self._step_start, self._step_calls, self.reply = data.step, time, 0, None
                if self.turn:
                    self.turn.steps += 1
            case ev.AssistantMessage():
                return self._replied(data, time)
            case ev.ToolCall():
                self._step_calls += 1
                self._called(event, data.call_id, data.name, data.arguments)
            case ev.ToolResult() if not event.replaces:
                return self._answered(data.message, data.error, data.meta, time)
            case ev.StepEnd():
                reply, self.reply = self.reply, None
                if reply and reply.end is None:
                    reply.end, reply.retry_at = time, None
                    return reply
            case Message() if not event.replaces:
                self._add(MessageRecord(start=time, end=time, message=data))
            case ev.SystemMessage() if data.message.content:
                self._add(MessageRecord(start=time, end=time, message=data.message))
            case ev.TurnStart():
                self._rest_until(time)
                self.turn = self.turns[data.turn] = Turn(
                    number=data.turn, start=time, first=len(self.records), seq=self._seq
                )
            case ev.TurnEnd():
                return self._turn_ended(data.reason, time)
            case ev.RequestHeader():
                self._schemas = {tool.name: tool for tool in data.header.tools}
            case ev.NestedCall():
                return self._nested(data, event)
            case ev.AssistantAttempt() | ev.Retry() | ev.RetryStarted():
                return self._retried(data, time)
            case ev.SideRequest() | ev.SideReply():
                return self._on_the_side(data, time)
            case Changed() if call := self.calls.get(data.call_id):
                call.changes += tuple(data.files)
                self.turn_changes += data.files if self.turn and self.turn.number == call.turn else ()
                self.past.edits.append(Edit(call, data.files, data.checkpoint))
                self._file_under(call, data.files)
                return call
            case Waited() if call := self.calls.get(data.call_id):
                call.waited_ms += data.ms
                return call
            case Recounted():
                self.past.counted(data.files)
            case Rewound():
                later = self.records[self.past.first_from(data.to) :] if data.to is not None else []
                target = next((record for record in later if record.kind != "request"), None)
                rewind = self._add(RewindRecord(start=time, end=time, changes=data.files, event=data, target=target))
                self.past.rewound(rewind)
                self._file_under(rewind, data.files)
            case Intervention():
                return self._intervened(data, time)
            case HookRun() if call := self.calls.get(data.call_id or ""):
                call.hooks += (data,)
                return call
            case HookRun():
                self._add(
                    NoticeRecord(
                        start=time, end=time, about="hook", text=f"{data.event} {data.outcome}: {data.command}"
                    )
                )
            case ev.PlanMode() if self.records:
                self._add(NoticeRecord(start=time, end=time, about="plan", text="on" * data.active))
            case ev.Spent():
                turn = self.turn.number if self.turn else self._turn_at(data.time)
                self.charges.append(Charge(data.time, data.provider, data.model, data.usage, turn, data.purpose))
            case ev.ApprovalAsked() if call := self.calls.get(data.call_id or ""):
                call.approval, self._approvals[data.id] = "asked", (call, time, data.tool_name == HOLD)
                return call
            case ev.ApprovalDecided() if data.id in self._approvals:
                call, asked, held = self._approvals.pop(data.id)
                call.approval = None if held and data.outcome != "cancelled" else data.outcome
                for waiting in filter(None, (call, call.parent)):
                    waiting.waited_ms += time - asked
                return call
            case ev.CompactionStart() | ev.CompactionSummary() | ev.CompactionEnd():
                return self._compacted(data, time)
            # What was chosen before the first message is no change.
            case ev.PermissionPreset() if self.records:
                self._add(NoticeRecord(start=time, end=time, about="permission", text=data.preset))
            case ev.ModelSelection() if self.records:
                text = " · ".join(filter(None, (data.model, data.reasoning_effort)))
                self._add(NoticeRecord(start=time, end=time, about="model", text=text))
            case ev.Notice():
                self._add(NoticeRecord(start=time, end=time, about="warning", text=data.text))
        return None

    def _add(self, record: R) -> R:
        self._rest_until(record.start)
        record.index, record.at, record.seq = len(self.records), record.start - self._idle_ms, self._seq
        if self.turn:
            record.turn, record.step = self.turn.number, self._step
            self.turn.size += 1
        self.records.append(record)
        self.by_kind.setdefault(record.kind, []).append(record)
        return record

    def _file_under(self, record: Record, files: list[FileChange]) -> None:
        """In the order of the rows, although calls can end in another."""
        for file in files:
            records = self.by_file.setdefault(file.path, [])
            at = bisect_left(records, record.index, key=attrgetter("index"))
            if records[at : at + 1] != [record]:
                records.insert(at, record)
                self.refiled.append(record.index)

    def _rest_until(self, time: int) -> None:
        if not (self.turn or self.compaction):
            self._idle_ms += time - self._idle_since
            self._idle_since = time

    def _mark(self, record: Record, found: tuple[str, ...]) -> None:
        self.mark_counts.subtract(record.marks)
        self.mark_counts.update(found)
        _list(self.marked, record.index, bool(record.marks), bool(found))
        _list(self.failed, record.index, "failed" in record.marks, "failed" in found)
        record.marks = found
        self.refiled.append(record.index)

    def _turn_at(self, time: int) -> int:
        return next((turn.number for turn in reversed(self.turns.values()) if turn.start <= time), 0)

    def _turn_ended(self, reason: ev.Reason, time: int) -> Record | None:
        notice = None
        if reason.kind != "completed":
            notice = self._add(NoticeRecord(start=time, end=time, about="ending", reason=reason))
        if files := self.past.net(self.turn_changes):
            self._add(ChangesRecord(start=time, end=time, changes=files))
        self.turn_changes = []
        if self.turn:
            self.turn.end, self.turn.reason, self._idle_since = time, reason, time
        self.turn, self._step, self._repeats = None, 0, Repeats()
        return notice

    def _intervened(self, data: Intervention, time: int) -> Record | None:
        if not (call := self.calls.get(data.call_id or "")):
            notice = NoticeRecord(start=time, end=time, about="hold", text=data.why)
            return None if data.action == "message" else self._add(notice)
        call.interventions += (data,)
        if data.action == "edit":
            call.proposed, call.raw_arguments = call.proposed or call.raw_arguments, data.text
        return call

    def _open_reply(self) -> ModelRecord:
        """Made on demand and not at `step/start`, so that it follows the step's input."""
        if self.reply is None:
            self.reply = self._add(ModelRecord(start=self._step_start, shape=self._history.shape))
        return self.reply

    def _progress(self, progress: ev.Progress, time: int) -> Record | None:
        if progress.call_id is not None:
            if call := self.calls.get(progress.call_id):
                call.output = (call.output + progress.text)[-LIVE_OUTPUT_CHARS:]
            return call
        reply = self._open_reply()
        reply.failure, reply.in_flight = None, True
        if progress.text:
            reply.text.add(progress.text)
        if progress.reasoning:
            reply.reasoning.add(progress.reasoning)
        if reply.first_token is None and (progress.text or progress.reasoning):
            reply.first_token = time
        return reply

    def _tried(self) -> ModelRecord:
        reply = self._open_reply()
        reply.requests += (self._history.request(),)
        reply.shape, reply.in_flight = self._history.shape, False
        return reply

    def _charge(self, reply: ModelRecord, usage: Usage | None) -> None:
        config = reply.requests[-1].shape.config
        self.charges.append(Charge(reply.start, config.provider, config.model, usage, reply.turn, reply.purpose))
        reply.charges += (self.charges[-1],)

    def _finish(self, reply: ModelRecord, message: Message, usage: Usage | None, time: int) -> None:
        reply.message, reply.usage, reply.end, reply.failure = message, usage, time, None
        reply.text, reply.reasoning = Growing(message.text), Growing(message.reasoning)
        self._charge(reply, usage)

    def _replied(self, data: ev.AssistantMessage, time: int) -> Record:
        reply = self._tried()
        reply.first_token, reply.interrupted = streams.first_token(data.stream), data.interrupted
        self._finish(reply, data.message, data.usage, time)
        if data.usage:
            if self._last_measured:
                reply.miss = cache_miss(self._last_measured, reply, self._history.rewritten_by, self._cache_seen)
            self._last_measured = reply
            self._cache_seen |= bool(data.usage.cache_read_tokens or data.usage.cache_write_tokens)
        return reply

    def _retried(self, data: ev.AssistantAttempt | ev.Retry | ev.RetryStarted, time: int) -> Record:
        reply = self._open_reply()
        if isinstance(data, ev.AssistantAttempt):
            reply.text, reply.reasoning, reply.first_token = Growing(), Growing(), None
            self._tried().failure = streams.failure_in(data.stream)
            if usage := streams.usage_in(data.stream):
                self._charge(reply, usage)
        elif isinstance(data, ev.Retry):
            reply.retries += (data,)
            reply.retry_at = time + round(data.delay_ms)
        else:
            reply.retry_at = None
        return reply

    def _on_the_side(self, data: ev.SideRequest | ev.SideReply, time: int) -> Record | None:
        if isinstance(data, ev.SideRequest):
            known, shape = self._history.by_seq, ev.RequestShape(data.config, data.tools)
            found = (known.get(m) if isinstance(m, int) else Entry.of(m) for m in data.messages)
            entries = [entry for entry in found if entry]
            request = Request(shape, data.dialect, entries, len(entries), self._history.media.read)
            self.side[data.id] = self._add(
                ModelRecord(start=time, shape=shape, purpose=data.purpose, requests=(request,))
            )
            return None
        if reply := self.side.pop(data.id, None):
            reply.end, reply.failure = time, data.failure
            if data.message:
                self._finish(reply, data.message, data.usage, time)
        return reply

    def _called(
        self, event: ev.Event, call_id: str, name: str, arguments: str, parent: ToolRecord | None = None
    ) -> None:
        if self.turn:
            self.turn.calls += 1
        schema = self._schemas.get(name)
        call = ToolRecord(
            start=event.time,
            call_id=call_id,
            name=name,
            raw_arguments=arguments,
            number=parent.nested if parent else self._step_calls,
            schema=schema,
            parent=parent,
        )
        self.calls[call_id] = self._add(call)
        self.by_tool.setdefault(name, []).append(call)

    def _nested(self, data: ev.NestedCall, event: ev.Event) -> Record | None:
        if isinstance(data, ev.NestedResult):
            result = Message("", "tool", data.content, Source("tool"), data.sub_call_id, data.is_error)
            return self._answered(result, data.error, data.meta, event.time)
        if parent := self.calls.get(data.parent_call_id):
            parent.nested += 1
            arguments = msgspec.json.encode(data.arguments).decode()
            self._called(event, data.sub_call_id, data.name, arguments, parent)
        return parent

    def _answered(
        self, result: Message, error: ev.CallError | None, meta: dict[str, Any] | None, time: int
    ) -> Record | None:
        if call := self.calls.get(result.tool_call_id or ""):
            call.result, call.error, call.meta, call.end, call.output = result, error, meta or {}, time, ""
            text = result.text
            if call.name in ASKS_THE_USER:
                call.waited_ms = time - call.start
            elif call.name in ("bash", "pwsh") and "sandbox" not in call.meta:
                call.meta = command_ending(text) | call.meta
            if "diffs" in call.meta:
                self.past.diffed.append(call)
            call.repeats = self._repeats.earlier(call, text)
        return call

    def _compacted(self, data: ev.CompactionStart | ev.CompactionSummary | ev.CompactionEnd, time: int) -> Record:
        record = self.compaction = self.compaction or self._add(CompactionRecord(start=time))
        if isinstance(data, ev.CompactionSummary):
            record.summary = "\n".join(block.text for block in data.summary if isinstance(block, Text))
            record.replaced, record.replaced_tokens = len(data.shadowed_seqs), data.shadowed_token_count
            if not any(later.kind == "request" for later in self.records[record.index :]):  # dsh logs only this of it
                self.charges.append(
                    Charge(record.start, data.provider, data.model, data.usage, record.turn, "compaction")
                )
        elif isinstance(data, ev.CompactionEnd):
            record.end, record.error, self.compaction, self._idle_since = time, data.error, None, time
        return record


def _list(indexes: list[int], index: int, was_listed: bool, listed: bool) -> None:
    if listed and not was_listed:
        insort(indexes, index)
    elif was_listed and not listed:
        del indexes[bisect_left(indexes, index)]
