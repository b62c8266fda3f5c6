"""Subagents, with real tools and logs."""

import asyncio
import io
import json
import threading
import zipfile

import pytest
from support import logs
from support.crew import HANG, Crew, calls
from support.model import Reply, bash, call, refusal, use
from support.people import User
from support.recordings import Recording
from support.waiting import running, until

from dsh_core import Answer
from dsh_core.checkpoints import CHECKPOINTS
from dsh_core.session.changes import Changed

OURS = "subagent subagent_fork send_message interrupt_agent list_agents create_goal get_goal update_goal workflow"


@pytest.fixture
def crew(model):
    return Crew(model)


@pytest.fixture(autouse=True)
def _children_keep_valid_logs(home):
    yield
    for log in home.glob("tui/sessions/*/subagents/*/session.jsonl"):
        logs.check(log)


def start(prompt, tool="subagent", **arguments):
    return call(tool, description=f"Do {prompt}", prompt=prompt, **arguments)


def wait_for(prompt, tool="subagent"):
    return start(prompt, tool, run_in_background=False)


def after(event, reply):
    return lambda request: event.wait(20) and reply


async def test_the_recording_replays(samples, agent, model, workspace):
    folder = samples / "recorded/subagent-spawn-in-process"
    parent, child = (Recording(folder / name, workspace) for name in ("session.jsonl", "session.1.jsonl"))
    first, last = parent.streams()
    model.will(first, *child.streams(), last)
    assert (await agent.run(parent.prompts[0])).kind == "completed"
    assert [record.result.text for record in calls(agent)] == [result.text for result in parent.results]
    assert model.requests[1].last == child.prompts[0]
    assert [charge.usage.output_tokens for charge in agent.session.trajectory.charges] == [142, 21, 35]


async def test_the_schemas_are_small(agent, model):
    model.will("Hello.")
    await agent.run("Hi")
    ours = [tool for tool in model.requests[0].body["tools"] if tool["function"]["name"] in OURS.split()]
    assert len(ours) == 9 and len(json.dumps(ours, separators=(",", ":"))) <= 4000


async def test_a_child_is_waited_for_and_its_changes_can_be_undone(launch, crew, workspace):
    harness = await launch()
    agent = await harness.new_session(workspace)
    crew.will("Go", wait_for("A"), "Done.")
    crew.will("A", call("write", file_path="a.txt", content="a\n"), bash("echo b > b.txt"), "Wrote both.")
    changed = []
    agent.session.watch(lambda event: isinstance(event.data, Changed) and changed.append(event.data))
    await agent.run("Go")
    (record,) = calls(agent)
    child = record.meta["child"]
    assert record.result.text == "Wrote both." and agent.session.state.delegated == {record.call_id: [child]}
    assert "Go" not in [said.text for said in crew.requests["A"][0].history]
    assert not {"subagent", "workflow", "create_goal"} & {*crew.requests["A"][0].tools}
    assert [charge.purpose for charge in agent.session.trajectory.charges] == ["", *["subagent"] * 3, ""]
    assert {change.call_id for change in changed} == {record.call_id}
    checkpoints = agent.ctx[CHECKPOINTS]
    plan = await checkpoints.plan([file for change in changed for file in change.files])
    assert sorted(file.path for file in plan.restore) == ["a.txt", "b.txt"]
    await checkpoints.apply(plan.restore)
    assert not list(workspace.iterdir())

    await until(lambda: not agent.children)
    assert (await harness.view(agent.session.id, child)).session.state.title == "Do A"
    assert [summary.id for summary in await harness.sessions()] == [agent.session.id]
    harness.store.export(agent.session.id, file := io.BytesIO(), zipped=True)
    assert f"subagents/{child}/session.jsonl" in zipfile.ZipFile(file).namelist()


async def test_a_background_child_wakes_its_parent(agent, crew):
    go = threading.Event()
    crew.will("Go", start("A"), call("list_agents"), "Waiting.", "It said so.")
    crew.will("A", after(go, "Found it."))
    await agent.run("Go")
    started, listed = calls(agent)
    child = started.meta["child"]
    assert (started.result.text, listed.result.text) == (f"started subagent {child}", f"{child} [running] — Do A")
    go.set()
    await agent.settled()
    assert crew.requests["Go"][-1].last == f"Subagent {child} (Do A) finished. Its last message:\nFound it."
    assert crew.requests["Go"][-1].extends(crew.requests["Go"][-2])


