"""The line for a tool call, as both tabs draw it."""

from __future__ import annotations

from pathlib import Path

from rich.text import Text

from dsh_core import ToolRecord, now
from dsh_tui import formats, wording
from dsh_tui.render import files
from dsh_tui.render.layout import spread
from dsh_tui.render.look import Look
from dsh_tui.text import one_line


def call_line(call: ToolRecord, workspace: Path, width: int, look: Look, signs: Text | str = "") -> Text:
    status, subject = call.status, wording.subject(call, workspace)
    left = Text.assemble((wording.SIGNS[status], look.status[status]), " ", (one_line(call.name, 64), look.bold))
    left.append(f"{' ' * max(5 - len(call.name), 0)} {subject}", look.muted if status == "ok" else None)
    outcome = wording.outcome(call)
    right = Text.assemble(signs, (outcome, look.faint if status == "ok" else look.status[status]))
    if changed := wording.changed_lines(call):
        # A file tool's subject is its file already.
        which = f"{files.named(call.changes)} " if call.changes and not call.hunks and width > 44 else ""
        right = Text.assemble(right, "  " * bool(outcome), (which, look.muted), files.counts(*changed, look))
    if status != "waiting" and width > 30:
        took = formats.duration((call.end or now()) - call.start - call.waited_ms)
        right.append(f" {took:>6}", look.faint)
    return spread(left, right, width)
