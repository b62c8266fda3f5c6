"""The line above the timeline: the session's totals and marks, or the search and the filter."""

from __future__ import annotations

from bisect import bisect_right

from rich.text import Text

from dsh_core import Session, now
from dsh_tui import formats, wording
from dsh_tui.dialogs.picker import Choice
from dsh_tui.locales import t, tn
from dsh_tui.render.canvas import action
from dsh_tui.render.layout import spread
from dsh_tui.render.look import Look
from dsh_tui.render.search import Search
from dsh_tui.text import one_line
from dsh_tui.trajectory.outline import Filter


def heading(session: Session, search: Search, chosen: Filter | None, here: float, width: int, look: Look) -> Text:
    trajectory, stats = session.trajectory, session.stats
    totals = (
        formats.seconds(trajectory.clock(now())),
        tn(len(trajectory.turns), "{n} turn|{n} turns"),
        tn(stats.steps, "{n} step|{n} steps"),
        tn(stats.tool_calls + stats.nested_tool_calls, "{n} call|{n} calls"),
    )
    left, right = Text(f"  {' · '.join(totals)}", look.muted), Text()
    if chosen:
        right.append(f"  {t('only {what}', what=_name(chosen))}", look.accent)
    if search.words:
        count = f"{bisect_right(search.found, here):,}/{len(search.found):,}" if search.found else t("no match")
        right.append(f"  /{one_line(search.query, 24)}  {count}", look.accent)
    counts = wording.mark_counts(trajectory.mark_counts)
    roomy = left.cell_len + right.cell_len + Text("   ".join(counts.values())).cell_len + 7 < width
    for mark, text in counts.items():
        shown = text if roomy else f"{wording.MARK_SIGNS[mark]} {trajectory.mark_counts[mark]:,}"
        left.append(f"   {shown}", (look.bad if mark == "failed" else look.warning) + action(f"only_mark('{mark}')"))
    return spread(left, right, width - 2)


def filters(session: Session) -> list[Choice]:
    """Each value is `by:value`, and only what the session has is offered."""
    trajectory, counts = session.trajectory, dict[Filter, int]()
    if trajectory.marked:
        counts[Filter("mark", "")] = len(trajectory.marked)
    counts |= {Filter("mark", mark): count for mark, count in (+trajectory.mark_counts).items()}
    counts |= {Filter("tool", name): len(calls) for name, calls in sorted(trajectory.by_tool.items())}
    counts |= {Filter("kind", kind): len(records) for kind, records in trajectory.by_kind.items()}
    about = {"mark": t("mark"), "tool": t("tool"), "kind": t("kind")}
    offered = [Choice(f"{f.by}:{f.value}", _name(f), about[f.by], f"{count:,}") for f, count in counts.items()]
    changed = t("changed file")
    for path, records in reversed(trajectory.by_file.items()):
        folder, _, name = path.rpartition("/")
        offered.append(Choice(f"file:{path}", name, f"{changed} {path}" if folder else changed, str(len(records))))
    return [Choice("", t("Everything")), *offered]


def _name(chosen: Filter) -> str:
    if chosen.by == "mark":
        return t(chosen.value) if chosen.value else t("marked rows")
    return t(wording.KINDS[chosen.value]) if chosen.by == "kind" else one_line(chosen.value, 40)