async def test_children_overlap_up_to_the_limit(launch, crew, workspace):
    agent = await (await launch(rows="- {id: tool-subagent, config: {maxRunning: 2}}")).new_session(workspace)
    both = threading.Barrier(2)

    def three(**arguments):
        return Reply(calls=[use("subagent", description=name, prompt=name, **arguments) for name in "ABC"])

    crew.will("Go", three(run_in_background=False), three(), "Done.")
    for name in "AB":
        crew.will(name, lambda request: both.wait(20) >= 0 and request.last.lower(), HANG)
    crew.will("C", "c")
    await agent.run("Go")
    assert [record.result.text for record in calls(agent)[:3]] == ["a", "b", "c"]
    assert [record.error and record.error.code for record in calls(agent)[3:]] == [None, None, "SUBAGENT_LIMIT"]


async def test_a_child_is_steered_interrupted_and_reopened_after_a_restart(launch, crew, workspace):
    harness = await launch()
    agent = await harness.new_session(workspace)
    crew.will("Go", start("A"), "Started.")
    crew.will("A", HANG)
    await agent.run("Go")
    await until(lambda: crew.requests["A"])
    child = calls(agent)[0].meta["child"]
    stop = [call("interrupt_agent", agent_id=name) for name in (child, child, "nobody")]
    crew.will("Stop", call("send_message", agent_id=child, message="Hurry"), *stop, "Stopped.")
    await agent.run("Stop")
    assert [record.result.text for record in calls(agent)[2:4]] == [
        f"interrupted agent {child}",
        f"agent {child} was not running",
    ]
    assert calls(agent)[4].error.code == "SUBAGENT_NOT_FOUND" and not agent.inbox
    await harness.close_session(agent)

    agent, go = await (await launch()).resume(agent.session.id), threading.Event()
    crew.will("Again", call("list_agents"), call("send_message", subagent_id=child, message="More"), "Sent.", "Good.")
    crew.will("More", after(go, call("write", file_path="a.txt", content="a")), "Did more.")
    await agent.run("Again")
    go.set()
    await agent.settled()
    assert calls(agent)[-2].result.text == f"{child} [inactive] — Do A"
    assert crew.requests["More"][0].extends(crew.requests["A"][0]) and "Hurry" in crew.requests["More"][0].text
    assert crew.requests["Again"][-1].last.endswith("Did more.")
    assert logs.of_type(agent.session.log.path, "tui/changed")[0]["callId"] == calls(agent)[-1].call_id


async def test_a_child_can_write_to_its_parent(agent, crew):
    crew.will("Go", wait_for("A"), "Done.")
    crew.will("A", call("send_message", agent_id=agent.session.id, message="Half way."), "All of it.")
    await agent.run("Go")
    assert agent.session.id in crew.requests["A"][0].text
    assert crew.requests["Go"][-1].last.endswith("(Do A) says:\nHalf way.")


@pytest.mark.parametrize("preset", ["standard", "code"])
async def test_a_fork_extends_its_parents_prefix(launch, crew, workspace, preset):
    agent = await (await launch("tui")).new_session(workspace, preset)
    fork = "return await tools.subagent_fork(description='A', prompt='A', run_in_background=False)"
    crew.will("First", bash("echo hello"), "It said hello.")
    crew.will("Go", call("run_code", code=fork) if preset == "code" else wait_for("A", "subagent_fork"), "Done.")
    crew.will("A", call("exit_plan_mode", plan="# Plan"), "Forked.")
    await agent.run("First")
    await agent.run("Go")
    first, second = crew.requests["A"]
    assert first.extends(crew.requests["First"][-1]) and second.extends(first)
    assert "It said hello." in first.text and "Go" not in [said.text for said in first.history]
    assert second.last.startswith("Error:") and crew.requests["Go"][-1].last == "Forked."
    assert [charge.purpose for charge in agent.session.trajectory.charges].count("subagent") == 2


@pytest.mark.parametrize("lowering", ["permission", "plan"])
async def test_a_running_child_loses_what_its_parent_loses(agent, crew, workspace, lowering):
    go = threading.Event()
    crew.will("Go", start("A"), "Started.", "Seen.")
    crew.will("A", after(go, call("write", file_path="a.txt", content="a")), bash("echo b > b.txt"), "Could not.")
    await agent.run("Go")
    await until(lambda: crew.requests["A"])
    await agent.command("plan") if lowering == "plan" else agent.set_permission("read-only")
    go.set()
    await agent.settled()
    assert not list(workspace.iterdir()) and "denied under read-only" in crew.requests["A"][-1].results[0]


async def test_a_childs_approval_reaches_the_user_under_its_name(launch, crew, workspace, outside):
    (harness := await launch("tui")).on_question(user := User(Answer("once")))
    agent = await harness.new_session(workspace)
    crew.will("Go", wait_for("A"), "Done.")
    crew.will("A", call("write", file_path=str(outside / "a.txt"), content="a"), "Wrote it.")
    await agent.run("Go")
    assert [(question.session_id, question.asker) for question in user.asked] == [(agent.session.id, "Do A")]
    assert (outside / "a.txt").read_text() == "a"


