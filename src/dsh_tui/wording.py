"""Records in words. The conversation, the Trajectory and the command line all say the same of one."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from dsh_core import (
    FULL_ACCESS,
    READ_ONLY,
    WORKSPACE_WRITE,
    Bill,
    ChangesRecord,
    CompactionRecord,
    Cost,
    MessageRecord,
    ModelRecord,
    NoticeRecord,
    Record,
    RewindRecord,
    Session,
    Stats,
    ToolRecord,
    Turn,
    events,
)
from dsh_tui import formats
from dsh_tui.locales import from_core, later, t, tn
from dsh_tui.text import one_line, visible

LEVEL_NAMES = {
    READ_ONLY: later("Read Only"),
    WORKSPACE_WRITE: later("Workspace Write"),
    FULL_ACCESS: later("Full Access"),
}
SIGNS = {"running": "•", "waiting": "◆", "ok": "✓", "failed": "✗", "denied": "⊘", "stopped": "■"}
STATUSES = {
    "running": later("Running"),
    "waiting": later("Waiting for you"),
    "ok": later("Completed"),
    "failed": later("Failed"),
    "denied": later("Denied"),
    "stopped": later("Stopped"),
}
APPROVALS = {
    "asked": later("waits for you"),
    "allowed-once": later("approved"),
    "rejected": later("refused"),
    "cancelled": later("stopped"),
    "unavailable": later("nobody to ask"),
}
KINDS = {
    "system": later("SYSTEM"),
    "user": later("USER"),
    "context": later("CONTEXT"),
    "assistant": later("ASSISTANT"),
    "tool": later("TOOL"),
    "nested": later("SUBTOOL"),
    "request": later("REQUEST"),
    "compaction": later("COMPACTED"),
    "notice": later("NOTICE"),
    "changes": later("CHANGES"),
    "rewind": later("REWIND"),
}
MARK_SIGNS = {
    later("failed"): "✗",
    later("denied"): "⊘",
    later("approved"): "◇",
    later("retried"): "↻",
    later("repeated"): "≡",
    later("interrupted"): "■",
    later("slow"): "◷",
    later("cache miss"): "≠",
    later("held"): "‖",
}
TRACKS = {
    later("Input"): ("system", "user", "context"),
    later("Model"): ("assistant", "request"),
    later("Tools"): ("tool", "nested"),
}
_PURPOSES = {
    "": later("Steps"),
    "title": later("Title"),
    "compaction": later("Compaction"),
    "subagent": later("Subagents"),
    "search": later("Web search"),
}
_ERRORS = {
    "FS_NOT_OBSERVED": later("not read yet"),
    "FS_STALE_VERSION": later("changed since read"),
    "FS_NOT_FOUND": later("not found"),
    "FS_EDIT_NOT_FOUND": later("no match"),
    "FS_AMBIGUOUS_EDIT": later("ambiguous"),
    "FS_NOT_TEXT": later("not UTF-8"),
    "INVALID_ARGS": later("bad arguments"),
    "APPROVAL_REJECTED": later("refused"),
    "SKIPPED": later("skipped"),
    "SANDBOX_UNAVAILABLE": later("no sandbox"),
    "TOOL_OUTCOME_UNKNOWN": later("outcome unknown"),
    "TOOL_NOT_STARTED": later("never ran"),
    "ABORTED_BEFORE_DISPATCH": later("never ran"),
}
_MISS_CAUSES = {
    "model": later("the model changed"),
    "tools": later("the tools changed"),
    "prompt": later("the system prompt changed"),
    "compaction": later("the history was compacted"),
    "pruning": later("old results were shortened"),
    "rewind": later("the session went back"),
    "effort": later("the effort changed"),
    "": later("prefix unchanged: the provider missed"),
}
_MARKUP = re.compile(r"^(?:#+|[-*>]) +|\*\*|`+|\[(?=[^\[\]]*\]\(http)|\]\(http[^)\s]*\)", re.MULTILINE)


def said(message: str) -> str:
    """A message of the core's, which the log holds in English."""
    return visible(from_core(message))


def label(record: Record) -> str:
    return t(KINDS[record.kind])


def purpose(name: str) -> str:
    return t(_PURPOSES.get(name, name))


def hierarchy(record: Record) -> str:
    if isinstance(record, ToolRecord) and record.parent:
        return f"{hierarchy(record.parent)}.{record.number}"
    levels = [t("Turn {number}", number=record.turn) if record.turn else t("Between turns")]
    levels += [t("Step {number}", number=record.step)] if record.step else []
    levels += [t("call {number}", number=record.number)] if isinstance(record, ToolRecord) else []
    return " › ".join(levels)


