"""`/undo`, `/redo` and `/rewind`: a preview, the user's choice, and then the change."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

import dsh_core
from dsh_core import Agent, ConfigError, Diffs, Record, Rewind
from dsh_tui import wording
from dsh_tui.dialogs.dialog import Dialog
from dsh_tui.dialogs.picker import Choice, Picker
from dsh_tui.dialogs.reader import Fitting
from dsh_tui.locales import later, t
from dsh_tui.reports.blocks import Block, FileDiff, Plain
from dsh_tui.reports.rewind import preview
from dsh_tui.workbench import Workbench


class Choose(Dialog[str]):
    """Something to read, and a key for each answer. It is dismissed with the key."""

    DEFAULT_CLASSES = "wide"
    BINDINGS: ClassVar[list[BindingType]] = [Binding(key, f"answer('{key}')") for key in ("enter", *"fcyna")]

    def __init__(self, title: str, blocks: Sequence[Block], answers: dict[str, str]) -> None:
        keys = [(key.title() if key[1:] else key, meaning, f"answer('{key}')") for key, meaning in answers.items()]
        super().__init__(title, "", [*keys, ("Esc", later("cancel"), "dismiss(None)")])
        self._blocks, self._answers = blocks, answers

    def content(self) -> ComposeResult:
        yield Fitting(self._blocks)

    def action_answer(self, key: str) -> None:
        if key in self._answers:
            self.dismiss(key)


async def undo(bench: Workbench, typed: str) -> None:
    await confirm(bench, await dsh_core.undo(await _own(bench)), t("Undo the last turn?"))


async def redo(bench: Workbench, typed: str) -> None:
    await confirm(bench, await dsh_core.redo(await _own(bench)), t("Redo what was undone?"))


async def rewind(bench: Workbench, typed: str) -> None:
    agent = await _own(bench)
    if number := await pick_turn(bench, typed, t("Go back to before which turn?")):
        title = t("Go back to before {place}?", place=t("Turn {number}", number=number))
        await confirm(bench, await dsh_core.rewind_turn(agent, number), title)


async def rewind_to(bench: Workbench, record: Record) -> None:
    title = t("Go back to before {place}?", place=wording.point(record))
    await confirm(bench, await dsh_core.rewind(await _own(bench), record), title)


async def carry_on(bench: Workbench, typed: str) -> None:
    (await bench.writable()).carry_on()


async def pick_turn(bench: Workbench, typed: str, title: str, *first: Choice) -> int | None:
    session = bench.agent.session
    turns = session.trajectory.turns
    if not turns:
        raise ConfigError(t("This session has no turn yet."))
    if not (typed := typed.lower().removeprefix("turn").strip()):
        prompts = wording.prompts(session)
        choices = [
            Choice(str(n), t("Turn {number}", number=n), prompts.get(n, ""), t("undone") * turn.undone)
            for n, turn in reversed(turns.items())
        ]
        chosen = await bench.ask(Picker(title, [*first, *choices], about=t("For a single step, use the Trajectory.")))
        return None if chosen is None else int(chosen)
    if not (typed.isdecimal() and int(typed) in turns):
        raise ConfigError(t("Give the number of a turn, from 1 to {last}.", last=max(turns)))
    return int(typed)


async def confirm(bench: Workbench, rewind: Rewind, title: str) -> bool:
    """Whether it was done."""
    answers = {"enter": later("go ahead")}
    if rewind.conversation and (rewind.plan.restore or rewind.plan.conflicts):
        answers = {"enter": later("both"), "f": later("files only"), "c": later("conversation only")}
    if not (scope := await bench.ask(Choose(title, preview(rewind), answers))):
        return False
    if (overwrite := await _settle_conflicts(bench, rewind) if scope != "c" else []) is None:
        return False
    done = await rewind.apply(files=scope != "c", conversation=scope != "f", overwrite=overwrite)
    if done.conversation and rewind.agent is bench.agent:
        if rewind.prompt and not bench.screen.composer.editor.text:
            bench.screen.composer.give_back(rewind.prompt)
        elif not (rewind.prompt or rewind.redo):
            bench.tell(t("Send a message, or /continue to run the step again."))
    bench.screen.conversation.action_last()
    return True


async def _settle_conflicts(bench: Workbench, rewind: Rewind) -> list[str] | None:
    conflicts, chosen, diffs = rewind.plan.conflicts, [], Diffs(bench.harness.home)
    for number, file in enumerate(conflicts):
        answers = {"n": later("keep it"), "y": later("put it back")}
        answers |= {"a": later("put all back"), "c": later("keep all")} if conflicts[number + 1 :] else {}
        about = t("Somebody else changed this file too. Putting it back loses that, until /redo.")
        blocks: list[Block] = [Plain(about, "warning", prose=True), FileDiff(file, diffs)]
        match await bench.ask(Choose(f"{t('Conflict')} {number + 1}/{len(conflicts)}", blocks, answers)):
            case None:
                return None
            case "y":
                chosen.append(file.name)
            case "a":
                return chosen + [rest.name for rest in conflicts[number:]]
            case "c":
                break
    return chosen


async def _own(bench: Workbench) -> Agent:
    if bench.agent.session.read_only or bench.agent.parent:
        raise ConfigError(t("This session is open for viewing, so nothing in it can be taken back here."))
    return bench.agent
