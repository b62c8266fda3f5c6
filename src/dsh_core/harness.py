"""The process's plugins, and the sessions opened on them."""

from __future__ import annotations

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from dsh_core.agent.agent import SPAWN, Agent
from dsh_core.agent.approval import APPROVE, Answer, Question
from dsh_core.agent.hooks import CHANGED, DEFAULTS
from dsh_core.agent.offer import Offer
from dsh_core.agent.outfit import Outfit
from dsh_core.debugger import forking
from dsh_core.errors import InUseError, LogError
from dsh_core.kernel import Context, Mounted
from dsh_core.kernel.rows import Change
from dsh_core.llm.providers import PROVIDER_LIST, Providers
from dsh_core.session.index import Summary
from dsh_core.session.records import Record
from dsh_core.session.session import Session
from dsh_core.session.store import STORE, Store
from dsh_core.settings.composition import COMPOSITION, Composition, Stack
from dsh_core.settings.credentials import CREDENTIALS, Credentials
from dsh_core.settings.home import HOME, Home
from dsh_core.settings.trust import TRUST, Trust
from dsh_core.settings.user import SETTINGS, SETTINGS_CHANGED, Settings
from dsh_core.settings.workspaces import Names, resolve_workspace
from dsh_core.settings.yaml_files import parse_yaml


@asynccontextmanager
async def open_harness(
    profile: str = "headless",
    *,
    home: str | Path | None = None,
    patches: Sequence[str | Path] = (),
    trust: bool = False,
) -> AsyncIterator[Harness]:
    """Mount a profile. Leaving the block stops every session, and every process that they started.

    With `trust`, a project's own hooks, servers and plugins run without asking.
    """
    harness = Harness(Composition(profile, patches, Home.locate(home)), trust)
    try:
        await harness.mount()
        yield harness
    finally:
        await harness.close()


