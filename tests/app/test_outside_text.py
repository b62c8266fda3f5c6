"""Markup, control sequences, wide and right-to-left text in every string from outside, on every screen."""

import json
import random
import re
import threading
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.style import Style
from support.model import Reply, bash, call, refusal, use
from support.settings_screen import choose

from dsh_core import Hunk
from dsh_tui.cli.parser import dispatch
from dsh_tui.render.blocks import block_parts
from dsh_tui.render.look import DARK, look_of
from dsh_tui.reports.blocks import Columns, Diff, Facts, Json, Marked, Plain

MARKUP = ["[b", "[k=1,x]", "[@click=app.quit]", "[red]", "\\[", "{0}", "%s"]
# The numbers are ones that the app never sends, so an obeyed sequence cannot pass for one of its own.
CONTROLS = [
    "\x1b]52;c;ZXZpbA==\a",
    "\x1b[777;777H",
    "\x1b[2J",
    "\x1b]0;x\x1b\\",
    "\x9b777A",
    "\x85",
    "\r",
    "\b",
    "\x1b",
]
SCRIPTS = ["你好", "🙂", "e\u0301", "שלום", "مرحبا", "\u202e", "\u2067", "\t"]
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
OURS = re.compile(
    r"\x1b\[(?!777)[\d;]*[mH]|\x1b\[[?<>][\d;]*\$?[hlpu]|\x1b\[(?:c|2[23];2t)|\r\n"  # styles, places and modes
    r"|\x1b\]11;\?\x1b\\|\x1b\]22;\w+\a|\x1b\][29];(?P<text>[^\x1b]*)\x1b\\"  # questions, the pointer, titles, notices
)


@pytest.fixture
def odd():
    """Makes a string that has every piece, in a seeded order. It starts with `name[`, which must show as it is."""
    shuffler = random.Random(8)

    def make(name, mark="[/"):
        pieces = MARKUP + CONTROLS + SCRIPTS
        return name + mark + "".join(shuffler.sample(pieces, len(pieces))) + "."

    return make


@pytest.fixture
def workspace(tmp_path, odd):
    (folder := tmp_path / odd("ws", "[b]")).mkdir()
    return folder


@pytest.fixture
def start(app, model):
    """Starts the app in a terminal that shows notifications, and at the end checks every byte that it wrote."""
    started = []

    def opened(*arguments):
        started.append(terminal := app(*arguments, size=(150, 64), TERM_PROGRAM="WezTerm"))
        terminal.see("Workspace Write")
        return terminal

    yield opened
    for terminal in started:
        assert terminal.process.poll() is None, terminal.text
        # The first frame clears the screen, before any text from outside has been read.
        drawn = terminal.raw[terminal.raw.rindex(b"\x1b[?1049h") :].decode(errors="ignore")
        drawn = drawn[: drawn.rindex("\x1b")]  # the last sequence may have arrived only in part
        assert_text(OURS.sub(lambda found: found["text"] or "", drawn))


def assert_text(text):
    found = UNSAFE.search(text)
    assert not found, text[max(found.start() - 80, 0) : found.end() + 40]


def visit(terminal, command, *texts):
    terminal.send(command)
    terminal.see(*texts)
    leave(terminal, texts[0])


def leave(terminal, text):
    terminal.press("esc")
    terminal.lose(text)


def script_work(model, odd):
    path = odd("path", "[b]")
    model.title = odd("title")
    calls = [
        use("write", file_path=path, content=f"{odd('old')}\n"),
        use("edit", file_path=path, old_string="old[/", new_string="new[/"),
        use("bash", command=f"cat path*; exit 3 # {odd('command')}", description=odd("description")),
        use("read", file_path=odd("missing")),
        (odd("id"), odd("tool"), json.dumps({odd("key"): odd("value")})),
    ]
    reply = f"{odd('reply')}\n\n|{odd('head')}|b|\n|-|-|\n|{odd('cell')}|&#27;[2J|\n\n```{odd('')}\n{odd('code')}\n```"
    model.will(Reply(odd("aside"), odd("reasoning"), calls, grain=40))
    model.will(Reply(reply, grain=40))


