"""Faults of the screen and the keyboard that other terminal agents have shipped."""

import os
import re
import signal
import sys
import termios
import threading
import time

import pytest
from rich.text import Text
from support.model import Reply, bash, call, refusal
from textual.app import App

from dsh_tui.render.pager import Pager
from dsh_tui.render.part import Part

QUESTION = {"id": "a", "question": "Which one?", "options": [{"label": "This"}, {"label": "That"}]}
FAULTY = """
from dsh_tui.cli import main
from dsh_tui.screen import MainScreen
MainScreen.toggle_sidebar = lambda self: 1 / 0
main()
"""


async def test_only_the_messages_in_view_are_laid_out():
    drawn = []
    messages = [[Part(lambda width, look, n=n: drawn.append(n) or [Text(f"message {n}")])] for n in range(2000)]

    class Messages(Pager):
        DEFAULT_CSS = "Messages { height: 1fr; }"

        def count(self):
            return len(messages)

        def parts(self, item):
            return messages[item]

    async with (host := App()).run_test(size=(80, 24)) as pilot:
        await host.mount(pager := Messages())
        await pilot.pause()
        pager.action_last()
    assert 1999 in drawn and len(drawn) < 100


def test_nothing_typed_during_a_huge_reply_is_lost(terminal, model):
    model.will(Reply("".join(f"Reply line {n}.\n\n" for n in range(16_000)) + "The end.", grain=15, end="hang"))
    terminal.send("go")
    terminal.see("Reply line")
    terminal.type("typed meanwhile")
    terminal.see("│ typed meanwhile", "The end.")


def test_a_question_rings_for_a_user_who_is_away_and_then_draws_nothing(terminal, model):
    away = threading.Event()
    model.will(lambda request: away.wait(20) and call("ask_user_question", questions=[QUESTION]))
    terminal.send("go")
    terminal.see("Waiting for the model")
    terminal.type("\x1b[O")  # the terminal has lost the focus
    rung = terminal.raw.count(b"\a")
    away.set()
    terminal.see("Which one?", "Enter answer")
    terminal.until(lambda: terminal.raw.count(b"\a") > rung and "◆" in terminal.screen.title)
    terminal.settle(0.5)
    written = len(terminal.raw)
    terminal.settle(1.2)  # longer than a spinner's tick or a cursor's blink
    assert len(terminal.raw) == written


def test_scrolling_up_holds_its_place_through_streaming_and_a_resize(terminal, model, workspace):
    text = "\n\n".join(f"Point {n}. " + "More words follow. " * 4 for n in range(60))
    wait = bash("until [ -e go ]; do sleep 0.02; done")
    model.will(
        Reply(text, calls=wait.calls, grain=50), Reply(f"{text}\n\nThe end.".replace("Point", "Later"), end="hang")
    )
    terminal.send("go")
    terminal.see("Running bash")
    terminal.press("pageup")
    terminal.see("Ctrl+End latest")
    terminal.lose("Point 59.")
    first, since = re.search(r"Point \d+\.", terminal.text)[0], len(terminal.raw)
    (workspace / "go").touch()
    terminal.see("Writing")
    assert b"\x1b[2J" not in terminal.raw[since:]
    terminal.resize(50, 40)
    terminal.until(lambda: "Conversation" in terminal.screen.display[0][:16] and "─╯" in terminal.text)
    assert re.search(r"Point \d+\.", terminal.text)[0] == first
    terminal.press("ctrl+end")
    terminal.see("The end.")
    terminal.lose("latest")
    terminal.press("esc")
    terminal.see("Stopped.")


def test_a_retry_shows_its_reason_and_counts_down(terminal, model):
    model.will(refusal(429, "Slow down", Retry_After="9"))
    terminal.send("go")
    terminal.see("Slow down", "Retry 1 of 5 in")
    assert "Retried" not in terminal.text


@pytest.mark.parametrize(
    ("variables", "taker", "said"),
    [
        ({"DISPLAY": ":made-up"}, "xclip", "Copied."),
        ({"DISPLAY": ":made-up", "SSH_CONNECTION": "remote", "TMUX": "made-up"}, "tmux", "Sent to the terminal's"),
    ],
)
def test_a_copy_is_claimed_only_when_a_local_program_took_it(app, model, outside, variables, taker, said):
    for name in ("xclip", "tmux"):
        (outside / name).write_text('#!/bin/sh\ncat >"$0.got"\n')
        (outside / name).chmod(0o755)
    model.will("```py\nif a:\n\tb()\n```")
    (terminal := app(PATH=f"{outside}:{os.environ['PATH']}", **variables)).see("Workspace Write")
    terminal.send("go")
    terminal.see("b()", "Ctrl+T")
    terminal.send("/copy code")
    terminal.see(said)
    assert terminal.copied == "if a:\n\tb()"
    assert {path.stem: path.read_text() for path in outside.glob("*.got")} == {taker: terminal.copied}


