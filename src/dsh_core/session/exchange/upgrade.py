"""Turns a log of dsh's, in any format from 0 to 4, into one of ours, so that one set of views serves all."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from dsh_core.session.events import FORMAT, Header
from dsh_core.session.exchange.archive import Member
from dsh_core.session.reading import read_header

Json = dict[str, Any]
_PACKED = ("text-chunks", "reasoning-chunks", "tool-call-chunks")
_RENAMED = {"tool/code-dispatch-start": "tool/ptc-dispatch-start", "tool/code-dispatch": "tool/ptc-dispatch"}
_PLUGINS = {"system-prompt": "runtime-context", "compact": "compact-checkpoint", "tool-skill": "skill-catalog"}
_PRESETS = {"ptc": "code", "cordis": "creator"}
_BLOCKS = ("text", "reasoning", "tool-call", "image")


def upgraded(log: Member) -> Iterator[bytes]:
    """The header, then the events. A line that makes no sense passes as it is, for the reader to report."""
    lines = log.lines()
    header = read_header(next(lines, b""), log.name)
    upgrade, header.version = _Upgrade(header), FORMAT
    header.agent_preset = _PRESETS.get(header.agent_preset or "", header.agent_preset)
    yield msgspec.json.encode(header) + b"\n"
    for line in lines:
        try:
            upgrade.add(_parsed(line))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            upgrade.ready.append(line)
        if not upgrade.awaits_prompt:
            yield from upgrade.take()
    upgrade.end_attempt()
    yield from upgrade.take()


def _parsed(line: bytes) -> Any:
    try:
        return msgspec.json.decode(line)
    except ValueError:  # JavaScript cuts text inside a surrogate pair, and escapes the half that is left
        return msgspec.json.decode(json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace"))


class _Upgrade:
    def __init__(self, header: Header) -> None:
        self.ready: list[Json | bytes] = []
        self._version, self._time = header.version, header.created_at
        self._next_old = self._next_new = 0
        self._seqs: dict[int, int] = {}
        self._stream: list[Json] = []  # the deltas of the request under way
        self._at: Json = {"turn": 1, "step": 1}
        self._prompt: Json | None = None
        self._prompt_known = header.version >= 3
        self._call: object = None  # the latest, which a hook's result does not name
        self._blocked: list[object] = []

    @property
    def awaits_prompt(self) -> bool:
        """Up to format 2 the system prompt is in a header, which is logged after the first messages."""
        return self._prompt is not None and not self._prompt_known

    def take(self) -> list[bytes]:
        ready, self.ready = self.ready, []
        return [row if isinstance(row, bytes) else msgspec.json.encode(row) + b"\n" for row in ready]

    def add(self, row: Json) -> None:
        kind, data = row["type"], row.get("data") or {}
        if self._version == FORMAT:
            self.ready.append(row)
            self._reshape(row, data)
            return
        old = int(row.get("seq") or row.get("seq0") or self._next_old)  # dsh's recordings have no numbers or times
        self._time, self._next_old = int(row.get("time") or row.get("time0") or self._time), old + 1
        if kind in _PACKED:
            run = {name: value for name, value in data.items() if name not in self._at}
            self._stream.append({"type": kind, "time0": self._time, **run})
            self._next_old = old + len(data.get("texts") or data["args"])
            self._time += sum(data["dt"])
        elif kind == "assistant/chunk":
            self._stream.append({"type": "chunk", "time": self._time, "chunk": data["chunk"]})
            if data["chunk"]["type"] == "finish" and data["chunk"]["reason"]["kind"] == "error":
                self.end_attempt()
        else:
            self._before(kind, data)
            event: Json = {name: row[name] for name in ("ignorable", "surfaceOp", "sourceEventSeqs") if name in row}
            self._renumber(event, data)
            self._reshape(self._emit(_RENAMED.get(kind) or kind, data, **event), data)
            self._seqs[old] = self._next_new - 1

    def end_attempt(self) -> None:
        if self._stream:
            self._emit("assistant/attempt", {**self._at, "stream": self._stream})
            self._stream = []

    def _emit(self, kind: str, data: Json, **rest: object) -> Json:
        self.ready.append(event := {"type": kind, "seq": self._next_new, "time": self._time, "data": data, **rest})
        self._next_new += 1
        return event

    def _before(self, kind: str, data: Json) -> None:
        """Emit what our format has at this place and the old one has not."""
        if kind == "step/start":
            self._at = {"turn": data["turn"], "step": data["step"]}
        elif kind in ("step/end", "llm/retry", "turn/end"):
            self.end_attempt()
        elif kind == "assistant/message" and "stream" not in data:
            data["stream"], self._stream = self._stream, []
        if self._version < 3 and kind in ("user/message", "request/header") and self._prompt is None:
            self._prompt = self._emit("system/message", self._system(""), surfaceOp="append")
        if self._prompt and kind == "request/header":
            self._set_prompt(self._prompt, data["header"].pop("system", None) or "")

    def _system(self, text: str) -> Json:
        content = [{"type": "text", "text": text}] if text else []
        message = {"id": f"system-{self._next_new}", "role": "system", "content": content}
        return {**self._at, "message": message | {"source": {"kind": "system-prompt"}}}

    def _set_prompt(self, last: Json, text: str) -> None:
        content = self._system(text)["message"]["content"]
        if not self._prompt_known:
            last["data"]["message"]["content"], self._prompt_known = content, True
        elif content != last["data"]["message"]["content"]:
            span = {"op": "replace", "startSeq": last["seq"], "endSeq": last["seq"]}
            self._prompt = self._emit(
                "system/message", self._system(text), surfaceOp=span, sourceEventSeqs=[last["seq"]]
            )

    def _renumber(self, event: Json, data: Json) -> None:
        def known(seqs: list[Any]) -> list[int]:
            pairs = (seq if isinstance(seq, list) else (seq, seq) for seq in seqs)
            olds = (old for first, last in pairs for old in range(max(first, 0), min(last + 1, self._next_old)))
            return [self._seqs[old] for old in olds if old in self._seqs]

        if isinstance(span := event.get("surfaceOp"), dict):
            start, end = (self._seqs[span[name if name in span else f"{name}Seq"]] for name in ("start", "end"))
            event["surfaceOp"] = {"op": "replace", "startSeq": start, "endSeq": end}
        if sources := known(event.pop("sourceEventSeqs", [])):
            event["sourceEventSeqs"] = sources
        for name in {"shadowedSeqs", "messageSeqs"} & data.keys():
            data[name] = known(data[name])
        if "shadowedRange" in data:
            data["shadowedRange"] = {end: self._seqs.get(seq, 0) for end, seq in data["shadowedRange"].items()}

    def _reshape(self, event: Json, data: Json) -> None:
        match kind := event["type"]:
            case "user/message" | "steering/message":
                event["type"], event["data"] = "user/message", _message(data.get("message", data), "user", event)
            case "assistant/message" | "system/message" | "developer/message" | "tool/result":
                data["message"] = _message(data.get("message") or _unwrapped(data), kind.partition("/")[0], event)
                self._blame_hook(data, data["message"].get("toolCallId"), data["message"].get("isError"))
            case "agent/inbox/spliced":
                data["inserted"] = [_message(message, "user", event) for message in data["inserted"]]
            case "tool/ptc-dispatch":
                data["content"] = _blocks(data.get("content", []))
                self._blame_hook(data, data.get("subCallId"), data.get("isError"))
            case "tool/call" | "tool/ptc-dispatch-start":
                self._call = data.get("subCallId") or data.get("callId")
            case "hook/result" if data.get("point") == "PreToolUse" and data.get("decision") in ("block", "deny"):
                self._blocked.append(self._call)
            case "request/header" if not isinstance(data["header"].get("tools", []), list):
                del data["header"]["tools"]
            case "agent-preset/selected":
                data["agentPreset"] = _PRESETS.get(data["agentPreset"], data["agentPreset"])

    def _blame_hook(self, result: Json, call: object, failed: object) -> None:
        if failed and call in self._blocked:
            self._blocked.remove(call)
            result.setdefault("error", {"name": "ToolError", "code": "HOOK_DENIED"})


def _unwrapped(data: Json) -> Json:
    """Early logs have a message's fields in the event itself."""
    if "callId" in data:
        call = data.pop("callId")
        fields = {"source": {"kind": "tool", "callId": call}, "toolCallId": call, "isError": data.pop("isError", False)}
    else:
        fields = {"source": {"kind": "model", **data.pop("provenance", {})}}
    return {"content": data.pop("content"), **fields}


def _message(message: Json, role: str, event: Json) -> Json:
    content, source = message["content"], message["source"]
    if content and content[0]["type"] == "tool-result":
        result = content[0]
        message |= {"toolCallId": result["toolCallId"], "isError": result.get("isError", False)}
        content = result["content"]
    if source["kind"] == "plugin":
        name = source.pop("plugin").rpartition("/")[2].removeprefix("dsh-")
        source["kind"] = _PLUGINS.get(name, name) if role != "system" else "system-prompt"
    return {"id": f"message-{event['seq']}", **message, "role": role, "content": _blocks(content)}


def _blocks(content: list[Json]) -> list[Json]:
    """A kind of block that we cannot send, such as a file, is named in its place."""
    return [block if block["type"] in _BLOCKS else {"type": "text", "text": _named(block)} for block in content]


def _named(block: Json) -> str:
    return f"[{block['type']}: {block.get('attachment', block).get('name') or block.get('toolName', '')}]"
