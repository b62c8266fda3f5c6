"""Logs that real dsh wrote, and the formats between those that we have samples of."""

import hashlib
import json
import shutil

import pytest
from support import logs

from dsh_core import Bill, Home, LogError, Prices, Store
from dsh_tui import formats
from dsh_tui.reports import usage


@pytest.fixture
def expected(samples):
    return json.loads((samples / "dsh/expected.json").read_text())["logs"]


@pytest.fixture
def store(home):
    return Store(Home(home))


def digest(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


def test_every_sample_gives_dshs_figures_in_both_forms(samples, expected, store, home):
    for log in expected:
        for form in filter(None, (log["export"], log["stored"])):
            session = store.view(samples / "dsh" / form)
            figures = usage.figures(session, Bill(Prices(Home(home)), session.trajectory.charges))
            assert {name: figures[name] for name in log["counted"]} == log["counted"], form
            shown = session.state.title, formats.seconds(session.stats.ttft_ms), formats.share(session.stats.cache_hit)
            assert shown == (log["ui"]["title"], log["ui"]["ttft_avg"], f"{log['ui']['cache_hit_percent']}%")
            assert not session.problems


def test_every_recording_opens(samples, store):
    for path in (samples / "recorded").glob("*/*.jsonl"):
        session = store.view(path)
        assert not session.problems
        assert session.stats.steps == path.read_text().count('"type":"step/end"')
        assert len(session.trajectory.calls) >= path.read_text().count('"type":"tool/call"')


def test_marks_and_costs_show_what_dsh_hides(samples, store):
    walkthrough, subagent = (
        store.view(samples / f"dsh/0.1.0-rc.8/exports/{n}.zip") for n in ("walkthrough", "subagent")
    )
    assert [call.meta["exitCode"] for call in walkthrough.trajectory.calls.values() if call.marks] == [127, 1]
    assert "subagent" in [charge.purpose for charge in subagent.trajectory.charges]
    [denied] = store.view(samples / "recorded/hook-cc-pretool-deny/session.jsonl").trajectory.calls.values()
    assert denied.marks == ("denied",)


def test_a_subagent_that_its_parent_does_not_name_can_be_opened(samples, store):
    export = samples / "dsh/0.1.0-rc.8/exports/subagent.zip"
    for source in (export, store.adopt(export).id, store.adopt(export).id):  # the second copy has a new id
        [child] = store.view(source).state.subagents.values()
        assert "count the rows" in child.label and store.view(source, child.child_id).stats.steps == 2


async def test_every_sample_can_be_imported_and_continued(samples, expected, launch, model, workspace):
    harness, model.otherwise = await launch(), "Going on."
    for path in [*(samples / "dsh" / log["export"] for log in expected), *(samples / "recorded").glob("*/*.jsonl")]:
        agent = await harness.resume(harness.store.adopt(path, workspace).id)
        said = [entry.message.text for entry in agent.session.history.entries if entry.message.role == "tool"]
        assert (await agent.run("And now?")).kind == "completed", path
        assert model.requests[-1].results == said
        assert "dsh-tui" in model.requests[-1].history[0].text or agent.session.preset != "standard"


@pytest.mark.parametrize("version", ["0.1.0-rc.8", "0.2.1-rc.2"])
async def test_dshs_sessions_are_listed_and_copied_when_continued(samples, version, launch, model, home):
    shutil.copytree(samples / "dsh" / version / "home/sessions", home / "sessions")
    before, harness = digest(home / "sessions"), await launch()
    listed = await harness.sessions()
    assert [(summary.origin, bool(summary.title)) for summary in listed] == [("dsh", True)] * 5

    viewed = await harness.view(listed[0].id)
    with pytest.raises(LogError, match="viewing only"):
        viewed.send("no")
    model.will("Going on.")
    await (await harness.carry_on(viewed)).run("And now?")

    assert sorted(summary.origin for summary in await harness.sessions()) == ["dsh"] * 4 + ["dsh-tui"]
    assert digest(home / "sessions") == before


def old_log(version):
    """One session as each format writes it."""

    def message(role, block, **source):
        return {"id": repr(block), "role": role, "content": [block], "source": source}

    at, text = {"turn": 1, "step": 1}, lambda words: {"type": "text", "text": words}
    call = {"type": "tool-call", "id": "c", "name": "run_code", "arguments": "{}"}
    chunk = {"type": "tool-call-delta", "index": 0, "name": "run_code", "argumentsDelta": ""}
    nested = {"rootCallId": "c", "parentCallId": "c", "subCallId": "c:1", "name": "bash", "arguments": {}}
    dispatch = "tool/code-dispatch" if version < 3 else "tool/ptc-dispatch"
    result = {
        "type": "tool-result",
        "toolCallId": "c",
        "content": [text("out \ud83d"), {"type": "file", "attachment": {"name": "a.pdf"}}],
    }
    reply = {"message": message("assistant", call, kind="model"), "usage": {"inputTokens": 7, "outputTokens": 2}}
    events = [
        ("turn/start", {"turn": 1}),
        ("step/start", at),
        version > 2
        and ("system/message", at | {"message": message("system", text("Be brief."), kind="plugin", plugin="p")}),
        ("user/message", message("user", text("Go."), kind="user")),
        (
            "request/header",
            {"header": {"config": {"provider": "p", "model": "m"}, "system": "Be brief."}, "reason": "initial"},
        ),
        version < 2 and ("assistant/chunk", at | {"chunk": chunk}),
        (
            "assistant/message",
            at | reply | ({"stream": [{"type": "chunk", "time": 45, "chunk": chunk}]} if version > 1 else {}),
        ),
        ("tool/call", at | {"callId": "c", "name": "run_code", "arguments": "{}"}),
        (f"{dispatch}-start", nested),
        (dispatch, nested | {"isError": False, "content": [text("[exit code: 2]")]}),
        ("future/event", {}),
        ("tool/result", at | {"message": message("user", result, kind="tool", callId="c")}),
        ("step/end", at),
        ("turn/end", {"turn": 1, "reason": {"kind": "completed"}}),
    ]
    rows = [{"type": "session", "version": version, "id": "s", "createdAt": 1, "delegationDepth": 0}]
    for seq, (kind, data) in enumerate(filter(None, events)):
        rows.append({"type": kind, "seq": seq, "time": 10 * seq + 1, "data": data})
        rows[-1] |= {"surfaceOp": "append"} if kind in logs.SURFACE else {}
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("version", range(4))
def test_every_old_format_reads_the_same(version, store, tmp_path):
    (path := tmp_path / "old.jsonl").write_text(old_log(version))
    session = store.view(path)
    said = [(entry.message.role, entry.message.text) for entry in session.history.entries]
    assert said == [("system", "Be brief."), ("user", "Go."), ("assistant", ""), ("tool", "out ?\n[file: a.pdf]")]
    assert (session.stats.nested_tool_calls, session.stats.input_tokens, session.problems) == (1, 7, [])
    assert session.stats.ttft_ms and session.trajectory.calls["c:1"].marks == ("failed",)
