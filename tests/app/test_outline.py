"""Which records the Trajectory's rows and its timeline show."""

import random
from itertools import groupby
from operator import attrgetter

import pytest
from support.model import Reply, bash, call, refusal

from dsh_core import ToolRecord, undo
from dsh_tui.trajectory.heading import filters
from dsh_tui.trajectory.outline import Filter, Outline
from dsh_tui.trajectory.tracks import Tracks

MODEL, TOOLS = 1, 2
FILTERS = {
    Filter("kind", "tool"): lambda record: record.kind == "tool",
    Filter("kind", "notice"): lambda record: record.kind == "notice",
    Filter("tool", "bash"): lambda record: isinstance(record, ToolRecord),
    Filter("mark", "failed"): lambda record: "failed" in record.marks,
    Filter("mark", ""): lambda record: record.marks,
}


def expected_rows(outline, trajectory):
    rows = []
    for number, group in groupby(trajectory.records, attrgetter("turn")):
        turn, records = trajectory.turns.get(number), list(group)
        if outline.filter:
            records = list(filter(FILTERS[outline.filter], records))
        elif turn and outline.is_folded(turn):
            records = [next((record for record in records if record.kind == "user"), records[0])]
        else:
            records = [r for r in records if not (isinstance(r, ToolRecord) and outline.is_folded(r))]
        rows += [turn, *records] if turn and records else records
    return rows


@pytest.mark.parametrize("seed", range(4))
async def test_rows_are_right_after_any_folding_during_a_run(agent, model, seed):
    dice, session = random.Random(seed), agent.session
    outline, trajectory = Outline(session), session.trajectory
    moves = (
        outline.fold_turns,
        outline.fold_calls,
        lambda: outline.rows and outline.fold(dice.choice(outline.rows)),
        lambda: outline.set_filter(dice.choice([None, None, None, *FILTERS])),
    )
    session.watch(lambda event: outline.catch_up())
    for turn in range(5):
        model.will(*(bash(f"exit {dice.randrange(2)} # {step}") for step in range(dice.randrange(3))), "Done.")
        await agent.run(f"Task {turn}")
        agent.select(effort=("low", "high")[turn % 2])  # a row between turns
        outline.catch_up()
        for _ in range(8):
            assert outline.rows == expected_rows(outline, trajectory)
            dice.choice(moves)()
    assert any(not record.turn for record in trajectory.records)


@pytest.mark.parametrize("real_time", [False, True])
async def test_a_failure_or_a_match_shows_however_crowded_its_cell(agent, model, real_time):
    missing = [call("read", file_path=f"missing-{number}") for number in range(30)]
    model.will(
        Reply(calls=[one for reply in missing for one in reply.calls]), bash("true"), bash("true # again"), "Done."
    )
    await agent.run("Go.")
    model.will(refusal(400))
    await agent.run("Fail.")
    model.will("Done.")
    await agent.run("Go.")
    (tracks := Tracks(agent.session)).catch_up()
    trajectory, everything = agent.session.trajectory, [0, 10**9]
    replies = [record for record in trajectory.records if record.kind == "assistant"]
    assert tracks.cells(MODEL, everything, real_time, []) == [replies[-2]] and replies[-2].status == "failed"
    assert tracks.cells(TOOLS, everything, real_time, [])[0].status == "failed"

    prompts = [record for record in trajectory.records if record.kind == "user"]
    matches = [record.index for record in trajectory.records if record.kind == "tool"] + [prompts[1].index]
    assert tracks.cells(0, everything, real_time, matches) == [prompts[1]]
    assert tracks.cells(0, everything, real_time, [])[0].turn == 3


async def test_a_file_is_offered_by_its_name_and_passes_the_rows_that_changed_it(agent, model):
    deep = "a/rather/long/way/down/into/the/project/notes.txt"
    model.will(call("write", file_path=deep, content="1"), bash("echo 1 >other"), bash(f"echo 2 >{deep}"), "Done.")
    await agent.run("Go.")
    await (await undo(agent)).apply()
    (offered,) = (choice for choice in filters(agent.session) if choice.name == "notes.txt")
    assert (offered.value, offered.key) == (f"file:{deep}", "3") and deep in offered.about
    written, _, overwritten = agent.session.trajectory.calls.values()
    assert Filter("file", deep).of(agent.session) == [written, overwritten, agent.session.trajectory.records[-1]]


async def test_a_filter_takes_in_a_row_that_passes_long_after_it_was_added(launch, model, workspace):
    agent = await (await launch()).new_session(workspace, preset="code")
    filtered = {Filter("mark", "failed"): Outline(agent.session), Filter("file", "a.txt"): Outline(agent.session)}
    for chosen, outline in filtered.items():
        outline.set_filter(chosen)
        agent.session.watch(lambda event, outline=outline: outline.catch_up())
    code = "await tools.bash(command='echo >a.txt')\nfor n in range(60):\n  await tools.read(file_path='a.txt')\n1 / 0"
    model.will(call("run_code", code=code), "Done.")
    await agent.run("Go.")
    assert len(agent.session.trajectory.calls) == 62
    for chosen, outline in filtered.items():
        assert outline.rows[1:] == chosen.of(agent.session) != []