def point(record: Record) -> str:
    """The place that going back to before `record` leads to."""
    if not record.turn:
        return label(record)
    turn = t("Turn {number}", number=record.turn)
    opens = record.step <= 1 and record.kind in ("system", "user", "context")
    return turn if opens else f"{turn} › {t('Step {number}', number=record.step)}"


def work(turn: Turn) -> str:
    return f"{tn(turn.steps, '{n} step|{n} steps')} · {tn(turn.calls, '{n} call|{n} calls')}"


def gist(record: Record, workspace: Path) -> str:
    """A record in one line."""
    match record:
        case ToolRecord():
            return f"{one_line(record.name, 64)}  {subject(record, workspace)}"
        case ModelRecord(failure=events.Failure(message=message)):
            return one_line(said(message))
        case ModelRecord():
            words = one_line(
                _MARKUP.sub("", (str(record.text).strip() or str(record.reasoning))[:400].partition("\n\n")[0])
            )
            calls = len(record.message.calls) if record.message else 0
            words = words or (
                tn(calls, "{n} call|{n} calls") if calls else "…" if record.end is None else t("no reply")
            )
            return f"{purpose(record.purpose)}: {words}" if record.purpose else words
        case MessageRecord(message=message):
            return one_line(said(message.source.summary) if message.source.summary else message.text)
        case CompactionRecord():
            return compaction(record)
        case ChangesRecord():
            return changes(record)
    assert isinstance(record, NoticeRecord)
    return one_line(notice(record))


def prompts(session: Session) -> dict[int, str]:
    """The first thing that the user said in each turn."""
    return {said.turn: gist(said, session.workspace) for said in reversed(session.trajectory.by_kind.get("user", []))}


def subject(call: ToolRecord, workspace: Path) -> str:
    """What a call is about: its command, pattern or file."""
    arguments = {name: value for name, value in call.arguments.items() if isinstance(value, str)}
    path = arguments.get("file_path") or arguments.get("path") or ""
    where = path and formats.place(path, workspace)
    if "command" in arguments:
        return f"{one_line(arguments['command'][:300].strip().replace(chr(10), ' ↵ '))} {where}".rstrip()
    if todos := _todos(call):
        return one_line(
            str(next((todo for todo in todos if todo.get("status") != "completed"), todos[-1]).get("content"))
        )
    if "plan" in arguments:
        return one_line(arguments["plan"].strip().partition("\n")[0].lstrip("# "))
    if "pattern" in arguments:
        within = " ".join(filter(None, (where if where != "." else "", one_line(arguments.get("include", "")))))
        return one_line(arguments["pattern"]) + (f"  {t('in {place}', place=within)}" if within else "")
    return where or one_line(arguments.get("description") or _first_text(call.arguments))


def _todos(call: ToolRecord) -> list[dict[str, object]]:
    todos = call.arguments.get("todos") if call.name == "todo_write" else None
    return [todo for todo in todos if isinstance(todo, dict)] if isinstance(todos, list) else []


def _first_text(value: object) -> str:
    """For a tool that we know nothing of. Ids and headings say less than what follows them."""
    waiting = [value]
    for item in waiting:
        if isinstance(item, str):
            return item
        if isinstance(item, dict):
            waiting += [inner for name, inner in item.items() if name not in ("id", "header")]
        elif isinstance(item, list):
            waiting += item[:1]
    return ""


def outcome(call: ToolRecord) -> str:
    """How it went, in a word or two. Empty where the sign says it all."""
    meta, status = call.meta, call.status
    if status == "waiting":
        return t("waits for you")
    if call.error or status == "denied":
        return t(_ERRORS.get(call.error.code if call.error else "", "")) or t(STATUSES[status]).lower()
    if job := meta.get("jobId"):
        return f"→ {one_line(str(job), 24)}"
    if todos := _todos(call):
        return f"{sum(todo.get('status') == 'completed' for todo in todos)}/{len(todos)}"
    if meta.get("timedOut"):
        return t("timed out")
    if meta.get("signal") or meta.get("exitCode"):
        return one_line(str(meta.get("signal") or t("exit {code}", code=meta["exitCode"])))
    if isinstance(total := meta.get("total"), int):
        return tn(total, "{n} file|{n} files") if call.name == "glob" else tn(total, "{n} match|{n} matches")
    if isinstance(total := meta.get("totalLines"), int):
        shown = meta.get("lineCount", total)
        return ("" if shown == total else f"{one_line(str(shown))}/") + tn(total, "{n} line|{n} lines")
    return ""


def changed_lines(call: ToolRecord) -> tuple[int, int] | None:
    """Added and removed."""
    counts = [hunk.counts for hunk in call.hunks] or [(file.added, file.removed) for file in call.changes]
    return (sum(added for added, _ in counts), sum(removed for _, removed in counts)) if counts else None


