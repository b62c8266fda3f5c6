"""`dsh-tui sessions ...`"""

from __future__ import annotations

import json
import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from dsh_core import Prices, Store, Summary

app = typer.Typer(help="Work with stored sessions.", no_args_is_help=True, rich_markup_mode=None)
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Source = Annotated[str, typer.Argument(metavar="FILE|ID", help="A session's id, or a log or export, ours or dsh's.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


@app.command("list")
def list_sessions(as_json: AsJson = False) -> None:
    """List the sessions of every workspace, newest first."""
    stored = store().summaries()
    if as_json:
        print(json.dumps([_fields(summary) for summary in stored]))
    else:
        _show([_line(summary) for summary in stored], "There are no sessions yet. Start one with dsh-tui.")


@app.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="TEXT")],
    limit: Annotated[int, typer.Option(min=1, help="The most sessions to list.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Find the sessions in which one message or result has every word, newest first."""
    from dsh_core import search

    hits = list(islice(filter(None, search(store().summaries(), " ".join(words))), limit))
    if as_json:
        print(json.dumps([_fields(hit.session) | {"excerpt": hit.excerpt} for hit in hits]))
    else:
        _show([f"{_line(hit.session)}\n    {hit.excerpt}" for hit in hits], "No session has that.")


@app.command()
def stats(
    source: Source,
    currency: Annotated[str | None, typer.Option(metavar="USD|CNY", help="Default: the one in Settings.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a session's figures."""
    from dsh_core import Bill
    from dsh_tui import wording
    from dsh_tui.cli.reporting import say
    from dsh_tui.reports import usage

    session = store().view(source)
    bill = Bill(prices(currency), session.trajectory.charges)
    for problem in session.problems:
        say(f"dsh-tui: {problem}")
    if as_json:
        print(json.dumps(usage.figures(session, bill)))
    else:
        figures = [text for *_, text in wording.figures(session.stats, bill)]
        figures[1:1] = [f"tool calls {session.stats.tool_calls + session.stats.nested_tool_calls:,}"]
        marks = wording.mark_counts(session.trajectory.mark_counts).values()
        _show([session.state.title or session.id, *(f"  {text}" for text in (*figures, *marks))])


@app.command()
def export(
    context: typer.Context,
    source: Source,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help=".zip, .jsonl, .md or .html.")
    ] = None,
    to_dsh: Annotated[bool, typer.Option("--to-dsh", help="Hand the session to an installed dsh 0.2.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Write a session to a file, or hand it to dsh."""
    from dsh_core import Home
    from dsh_tui.cli.reporting import say
    from dsh_tui.reports.export import export

    if to_dsh == (output is not None):
        context.fail("Give -o FILE.zip, or --to-dsh.")
    if output:
        export(Home.locate(), prices(), source, output.expanduser())
        _show([json.dumps({"path": str(output)}) if as_json else str(output)])
        return
    say("By default dsh 0.2 uploads a session's log to DeepSeek with its requests, and it will upload this one.")
    if not yes and sys.stdin.isatty():
        typer.confirm("Hand it over?", abort=True, err=True)
    name = store().hand_over(source)
    say(f'To carry on, in its workspace: dsh --profile headless --session-id {name} "TASK"')
    _show([json.dumps({"id": name}) if as_json else name])


@app.command("import")
def import_session(
    source: Annotated[Path, typer.Argument(metavar="FILE", help="A ZIP, JSONL or zstd log, ours or dsh's.")],
    workspace: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Default: the log's own if it exists here, else this folder.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Copy a log into your sessions, so that it can be continued. Prints its id."""
    from dsh_core import resolve_workspace
    from dsh_tui.cli.reporting import say

    session = store().adopt(source, workspace and resolve_workspace(workspace))
    for problem in session.problems:
        say(f"dsh-tui: {problem}")
    say(f"Its workspace is {session.workspace}. To carry on: dsh-tui --resume {session.id}")
    fields = {"id": session.id, "title": session.title, "workspace": str(session.workspace)}
    _show([json.dumps(fields) if as_json else session.id])


@app.command()
def rewind(
    session: Annotated[str, typer.Argument(metavar="ID")],
    to_turn: Annotated[int, typer.Option(metavar="N", help="Go back to before this turn.")],
    files_only: Annotated[bool, typer.Option("--files-only", help="Leave the conversation as it is.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Take back a session's changes and conversation from a turn on. A preview comes first."""
    from dsh_tui.cli.rewind import run

    raise typer.Exit(run(session, to_turn, files_only, yes, as_json))


@app.command()
def compare(first: Source, second: Source, as_json: AsJson = False) -> None:
    """Show where two sessions part, and their steps, figures and changes side by side."""
    from dsh_core import Diffs, Home
    from dsh_tui.cli.columns import as_lines
    from dsh_tui.reports import comparison

    both = store().view(first), store().view(second)
    if as_json:
        print(json.dumps(comparison.as_json(*both, prices(), Diffs(Home.locate()))))
    else:
        _show(as_lines(comparison.compare(*both, prices(), Diffs(Home.locate()))))


@app.command()
def delete(session: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Delete a session's log for good."""
    store().delete(session)


def store() -> Store:
    from dsh_core import Home, Store

    return Store(Home.locate())


def prices(currency: str | None = None) -> Prices:
    from dsh_core import CURRENCIES, Home, Prices, Settings, choice

    home = Home.locate()
    return Prices(home, choice("currency", currency or Settings(home).values.currency, CURRENCIES))


def _fields(summary: Summary) -> dict[str, object]:
    return {
        name: getattr(summary, name)
        for name in ("id", "title", "workspace", "created_at", "updated_at", "origin", "path")
    }


def _line(summary: Summary) -> str:
    from dsh_tui import formats
    from dsh_tui.text import one_line

    title = one_line(summary.title) + " (dsh)" * (summary.origin == "dsh")
    return f"{summary.id}  {formats.since(summary.updated_at):>4}  {formats.place(summary.workspace)}  {title}"


def _show(lines: list[str], otherwise: str = "") -> None:
    from dsh_tui.cli.reporting import say

    say("\n".join(lines) or otherwise, sys.stdout if lines else sys.stderr)
