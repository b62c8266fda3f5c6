"""The Trajectory and the Session Log, by keyboard and mouse."""

import base64
import json
import re
import shutil
import threading

import pytest
from support.model import Reply, Tokens, bash, call, refusal
from support.waiting import PATIENCE


@pytest.fixture
async def log(agent, model):
    model.will(bash("echo needle-$((1 + 1))"), bash("exit 127"), refusal(503), "First done.")
    model.will(
        call("glob", pattern="*.py"), bash("seq 300; echo needle-2"), Reply("Second done.", tokens=Tokens(9000, 0, 9))
    )
    await agent.run("First task")
    await agent.run("Second task")
    await agent.close()
    return agent.session.log.path


@pytest.fixture
def viewer(app, log):
    (terminal := app("view", log, PAGER="sed s/^/paged:/ >paged")).see("2 turns · 6 steps · 4 calls", "Viewing")
    return terminal


def selected(terminal):
    return next((line for line in terminal.screen.display if line.startswith("▌")), "").partition("│")[0]


def selects(terminal, key, words):
    terminal.press(key)
    terminal.until(lambda: words in selected(terminal), f"did not select {words!r}")


def test_one_key_goes_from_mark_to_mark_and_a_miss_names_its_cause(viewer):
    viewer.see("✗ 1 failed", "↻ 1 retried", "≠ 1 cache miss", "prefix unchanged: the provider")
    for key, words in (("m", "exit 127"), ("m", "First done."), ("m", "Second done."), ("M", "First done.")):
        selects(viewer, key, words)


def test_search_looks_in_results_and_opens_what_is_folded(viewer):
    viewer.press("t")
    viewer.lose("exit 127")
    viewer.send("/NEEDLE-2")
    viewer.see("/NEEDLE-2  2/2")
    assert "seq 300" in selected(viewer)
    selects(viewer, "n", "echo needle")
    viewer.see("next match")
    viewer.press("esc")
    viewer.lose("/NEEDLE-2")
    viewer.lose("next match")


def test_the_search_line_takes_the_letters_that_are_keys_elsewhere(viewer):
    viewer.send("/first fm")
    viewer.see("/first fm  no match")
    assert "Show only" not in viewer.text


def test_tab_leads_to_the_details_as_enter_does(viewer):
    viewer.press("tab")
    viewer.see("o pager")
    viewer.press("esc")
    viewer.see("Enter details")


def test_a_filter_by_tool_by_mark_and_by_kind(viewer):
    for typed, shown, hidden in (
        ("glob", "*.py", "bash"),
        ("failed", "exit 127", "*.py"),
        ("USER", "Second task", "exit"),
    ):
        viewer.press("f")
        viewer.see("Show only")
        viewer.send(typed)
        viewer.see(f"only {typed}", shown)
        viewer.lose(hidden)


def test_calls_fold_under_their_step(viewer):
    viewer.press("c")
    viewer.see("▸ 1 call")
    viewer.lose("TOOL")
    viewer.press("up", " ")
    viewer.see("seq 300")


def test_a_request_is_shown_copied_and_paged_as_it_was_sent(viewer, model, workspace):
    viewer.press("2")
    viewer.see('"model": "deepseek-flash"', f"{len(model.requests[-1].raw):,} bytes")
    viewer.press("y")
    viewer.see("clipboard")
    copied = base64.b64decode(re.search(rb"\x1b\]52;c;([^\a]*)\a", viewer.raw)[1])
    assert json.loads(copied) == model.requests[-1].body
    viewer.press("o")
    viewer.until(lambda: (workspace / "paged").exists() and "paged:}" in (workspace / "paged").read_text())
    viewer.until(lambda: viewer.raw.count(b"\x1b[?1049h") == 3)  # the first frame, the app, and its return
    selects(viewer, "m", "exit 127")


async def test_a_large_request_is_completed_after_its_start_shows(app, agent, model):
    model.window = 10**9
    model.will("Read.")
    await agent.run("Many words. " * 150_000)
    await agent.close()
    (terminal := app("view", agent.session.log.path)).see("Read.")
    terminal.press("f")  # past the request for a title
    terminal.send("assistant")
    terminal.see("only ASSISTANT")
    terminal.press("2")
    terminal.see('"model": "deepseek-flash"', f"{len(model.requests[0].raw):,} bytes")
    assert re.search("Body +…", re.sub(r"\x1b\[[\d;]*m", "", terminal.raw.decode()))