def ending(reason: events.Reason) -> str:
    if reason.error:
        return said(reason.error.message)
    return {
        "aborted": t("Stopped."),
        "forked": t("Forked from here."),
        "interrupted": t("The agent went down during this turn. All that it had done until then is above."),
        "max-tokens": t("The reply hit the output limit, so any call in it did not run. Tell the model to go on."),
    }.get(reason.kind, t("The turn ended: {reason}.", reason=one_line(reason.kind)))


def notice(record: NoticeRecord) -> str:
    if record.reason:
        return ending(record.reason)
    if record.about == "permission":
        return t("Permission is now {level}", level=t(LEVEL_NAMES.get(record.text, "")) or one_line(record.text))
    if record.about == "plan":
        return t("Plan mode is on") if record.text else t("Plan mode is off")
    return t("Model is now {model}", model=one_line(record.text)) if record.about == "model" else said(record.text)


def changes(record: ChangesRecord) -> str:
    count = len(record.changes)
    if not isinstance(record, RewindRecord):
        return tn(count, "{n} file changed|{n} files changed")
    event, what = record.event, [tn(count, "{n} file|{n} files")] * bool(count)
    if event.redo:
        done = t("Redone")
    else:
        done = t("Went back to before {place}", place=point(record.target)) if record.target else t("Reverted")
    return f"{done}: {', '.join([*what, *[t('conversation')] * event.conversation]) or t('nothing')}"


def compaction(record: CompactionRecord) -> str:
    if record.end is None:
        return t("Compacting")
    if record.error:
        return f"{t('Compaction failed, and the history is unchanged.')} {one_line(said(record.error), 600)}"
    forms = later("Compacted {n} message (~{tokens} tokens)|Compacted {n} messages (~{tokens} tokens)")
    return tn(record.replaced, forms, tokens=formats.tokens(record.replaced_tokens))


def mark_counts(counts: Mapping[str, int]) -> dict[str, str]:
    return {mark: f"{sign} {counts[mark]:,} {t(mark)}" for mark, sign in MARK_SIGNS.items() if counts.get(mark)}


def cache_miss(reply: ModelRecord, bill: Bill) -> str:
    miss = reply.miss
    assert miss
    cause = t(_MISS_CAUSES.get(miss.cause, miss.cause)) + (f" ({one_line(miss.detail)})" if miss.detail else "")
    if not miss.cause and miss.idle_ms >= 300_000:
        cause += f" ({t('after {time} idle', time=formats.seconds(miss.idle_ms))})"
    paid = bill.prices.of_missing(miss.tokens, reply.charges[-1])
    price = t("cost unknown") if paid is None else f"+{formats.money(paid, bill.prices.currency)}"
    return f"{cause}; {tn(miss.tokens, '{n} token|{n} tokens')}, {price}"


def cost(spent: Cost, bill: Bill) -> str:
    """Empty with no requests. What is unknown is never shown as nothing."""
    if not spent.known:
        return t("cost unknown") if spent.requests else ""
    return formats.money(spent.amount, bill.prices.currency) + " + ?" * bool(spent.unknown)


def figures(stats: Stats, bill: Bill | None = None) -> list[tuple[int, int, str]]:
    """The footer's figures in order, each with its group and its worth. One without data is left out."""
    turns = f"{tn(stats.turns, '{n} turn|{n} turns')} · {tn(stats.steps, '{n} step|{n} steps')}"
    tool_ms = max(stats.tool_ms - stats.waiting_ms, 0)
    every = [
        (0, 10, stats.steps and turns),
        (1, 6, stats.llm_ms and f"LLM {formats.seconds(stats.llm_ms)}"),
        (1, 5, stats.tool_calls and t("tools {time}", time=formats.seconds(tool_ms))),
        (1, 1, stats.waiting_ms and t("you {time}", time=formats.seconds(stats.waiting_ms))),
        (2, 2, stats.ttft_ms is not None and t("TTFT {time}", time=formats.seconds(stats.ttft_ms))),
        (2, 3, stats.tokens_per_second and formats.rate(stats.tokens_per_second)),
        (3, 7, stats.cache_hit is not None and t("cache {share}", share=formats.share(stats.cache_hit))),
        (4, 8, stats.input_tokens and t("in {tokens}", tokens=formats.tokens(stats.input_tokens))),
        (4, 4, stats.output_tokens and t("out {tokens}", tokens=formats.tokens(stats.output_tokens))),
        (5, 9 if bill and bill.total.known else 0, bill and cost(bill.total, bill)),
    ]
    return [(group, worth, text) for group, worth, text in every if text and isinstance(text, str)]
