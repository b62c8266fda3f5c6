"""What going back would do, for the app's dialog and for `sessions rewind`."""

from __future__ import annotations

from collections.abc import Sequence

from dsh_core import Rewind
from dsh_tui.locales import t, tn
from dsh_tui.reports.blocks import Block, Files, Plain
from dsh_tui.text import one_line

MAX_NAMED = 12


def preview(rewind: Rewind, conversation: bool = True) -> list[Block]:
    plan, blocks = rewind.plan, list[Block]()
    if rewind.conversation and conversation:
        blocks.append(Plain(_conversation(rewind), prose=True))
    if plan.restore:
        blocks.append(Files(plan.restore, tn(len(plan.restore), "{n} file goes back|{n} files go back")))
    if plan.conflicts:
        blocks.append(Files(plan.conflicts, t("Changed by somebody else too, so yours to decide"), "warning"))
    if not (plan.restore or plan.conflicts):
        blocks.append(Plain(t("No file goes back."), "muted"))
    notes = {
        t("Changed by you or another program, and kept:"): (plan.kept, "text"),
        t("Cannot go back, since the old content is not stored:"): (plan.missing, "warning"),
        t("Put back first, after an undo that was cut off:"): (plan.recovered, "warning"),
        t("Not recorded, and left alone:"): (plan.uncovered, "muted"),
    }
    blocks += [Plain(f"{what} {_named(paths)}", style, prose=True) for what, (paths, style) in notes.items() if paths]
    if rewind.unrecorded:
        blocks.append(Plain(t("Some edits were made with no checkpoint, and cannot go back."), "warning", prose=True))
    beyond = t("Never undone: commits, dependency and build folders, very large files, other folders.")
    return [*blocks, Plain(beyond, "faint", prose=True)]


def _conversation(rewind: Rewind) -> str:
    steps = tn(rewind.steps, "{n} step|{n} steps")
    if rewind.redo or not rewind.shortens:
        loses = t("It loses what came since: {steps}.", steps=steps) * bool(rewind.steps)
        return f"{t('The conversation returns to what it was then.')} {loses}".strip()
    loses = t("The conversation loses {steps}. The log keeps everything.", steps=steps)
    return f"> {one_line(rewind.prompt, 160)}\n{loses}" if rewind.prompt else loses


def _named(paths: Sequence[str]) -> str:
    more = [t("{count} more", count=f"{len(paths) - MAX_NAMED:,}")] * (len(paths) > MAX_NAMED)
    return ", ".join([*map(one_line, paths[:MAX_NAMED]), *more])
