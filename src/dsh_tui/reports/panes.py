"""What the Trajectory says of a row, tab by tab."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime

import msgspec

from dsh_core import (
    Bill,
    ChangesRecord,
    CompactionRecord,
    Diffs,
    FileChange,
    MessageRecord,
    ModelRecord,
    NoticeRecord,
    Record,
    Session,
    ToolRecord,
    Turn,
    net,
    parse_arguments,
    rate,
    wire_body,
)
from dsh_tui import formats, wording
from dsh_tui.locales import later, t
from dsh_tui.reports import request
from dsh_tui.reports.blocks import Block, Diff, Facts, FileDiff, Files, Json, Marked, Plain, source
from dsh_tui.text import printed

Panes = dict[str, Callable[[], Sequence[Block]]]
SUMMARY, PAYLOAD, RESULT, SCHEMA = later("Summary"), later("Payload"), later("Result"), later("Schema")
REQUEST, USAGE, TIMING = later("Request"), later("Usage"), later("Timing")
CHANGES = later("Changes")
PREVIEW_CHARS = 1500
_ACTIONS = {
    "step": later("stepped"),
    "continue": later("continued"),
    "edit": later("edited"),
    "skip": later("skipped"),
    "message": later("message added"),
}


def panes(row: Record | Turn, session: Session, bill: Bill, diffs: Diffs | None = None) -> Panes:
    """Each tab's name, and how to build it when it is opened. An export has no `diffs`, and so no Changes."""
    tabs = _tabs(row, session, bill)
    if diffs and (changes := _changes(row, session)):
        return {SUMMARY: tabs[SUMMARY], CHANGES: lambda: [FileDiff(file, diffs) for file in changes]} | tabs
    return tabs


def _changes(row: Record | Turn, session: Session) -> Sequence[FileChange]:
    if isinstance(row, Turn):
        return session.trajectory.past.changes(row.number)
    return net(row.changes) if isinstance(row, ToolRecord | ChangesRecord) else ()


def _tabs(row: Record | Turn, session: Session, bill: Bill) -> Panes:
    match row:
        case ChangesRecord():
            return {SUMMARY: lambda: [Files(row.changes, wording.changes(row))]}
        case Turn():
            return {SUMMARY: lambda: _turn(row, bill)}
        case ToolRecord():
            return {
                SUMMARY: lambda: _call(row, session),
                PAYLOAD: lambda: [
                    Json(given) if (given := parse_arguments(row.raw_arguments)) else Plain(row.raw_arguments)
                ],
                RESULT: lambda: [Plain(row.result.text if row.result else printed(row.output))],
                SCHEMA: lambda: [
                    Json(row.schema) if row.schema else Plain(t("The request had no schema of this name."))
                ],
                TIMING: lambda: _timing(row),
            }
        case ModelRecord():
            return {
                SUMMARY: lambda: _reply(row, bill),
                REQUEST: lambda: _request(row),
                RESULT: lambda: [Json(row.message.content) if row.message else Plain(str(row.text))],
                USAGE: lambda: _usage(row, bill),
                TIMING: lambda: _timing(row),
            }
        case MessageRecord():
            about = Facts({t("Source"): row.message.source.kind, t("Hierarchy"): wording.hierarchy(row)})
            return {
                SUMMARY: lambda: [about, Plain(row.message.text, prose=True)],
                PAYLOAD: lambda: [Json(row.message)],
                TIMING: lambda: _timing(row),
            }
        case CompactionRecord():
            return {
                SUMMARY: lambda: [Plain(wording.compaction(row), prose=True), Marked(row.summary)],
                TIMING: lambda: _timing(row),
            }
    assert isinstance(row, NoticeRecord)
    return {SUMMARY: lambda: [Plain(wording.notice(row), prose=True)], TIMING: lambda: _timing(row)}


def pane_source(row: Record | Turn, tab: str, session: Session, bill: Bill, diffs: Diffs) -> str:
    """For the clipboard and the pager. A request stays one JSON document, to be piped or sent again."""
    if tab == REQUEST and isinstance(row, ModelRecord) and row.requests:
        return msgspec.json.format(wire_body(row.requests[-1])).decode()
    return source(panes(row, session, bill, diffs)[tab]())


def _status(status: str, detail: str = "") -> tuple[str, str]:
    words = (t(wording.STATUSES[status]), detail if detail.lower() != t(wording.STATUSES[status]).lower() else "")
    return f"{wording.SIGNS[status]} {', '.join(filter(None, words))}", status


def _turn(turn: Turn, bill: Bill) -> list[Block]:
    values = {
        t("Started"): _clock(turn.start),
        t("Duration"): turn.end and formats.duration(turn.end - turn.start),
        t("Work"): wording.work(turn),
        t("Cost"): wording.cost(bill.of_turn(turn.number), bill),
        t("Ended"): turn.reason and turn.reason.kind != "completed" and wording.ending(turn.reason),
    }
    return [Facts(values)]