def test_the_conversation_the_trajectory_and_the_debugger(start, model, odd):
    away = threading.Event()
    model.will(lambda request: away.wait(20) and refusal(503, odd("retry"), Retry_After="0"))
    script_work(model, odd)
    terminal = start()
    terminal.see("ws[b]")
    terminal.send("A task that is too long to be its own title")
    terminal.see("title[/")
    terminal.type("\x1b[O")  # the terminal has lost the focus
    away.set()
    terminal.see("reply[/", "reasoning[/", "retry[/", "path[b]", "new[/", "tool[/", "missing[/", "title[/", "/diff 1")
    terminal.until(lambda: b"\x1b]9;" in terminal.raw and "title[/" in terminal.screen.title)
    terminal.press("ctrl+o", "pageup", "pageup")
    terminal.see("old[/")
    visit(terminal, "/diff", "turn or session", "new[/")
    visit(terminal, "/undo", "Undo the last turn?", "path[b]")
    visit(terminal, "/context", "Largest results")
    visit(terminal, "/search new", "Search every session", "new[/")
    visit(terminal, "/rename", "Rename the session")
    visit(terminal, "/resume", "Enter choose")

    terminal.send("/fork 1")
    terminal.see("In a copy")
    terminal.press("down", "enter")
    terminal.see("A new folder for the copy")
    leave(terminal, "A new folder for the copy")

    terminal.press("ctrl+t", "f")
    terminal.see("Show only", "marked rows")
    leave(terminal, "Show only")
    terminal.press("home")
    since = len(terminal.raw)
    for _ in range(12):
        for key in (*"234561", "down"):
            terminal.press(key)
            terminal.settle(0.02)
    panes = ('"key[/', "1 + new[/", "description[/")
    terminal.until(lambda: all(map(OURS.sub("", terminal.raw[since:].decode(errors="ignore")).__contains__, panes)))

    model.will(refusal(400, odd("error")))
    terminal.press("ctrl+n", "ctrl+t")
    terminal.see("Sandbox")
    terminal.send("again")
    terminal.see("error[/")
    terminal.send("/compare")
    terminal.see("Compare with")
    terminal.press("enter")
    terminal.see("tool[/")
    terminal.press("end")
    terminal.see("new[/")


def test_whatever_waits_for_the_user(start, model, odd, outside):
    options = [{"label": odd("label"), "description": odd("about")}, {"label": "other"}]
    question = {"id": odd("id"), "header": odd("header"), "question": odd("question"), "options": options}
    escalation = {"sandbox_permissions": "danger-full-access", "justification": odd("reason")}
    model.will(call("exit_plan_mode", plan=f"# {odd('plan')}"), call("ask_user_question", questions=[question]))
    model.will(call("subagent", description=odd("child"), prompt=odd("prompt"), run_in_background=False))
    model.will(call("write", file_path=f"{outside}/{odd('path', '[b]')}", content=odd("content")), odd("report"))
    model.will(bash(f"true # {odd('command')}", **escalation), "Over.")
    terminal = start()
    terminal.send("/plan go")
    for key, *texts in (
        ("y", "y approve", "plan[/"),
        ("enter", "Enter answer", "header[/", "question[/", "label[/", "about[/"),
        ("n", "y allow once", "child[/", "path[b]", "content[/"),
        ("n", "y allow once", "reason[/", "command[/"),
    ):
        terminal.see(*texts)
        terminal.press(key)
    terminal.see("Over.", "Ctrl+T")
    terminal.send("/subagents")
    terminal.see("prompt[/", "report[/")
    leave(terminal, "back to its parent")

    model.will(call("glob", pattern=odd("held")))
    terminal.press("f8")
    terminal.see("Paused")
    terminal.send("more")
    terminal.see("pattern: held[/", "s step")
    terminal.press("e")
    terminal.see("Edit the arguments")


