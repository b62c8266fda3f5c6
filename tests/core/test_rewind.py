"""Undo, redo, rewind and fork, with real commands on real files."""

import json
import os
import random
import subprocess
import time

import pytest
from support.crew import HANG, Crew
from support.model import Reply, Tokens, bash, call, refusal
from support.waiting import until

from dsh_core import ConfigError, LogError, events, parting, redo, revert, rewind, rewind_turn, undo, wire_body
from dsh_core.session.goal import current_goal


def snapshot(folder):
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts and (path.is_symlink() or path.is_file()))
    return {
        str(path.relative_to(folder)): os.readlink(path)
        if path.is_symlink()
        else (path.read_bytes(), path.stat().st_mode)
        for path in paths
    }


async def turn(agent, model, prompt, *commands):
    model.will(*map(bash, commands), f"Did {prompt}.")
    assert (await agent.run(prompt)).kind == "completed"


def said(request):
    return [item.text for item in request.history if item.role == "user" and "<system-reminder>" not in item.text]


async def test_undo_brings_back_uncommitted_work_and_keeps_what_the_user_added(agent, model, workspace):
    (workspace / "src").mkdir()
    (workspace / "src/a.py").write_bytes(b"committed\r\n")
    (workspace / ".gitignore").write_text(".env\n")
    git = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm one"
    subprocess.run(git, shell=True, cwd=workspace, check=True)
    (workspace / "src/a.py").write_bytes(b"\xef\xbb\xbfuncommitted\r\n\xff")
    (workspace / "src/a.py").chmod(0o750)
    (workspace / "untracked").write_text("new")
    (workspace / ".env").write_text("A=1")
    (workspace / "link").symlink_to("src/a.py")
    before = snapshot(workspace)

    await turn(agent, model, "one", "git reset --hard; git clean -fdx; rm -r src")
    assert set(snapshot(workspace)) == {".gitignore"}
    (workspace / "mine").write_text("the user's")
    preview = await undo(agent)
    assert (preview.plan.kept, preview.prompt, preview.plan.conflicts) == (["mine"], "one", [])
    await preview.apply()

    after = snapshot(workspace)
    assert after.pop("mine")[0] == b"the user's" and after == before


async def test_the_model_forgets_an_undone_turn_and_a_redo_gives_it_back_after_a_restart(launch, model, workspace):
    agent = await (harness := await launch()).new_session(workspace)
    await turn(agent, model, "one", "echo 1 >a")
    kept = model.requests[-1].body["messages"]
    await turn(agent, model, "two", "echo 2 >a")
    await (await undo(agent)).apply()
    await (await undo(agent)).apply()
    assert not (workspace / "a").exists() and not agent.session.history.entries
    with pytest.raises(ConfigError, match="no turn to undo"):
        await undo(agent)

    await harness.close_session(agent)
    agent = await harness.resume(agent.session.id)
    await (await redo(agent)).apply()
    assert (workspace / "a").read_text() == "1\n"
    assert [turn.undone for turn in agent.session.trajectory.turns.values()] == [False, True]
    await turn(agent, model, "three")
    assert said(model.requests[-1]) == ["one", "three"]
    assert model.requests[-1].body["messages"][: len(kept)] == kept and "put these files" not in model.requests[-1].text

    await (await redo(agent)).apply()
    await turn(agent, model, "four")
    assert said(model.requests[-1]) == ["one", "two", "four"] and (workspace / "a").read_text() == "2\n"
    replies = [record for record in agent.session.trajectory.records if record.kind == "assistant"]
    assert [wire_body(reply.requests[-1]) for reply in replies] == [request.raw for request in model.requests]


async def test_a_step_is_run_again_with_the_same_request_and_needs_no_new_read(agent, model, workspace):
    (workspace / "a").write_text("old\n")
    model.will(call("read", file_path="a"), call("edit", file_path="a", old_string="old", new_string="bad"), "Done.")
    await agent.run("Edit it.")
    await (await rewind(agent, list(agent.session.trajectory.calls.values())[-1])).apply()

    model.will(call("edit", file_path="a", old_string="old", new_string="good"), "Done.")
    agent.carry_on()
    await agent.idle()
    assert model.requests[3].raw == model.requests[1].raw and (workspace / "a").read_text() == "good\n"
    with pytest.raises(ConfigError, match="nothing to answer"):
        agent.carry_on()


