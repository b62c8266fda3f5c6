"""Plan mode, questions, titles, and the whole preset at once."""

import subprocess
import sys
import time
from itertools import pairwise
from zipfile import ZipFile

import pytest
from support.model import Reply, bash, call, use
from support.people import User
from support.waiting import until

from dsh_core import Answer, Home, Store


@pytest.fixture
def attended(launch, workspace):
    async def start(*answers, resume=None):
        (harness := await launch("tui")).on_question(User(*answers))
        return await (harness.resume(resume) if resume else harness.new_session(workspace))

    return start


@pytest.mark.parametrize("level", ["workspace-write", "danger-full-access"])
async def test_plan_mode_is_enforced_until_the_plan_is_approved(attended, tool, workspace, level):
    (agent := await attended(Answer("refuse", "Shorter."), Answer("once"))).set_permission(level)
    await agent.command("plan")
    escalated = {"sandbox_permissions": "danger-full-access", "justification": "Please."}
    await tool(agent, "write", file_path="a", content="")
    await tool(agent, "bash", command="touch b")
    await tool(agent, "bash", command="touch c", **escalated)
    assert "Shorter." in (await tool(agent, "exit_plan_mode", plan="# One")).result.text
    await tool(agent, "bash", command="touch d")
    assert not list(workspace.iterdir())
    await tool(agent, "exit_plan_mode", plan="# Two")
    await tool(agent, "bash", command="touch e")
    assert [path.name for path in workspace.iterdir()] == ["e"]


async def test_questions_are_offered_only_where_somebody_can_answer(attended, agent, model, tool):
    asked = await tool(await attended(Answer("refuse")), "ask_user_question", questions=[{"id": "a", "question": "?"}])
    assert asked.error.code == "QUESTION_DISMISSED"
    await tool(agent, "glob", pattern="*")
    assert ["ask_user_question" in request.tools for request in model.requests] == [True, True, False, False]


async def test_the_first_headless_request_is_small(agent, model):
    model.will("Hi.")
    await agent.run("Hi.")
    assert len(model.requests[0].raw) <= 16_000


async def test_a_long_run_with_everything_never_breaks_the_prefix(attended, model, workspace, home, tmp_path):
    (skill := workspace / ".claude/skills/tidy/SKILL.md").parent.mkdir(parents=True)
    skill.write_text("---\nname: tidy\ndescription: Tidies.\n---\nTidy up.")
    (workspace / "deep").mkdir()
    (workspace / "deep/AGENTS.md").write_text("A deeper rule.")
    model.pages["/page"] = {"a": "page"}
    agent = await attended(Answer("once", answers=[]), Answer("once"), Answer("once"))
    ours = []

    async def turn(*calls):
        script = [*calls, "Done."]

        def reply(request):
            if not any(said.text == "Go on." for said in request.history):
                return "Child done."
            ours.append(request)
            return script.pop(0) if script else "Noted."

        model.otherwise = reply
        await agent.run("Go on.")
        await agent.settled()
        assert agent.ending.kind == "completed" and not script

    children = [use("subagent", description=str(n), prompt="Child task", run_in_background=False) for n in range(8)]
    await turn(
        call("todo_write", todos=[{"content": "All", "status": "in_progress"}]),
        call("skill", name="tidy"),
        call("write", file_path="deep/new", content="x"),
        bash("sleep 60", run_in_background=True),
        call("job_kill", job_id="bash-1"),
        call("ask_user_question", questions=[{"id": "a", "question": "?"}]),
        call("web_fetch", url=f"{model.url}/page"),
        Reply(calls=children),
        call("workflow", meta={"name": "w", "description": "w"}, script="return await agent('Child task')"),
        call("get_goal"),
    )
    agent.set_permission("read-only")
    await turn(call("grep", pattern="x"))
    agent.set_permission("workspace-write")
    await agent.command("plan")
    await turn(call("exit_plan_mode", plan="# Plan"))
    await agent.close()
    (workspace / "AGENTS.md").write_text("A new rule.")
    agent = await attended(resume=agent.session.id)
    await turn(bash("true"))

    failed = [
        (record.name, record.result.text) for record in agent.session.trajectory.calls.values() if record.status != "ok"
    ]
    assert not failed and "A deeper rule." in ours[-1].text and "A new rule." in ours[-1].text
    for earlier, later in pairwise(ours):
        assert later.raw.startswith(earlier.raw.removesuffix(b"]}"))
    charges = agent.session.trajectory.charges
    assert len(charges) == len(model.requests) and sum(charge.purpose == "subagent" for charge in charges) == 9
    subprocess.run(
        [sys.executable, "-m", "dsh_tui", "sessions", "export", agent.session.id, "-o", tmp_path / "s.zip"], check=True
    )
    assert sum(name.startswith("subagents/") for name in ZipFile(tmp_path / "s.zip").namelist()) == 9


@pytest.mark.parametrize(
    ("title", "expected"), [('"A short title."', "A short title"), (None, "Please look into the failing build on main")]
)
async def test_a_title_comes_from_one_request_beside_the_work(agent, model, title, expected):
    model.title = title
    model.will("One.", "Two.")
    await agent.run("Please look into the failing build on main")
    await until(lambda: model.titles and not agent.session.trajectory.side)
    await agent.run("And go on.")
    assert (agent.session.state.title, len(model.titles)) == (expected, 1) and not model.titles[0].tools


async def test_a_request_that_starts_while_a_reply_is_awaited_keeps_its_place_in_the_log(agent, model, home):
    model.will(lambda request: time.sleep(0.1) or "One.")
    await agent.run("Please look into the failing build on main")
    live, stored = agent.session, Store(Home(home)).view(agent.session.id)
    kinds = [record.kind for record in live.trajectory.records]
    assert {"assistant", "request"} <= set(kinds) and [record.kind for record in stored.trajectory.records] == kinds
