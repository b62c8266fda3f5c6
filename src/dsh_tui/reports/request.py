"""What the model was sent, a block for each message."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from dsh_core import Request, wire_body
from dsh_tui.locales import t, tn
from dsh_tui.reports.blocks import Block, Facts, Json, Plain
from dsh_tui.slices import PAINT_SECONDS, slices

# A message is parsed only when it comes into view.
_BODY = msgspec.json.Decoder(dict[str, list[msgspec.Raw] | dict[str, object] | str | int | float | bool | None])
QUICK_TOKENS = 300_000  # are encoded in about 5 ms
ENTRY_TOKENS = 600  # take as long as an empty entry does
OPENING = 24  # entries, which fill more than a screen
UNSETTLED = 3  # the last messages of a request may get a cache mark, or be joined by what follows


def whole(request: Request) -> list[Block]:
    body = wire_body(request)
    options, messages, tools = _pieces(body)
    size = f"{tn(len(body), '{n} byte|{n} bytes')} · {tn(len(messages), '{n} message|{n} messages')}"
    return [_about(request, size), options, *map(Json, messages), *tools]


def opening(request: Request) -> list[Block]:
    """The first blocks of `whole`, at a cost that does not depend on the rest."""
    options, messages, _ = _pieces(wire_body(request.of(request.entries[:OPENING])))
    return [_about(request, "…"), options, *map(Json, messages[:-UNSETTLED]), Plain("…", "faint")]


def is_slow(request: Request) -> bool:
    """Whether `whole` would hold a key up, since much of the request has not been encoded before."""
    return sum(entry.tokens + ENTRY_TOKENS for entry in request.entries if not entry.wire) > QUICK_TOKENS


async def prepare(request: Request) -> None:
    """Makes `whole` quick. Each entry keeps its encoding."""
    async for entries in slices(request.entries, PAINT_SECONDS):
        wire_body(request.of(entries))


def _pieces(body: bytes) -> tuple[Json, Sequence[msgspec.Raw], list[Json]]:
    fields = _BODY.decode(body)
    messages = fields.pop("messages" if "messages" in fields else "input")
    assert isinstance(messages, list)
    options = msgspec.json.decode(msgspec.json.encode(fields))
    tools = options.pop("tools", None)
    return Json(options), messages, [Json({"tools": tools})] if tools else []


def _about(request: Request, size: str) -> Facts:
    protocol = request.dialect.protocol if request.dialect else t("Not in dsh's log. Shown as Chat Completions.")
    return Facts({t("Body"): size, t("Protocol"): protocol})
