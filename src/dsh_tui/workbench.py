"""The sessions that the app has open, and which of them is on the screen."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from textual.app import App

from dsh_core import (
    Agent,
    Answer,
    Bill,
    ConfigError,
    Diffs,
    DshError,
    Harness,
    InUseError,
    Prices,
    Question,
    SandboxError,
    Session,
    open_harness,
)
from dsh_tui import demo, formats, wording
from dsh_tui.attention import Attention
from dsh_tui.collector import Collector
from dsh_tui.conversation.welcome import welcome
from dsh_tui.dialogs.approval import Pending
from dsh_tui.dialogs.dialog import Dialog
from dsh_tui.locales import later, set_language, t
from dsh_tui.options import Options
from dsh_tui.render.look import DARK, LIGHT
from dsh_tui.screen import MainScreen
from dsh_tui.terminal import Terminal
from dsh_tui.text import visible

T = TypeVar("T")


class Workbench:
    harness: Harness
    prices: Prices

    def __init__(self, app: App[Any], screen: MainScreen, options: Options) -> None:
        self.app, self.screen, self.options = app, screen, options
        self.terminal_theme = DARK.name
        self.collector = Collector()
        self.ready = asyncio.Event()
        self.attention = Attention(app)
        self.rebind: Callable[[Mapping[str, str]], None] = lambda keys: None
        self._host: Agent | None = None  # whose subagent is on the screen
        self._resources = AsyncExitStack()
        self._pending: dict[str, list[Pending]] = {}
        self._busy: set[str] = set()
        self.switching = asyncio.Lock()

    @property
    def agent(self) -> Agent:
        assert self.screen.agent, "nothing runs before `ready`"
        return self.screen.agent

    @property
    def root(self) -> Agent:
        """The session that the user opened, even while one of its subagents is on the screen."""
        return self._host or self.agent

    @property
    def working(self) -> list[Agent]:
        agents = self.harness.agents.values() if self.ready.is_set() else ()
        return [a for a in agents if any(m.busy for m in a.family()) or any(not job.ended for job in a.background)]

    async def start(self, connect: Callable[[Workbench], Awaitable[None]]) -> None:
        options = self.options
        self.harness = await self._resources.enter_async_context(
            open_harness("tui", patches=options.patches, trust=options.trust)
        )
        self.screen.trajectory.diffs = Diffs(self.harness.home)
        self.harness.on_change(self._changed)
        self.harness.on_question(self._ask)
        await self.apply_settings()
        await connect(self)
        try:
            await self.show(await options.open(self.harness))
        except InUseError as error:
            await self.open_session(error.session_id)
        if options.view:
            self.screen.action_show_tab("Trajectory")
        self.ready.set()

    async def set(self, **values: object) -> None:
        await self.harness.set(**values)
        await self.apply_settings()

    async def choose(self, model: str | None = None, effort: str | None = None) -> None:
        """For the session on the screen, and as the default for new ones. The others keep theirs."""
        (agent := await self.writable()).select(model, effort)
        chosen, self.options = agent.selection, replace(self.options, model=None, effort=None)
        async with self.switching:  # so that a session started right after gets the new default
            if effort:
                await self.harness.set(effort=chosen.reasoning_effort)
            if model and chosen.provider != demo.PROVIDER:
                await self.harness.set(provider=chosen.provider, model=chosen.model)

    async def apply_settings(self) -> None:
        values = self.harness.settings.values
        set_language(values.language)
        self.screen.enter_steers = values.busy_enter == "steer"
        wanted = values.appearance.strip().lower()
        wanted = {"auto": self.terminal_theme, "dark": DARK.name, "light": LIGHT.name}.get(wanted, wanted)
        if wanted not in self.app.available_themes or "ansi" in wanted:
            self.tell(t("There is no theme {name}. Choose one with /theme.", name=values.appearance), failed=True)
            wanted = self.terminal_theme
        self.app.theme, self.attention.mode = wanted, values.notify
        if isinstance(self.app._driver, Terminal):
            self.app._driver.capture_mouse(values.mouse)
        try:
            self.rebind(values.keys)
        except ConfigError as error:
            self.tell(f"{formats.place(self.harness.settings.path)}, keys: {wording.said(str(error))}", failed=True)
        await self.load_prices()
        self.screen.retranslate()

    async def load_prices(self) -> None:
        currency = self.harness.settings.values.currency
        try:
            self.prices = await asyncio.to_thread(Prices, self.harness.home, currency)
        except ConfigError as error:
            self.tell(f"{wording.said(str(error))} {t('The built-in prices are used.')}", failed=True)
            self.prices = Prices(self.harness.home, currency, with_own=False)
        self.screen.reprice(self.prices)

    def bill(self, agent: Agent) -> Bill:
        return Bill(self.prices, agent.session.trajectory.charges)

    async def close(self) -> None:
        await self._resources.aclose()
        self.attention.restore()

    def do(self, work: Coroutine[Any, Any, object]) -> None:
        """Run `work` in the background once the app is ready, and show the user its error."""

        async def reported() -> None:
            try:
                await self.ready.wait()
                await work
            except DshError as error:
                self.tell(wording.said(str(error)), failed=True)
            finally:
                work.close()

        self.app.run_worker(reported())

    def tell(self, text: str, failed: bool = False) -> None:
        self.app.notify(
            visible(text), severity="error" if failed else "information", timeout=10 if failed else 5, markup=False
        )

    async def ask(self, dialog: Dialog[T]) -> T | None:
        return await self.app.push_screen_wait(dialog)

    async def new_session(self, workspace: str | Path | None = None, preset: str | None = None) -> None:
        """By default beside the one on the screen, unless that is the demo or a log from elsewhere."""
        async with self.switching:
            stays = not (self.root.session.read_only or self.root.selection.provider == demo.PROVIDER)
            workspace = workspace or (self.agent.session.workspace if stays else self.options.workspace)
            agent = await self.harness.new_session(workspace, preset or self.options.preset)
            agent.select(self.options.model, self.options.effort)
            await self.show(agent)

    async def open_session(self, session_id: str) -> None:
        """One that is dsh's, or that another process is writing, opens for viewing."""
        async with self.switching:
            harness = self.harness
            if session_id in harness.agents or harness.store.owns(
                await asyncio.to_thread(harness.store.locate, session_id)
            ):
                with suppress(InUseError):
                    await self.show(await harness.resume(session_id))
                    return
                self.tell(t("Another dsh-tui has this session open. A message sent here carries on in a copy."))
            await self.show(await harness.view(session_id))

    async def writable(self) -> Agent:
        """The session on the screen, or the copy in which a viewed one carries on."""
        async with self.switching:
            if self._host:
                raise ConfigError(t("A subagent takes its orders from its parent. Esc goes back there."))
            if self.agent.session.read_only:
                await self.show(await self.harness.carry_on(self.agent))
            return self.agent

    async def visit(self, child_id: str) -> None:
        """Put a subagent on the screen, live if it is open and else from its log."""
        async with self.switching:
            root = self.root
            child = next((member for member in root.family() if member.session.id == child_id), None)
            child, self._host = child or await self.harness.view(root.session.log.path, child_id), root
            self.screen.show(child, self.bill(child), inside=True)

    async def show(self, agent: Agent) -> None:
        left, self._host = self._host or self.screen.agent, None
        self.screen.sidebar.unseen.pop(agent.session.id, None)
        demo.attach(agent)
        self.screen.show(agent, self.bill(agent))
        self.collector.opened(agent.session)
        self._show_question()
        self._give_back_unsent(agent)
        for problem in agent.session.problems:
            self.tell(wording.said(problem), failed=True)
        if not agent.session.trajectory.records:
            self.do(self._welcome(agent))
        if left and left is not agent and (left.session.read_only or not await self._is_needed(left)):
            await self.harness.close_session(left)  # which frees its memory, and its lock for another process
            self.collector.closed(left.session)
        self.do(self.list_sessions())

    async def list_sessions(self) -> None:
        stored = await self.harness.sessions()
        added = await asyncio.to_thread(self.harness.workspaces.all)
        archived = await asyncio.to_thread(self.harness.archived.all)
        self.screen.sidebar.load(added, stored, self.harness.agents, self.root.session.id, set(archived))
        self._retitle()

    async def _is_needed(self, agent: Agent) -> bool:
        waits = any(member.busy for member in agent.family()) or agent.inbox or self.screen.composer.has_draft(agent)
        return bool(waits or await agent.jobs())

    async def _welcome(self, agent: Agent) -> None:
        facts, warning = {later("Workspace"): formats.place(agent.session.workspace), later("Sandbox"): "…"}, ""
        self.screen.conversation.load(welcome(dict(facts)))
        try:
            facts["Sandbox"] = await agent.sandbox_name()
        except SandboxError as error:
            facts["Sandbox"], warning = "—", f"{wording.said(str(error))} {t('Each command asks first.')}"
        if agent is self.screen.agent and not agent.session.trajectory.records:
            self.screen.conversation.load(welcome(facts, warning))

    def _changed(self, session: Session) -> None:
        agent = self.harness.agents.get(session.id)
        if (shown := self.screen.agent) and (session is shown.session or session.parent is shown.session):
            self.screen.schedule()
        if agent and agent.busy != (session.id in self._busy):
            self._busy ^= {session.id}
            if not agent.busy and self.screen.agent:
                self._finished(agent)
            self._retitle()

    def screen_changed(self, screen: object) -> None:
        if screen is self.screen:
            self.collector.soon()

    def _retitle(self) -> None:
        if self.screen.agent:
            unseen = self.screen.sidebar.unseen
            sign = "◆ " if any(self._pending.values()) else "● " if self._busy else "✓ " if unseen else ""
            session = self.root.session
            self.attention.title(f"{sign}{session.state.title or session.workspace.name} · dsh-tui")

    def _finished(self, agent: Agent) -> None:
        if (error := agent.ending.error) and error.code == "LOG":  # the one fault that the log cannot show
            self.tell(wording.said(error.message), failed=True)
        elif agent is self.screen.agent:
            self._give_back_unsent(agent)
            self.screen.schedule(0)  # Esc should not wait for a frame that a flood of text has put off
        if agent is not self.root:
            self.screen.sidebar.unseen[agent.session.id] = bool(error)
        if agent.ending.kind != "aborted":
            ending = t("Failed") if error else t("Completed")
            self.attention.call(f"{ending}: {agent.session.state.title}", in_view=agent is self.root)
        self.collector.soon()
        self.do(self.list_sessions())

    def _give_back_unsent(self, agent: Agent) -> None:
        """What was queued behind a turn that stopped or failed is the user's to send again."""
        if not (agent.busy or agent.session.read_only) and (unsent := agent.inbox.withdraw()):
            self.screen.composer.give_back("\n\n".join(message.text for message in unsent))

    async def _ask(self, question: Question) -> Answer:
        queue = self._pending.setdefault(question.session_id, [])
        queue.append(pending := Pending(question, asyncio.get_running_loop().create_future()))
        try:
            self._show_question()
            in_view = bool(self.screen.agent) and question.session_id == self.root.session.id
            self.attention.call(f"{t('Waiting for you')}: {pending.form.title()}", in_view)
            return await pending.answer
        finally:
            queue.remove(pending)
            self._show_question()

    def _show_question(self) -> None:
        if self.screen.agent:
            self.screen.approval.show(next(iter(self._pending.get(self.root.session.id, ())), None))
            self.screen.sidebar.waiting = {name for name, queue in self._pending.items() if queue}
            self.screen.sidebar.redraw()
            self.screen.schedule()
            self._retitle()
