"""What the benchmarks share: a scratch home, a model on loopback, the three clients, and the table."""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from race.terminal import Terminal

from dsh_core import open_harness

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.model import KEY, Model, Raw, Reply, Tokens
from support.vendors import PROTOCOLS

PROGRAM = str(Path(sys.executable).with_name("dsh-tui"))


def timed(work) -> float:
    start = time.monotonic()
    work()
    return (time.monotonic() - start) * 1000


def ready(reply: Reply | str, grain: int = 4) -> Raw:
    """Encoded beforehand, so that the server's time is not counted."""
    reply = Reply(reply) if isinstance(reply, str) else reply
    reply.grain = grain
    return Raw(b"".join(PROTOCOLS["/chat/completions"].stream(reply, Tokens(1000, 0, 10), "deepseek-flash")))


def answered(terminal: Terminal, act) -> float:
    """From the keys, or from a function's call, until the last byte that they cause."""
    seen, sent = len(terminal.chunks), time.monotonic()
    terminal.send(act) if isinstance(act, str) else act()
    while time.monotonic() - (terminal.chunks[-1][0] if terminal.chunks[seen:] else sent + 1) < 0.15:
        time.sleep(0.02)
    assert terminal.chunks[seen:], f"{act!r} changed nothing"
    return (terminal.chunks[-1][0] - sent) * 1000


class Scratch:
    def __init__(self, folder: Path, model: Model) -> None:
        self.home, self.workspace, self.model = folder / "home", folder / "project", model
        self.workspace.mkdir()
        model.strict, model.window = False, 10**9
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "DSH_HOME": str(self.home), "LANG": "C.UTF-8"}
        self.env |= {"TERM": "xterm-256color", "DEEPSEEK_API_KEY": KEY, "DEEPSEEK_BASE_URL": model.url}

    def cli(self, *arguments: str) -> float:
        options = {"env": self.env, "cwd": self.workspace, "stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        start = time.monotonic()
        done = subprocess.run([PROGRAM, *arguments], stderr=subprocess.PIPE, check=False, **options)
        assert done.returncode == 0, done.stderr.decode()
        return (time.monotonic() - start) * 1000

    def api(self) -> float:
        """One turn of a session that is open already."""

        async def turn() -> float:
            async with open_harness(home=self.home) as harness:
                agent, start = await harness.new_session(self.workspace), time.monotonic()
                assert (ending := await agent.run("Go.")).kind == "completed", ending
                assert all(call.status == "ok" for call in agent.session.trajectory.calls.values())
                return (time.monotonic() - start) * 1000

        os.environ.update(self.env)
        return asyncio.run(turn())

    @contextmanager
    def app(self, *arguments: str) -> Iterator[Terminal]:
        terminal = Terminal([PROGRAM, *arguments], self.env, self.workspace)
        try:
            yield terminal
        finally:
            terminal.process.terminate()
            terminal.process.wait()
            terminal.close()

    def through_each(self, name: str, script: list[Raw], last: str) -> dict[str, float]:
        """The same turn in each client. The CLI's time includes its launch."""
        self.model.will(*script * 3)
        with self.app() as terminal:
            terminal.wait("Workspace Write", 30)
            time.sleep(0.5)
            sent = terminal.send("Go.\r")
            app = (terminal.wait(last, 120) - sent) * 1000
        return {f"{name}: app": app, f"{name}: CLI": self.cli("run", "Go."), f"{name}: API": self.api()}


def _figure(taken: float | list[float]) -> str:
    """Several runs show as their median and range."""
    if isinstance(taken, list):
        return f"{statistics.median(taken):,.0f} ({min(taken):,.0f} to {max(taken):,.0f})"
    return f"{taken:,.0f}"


def table(title: str, measure, sizes: tuple[int, int]) -> None:
    columns = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(Scratch(Path(folder), model := Model()), size))
            model.close()
    print(f"\n| ms | {sizes[0]:,} {title} | {sizes[1]:,} {title} |\n|---|--:|--:|")
    for name in columns[0]:
        print(f"| {name} | {_figure(columns[0][name])} | {_figure(columns[1][name])} |", flush=True)