def _call(call: ToolRecord, session: Session) -> list[Block]:
    arguments, changed = call.arguments, wording.changed_lines(call)
    repeats = call.repeats and t("Same call and result as {place}", place=wording.hierarchy(call.repeats))
    held = ", ".join(t(_ACTIONS.get(done.action, done.action)) for done in call.interventions)
    about = {
        t("Status"): _status(call.status, "" if call.status == "waiting" else wording.outcome(call)),
        t("Hierarchy"): wording.hierarchy(call),
        t("Purpose"): str(arguments.get("description", "")),
        t("Command") if "command" in arguments else t("Target"): wording.subject(call, session.workspace),
        t("Changed"): changed
        and f"{', '.join(file.path for file in call.changes[:8])} +{changed[0]} −{changed[1]}".strip(),
        t("Undone"): call.undone and t("The model no longer sees this."),
        t("Held"): call.interventions and f"{wording.said(call.interventions[0].why).rstrip('.。')}: {held}",
        t("Proposed"): call.proposed,
        t("Hooks"): "\n".join(f"{run.event} {run.outcome}: {run.command}" for run in call.hooks),
        t("Images"): call.result and ", ".join(f"{image.width}×{image.height}" for image in call.result.images),
        t("Approval"): call.approval and t(wording.APPROVALS.get(call.approval, call.approval)),
        t("Repeated"): repeats and (repeats, "denied"),
        t("Sandbox"): str(call.meta.get("sandbox", "")),
    }
    output = call.result.text if call.result else call.output
    if len(output) > PREVIEW_CHARS:
        output = f"{output[:PREVIEW_CHARS]}\n{t('… the rest is under Result')}"
    return [Facts(about), Diff(call.hunks) if call.hunks else Plain(printed(output), "muted")]


def _reply(reply: ModelRecord, bill: Bill) -> list[Block]:
    usage, config = reply.usage, reply.shape.config if reply.shape else None
    about = {
        t("Status"): _status(reply.status, wording.said(reply.failure.message) if reply.failure else ""),
        t("Hierarchy"): wording.hierarchy(reply),
        t("Model"): config and " · ".join(filter(None, (config.model, config.reasoning_effort))),
        t("Tokens"): usage and f"{usage.prompt_tokens:,} → {usage.output_tokens:,}",
        t("Cost"): wording.cost(bill.prices.cost(reply.charges), bill),
        t("Retries"): reply.retries and (", ".join(retry.failure.code for retry in reply.retries), "denied"),
        t("Cache miss"): reply.miss and (wording.cache_miss(reply, bill), "denied"),
    }
    return [Facts(about), Plain(str(reply.reasoning).strip(), "faint", prose=True), Marked(str(reply.text))]


def _request(reply: ModelRecord) -> list[Block]:
    if not reply.requests:
        return [Plain(t("It shows here once the request has ended."), "muted", prose=True)]
    return request.whole(reply.requests[-1])


def _usage(reply: ModelRecord, bill: Bill) -> list[Block]:
    config, blocks = reply.shape.config if reply.shape else None, list[Block]()
    if usage := reply.usage:
        cost, share = bill.prices.cost(reply.charges), usage.cache_read_tokens / (usage.prompt_tokens or 1)
        tokens = {
            t("Input"): f"{usage.prompt_tokens:,}",
            t("Cached"): f"{usage.cache_read_tokens:,} ({formats.share(share)})",
            t("Cache write"): usage.cache_write_tokens and f"{usage.cache_write_tokens:,}",
            t("Output"): f"{usage.output_tokens:,}",
            t("Reasoning"): usage.reasoning_tokens and f"{usage.reasoning_tokens:,}",
            t("Cost"): wording.cost(cost, bill),
            t("Cache saved"): cost.saved > 0 and formats.money(cost.saved, bill.prices.currency),
        }
        blocks.append(Facts(tokens))
    else:
        blocks.append(Plain(t("The server reported no usage."), "muted", prose=True))
    if config:
        options = {t("Provider"): config.provider, t("Model"): config.model, t("Effort"): config.reasoning_effort}
        blocks.append(Facts(options | {t("Limit"): config.max_tokens and f"{config.max_tokens:,}"}))
    return blocks


def _timing(record: Record) -> list[Block]:
    start, end = record.start, record.end
    values = {t("Started"): _clock(start)}
    if end is not None and not isinstance(record, MessageRecord | NoticeRecord):
        values |= {t("Ended"): _clock(end), t("Duration"): formats.duration(end - start)}
    if isinstance(record, ToolRecord) and record.waited_ms:
        values[t("Waiting")] = t("{time} of that, for you", time=formats.duration(record.waited_ms))
    if not isinstance(record, ModelRecord):
        return [Facts(values)]
    if record.first_token:
        values[t("First token")] = formats.duration(record.first_token - start)
        if end is not None:
            values[t("Generating")] = formats.duration(end - record.first_token)
            if record.usage and (speed := rate(record.usage.output_tokens, end - record.first_token)):
                values[t("Throughput")] = formats.rate(speed)
    retries = {
        t(
            "Retry {number}", number=retry.retry
        ): f"+{formats.duration(retry.delay_ms)}  {wording.said(retry.failure.message)}"
        for retry in record.retries
    }
    return [Facts(values), Facts(retries)]


def _clock(ms: int) -> str:
    return datetime.fromtimestamp(min(max(ms, 0), 10**14) / 1000).isoformat(" ", "milliseconds")