def test_the_mouse_copies_wrapped_lines_whole_and_no_gutter(terminal, model):
    prose = "Opening " + " ".join(f"word{n}" for n in range(40)) + " closing."
    code = "if ready:\n    run(" + " ".join(f"--flag{n}" for n in range(30)) + ")\nfinish()"
    model.will(f"{prose}\n\n```sh\n{code}\n```\n\n> quoted\n> twice\n\n- an item\n- another")
    terminal.send("go")
    terminal.see("another", "1 turn")
    for first, last, copied in (
        ("Opening", "closing.", prose),
        ("if ready", "finish()", code),
        ("word1 ", "word30", prose[prose.index("word1 ") : prose.index(" word31")]),
        ("quoted", "another", "quoted\ntwice\n\n• an item\n• another"),
    ):
        terminal.drag(first, last)
        terminal.until(lambda copied=copied: terminal.copied == copied, f"did not copy {copied!r}")


@pytest.mark.parametrize("variables", [{}, {"TEXTUAL_DISABLE_KITTY_KEY": "1"}], ids=["kitty", "plain"])
def test_the_named_key_breaks_the_line_and_an_input_methods_text_goes_in_once(app, model, variables):
    model.will("Got it.")
    (terminal := app(**variables)).see("Ctrl+J breaks the line")
    terminal.press("one", "ctrl+j", "你好", "enter")
    terminal.see("Got it.")
    assert [request.last for request in model.requests] == ["one\n你好"]


@pytest.mark.parametrize("by_a_fault", [True, False], ids=["exception", "SIGTERM"])
def test_every_mode_of_the_terminal_is_restored(app, home, by_a_fault):
    (terminal := app("-c", FAULTY, program=sys.executable)).see("Workspace Write")
    if by_a_fault:
        terminal.press("ctrl+s")
    else:
        terminal.process.send_signal(signal.SIGTERM)
    assert terminal.exited() == (1 if by_a_fault else 143)
    if by_a_fault:
        faults = home / "tui/errors.log"
        assert "ZeroDivisionError" in faults.read_text()
        faults.unlink()
    modes = dict(re.findall(rb"\x1b\[\?(\d+)([hl])", terminal.raw))
    assert {mode for mode, state in modes.items() if state == b"h"} <= {b"7", b"25"} and modes[b"25"] == b"h"
    assert terminal.raw.count(b"\x1b[>1u") == terminal.raw.count(b"\x1b[<u")
    assert terminal.raw.count(b"\x1b[22;2t") == terminal.raw.count(b"\x1b[23;2t")  # the shell's title
    assert termios.tcgetattr(terminal.tty)[3] & termios.ECHO


@pytest.mark.parametrize("background", ["0000/0000/0000", "ffff/ffff/ffff"], ids=["dark", "light"])
@pytest.mark.parametrize("variables", [{}, {"NO_COLOR": "1", "COLORTERM": "truecolor"}], ids=["256", "NO_COLOR"])
def test_a_diff_and_a_match_read_with_few_colours(app, model, workspace, background, variables):
    (workspace / "a").write_text("kept\nsame words before\n")
    model.will(
        call("read", file_path="a"), call("edit", file_path="a", old_string="before", new_string="after"), "Over."
    )
    (terminal := app(background=background, **variables)).see("Workspace Write")
    terminal.send("go")
    terminal.see("Over.", "Ctrl+T")
    terminal.press("f7", "over")
    terminal.see("/over")
    terminal.settle()

    def look(text):
        y, line = next((y, line) for y, line in enumerate(terminal.screen.display) if text in line)
        cell = terminal.screen.buffer[y][line.index(text)]
        return cell.bg, cell.reverse, cell.underscore

    assert len({look(text) for text in ("kept", "same words after", "after", "Over.")}) == 4
    if variables:
        colours = {c for row in terminal.screen.buffer.values() for cell in row.values() for c in (cell.fg, cell.bg)}
        assert all(colour == colour[:2] * 3 for colour in colours - {"default"})
    else:
        assert look("same words before") != look("same words after")


@pytest.mark.parametrize("end", ["\x1b\\", "\a"])
def test_a_terminal_that_answers_late_types_nothing(terminal, model, end):
    model.will("Done.")
    terminal.type(f"be\x1b]11;rgb:ffff/ffff/ffff{end}\x1b[?62;22cfore ")
    terminal.see("before")
    terminal.type("and\x1b]11;rgb:ffff/")
    time.sleep(0.005)
    terminal.send(f"ffff/ffff{end}\x1b[?62;22c after")
    terminal.see("Done.")
    assert "before and after" in [said.text for said in model.requests[0].history]