async def test_cost_and_changes_go_up_the_chain(launch, crew, workspace):
    agent = await (await launch(rows="- {id: tool-subagent, config: {maxDepth: 2}}")).new_session(workspace)
    go = threading.Event()
    crew.will("Go", wait_for("A"), call("list_agents", scope="descendants"), "Done.")
    crew.will("A", start("B"), "Waiting.", "B is done.")
    crew.will("B", after(go, bash("echo b > b.txt")), "Wrote it.")
    agent.send("Go")
    await until(lambda: len(crew.requests["A"]) == 2 and not any(child.busy for child in agent.children.values()))
    go.set()
    await agent.settled()
    first, listed = calls(agent)
    assert first.result.text == "B is done." and [file.path for file in first.changes] == ["b.txt"]
    assert [line.partition(" [")[2] for line in listed.result.text.splitlines()] == [
        "inactive] — Do A",
        "inactive] — Do B",
    ]
    assert [charge.purpose for charge in agent.session.trajectory.charges].count("subagent") == 5
    assert "subagent" not in crew.requests["B"][0].tools


async def test_a_failure_comes_with_the_partial_text(agent, crew):
    crew.will("Go", wait_for("A"), "Done.")
    crew.will("A", Reply("Half of it.", calls=[use("glob", pattern="*")]), refusal(402, "No balance"))
    await agent.run("Go")
    (record,) = calls(agent)
    assert (
        record.error.code == "SUBAGENT_FAILED" and record.meta["child"] and record.result.text.endswith("Half of it.")
    )


async def test_a_stop_ends_the_child_that_is_waited_for(agent, crew):
    crew.will("Go", wait_for("A"))
    crew.will("A", HANG)
    agent.send("Go")
    await until(lambda: crew.requests["A"])
    (child,) = agent.session.state.delegated[calls(agent)[0].call_id]
    session = agent.children[child].session
    await agent.stop()
    assert session.trajectory.turns[1].reason.kind == "aborted" and not agent.inbox
    await until(lambda: not agent.children)


async def test_nothing_outlives_the_session(launch, crew, workspace):
    agent = await (harness := await launch()).new_session(workspace)
    crew.will("Go", wait_for("A"), start("B"), "Done.")
    crew.will("A", bash("sleep 987.1", run_in_background=True), "It runs.")
    crew.will("B", bash("sleep 987.2"))
    await agent.run("Go")
    await until(lambda: running("987.1") and running("987.2"))
    assert any("987.1" in job for job in await agent.jobs(above="read-only"))
    await harness.close_session(agent)
    assert not running("987.1") and not running("987.2") and not agent.session.log.is_open
    resumed = await harness.resume(agent.session.id)
    assert "(Do B) was stopped" in resumed.inbox.steering[0].text and not resumed.busy


async def test_an_imported_child_brings_no_grant(launch, crew, workspace, outside):
    (harness := await launch("tui")).on_question(user := User(Answer("session"), Answer("refuse")))
    agent = await harness.new_session(workspace)
    crew.will("Go", wait_for("A"), "Done.")
    crew.will("A", call("write", file_path=str(outside / "a"), content="a"), "Wrote it.")
    await agent.run("Go")
    child, go = calls(agent)[0].meta["child"], threading.Event()
    copy = await harness.resume(harness.store.adopt(agent.session.id).id)
    crew.will("Again", call("send_message", agent_id=child, message="More"), "Sent.", "Seen.")
    crew.will("More", after(go, call("write", file_path=str(outside / "b"), content="b")), "Refused.")
    await copy.run("Again")
    go.set()
    await copy.settled()
    assert len(user.asked) == 2 and not (outside / "b").exists()


def test_a_headless_run_waits_for_its_subagents(crew, cli, workspace):
    crew.will("Go", start("A"), "Waiting.", "All done.")
    crew.will("A", bash("sleep 0.5; echo a > a.txt"), "Wrote it.")
    done = cli("run", "Go")
    assert (done.returncode, done.stdout, (workspace / "a.txt").read_text()) == (0, "All done.\n", "a\n")


async def test_the_time_that_a_child_waits_for_the_user_is_not_its_parents_tool_time(launch, model, workspace, outside):
    async def answer_late(question):
        await asyncio.sleep(0.01)
        return Answer("once")

    (harness := await launch("tui")).on_question(answer_late)
    agent = await harness.new_session(workspace)
    model.will(call("subagent", description="Scout", prompt="Write.", run_in_background=False))
    model.will(call("write", file_path=f"{outside}/x", content=""), "Written.", "Done.")
    await agent.run("Go.")
    [(child_id, record)] = zip(agent.session.state.subagents, agent.session.trajectory.calls.values(), strict=True)
    child = harness.store.view(agent.session.id, child_id)
    assert agent.session.stats.waiting_ms == record.waited_ms == child.stats.waiting_ms > 0