def test_new_prices_and_settings_show_and_leave_the_view_as_it_was(app, log, home):
    (terminal := app("--continue")).see("Second done.")
    terminal.press("ctrl+t", "f")
    terminal.send("bash")
    selects(terminal, "up", "Turn 2")
    terminal.see("only bash")
    price = "{models: [deepseek-flash], usd: {input: 100000000, output: 100000000}}"
    (home / "tui" / "prices.yaml").write_text(f"prices: [{price}]")
    for command, words in (("cost", "Purpose"), ("settings", "Appearance")):
        terminal.press("ctrl+p")
        terminal.send(command)
        terminal.see(words)
        terminal.press("esc")
        terminal.lose(words)
        # Two turns' headings, the details and the footer.
        terminal.until(lambda: len(re.findall(r"\$[\d,]{7}", terminal.text)) == 4)
        assert "only bash" in terminal.text and "Turn 2" in selected(terminal)


def test_the_timeline_scales_zooms_and_takes_a_click(viewer):
    viewer.see("Input", "Model", "Tools", "equal widths", "░")
    tools = next(number for number, line in enumerate(viewer.screen.display) if line.startswith("  Tools"))
    place = f"0;{viewer.screen.display[tools].index('✗') + 1};{tools + 1}"
    selects(viewer, f"\x1b[<{place}M\x1b[<{place}m", "exit 127")

    def failure_at(keys):
        viewer.press(keys)
        viewer.settle()
        return viewer.screen.display[tools].find("✗")

    zoomed = failure_at("+")
    viewer.see("×")
    assert failure_at(f"\x1b[<0;60;{tools}M\x1b[<32;55;{tools}M\x1b[<0;55;{tools}m") in range(zoomed - 6, zoomed - 3)
    assert "exit 127" in selected(viewer), "a drag is no click"
    panned = failure_at("[")
    assert failure_at("]") < panned
    viewer.press("w")
    viewer.see("real time", " 0ms ")


def test_from_a_step_to_the_conversation_and_back(viewer):
    selects(viewer, "m", "exit 127")
    viewer.press("g")
    viewer.see("go to its step", "▌ ✗ bash  exit 127")
    viewer.press("up", "up", "g")
    viewer.until(lambda: "TOOL" in selected(viewer) and "echo needle" in selected(viewer))


def test_it_follows_a_live_run_until_the_user_moves(app, model, workspace):
    model.will(*(bash(f"until [ -e {name} ]; do sleep 0.02; done") for name in ("one", "two")), "Over.")
    (terminal := app()).see("Workspace Write")
    terminal.send("go")
    terminal.press("ctrl+t")
    terminal.see("-e one")
    (workspace / "one").touch()
    terminal.until(lambda: "-e two" in selected(terminal))
    selects(terminal, "up", "ASSISTANT")
    (workspace / "two").touch()
    terminal.see("Over.")
    assert "I need bash" in selected(terminal)


def test_context_cost_export_and_search(app, log, workspace):
    terminal = app("--continue")
    terminal.see("Second done.")
    for command, words in (
        ("/context", ["Tool schemas", "Largest results", "seq 300"]),
        ("/cost", ["1 First task", "Total"]),
    ):
        terminal.send(command)
        terminal.see(*words)
        terminal.press("q")
        terminal.lose(words[0])
    terminal.click("Session Log")
    terminal.see(".html")
    terminal.press("enter")
    terminal.see("Exported to")
    assert len(list(workspace.glob("dsh-session-*.zip"))) == 1

    terminal.press("ctrl+n")
    terminal.see("Sandbox")
    terminal.send("/search needle-2")
    terminal.see("Search every session", "First task  needle-2")
    terminal.press("enter")
    terminal.see("/needle-2", "TOOL")


def test_the_ring_warns_as_compaction_nears(app, model):
    model.will(Reply("Big.", tokens=Tokens(650_000, 0, 1)))
    (terminal := app()).see("Workspace Write")
    terminal.send("go")
    terminal.see("62% · compacts at 69%")


def test_a_session_of_dshs_is_in_the_sidebar_and_carries_on_as_a_copy(app, samples, home, model):
    shutil.copytree(samples / "dsh/0.2.1-rc.2/home/sessions", home / "sessions")
    (terminal := app()).see("Errors and")
    terminal.click("Errors and")
    terminal.see("Viewing", "Service busy")
    model.will("Carried on.")
    terminal.send("more")
    terminal.see("Carried on.", "3 turns")


def test_a_turns_summary_takes_in_what_is_spent_after_it_has_ended(terminal, model):
    def cost():
        return re.findall(r"Cost +(\S+)", terminal.text)

    def slow_titles(path, headers, raw, answer=model.answer):
        if b"Write a title" in raw:
            released.wait(PATIENCE)
        return answer(path, headers, raw)

    released, model.title, model.answer = threading.Event(), "A title", slow_titles
    model.will(Reply("Done.", tokens=Tokens(10, 0, 1)))
    terminal.send("Please look into the failing build on main")
    terminal.see("Done.", "Ctrl+T")
    terminal.press("ctrl+t", "home")
    terminal.see("Work ", "Cost ")
    terminal.settle()
    before = cost()
    released.set()
    terminal.until(lambda: cost() not in ([], before))
