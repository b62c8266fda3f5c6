"""Takes a session back to before one of its events: its files, its conversation, or both. A preview comes first."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager, nullcontext
from operator import attrgetter

import msgspec

from dsh_core.agent.agent import Agent
from dsh_core.checkpoints import CHECKPOINTS, Plan
from dsh_core.errors import ConfigError
from dsh_core.session.changes import FileChange
from dsh_core.session.debugging import Rewound
from dsh_core.session.goal import current_goal
from dsh_core.session.past import Edit
from dsh_core.session.records import MessageRecord, Record


class Rewind(msgspec.Struct):
    """What going back would do. Nothing has changed until `apply`."""

    agent: Agent
    to: int | None  # None reverts the files of `plan` and nothing else
    plan: Plan = msgspec.field(default_factory=Plan)
    shortens: bool = False  # whether anything that now stands would leave the conversation
    steps: int = 0  # that would
    prompt: str = ""  # what the user had said at that point, if it is where a message of theirs would go
    redo: bool = False
    conversation: bool = True  # whether it can go back, as it cannot for a redo of files alone
    unrecorded: int = 0  # edits with no checkpoint, as in an imported session
    _seen: int = 0

    async def apply(self, files: bool = True, conversation: bool = True, overwrite: Collection[str] = ()) -> Rewound:
        """`overwrite` names the conflicts to restore all the same. What they replace is kept, for a redo."""
        _require_idle(self.agent)
        if self._seen != _progress(self.agent):
            raise ConfigError("The session has moved on since that preview. Ask again.")
        conversation = conversation and self.conversation
        return await self.agent.alone(self._apply(files, conversation, overwrite))

    async def _apply(self, files: bool, conversation: bool, overwrite: Collection[str]) -> Rewound:
        session, checkpoint = self.agent.session, ""
        restoring: AbstractAsyncContextManager[list[FileChange]] = nullcontext([])
        chosen = [*self.plan.restore, *(file for file in self.plan.conflicts if file.name in overwrite)] * files
        if chosen:
            checkpoints = self.agent.ctx[CHECKPOINTS]
            checkpoint = await checkpoints.current_if_quick()
            if saved := await checkpoints.changed_since(chosen):
                raise ConfigError(f"{saved[0]} was changed after that preview, so nothing was restored. Ask again.")
            restoring = checkpoints.applying(chosen, session.log)
        async with restoring as done:  # no change stands that the log does not hold
            session.append(event := Rewound(self.to, conversation, done, checkpoint, self.redo))
            await session.sync()
        if (goal := current_goal(session.state)) and goal.phase == "active":  # or its next round would start at once
            session.append(msgspec.structs.replace(goal, revision=goal.revision + 1, phase="paused").change("pause"))
        return event


async def rewind(agent: Agent, record: Record) -> Rewind:
    """To before the step of `record`. One that is undone already works too: the session goes forward to there."""
    return await _preview(agent, agent.session.trajectory.past.point(record))


async def rewind_turn(agent: Agent, number: int) -> Rewind:
    turns = agent.session.trajectory.turns
    if number not in turns:
        raise ConfigError(f"There is no turn {number}. This session has {len(turns)}.")
    return await _preview(agent, turns[number].seq)


async def undo(agent: Agent) -> Rewind:
    """To before the last turn that stands."""
    for turn in reversed(agent.session.trajectory.turns.values()):
        if not turn.undone:
            return await _preview(agent, turn.seq)
    raise ConfigError("There is no turn to undo.")


async def redo(agent: Agent) -> Rewind:
    """To before the last rewind."""
    if not (redoable := agent.session.trajectory.past.redoable):
        raise ConfigError("There is nothing to redo.")
    last = redoable[-1]
    if last.event.conversation:
        preview = await _preview(agent, last.seq)
    else:  # the talk since then stays, and so do its changes
        preview = await _preview(agent, None, [Edit(last, last.event.files, last.event.checkpoint)])
    preview.redo, preview.prompt = True, ""
    return preview


async def revert(agent: Agent, name: str, turn: int | None = None) -> Rewind:
    """One file, to what it was before that turn or before the session."""
    past = agent.session.trajectory.past
    edits = past.since(agent.session.trajectory.turns[turn].seq if turn else 0)
    return await _preview(agent, None, [Edit(e.by, [f for f in e.files if f.name == name], "") for e in edits])


async def _preview(agent: Agent, to: int | None, edits: list[Edit] | None = None) -> Rewind:
    _require_idle(agent)
    trajectory, checkpoints = agent.session.trajectory, agent.ctx.get(CHECKPOINTS)
    if checkpoints:
        await checkpoints.settle()
    preview = Rewind(agent, to, conversation=to is not None, _seen=_progress(agent))
    if to is not None:
        edits, later = trajectory.past.since(to), trajectory.records[trajectory.past.first_from(to) :]
        said = next((r for r in later if not r.undone and r.kind in ("user", "assistant")), None)
        preview.prompt = said.message.text if isinstance(said, MessageRecord) else ""
        preview.shortens = not all(record.undone for record in later)
        replies = trajectory.by_kind.get("assistant", [])
        preview.steps = len([r for r in replies[bisect_left(replies, to, key=attrgetter("seq")) :] if not r.undone])
        preview.unrecorded = sum(call.seq >= to and not call.changes for call in trajectory.past.diffed)
    files = [file for edit in edits or () for file in edit.files]
    if edits and files and checkpoints:
        preview.plan = await checkpoints.plan(files, edits[0].checkpoint)
    else:
        preview.plan.missing = sorted({file.path for file in files})
    return preview


def _progress(agent: Agent) -> int:
    trajectory = agent.session.trajectory
    return len(trajectory.turns) + len(trajectory.past.edits)


def _require_idle(agent: Agent) -> None:
    if any(member.busy for member in agent.family()):
        raise ConfigError("The agent or one of its subagents is working. Stop it first, then go back.")
