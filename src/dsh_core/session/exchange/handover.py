"""Gives a session to an installed dsh 0.2.

dsh would skip our own events, and refuses a log with any irregularity. So it gets a new log that holds the history as
it now stands, and nothing else.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import msgspec

from dsh_core.errors import LogError
from dsh_core.session import codec
from dsh_core.session import events as ev
from dsh_core.session.closing import COMPLETED
from dsh_core.session.exchange import dsh_home
from dsh_core.session.exchange.archive import open_archive, zstd
from dsh_core.session.exchange.bundle import Redact
from dsh_core.session.messages import Message, Source, Struct, new_id
from dsh_core.session.records import MessageRecord, ModelRecord, Record
from dsh_core.session.session import Session
from dsh_core.settings.files import replace_file


def hand_over(session: Session, home: Path, redact: Redact) -> Path:
    """Returns dsh's log, whose folder is named for its id there."""
    taken = session.id in dict(dsh_home.logs(home)) or not session.id.startswith("session-")
    name = f"session-{new_id()}" if taken else session.id
    # With no preset, since headless dsh refuses a session that has one.
    header = ev.Header(ev.FORMAT, name, session.header.created_at, False, 0, session.header.cwd)
    frames = (msgspec.json.encode(header) + b"\n", redact(b"".join(_Writer(session).lines).decode()).encode())
    options = {zstd().CompressionParameter.checksum_flag: 1}
    try:
        with open_archive(session.log.path) as archive:
            for digest, member in archive.media.items():
                if not (stored := home / "attachments/v1/objects" / digest[:2] / digest).exists():
                    replace_file(stored, member.read())
        path = dsh_home.project_folder(home, session.header.cwd) / name / "session.v4.jsonl.zstd"
        replace_file(path, b"".join(zstd().compress(frame, options=options) for frame in frames))
    except OSError as error:
        raise LogError(f"Cannot write to dsh's sessions in {home}: {error.strerror}.") from None
    return path


class _Writer:
    def __init__(self, session: Session) -> None:
        self.lines: list[bytes] = []
        self._time = session.header.created_at
        self._turn = self._step = 0
        self._in_turn = self._in_step = self._replied = False
        self._shape = session.history.shape
        self._calls: dict[str | None, int] = {}
        records = (r for r in session.trajectory.records if isinstance(r, MessageRecord | ModelRecord))
        by_message: dict[str, Record] = {record.message.id: record for record in records if record.message}
        for entry in session.history.entries:
            message = entry.message
            self._write(message, by_message.get(message.id) or session.trajectory.calls.get(message.tool_call_id or ""))
        self._close(turn=True)
        if session.state.title:
            self._emit(ev.Title(session.state.title, [], {"kind": "user"}))

    def _write(self, message: Message, record: Record | None) -> None:
        if message.role != "tool":
            if self._replied:
                self._close(turn=message.source.kind == "user")
            self._time = max(self._time, record.start if record else 0)
            self._open()
        self._time = max(self._time, (record and record.end) or 0)
        at = self._turn, self._step
        if message.role == "system":
            self._emit(ev.SystemMessage(*at, message))
        elif message.role == "tool":
            self._emit(ev.ToolResult(*at, message), [self._calls[message.tool_call_id]])
        elif message.role == "assistant":
            self._reply(message, record if isinstance(record, ModelRecord) else None)
        else:
            # dsh checks its own kinds of context against events that it would expect beside them.
            source = (
                message.source
                if message.source.kind == "user"
                else Source("dsh-tui", form="notice", summary=message.source.summary)
            )
            self._emit(msgspec.structs.replace(message, source=source))

    def _reply(self, message: Message, record: ModelRecord | None) -> None:
        if self._shape:
            self._emit(ev.RequestHeader(self._shape, "initial"))
            self._shape = None
        plain = msgspec.structs.replace(message, source=Source("model", message.source.provider, message.source.model))
        self._emit(ev.AssistantMessage(self._turn, self._step, plain, [], record.usage if record else None))
        for call in message.calls:
            self._calls[call.id] = len(self.lines)
            self._emit(ev.ToolCall(self._turn, self._step, call.id, call.name, call.arguments))
        self._replied = True

    def _open(self) -> None:
        if not self._in_turn:
            self._turn, self._step, self._in_turn = self._turn + 1, 0, True
            self._emit(ev.TurnStart(self._turn))
        if not self._in_step:
            self._step, self._in_step = self._step + 1, True
            self._emit(ev.StepStart(self._turn, self._step))

    def _close(self, turn: bool) -> None:
        if self._in_step:
            self._emit(ev.StepEnd(self._turn, self._step))
        if turn and self._in_turn:
            self._emit(ev.TurnEnd(self._turn, COMPLETED))
            self._in_turn = False
        self._in_step = self._replied = False

    def _emit(self, data: Struct, sources: Sequence[int] = ()) -> None:
        self.lines.append(codec.encode(ev.Event(len(self.lines), self._time, data), sources))
