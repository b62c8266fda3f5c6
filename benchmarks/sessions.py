"""Long sessions and many sessions, through the app, the command line and the Python API."""

import fcntl
import signal
import statistics
import struct
import termios
import time
from collections import defaultdict
from functools import partial

import fixtures
from measuring import Scratch, answered, ready, table, timed

from dsh_core import Home, Store

UP, PAGE_UP, PAGE_DOWN, HOME = "\x1b[A", "\x1b[5~", "\x1b[6~", "\x1b[H"
F1, F5, F7, ESC = "\x1bOP", "\x1b[15~", "\x1b[18~", "\x1b[27u"
REQUEST = "until the rest of it is rebuilt, in slices"
SEARCH = "until a pasted word has been searched for"
LAUNCHES = 15
# In this order. One with no name only prepares for the next.
KEYS = (
    ("open the Trajectory", "\x14"),
    ("next row", UP),
    (REQUEST, "2"),
    ("", UP),
    ("next row, showing its request", UP),
    ("ask to undo that step", "u"),
    ("close a dialog", ESC),
    ("", "1"),
    ("go to the details", "\r"),
    ("", ESC),
    ("page up", PAGE_UP),
    ("first row", HOME),
    ("next mark", "m"),
    ("fold every turn", "t"),
    ("unfold them", "t"),
    ("fold every call", "c"),
    ("", "c"),
    ("real time", "w"),
    ("zoom", "+"),
    ("open the search", "/"),
    (SEARCH, "\x1b[200~haystack-needle\x1b[201~"),
    ("end it", ESC),
    ("", HOME),
    ("open the filters", "f"),
    ("", "\x1b[B"),
    ("choose a filter", "\r"),
    ("clear it", ESC),
    ("", "f"),
    ("", "bash"),
    ("choose one that half the rows pass", "\r"),
    ("", ESC),
    ("ask to undo nearly every step", "u"),
    ("", ESC),
    ("ask where to fork", "b"),
    ("", ESC),
    ("open the list of sessions", F5),
    ("", ESC),
    ("open the list of keys", F1),
    ("", ESC),
    ("open the palette", "\x10"),
    ("", ESC),
    ("go to the conversation's row", "g"),
    ("page down there", PAGE_DOWN),
    ("open its search", F7),
    ("", ESC),
    ("back to the Trajectory", "\x14"),
    ("go to the sidebar", "\x13"),
    ("", "\x13"),
    ("copy the pane", "y"),  # last, since its toast goes by itself
)


def first_presses(scratch: Scratch, steps: int) -> dict[str, list[float]]:
    """Each launch presses each key once, so that no cache has seen it. The yardstick shows how steady the CPU is."""
    name, times = fixtures.session(scratch.home, scratch.workspace, steps), defaultdict(list)
    for _ in range(LAUNCHES):
        with scratch.app("--resume", name) as terminal:
            terminal.wait(f"step {steps}¶", 60)
            time.sleep(1)
            times["yardstick: 100,000 numbers to text"].append(timed(lambda: [str(n) for n in range(100_000)]))
            for what, key in KEYS:
                terminal.screen.catch_up()
                sent, taken = time.monotonic(), answered(terminal, key)
                if what == REQUEST:
                    times["show a request of 2.5 MB"].append((terminal.find('"role"') - sent) * 1000)
                elif what == SEARCH:  # which may be silent for longer than a key is waited for
                    taken = (terminal.wait("needle  1/1", 30) - sent) * 1000
                times[what].append(taken)
    return {what: taken for what, taken in times.items() if what}


def long_session(scratch: Scratch, steps: int) -> dict[str, float]:
    def median(*keys):
        return statistics.median(answered(terminal, key) for key in keys * 5)

    def resize(columns):
        fcntl.ioctl(terminal._fd, termios.TIOCSWINSZ, struct.pack("HHHH", 40, columns, 0, 0))
        terminal.process.send_signal(signal.SIGWINCH)

    def search():
        terminal.screen.catch_up()
        for letter in "haystack-needl":  # at the pace of a fast typist
            terminal.send(letter)
            time.sleep(0.05)
        sent = terminal.send("e")
        return (terminal.wait("needle  1/1", 30) - sent) * 1000

    name, cli, asked = fixtures.session(scratch.home, scratch.workspace, steps), partial(scratch.cli, "sessions"), []
    with scratch.app("--resume", name) as terminal:
        figures = {"app: reopen": (terminal.wait(f"step {steps}¶", 60) - terminal.launched) * 1000}
        time.sleep(1)
        figures["app: resize"] = median(partial(resize, 110), partial(resize, 120))
        answered(terminal, F7)
        figures["app: search the conversation, from its last key"] = search()
        for key in ("\x1b", "\x1b"):
            answered(terminal, key)
        answered(terminal, "\x14")
        answered(terminal, "/")
        figures["app: search the Trajectory, from its last key"] = search()
        for key in (ESC, "\x14"):
            answered(terminal, key)
        for command in ("/context", "/cost", "/rewind", "/settings"):
            answered(terminal, f"{command} ")
            figures[f"app: {command}"] = answered(terminal, "\r")
            answered(terminal, ESC)

    scratch.model.otherwise = lambda request: asked.append(time.monotonic()) or ready("Noted¶")
    with scratch.app("--resume", name) as terminal:
        terminal.wait(f"step {steps}¶", 60)
        terminal.send("Go on.\r")
        terminal.wait("Noted¶", 60)
        figures["app: reopen, until the next request"] = (asked[0] - terminal.launched) * 1000
    figures["CLI: resume, for one more turn"] = scratch.cli("run", "--resume", name, "Go on.")
    figures["API: view"] = timed(lambda: Store(Home(scratch.home)).view(name))
    figures["CLI: stats"] = cli("stats", name)
    figures["CLI: search"] = cli("search", "haystack-needle")
    figures["CLI: export ZIP"] = cli("export", name, "-o", "out.zip")
    figures["CLI: export HTML"] = cli("export", name, "-o", "out.html")
    figures["CLI: compare with its export"] = cli("compare", name, "out.zip")
    figures["CLI: import"] = cli("import", "out.zip")
    return figures


def many_sessions(scratch: Scratch, count: int) -> dict[str, float]:
    store = Store(Home(scratch.home))
    for _ in range(count):
        fixtures.session(scratch.home, scratch.workspace, 6)
    figures = {"API: list, with no index": timed(store.summaries)}
    figures["API: list"] = statistics.median(timed(store.summaries) for _ in range(5))
    figures["CLI: list"] = scratch.cli("sessions", "list", "--json")
    figures["CLI: search, with no match"] = scratch.cli("sessions", "search", "没有")
    with scratch.app() as terminal:
        figures["app: launch until the full interface"] = (terminal.wait("Workspaces", 60) - terminal.launched) * 1000
        figures["app: launch until the sidebar is full"] = (terminal.wait(" more", 60) - terminal.launched) * 1000
    return figures


if __name__ == "__main__":
    table("steps", first_presses, (2000, 20_000))
    table("steps", long_session, (2000, 20_000))
    table("sessions", many_sessions, (500, 5000))