async def test_a_read_that_was_undone_allows_no_write(agent, tool, workspace):
    (workspace / "a").write_text("precious")
    await tool(agent, "read", file_path="a")
    await (await undo(agent)).apply()
    assert (await tool(agent, "write", file_path="a", content="")).error.code == "FS_NOT_OBSERVED"


@pytest.mark.parametrize(
    ("files", "news", "prompts"), [(True, "put these files back", 3), (False, "kept its changes", 2)]
)
async def test_the_model_is_told_when_only_one_of_the_two_goes_back(agent, model, workspace, files, news, prompts):
    await turn(agent, model, "one")
    await turn(agent, model, "two", "echo 2 >a")
    await (await undo(agent)).apply(files=files, conversation=not files)
    await turn(agent, model, "three")
    assert (workspace / "a").exists() != files and len(said(model.requests[-1])) == prompts
    await turn(agent, model, "four")
    assert model.requests[-1].text.count(news) == 1 and "\n- a" in model.requests[-1].text


async def test_a_file_that_both_changed_is_kept_unless_the_user_says_so(agent, model, workspace):
    await turn(agent, model, "one", "echo agent >a; echo agent >b")
    for name in "ab":
        (workspace / name).write_text("user")
    preview = await undo(agent)
    assert [file.path for file in preview.plan.conflicts] == ["a", "b"]
    await preview.apply(overwrite=["b"])
    assert set(snapshot(workspace)) == {"a"}
    await (await redo(agent)).apply()
    assert (workspace / "b").read_text() == "user"


async def test_a_save_during_the_preview_stops_the_restore(agent, model, workspace):
    await turn(agent, model, "one", "echo agent >a")
    preview = await undo(agent)
    (workspace / "a").write_text("saved just now")
    with pytest.raises(ConfigError, match="changed after that preview"):
        await preview.apply()
    assert (workspace / "a").read_text() == "saved just now" and not agent.session.trajectory.past.rewinds


async def test_a_restore_that_cannot_be_logged_is_taken_back(agent, model, workspace):
    await turn(agent, model, "one", "echo agent >a")
    preview = await undo(agent)
    descriptor, full = agent.session.log._descriptor, os.open("/dev/full", os.O_WRONLY)
    os.dup2(full, descriptor)
    os.close(full)
    with pytest.raises(LogError):
        await preview.apply()
    assert (workspace / "a").read_text() == "agent\n"


async def test_nothing_goes_back_while_the_agent_works(agent, model):
    await turn(agent, model, "one")
    model.will(Reply("…", end="hang"))
    agent.send("two")
    with pytest.raises(ConfigError, match="Stop it first"):
        await undo(agent)


async def test_one_file_is_reverted_and_a_turn_ends_with_true_line_counts(agent, model, workspace):
    (workspace / "a").write_text("0\nsame\n")
    await turn(agent, model, "one", "sed -i s/0/1/ a; touch b", "sed -i s/1/2/ a")
    ending = agent.session.trajectory.records[-1]
    assert [(file.path, file.added, file.removed) for file in ending.changes] == [("a", 1, 1), ("b", 0, 0)]
    await (await revert(agent, "a")).apply()
    assert (workspace / "a").read_text() == "0\nsame\n" and (workspace / "b").exists()
    assert not any(record.undone for record in agent.session.trajectory.records)


async def test_a_rewind_reaches_behind_a_compaction_and_takes_back_the_todos_and_orders(agent, model):
    model.will(
        " ".join(map(str, range(1500))), call("todo_write", todos=[{"content": "x", "status": "pending"}]), "Noted."
    )
    await agent.run("one")
    await agent.run("Never use tabs.")
    await agent.command("compact")
    assert agent.session.trajectory.records[-2].kind == "compaction"
    await (await rewind_turn(agent, 2)).apply()
    assert agent.session.state.latest(events.Todos) is None
    model.will("Short.", "Fine.")
    await agent.run("three")
    assert said(model.requests[-1]) == ["one", "three"] and " 1499" in model.requests[-1].text
    await agent.command("compact")
    await agent.run("four")
    assert "compacted-summary" in model.requests[-1].text and "tabs" not in model.requests[-1].text


