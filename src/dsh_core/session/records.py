"""The rows of the Trajectory. The conversation is drawn from the same records."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import msgspec

from dsh_core.session.changes import FileChange
from dsh_core.session.debugging import Intervention, Rewound
from dsh_core.session.diff import Hunk, hunks_in
from dsh_core.session.events import CallError, Failure, Reason, RequestShape, Retry
from dsh_core.session.history import Request
from dsh_core.session.hook_run import HookRun
from dsh_core.session.messages import Message, ToolSchema, Usage, parse_arguments

Status = Literal["running", "waiting", "ok", "failed", "denied", "stopped"]
LIVE_OUTPUT_CHARS = 16_000
ASKS_THE_USER = ("ask_user_question", "exit_plan_mode")  # all of their time is the user's
_DENIALS = {
    "FS_SANDBOX_DENIED",
    "SANDBOX_UNAVAILABLE",
    "APPROVAL_REJECTED",
    "APPROVAL_UNAVAILABLE",
    "HOOK_DENIED",
    "SKIPPED",
}
_STOPS = {"ABORTED", "ABORTED_BEFORE_DISPATCH", "TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED"}


class Growing:
    """Text that arrives in thousands of pieces, joined only when it is read."""

    __slots__ = ("_pieces",)

    def __init__(self, text: str = "") -> None:
        self._pieces = [text]

    def add(self, piece: str) -> None:
        self._pieces.append(piece)

    def __str__(self) -> str:
        if len(self._pieces) > 1:
            self._pieces = ["".join(self._pieces)]
        return self._pieces[0]


class Charge(NamedTuple):
    """One request that a provider answered."""

    time: int
    provider: str
    model: str
    usage: Usage | None  # None if the server reported none
    turn: int
    purpose: str  # "" for a step


class CacheMiss(NamedTuple):
    tokens: int  # that the last request had sent too
    cause: str  # "model", "tools", "prompt", "compaction", "pruning", "rewind", "effort", or "" for no change
    detail: str = ""
    idle_ms: int = 0


class Record(msgspec.Struct, eq=False, kw_only=True):
    start: int
    end: int | None = None  # None while it runs
    turn: int = 0  # 0 between turns
    step: int = 0
    index: int = 0
    seq: int = 0  # of its first event
    undone: bool = False  # a rewind took it out of the conversation
    version: int = 0  # rises with each change, so that a screen knows what to redraw
    at: int = 0  # its start on a clock that runs only while the agent works
    marks: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        raise NotImplementedError

    def texts(self) -> tuple[str, ...]:
        """What a search looks in."""
        raise NotImplementedError


class Turn(msgspec.Struct, eq=False, kw_only=True):
    number: int
    start: int
    first: int  # the index of its first record
    size: int = 0  # how many it has
    seq: int = 0
    undone: bool = False
    end: int | None = None
    steps: int = 0
    calls: int = 0
    reason: Reason | None = None


class MessageRecord(Record, eq=False, kw_only=True):
    message: Message

    @property
    def kind(self) -> Literal["system", "user", "context"]:
        if self.message.role == "system":
            return "system"
        return "user" if self.message.source.kind == "user" else "context"

    def texts(self) -> tuple[str, ...]:
        return self.message.text, self.message.source.summary or ""


class ModelRecord(Record, eq=False, kw_only=True):
    """A step's request with its retries or, with a `purpose`, a request on the side."""

    shape: RequestShape | None
    purpose: str = ""
    text: Growing = msgspec.field(default_factory=Growing)
    reasoning: Growing = msgspec.field(default_factory=Growing)
    message: Message | None = None
    usage: Usage | None = None
    first_token: int | None = None
    requests: tuple[Request, ...] = ()  # one for each try that has ended
    charges: tuple[Charge, ...] = ()
    in_flight: bool = False
    retries: tuple[Retry, ...] = ()
    retry_at: int | None = None  # while waiting to try again
    failure: Failure | None = None
    interrupted: bool = False
    miss: CacheMiss | None = None

    @property
    def kind(self) -> str:
        return "request" if self.purpose else "assistant"

    @property
    def status(self) -> Status:
        if self.end is None:
            return "running"
        if self.failure:
            return "failed"
        return "stopped" if self.interrupted or not self.message else "ok"

    def texts(self) -> tuple[str, ...]:
        return str(self.text), str(self.reasoning), self.failure.message if self.failure else ""


class ToolRecord(Record, eq=False, kw_only=True):
    call_id: str
    name: str
    raw_arguments: str
    number: int  # among the calls of its step, or of its parent
    schema: ToolSchema | None
    parent: ToolRecord | None = None  # the program that made it
    nested: int = 0
    output: str = ""  # the end of what it has printed, until there is a result
    result: Message | None = None
    error: CallError | None = None
    meta: dict[str, Any] = msgspec.field(default_factory=dict)
    approval: str | None = None  # "asked", then the outcome
    waited_ms: int = 0
    changes: tuple[FileChange, ...] = ()
    interventions: tuple[Intervention, ...] = ()
    proposed: str | None = None  # the model's own arguments, if the user has edited them
    hooks: tuple[HookRun, ...] = ()
    repeats: ToolRecord | None = None  # an earlier call of this turn with the same arguments and the same result

    @property
    def kind(self) -> str:
        return "nested" if self.parent else "tool"

    @property
    def arguments(self) -> dict[str, Any]:
        return parse_arguments(self.raw_arguments) or {}

    @property
    def hunks(self) -> list[Hunk]:
        return hunks_in(self.meta)

    @property
    def status(self) -> Status:
        if self.result is None:
            return "waiting" if self.approval == "asked" or self.name in ASKS_THE_USER else "running"
        code, meta = self.error.code if self.error else None, self.meta
        if code in _STOPS:
            return "stopped"
        if code in _DENIALS or self.approval == "rejected" or meta.get("denied"):
            return "denied"
        ended_badly = meta.get("exitCode") or meta.get("signal") or meta.get("timedOut")
        return "failed" if self.result.is_error or ended_badly else "ok"

    def texts(self) -> tuple[str, ...]:
        return self.name, self.raw_arguments, self.result.text if self.result else self.output, self.call_id


class CompactionRecord(Record, eq=False, kw_only=True):
    summary: str = ""
    replaced: int = 0
    replaced_tokens: int = 0
    error: str | None = None

    @property
    def kind(self) -> str:
        return "compaction"

    @property
    def status(self) -> Status:
        return "running" if self.end is None else "failed" if self.error else "ok"

    def texts(self) -> tuple[str, ...]:
        return self.summary, self.error or ""


class NoticeRecord(Record, eq=False, kw_only=True):
    """Something for the user alone: a change of permission or model, a warning, a turn that did not complete."""

    about: Literal["permission", "model", "plan", "hook", "hold", "warning", "ending"]
    text: str = ""
    reason: Reason | None = None

    @property
    def kind(self) -> str:
        return "notice"

    def texts(self) -> tuple[str, ...]:
        return self.text, self.reason.error.message if self.reason and self.reason.error else ""


class ChangesRecord(Record, eq=False, kw_only=True):
    """What a turn did to the files, at its end."""

    changes: list[FileChange]

    @property
    def kind(self) -> str:
        return "changes"

    def texts(self) -> tuple[str, ...]:
        return tuple(file.path for file in self.changes)


class RewindRecord(ChangesRecord, eq=False, kw_only=True):
    event: Rewound
    target: Record | None  # the first record at the place that it went back to

    @property
    def kind(self) -> str:
        return "rewind"
