"""What the adapters share."""

from __future__ import annotations

import base64
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec

from dsh_core.session.events import Dialect
from dsh_core.session.history import Entry, Request
from dsh_core.session.messages import Message, ToolUse, parse_arguments

Json = dict[str, Any]
NO_OUTPUT = "(no output)"
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


class Wire:
    """One request on its way to bytes. They depend on the log alone, so that the request can be rebuilt."""

    def __init__(self, request: Request) -> None:
        self.config, self.tools, self.entries = request.shape.config, request.shape.tools, request.entries
        self.dialect = request.dialect or Dialect(pass_back=True)
        self._media = request.media

    def encoded(self, encode: Callable[[Wire, Message], bytes], entries: Sequence[Entry] | None = None) -> list[bytes]:
        """Each message's bytes. They are kept, so that a step encodes only what is new."""
        how = self.dialect
        key = repr(
            (self.config.provider, self.config.model, how.protocol, how.pass_back, how.images, how.call_signature)
        )
        pieces = []
        for entry in self.entries if entries is None else entries:
            if (piece := entry.wire.get(key)) is None:
                piece = encode(self, entry.message)
                entry.wire = {key: piece}
            pieces.append(piece)
        return pieces

    def replay(self, message: Message) -> Json:
        """What came with a reply to be sent back. Only the model that signed it accepts it."""
        source = message.source
        same = (source.provider, source.model) == (self.config.provider, self.config.model)
        state = source.replay_state if same else None
        return state if state and state.get("protocol") == self.dialect.protocol else {}

    def images(self, message: Message) -> tuple[list[tuple[str, str]], str]:
        """The type and base64 of each image that can be sent, and words in place of the others."""
        if not (images := message.images):
            return [], ""
        found = [(image, self._media(image) if self.dialect.images else None) for image in images]
        why = "its file is gone" if self.dialect.images else "this model takes none"
        sent = [(image.media_type, base64.b64encode(data).decode()) for image, data in found if data]
        return sent, f"\n[An image was left out: {why}.]" * (len(found) - len(sent))

    def body(self, fields: Json, name: str, messages: Iterable[bytes]) -> bytes:
        """The JSON of `fields` and the dialect's own, with the already encoded `messages` under `name`."""
        start = msgspec.json.encode({"model": self.config.model, "stream": True} | fields | self.dialect.fields)
        pieces = [*filter(None, messages)] or [b""]  # joined only once, since they can be megabytes
        pieces[0] = b'%s,"%s":[%s' % (start[:-1], name.encode(), pieces[0])
        pieces[-1] += b"]}"
        return b",".join(pieces)


def portable_id(call_id: str | None) -> str:
    """One provider's ids can be too long for another, or have characters that it refuses."""
    text = call_id or ""
    if _PORTABLE_ID.fullmatch(text):
        return text
    return f"{re.sub('[^A-Za-z0-9_-]', '_', text)[:30]}_{zlib.crc32(text.encode()):08x}"


def portable_name(call: ToolUse) -> str:
    return re.sub("[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed"


def valid_arguments(call: ToolUse) -> str:
    """Some servers parse past arguments, and would refuse the session for good over broken ones."""
    return "{}" if parse_arguments(call.arguments) is None else call.arguments


def unbracketed(items: list[Json]) -> bytes:
    return msgspec.json.encode(items)[1:-1]


def laid_out(message: Message, replay: Json) -> Iterator[tuple[Json, str, ToolUse | None]]:
    """A reply's items in the order in which they came, each with its part of the text or its call."""
    texts, calls = {"reasoning": message.reasoning, "text": message.text}, message.calls
    items: list[Json] = replay.get("items", [])
    lengths = {kind: sum(item["length"] for item in items if item["kind"] == kind) for kind in texts}
    whole = lengths == {kind: len(text) for kind, text in texts.items()}
    if not (whole and sum(item["kind"] == "call" for item in items) == len(calls)):
        # It is another model's, or has been shortened, so no signature holds.
        items = [{"kind": "text", "length": len(texts["text"])}, *({"kind": "call"} for _ in calls)]
    for item in items:
        if (kind := item["kind"]) == "call":
            yield item, "", calls.pop(0)
        else:
            yield item, texts[kind][: item["length"]], None
            texts[kind] = texts[kind][item["length"] :]
