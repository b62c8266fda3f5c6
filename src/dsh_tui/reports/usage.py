"""Where the window and the money go: `/context`, `/cost` and `sessions stats`."""

from __future__ import annotations

import heapq
from collections import Counter

from dsh_core import Bill, Cost, Session
from dsh_tui import formats, wording
from dsh_tui.locales import later, t, tn
from dsh_tui.reports.blocks import Block, Columns, Facts, Plain

LARGEST = 8
BAR_CELLS = 24
_PARTS = {
    "system-prompt": later("System prompt"),
    "agent-instructions": later("Instructions"),
    "compact-checkpoint": later("Summary"),
    "user": later("Your messages"),
    "model": later("Replies and reasoning"),
    "tool": later("Tool results"),
}


def context(session: Session, compacts_at: int | None) -> list[Block]:
    history = session.history
    if not history.entries:
        return [Plain(t("Nothing has been sent yet."), "muted")]
    window = history.context.context_window if history.context else None
    sizes = Counter({t("Tool schemas"): history.tool_tokens})
    for entry in history.entries:
        sizes[t(_PARTS.get(entry.message.source.kind, later("Other context")))] += entry.tokens
    scale, total = history.used / (sizes.total() or 1), sizes.total() or 1
    about = {
        t("Used"): f"{history.used:,}" + (f" / {window:,} ({formats.share(history.used / window)})" if window else ""),
        t("Compacts at"): compacts_at and f"{compacts_at:,}",
    }
    parts = [
        (
            name,
            ("█" * round(BAR_CELLS * size / total) or "▏").ljust(BAR_CELLS),
            f"{round(size * scale):,}",
            formats.share(size / total),
        )
        for name, size in sizes.most_common()
        if size
    ]
    blocks: list[Block] = [Facts(about), Columns([(t("Part"), "", t("Tokens"), ""), *parts])]
    results = (entry for entry in history.entries if entry.message.role == "tool")
    largest = [
        (
            f"{call.name}  {wording.subject(call, session.workspace)}",
            wording.hierarchy(call),
            f"{round(entry.tokens * scale):,}",
        )
        for entry in heapq.nlargest(LARGEST, results, key=lambda entry: entry.tokens)
        if (call := session.trajectory.calls.get(entry.message.tool_call_id or ""))
    ]
    blocks += [Columns([(t("Largest results"), "", t("Tokens")), *largest])] if largest else []
    return [
        *blocks,
        Plain(t("The total is the provider's count, shared out by the length of each part."), "faint", True),
    ]


def cost(session: Session, bill: Bill) -> list[Block]:
    if not session.trajectory.charges:
        return [Plain(t("Nothing has been sent yet."), "muted")]
    prompts = wording.prompts(session)
    turns = [(f"{n}  {prompts.get(n, '')}" if n else t("Between turns"), spent) for n, spent in bill.by_turn.items()]
    purposes = [(wording.purpose(purpose), spent) for purpose, spent in bill.by_purpose.items()]
    total, currency = bill.total, bill.prices.currency
    about = {
        t("Total"): wording.cost(total, bill),
        t("Cache saved"): total.known and formats.money(total.saved, currency),
        t("Unknown"): total.unknown
        and tn(total.unknown, "{n} request has no price or usage|{n} requests have no price or usage"),
    }
    note = t("These are estimates. To change a price or add one, edit {path}.", path=formats.place(bill.prices.path))
    return [
        Facts(about),
        _spending(t("Turn"), turns, bill),
        _spending(t("Purpose"), purposes, bill),
        Plain(note, "faint", True),
    ]


def _spending(title: str, groups: list[tuple[str, Cost]], bill: Bill) -> Columns:
    rows = [(title, t("Requests"), t("Input"), t("Cached"), t("Output"), t("Cost"))]
    for name, spent in groups:
        sent, output = formats.tokens(spent.prompt_tokens), formats.tokens(spent.output_tokens)
        cached = formats.share(spent.cache_read_tokens / (spent.prompt_tokens or 1))
        rows.append((name, f"{spent.requests:,}", sent, cached, output, wording.cost(spent, bill)))
    return Columns(rows)


def figures(session: Session, bill: Bill) -> dict[str, object]:
    """For `sessions stats --json`. The first nine are counted exactly as dsh counts them."""
    stats, trajectory, total = session.stats, session.trajectory, bill.total
    dshs = ("turns", "steps", "tool_calls", "nested_tool_calls", "input_tokens", "cache_read_tokens", "output_tokens")
    ours = ("llm_ms", "tool_ms", "waiting_ms", "ttft_ms", "tokens_per_second", "cache_hit")
    return {name: getattr(stats, name) for name in (*dshs, *ours)} | {
        "id": session.id,
        "title": session.state.title,
        "duration_ms": trajectory.clock(session.last.time),
        "tool_names": [record.name for record in trajectory.calls.values() if not record.parent],
        "marks": dict(+trajectory.mark_counts),
        "requests": total.requests,
        "unpriced_requests": total.unknown,
        "cost": round(total.amount, 8) if total.known else None,
        "currency": bill.prices.currency.upper(),
        "problems": session.problems,
    }
