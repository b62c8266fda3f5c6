"""What a key costs: how often it paints, and what it leaves for the garbage collector."""

import re
import sys

import pytest
from support.model import bash

# The app, for which any session is a long one. Once one with calls has opened, it keeps saying whether that is still
# in memory, and how many tool records and widgets' caches a collection would walk.
WATCHED = """
import gc, pathlib, signal, weakref
from dsh_tui import cli, collector

def report(session):
    walked = [type(thing).__name__ for thing in gc.get_objects()]
    counts = bool(session()), walked.count("ToolRecord"), walked.count("StylesCache")
    pathlib.Path("seen").write_text("held=%s calls=%d caches=%d" % counts)
    signal.setitimer(signal.ITIMER_REAL, 0.05)

def opened(self, session, really=collector.Collector.opened):
    really(self, session)
    if session.trajectory.calls:
        watched = weakref.ref(session)
        signal.signal(signal.SIGALRM, lambda *_: report(watched))
        report(watched)

collector.LONG, collector.Collector.opened = 1, opened
cli.main()
"""


def painted(terminal, key, expected):
    terminal.settle()
    before = len(terminal.raw)
    terminal.press(key)
    terminal.see(expected)
    terminal.settle()
    return terminal.raw[before:].decode()


def test_a_tab_or_a_dialog_is_painted_once_and_a_change_of_focus_leaves_the_rest(terminal, model):
    model.will(bash("echo landmark"), "Done.")
    terminal.send("go")
    terminal.see("Done.")
    assert "landmark" not in painted(terminal, "ctrl+s", "rename")
    terminal.press("esc")
    assert painted(terminal, "ctrl+t", "equal widths").count("equal widths") == 1
    assert painted(terminal, "f", "Show only").count("equal widths") == 1
    assert painted(terminal, "esc", "landmark").count("equal widths") == 1


def test_a_dialog_keeps_its_keys_and_every_choice_in_a_small_terminal(terminal):
    terminal.resize(60, 12)
    terminal.press("ctrl+p")
    terminal.see("Commands", "/new", "Esc cancel")
    terminal.press(*["down"] * 8)
    terminal.see("▌ /trajectory", "Esc cancel")
    terminal.press("esc", "f1")
    terminal.see("Keys and commands")
    terminal.click("Esc close")
    terminal.lose("Keys and commands")


@pytest.mark.parametrize(
    ("key", "shown"), [("ctrl+s", "r rename"), ("f1", "Keys and commands"), ("ctrl+t", "equal widths")]
)
def test_a_terminal_may_shrink_to_nothing_and_grow_again(terminal, key, shown):
    painted(terminal, key, shown)
    for size in ((30, 8), (28, 8), (3, 3), (120, 1), (1, 1), (120, 40)):
        terminal.resize(*size)
        terminal.settle()
    terminal.see(shown)


def test_a_field_scrolls_to_its_cursor(terminal):
    terminal.press("ctrl+p")
    terminal.see("Commands")
    terminal.type(f"first{'-' * 90}last")
    terminal.see("-last")
    assert "first" not in terminal.text
    terminal.press("home")
    terminal.see("first-")


def test_a_toast_shows_over_a_dialog_that_opens_after_it(terminal):
    def colour():
        row, line = next(pair for pair in enumerate(terminal.screen.display) if "no turn to undo" in pair[1])
        return terminal.screen.buffer[row][line.index("no turn to undo")].fg

    terminal.command("/undo")
    terminal.see("no turn to undo")
    undimmed = colour()
    painted(terminal, "ctrl+p", "Commands")
    terminal.until(lambda: colour() == undimmed)


def test_completions_show_only_while_the_composer_has_the_keys(terminal):
    terminal.type("/compare")
    terminal.see("Enter run")
    terminal.press("ctrl+t")
    terminal.lose("Enter run")
    terminal.press("ctrl+t")
    terminal.see("Enter run")


def test_a_toast_fits_a_narrow_terminal(terminal):
    terminal.resize(40, 20)
    terminal.command("/compare")
    terminal.see("There is no other session", "/fork.")


def test_the_search_line_moves_nothing_sideways(terminal, model):
    def edges():
        return {line.index("│") for line in terminal.text.split("\n") if " USER " in line and "│" in line[20:]}

    model.will("Done.")
    terminal.send("go")
    terminal.see("Done.")
    painted(terminal, "ctrl+t", "equal widths")
    before = edges()
    painted(terminal, "/", "Search")
    assert edges() == before != set()


def test_what_lies_under_a_dialog_keeps_up_with_the_run_and_the_terminal(terminal, model, workspace):
    model.will(bash("until [ -e go ]; do sleep 0.02; done"), "Done.")
    terminal.send("go")
    terminal.see("until")
    terminal.press("ctrl+p")
    terminal.see("Commands")
    (workspace / "go").touch()
    terminal.see("2 steps", "Commands")
    for columns, lines in ((150, 50), (90, 30)):
        terminal.resize(columns, lines)
        terminal.until(lambda: "2 steps" in terminal.text.split("\n")[-1] and "Commands" in terminal.text)


async def test_a_long_session_is_spared_while_open_and_freed_after_and_so_is_a_dialog(app, agent, tool, workspace):
    def reports(words):
        seen = workspace / "seen"
        terminal.until(lambda: seen.exists() and re.search(words, seen.read_text()), f"never reported {words}")

    await tool(agent, "bash", command="echo landmark")
    await agent.close()
    (terminal := app("-c", WATCHED, program=sys.executable)).see("Workspace Write")
    terminal.command(f"/resume {agent.session.id}")
    terminal.see("landmark")
    reports("held=True calls=0 caches=0")
    for _ in range(3):
        terminal.press("ctrl+p")
        terminal.see("Commands")
        terminal.press("esc")
        terminal.lose("Commands")
    reports("caches=[0-4]$")  # Textual keeps the last message, and so the last dialog
    terminal.press("ctrl+n")
    reports("held=False")