def test_what_runs_in_the_background_and_what_the_user_set_up(start, model, odd, workspace, home):
    (workspace / "output").write_text(f"output[/\n{odd('')}")
    for name in (odd("file", "[b]"), "file[b][k=1,x]你好"):
        (workspace / name).touch()
    (skills := workspace / ".dsh/skills").mkdir(parents=True)
    (skills / "zeal.md").write_text(f"---\n{yaml.safe_dump({'description': odd('skill')})}---\nGo.")
    (presets := home / "tui/presets").mkdir(parents=True)
    (presets / "mine.yaml").write_text(yaml.safe_dump({"description": odd("preset"), "bundles": ["session"]}))
    provider = {"api": "openai-completions", "baseURL": f"{model.url}/openai/v1", "displayName": odd("provider")}
    provider["models"] = [{"id": odd("model")}]
    (home / "tui/settings.yaml").write_text(
        yaml.safe_dump({"providers": {"own": provider}, "appearance": odd("theme")})
    )
    model.will(call("todo_write", todos=[{"content": odd("todo"), "status": "in_progress"}]))
    model.will(bash(f"tail -f output # {odd('job')}", run_in_background=True))
    model.will(call("create_goal", objective=odd("goal")), Reply("Set.", end="hang"))
    terminal = start()
    terminal.see("There is no theme", "theme[/")
    terminal.click("There is no theme")
    terminal.send("go")
    terminal.see("goal[/", "todo[/", "1 job", "Set.")
    visit(terminal, "/jobs", "x stop it", "job[/", "output[/")
    terminal.press("esc")
    terminal.see("Stopped.")
    for typed, shown in (("/zea", "skill[/"), ("@file", "file[b]")):
        terminal.type(typed)
        terminal.see(shown)
        terminal.press("ctrl+u")
        terminal.lose(shown)
    visit(terminal, "/help", "Keys and commands")
    visit(terminal, "/preset", "Enter choose", "preset[/")
    terminal.send("/settings presets")
    choose(terminal, "mine")
    terminal.see("System prompt", "preset[/")
    leave(terminal, "System prompt")
    leave(terminal, "Built in")
    terminal.send("/settings models")
    terminal.click("provider[/")
    terminal.see("model[/")
    terminal.click("model[/")
    terminal.see("Enter confirm")
    leave(terminal, "Enter confirm")
    leave(terminal, "Fetch models")
    leave(terminal, "Not set up")
    terminal.send("/model")
    terminal.see("Model for this session", "model[/")
    terminal.press("down", "down", "enter")
    terminal.lose("Model for this session")
    terminal.see("model[/")


def test_headless(app, cli, model, odd, capsys):
    model.will(refusal(503, odd("retry"), Retry_After="0"))
    script_work(model, odd)
    model.will(refusal(400, odd("error")))
    in_a_terminal = app("run", "A task that is too long to be its own title")
    assert in_a_terminal.exited() == 0
    printed = [in_a_terminal.raw.decode().replace("\r\n", "\n")]
    assert "tool[/" in printed[0] and "reply[/" in printed[0]
    failed = cli("run", "--json", odd("task"))

    def sessions(*arguments):
        with suppress(SystemExit):
            dispatch(["sessions", *arguments])
        return "".join(capsys.readouterr())

    second, first = (session["id"] for session in json.loads(sessions("list", "--json")))
    for arguments, shown in (
        (["list"], "ws[b]"),
        (["search", "new"], "new[/"),
        (["stats", first], "title[/"),
        (["compare", first, second], "path[b]"),
        (["rewind", first, "--to-turn", "1", "--yes"], "path[b]"),
        (["stats", odd("unknown")], "unknown[/"),
    ):
        printed.append(sessions(*arguments))
        assert shown in printed[-1]
    assert "error[/" in failed.stdout
    assert_text("".join([*printed, failed.stdout, failed.stderr]))


RARE = ["&#27;", "\ud83d", "👩\u200d💻"]  # the emulator cannot draw the last
TEXTS = st.lists(st.sampled_from([*MARKUP, *CONTROLS, *SCRIPTS, "[/", *"\n |-`>", *RARE]), max_size=24)


@settings(max_examples=150)
@given(TEXTS.map("".join), TEXTS.map("".join), st.integers(12, 130))
def test_every_block_fills_its_width_with_nothing_but_text(one, other, width):
    look = look_of(DARK.to_color_system().generate())
    for block in (
        Plain(one),
        Plain(one, prose=True),
        Marked(f"{one}\n\n|{one}|{other}|\n|-|-|\n|{other}|[a](<{one}>)|\n\n```py\n{other}"),
        Facts({"Name": one}),
        Json({one: other}),
        Columns([[one, other], [other, one]], 0),
        Diff([Hunk("a.py", one, other)]),
    ):
        for strip in (strip for part in block_parts(block) for strip in part.strips(width, look, Style())):
            assert_text(strip.text)
            assert "\t" not in strip.text and "\n" not in strip.text and strip.cell_length == width