async def test_a_cache_miss_names_the_rewind(agent, model):
    model.will(*(Reply("Hi.", tokens=Tokens(5000, cached, 5)) for cached in (0, 4900, 0)))
    await agent.run("one")
    await agent.run("two")
    await (await undo(agent)).apply()
    await agent.run("three")
    assert agent.session.trajectory.records[-1].miss.cause == "rewind"


@pytest.mark.parametrize("seed", range(6))
async def test_random_changes_rewinds_and_redos_never_lose_a_byte(agent, model, workspace, seed):
    """Every rewind is reversed at once and must give back what there was. Half of them are then made again."""
    chance, names = random.Random(seed), ("a", "b", "d/c", "d/e")
    users = {}  # what the user wrote last, and the agent has not touched since
    await turn(agent, model, "start")
    for number in range(14):
        name, path = (name := chance.choice(names)), workspace / name
        match chance.choice(("agent", "agent", "user", "rewind", "rewind")):
            case "agent":
                work = chance.choice(
                    (f"echo {number} >>{name}", f"rm -f {name}", f"echo {number} >{name}; chmod +x {name}")
                )
                await turn(agent, model, str(number), f"mkdir -p d; {work}")
                users.pop(name, None)
            case "user":
                path.parent.mkdir(exist_ok=True)
                path.write_text(f"user {number}")
                users[name] = snapshot(workspace)[name]
            case "rewind":
                before, history = snapshot(workspace), list(agent.session.history.entries)
                record, talk, force = (
                    chance.choice(agent.session.trajectory.records),
                    chance.random() < 0.7,
                    chance.random() < 0.3,
                )
                preview = await rewind(agent, record)
                await preview.apply(conversation=talk, overwrite=names if force else ())
                assert force or users.items() <= snapshot(workspace).items()
                await (await redo(agent)).apply()
                assert snapshot(workspace) == before and agent.session.history.entries == history
                if chance.random() < 0.5:
                    await (await rewind(agent, record)).apply(conversation=talk)
                    assert users.items() <= snapshot(workspace).items()
    await turn(agent, model, "the next request is valid")


async def test_a_fork_goes_on_from_a_step_in_its_own_copy(launch, model, workspace, outside):
    agent = await (harness := await launch()).new_session(workspace)
    await turn(agent, model, "one", "echo 1 >a", "echo 2 >a; touch b")
    (workspace / "later").touch()
    log, second = agent.session.log.path.read_bytes(), list(agent.session.trajectory.calls.values())[1]

    fork = await harness.fork(agent, second, outside / "copy")
    assert {name: content for name, (content, _) in snapshot(outside / "copy").items()} == {"a": b"1\n"}
    fork.select("deepseek-v4-pro", "max")
    model.will(bash("echo 3 >a"), "Done.")
    fork.carry_on()
    await fork.idle()

    first, again = model.requests[1].body["messages"], model.requests[-1]
    assert again.body["messages"][: len(first)] == first and again.body["model"] == "deepseek-v4-pro"
    assert str(outside / "copy") in again.text and "touch b" not in json.dumps(again.body)
    assert [(folder / "a").read_text() for folder in (workspace, outside / "copy")] == ["2\n", "3\n"]
    assert agent.session.log.path.read_bytes() == log
    found = parting(agent.session, fork.session)
    assert [side[0].arguments["command"] for side in (found.first, found.second)] == ["echo 2 >a; touch b", "echo 3 >a"]
    await (await rewind_turn(fork, 1)).apply()
    assert not snapshot(outside / "copy")


