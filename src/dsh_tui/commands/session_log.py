"""The commands that look into a session's log, or take it elsewhere."""

from __future__ import annotations

import asyncio
from itertools import count
from pathlib import Path

from dsh_core import ConfigError
from dsh_tui import formats
from dsh_tui.dialogs.finder import Finder
from dsh_tui.dialogs.picker import Choice, Picker
from dsh_tui.dialogs.reader import Reader
from dsh_tui.locales import t
from dsh_tui.reports import usage
from dsh_tui.reports.export import FORMS, export
from dsh_tui.workbench import Workbench


async def context(bench: Workbench, arguments: str) -> None:
    await bench.ask(Reader(t("Context window"), usage.context(bench.agent.session, bench.agent.compacts_at)))


async def cost(bench: Workbench, arguments: str) -> None:
    await bench.load_prices()  # so that an edit of the table shows
    assert bench.screen.bill
    await bench.ask(Reader(t("Cost"), usage.cost(bench.agent.session, bench.screen.bill)))


async def search(bench: Workbench, typed: str) -> None:
    if chosen := await bench.ask(finder := Finder(await bench.harness.sessions(), typed)):
        await bench.open_session(chosen)
        bench.screen.action_show_tab("Trajectory")
        await bench.screen.trajectory.find(finder.typed)


async def save(bench: Workbench, typed: str) -> None:
    """`typed` is a path or a format. A file that exists is never replaced."""
    session = bench.agent.session
    if not session.log.path.exists():
        raise ConfigError(t("There is nothing to export yet."))
    choices = [Choice(form, f".{form}", t(about)) for form, about in FORMS.items()]
    if not (typed := typed.strip("'\" ") or await bench.ask(Picker(t("Export the Session Log"), choices)) or ""):
        return
    folder = next(place for place in (Path.home() / "Downloads", session.workspace, Path.cwd()) if place.is_dir())
    form, name = typed.lower().lstrip("."), "".join(c for c in session.id if c.isalnum() or c == "-")
    wanted = folder / f"dsh-{name}.{form}" if form in FORMS else session.workspace / Path(typed).expanduser()
    paths = (wanted.with_stem(f"{wanted.stem} ({number})") if number > 1 else wanted for number in count(1))
    target = next(path for path in paths if not path.exists())
    await asyncio.to_thread(export, bench.harness.home, bench.prices, session.log.path, target)
    bench.tell(t("Exported to {path}", path=formats.place(target)))