class Harness:
    def __init__(self, composition: Composition, trust: bool = False) -> None:
        self.home, self.composition, self._trust = composition.home, composition, trust
        self.workspaces = Names(self.home.ours / "workspaces.yaml")
        self.archived = Names(self.home.ours / "archived.yaml")
        self.agents: dict[str, Agent] = {}  # the open sessions, without subagents and views
        self.ctx = Context()
        self.mounted = Mounted(self.ctx)
        self.ctx.provide(HOME, self.home)
        self.ctx.provide(COMPOSITION, composition)
        self.ctx.provide(SPAWN, self._attach)

    async def mount(self) -> None:
        self.ctx.provide(SETTINGS, await asyncio.to_thread(Settings, self.home))
        await self.mounted.update((await asyncio.to_thread(self.composition.rows))[0])

    async def close(self) -> None:
        await asyncio.gather(*(self.close_session(agent) for agent in tuple(self.agents.values())))
        await self.ctx.close()

    @property
    def store(self) -> Store:
        return self.ctx[STORE]

    @property
    def settings(self) -> Settings:
        return self.ctx[SETTINGS]

    @property
    def credentials(self) -> Credentials:
        return self.ctx[CREDENTIALS]

    @property
    def providers(self) -> Providers:
        return self.ctx[PROVIDER_LIST]

    async def change_settings(self, change: Callable[[], object]) -> None:
        """Run `change`, which writes the settings, in a thread. The next request is then made by them."""
        await asyncio.to_thread(change)
        self.ctx.emit(SETTINGS_CHANGED, self.settings.values)

    async def set(self, **values: object) -> None:
        """Save settings, by their keys in the file."""
        await self.change_settings(lambda: self.settings.save({(key,): value for key, value in values.items()}))

    async def change_row(self, change: Change) -> None:
        """Switch or reconfigure a plugin, now and in the user's own patch. A working agent follows at its next step."""
        process = (await asyncio.to_thread(self.composition.rows, trial=[change]))[0]
        leaving = {
            key for plugin in self.mounted.plugins.values() if plugin.row.id == change.id for key in plugin.gives
        }
        await self.mounted.plan(process)
        for agent in self.agents.values():
            await agent.outfit.check([change], leaving if change.disabled else ())
        await asyncio.to_thread(self.composition.save, change)
        await self.mounted.update(process)
        for agent in self.agents.values():
            await agent.outfit.renew(at_once=not agent.busy)

    async def offer(self, preset: str) -> Offer:
        """What a preset gives the model. It is mounted for a moment, on an empty folder, to find out."""
        stack = await asyncio.to_thread(self.composition.stack, preset)
        with tempfile.TemporaryDirectory() as folder:
            agent = await self.new_session(folder, preset)
            try:
                return Offer.of(stack.description, agent.ctx)
            finally:
                await self.close_session(agent)

    async def save_preset(self, name: str, text: str) -> None:
        """One of the user's own. With a mistake in it, nothing is written."""
        path = self.composition.own_preset(name)
        stack = parse_yaml(text.encode(), Stack, {}, path)
        await asyncio.to_thread(self.composition.rows, path.stem, stack)
        await asyncio.to_thread(self.composition.write_preset, path, text)

    def on_change(self, listener: Callable[[Session], object]) -> None:
        """Call `listener` whenever any open session has something new to show."""
        self.ctx.on(CHANGED, listener)

    def on_question(self, answer: Callable[[Question], Awaitable[Answer]]) -> None:
        """Answer whatever needs the user. The `headless` profile never asks.

        A subagent's question comes with the id of the session that the user started, and the subagent's name.
        """

        async def ask(question: Question, rest: object) -> Answer:
            family = (member for agent in self.agents.values() for member in agent.family())
            if (asker := next((m for m in family if m.session.id == question.session_id), None)) and asker.parent:
                question = replace(question, session_id=asker.root.session.id, asker=asker.session.state.title)
            return await answer(question)

        self.ctx.hook(APPROVE, ask)

    async def save_key(self, name: str, key: str) -> None:
        await asyncio.to_thread(self.ctx[CREDENTIALS].save, name, key)

    async def sessions(self) -> list[Summary]:
        """The stored sessions of every workspace, newest first."""
        return await asyncio.to_thread(self.store.summaries)

    async def new_session(self, workspace: str | Path = ".", preset: str | None = None) -> Agent:
        """It is stored from its first message on."""
        usual = self.settings.values.preset
        preset = self.composition.preset(preset or (usual if usual in self.composition.presets() else None))
        return await self._attach(self.store.create(resolve_workspace(workspace), preset))

    async def resume(self, session_id: str) -> Agent:
        """Open a stored session by its id, or by the start of one."""
        if session_id not in self.agents:
            path = await asyncio.to_thread(self.store.locate, session_id)
            session_id = path.parent.name if self.store.owns(path) else session_id
        return self.agents.get(session_id) or await self._attach(await asyncio.to_thread(self.store.open, session_id))

    async def view(self, source: str | Path, child: str | None = None) -> Agent:
        """A file or a stored session, ours or dsh's, to look at. It has no tools, and nothing can be sent to it."""
        session = await asyncio.to_thread(self.store.view, source, child)
        session.state.selection = session.state.selection or self.ctx[DEFAULTS]().selection
        return Agent(self.ctx.child(), session)

    async def carry_on(self, viewed: Agent) -> Agent:
        """The session behind a view if it is ours and free, and otherwise a copy of it."""
        if self.store.owns(path := viewed.session.log.path):
            with suppress(InUseError):
                return await self.resume(path.parent.name)
        return await self.resume((await asyncio.to_thread(self.store.adopt, path)).id)

    async def fork(self, agent: Agent, before: Record | None = None, folder: str | Path | None = None) -> Agent:
        """A new session that goes on from before the step of that record, with the model and permission of now.

        With `folder`, which must be new or empty, it works there, in a copy of the workspace as it then was.
        """
        place = (agent.session.workspace / Path(folder).expanduser()).resolve() if folder else None
        forked = await self._attach(await forking.fork(agent, before, place))
        forked.set_permission(agent.permission)
        if forked.selection != agent.selection:
            forked.session.append(agent.selection)
        return forked

    async def resume_latest(self, workspace: str | Path = ".") -> Agent:
        folder = str(resolve_workspace(workspace))
        for summary in await self.sessions():
            if summary.workspace == folder and summary.origin != "dsh":
                return await self.resume(summary.id)
        raise LogError(f"There is no session to continue in {folder}. Leave out --continue to start one.")

    async def close_session(self, agent: Agent) -> None:
        if self.agents.get(agent.session.id) is agent:
            del self.agents[agent.session.id]
        await agent.close()

    async def _attach(self, session: Session, parent: Agent | None = None) -> Agent:
        agent = Agent(self.ctx.child(), session, parent)
        try:
            if not parent and any(plugin.problem for plugin in self.mounted.plugins.values()):  # it may be mended
                await self.mounted.update([plugin.row for plugin in self.mounted.plugins.values()])
            defaults, chosen = self.ctx[DEFAULTS](), session.state.selection
            if chosen is None or (session.state.imported and chosen.provider not in agent.providers):
                session.append(parent.selection if parent else defaults.selection)
            if session.state.permission is None:
                agent.set_permission(parent.permission if parent else defaults.permission)
            agent.ctx.provide(TRUST, parent.ctx[TRUST] if parent else Trust(self.home, session.workspace, self._trust))
            agent.outfit = Outfit(agent.ctx, session, parent.outfit if parent else None)
            await agent.outfit.renew()
        except BaseException:
            await agent.close()
            raise
        (parent.children if parent else self.agents)[session.id] = agent
        return agent