async def test_a_fork_of_a_turn_has_neither_its_prompt_nor_an_old_permission(launch, model, workspace, outside):
    agent = await (harness := await launch()).new_session(workspace)
    agent.set_permission("danger-full-access")
    await turn(agent, model, "one")
    await turn(agent, model, "two")
    agent.set_permission("read-only")
    prompt = [record for record in agent.session.trajectory.records if record.kind == "user"][1]
    (outside / "file").touch()
    with pytest.raises(Exception, match="not empty"):
        await harness.fork(agent, prompt, outside)
    fork = await harness.fork(agent, prompt)
    await turn(fork, model, "edited")
    assert said(model.requests[-1]) == ["one", "edited"] and fork.permission == "read-only"
    assert len(await harness.sessions()) == 2


async def test_an_undo_does_not_set_a_goal_going_again(agent, model, workspace):
    model.will(bash("echo 1 >a"), "One round.", refusal(402))
    await agent.command("goal", "Make it.")
    await agent.settled()
    for go_back in (undo, undo, redo):
        await (await go_back(agent)).apply()
        assert not agent.busy and current_goal(agent.session.state).phase == "paused"
    assert len(model.requests) == 3 and (workspace / "a").exists()


@pytest.mark.parametrize("between", ["a command", "an undone turn"])
async def test_the_model_is_told_of_reverted_files_whatever_comes_between(agent, model, between):
    await turn(agent, model, "one", "echo 1 >a")
    await (await undo(agent)).apply(conversation=False)
    if between == "a command":
        await agent.command("shell", "true")
    else:
        await turn(agent, model, "two")
        await (await undo(agent)).apply()
    await turn(agent, model, "three")
    assert model.requests[-1].text.count("- a (gone)") == 1


async def test_a_fork_still_knows_of_its_copy_after_an_undo(launch, model, workspace):
    agent = await (harness := await launch()).new_session(workspace)
    await turn(agent, model, "one")
    fork = await harness.fork(agent, None, workspace.with_name("copy"))
    await turn(fork, model, "two")
    await (await undo(fork)).apply()
    for prompt in ("three", "four"):
        await turn(fork, model, prompt)
        assert model.requests[-1].text.count("Work only in the copy") == 1


async def test_what_a_background_subagent_changes_belongs_to_the_turn_that_started_it(launch, model, workspace):
    agent, crew = await (harness := await launch()).new_session(workspace), Crew(model)
    crew.will("one", call("subagent", description="Child", prompt="child"), "Started.")
    crew.will("child", bash("until [ -e go ]; do sleep 0.01; done; touch a"), bash("touch b"), "Over.")
    await agent.run("one")

    def meanwhile(request):
        (workspace / "go").touch()
        while len(crew.requests["child"]) < 3:
            time.sleep(0.01)
        return "Waited."

    crew.will("two", meanwhile, "Noted.")
    await agent.run("two")
    await agent.settled()
    trajectory = agent.session.trajectory
    assert not trajectory.past.changes(2) and not any(record.kind == "changes" for record in trajectory.records)
    fork = await harness.fork(agent, trajectory.records[trajectory.turns[2].first])
    await (await undo(fork)).apply()
    assert not {"a", "b"} & set(snapshot(workspace))


@pytest.mark.parametrize("redone", [False, True])
async def test_a_stopped_subagent_reports_only_if_its_start_stands(agent, model, redone):
    (crew := Crew(model)).will("one", call("subagent", description="Child", prompt="child"), "Started.")
    crew.will("child", HANG)
    crew.will("two", "Done.")
    await agent.run("one")
    await until(lambda: crew.requests["child"])
    await agent.family()[1].stop()
    await agent.settled()
    await (await undo(agent)).apply()
    if redone:
        await (await redo(agent)).apply()
    await agent.run("two")
    assert ("was stopped" in crew.requests["two"][0].text) == redone


async def test_a_preview_counts_the_edits_that_no_checkpoint_holds(launch, workspace, tool):
    agent = await (await launch(rows="- {id: checkpoints, disabled: true}")).new_session(workspace)
    for name in ("first", "second"):
        await tool(agent, "write", file_path=name, content="text")
    assert [(await rewind_turn(agent, number)).unrecorded for number in (1, 2)] == [2, 1]
