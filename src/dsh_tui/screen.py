"""The main screen: it lays out the areas, and redraws them together in frames."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.timer import Timer

from dsh_core import Agent, Bill, Prices
from dsh_tui import chrome, outside
from dsh_tui.composer import activity
from dsh_tui.composer.composer import Composer
from dsh_tui.composer.strip import strip
from dsh_tui.conversation.finding import Finding
from dsh_tui.conversation.view import Conversation
from dsh_tui.dialogs.approval import Approval
from dsh_tui.keys import way_to
from dsh_tui.locales import later, t
from dsh_tui.render.bar import Bar
from dsh_tui.render.box import Column, Row
from dsh_tui.render.canvas import Canvas
from dsh_tui.render.hints import hints
from dsh_tui.render.layout import spread
from dsh_tui.render.look import Look
from dsh_tui.render.thrifty import Thrifty
from dsh_tui.sidebar.view import Sidebar
from dsh_tui.trajectory.view import Trajectory

NARROW = 100
ROOM_FOR_THREE = 150  # the sidebar, the Trajectory's rows and their details
FRAME_SECONDS = 1 / 20
SETTLE_SECONDS = 0.015  # a reply, its call and the next request come within this, and drawing would delay them
QUIET_SECONDS = 0.3
FRAME_SHARE = 1 / 6  # of the time, at most, so that a flood of text is read rather than drawn


class MainScreen(Thrifty[None]):
    AUTO_FOCUS = "#editor"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("ctrl+end", "latest", priority=True),
    ]

    def __init__(self, commands: Callable[[], Mapping[str, str]]) -> None:
        super().__init__()
        self.agent: Agent | None = None
        self.inside = False  # the agent is a subagent of the session that the user opened
        self.enter_steers = False
        self.bill: Bill | None = None
        self.tab = chrome.TABS[0]
        self.sidebar, self.conversation, self.trajectory = Sidebar(), Conversation(), Trajectory()
        self._finding = Finding(self.conversation)
        self.composer = Composer(commands)
        self.approval = Approval(self.composer.editor)
        self._header = Bar(
            lambda width, look: chrome.header(self.agent, self.inside, self.tab, width, look), id="header"
        )
        self._footer = Bar(lambda width, look: chrome.footer(self.agent, self.bill, width, look), id="footer")
        self._status = Bar(self._status_lines, id="status")
        self._side = Column(id="sidebar")
        self._frame: asyncio.TimerHandle | None = None
        self._rehearsal: Timer | None = None
        self._drawn_at, self._period = 0.0, FRAME_SECONDS
        self._slow_key: object = None

    def compose(self) -> ComposeResult:
        with Row(id="body"):
            with self._side:
                yield Bar(lambda width, look: [Text(f" {t('Workspaces')}", look.bold)], id="sidebar-heading")
                yield self.sidebar
            with Column(id="main"):
                yield from (
                    self._header,
                    self.conversation,
                    self._finding,
                    self.trajectory,
                    self._status,
                    self.approval,
                    self.composer,
                )
        yield self._footer

    def show(self, agent: Agent, bill: Bill, inside: bool = False) -> None:
        self.agent, self.bill, self.inside, self._slow_key = agent, bill, inside, None
        self.conversation.show(agent.session)
        self.trajectory.show(agent.session, bill)
        self.composer.show(agent)
        self.redraw()
        self.return_focus()

    def reprice(self, prices: Prices) -> None:
        if self.bill:
            self.bill.reprice(prices)
            self.trajectory.forget()
            self._footer.redraw()

    def retranslate(self) -> None:
        """After a change of language or keys. Places, folds, filters and searches stay."""
        self.conversation.forget()
        self.trajectory.forget()
        if self.agent:
            self.composer.show(self.agent)
        for canvas in self.query(Canvas):
            canvas.redraw()

    def schedule(self, delay: float | None = None) -> None:
        """Ask for a frame. However many deltas arrive before it, they cost one."""
        loop = asyncio.get_running_loop()
        if delay is None:
            if self._frame and self._frame.when() <= loop.time() + self._period:
                return
            delay = max(SETTLE_SECONDS, self._drawn_at + self._period - time.monotonic())
        if self._frame:
            self._frame.cancel()
        self._frame = loop.call_later(delay, self._on_frame)

    def redraw(self) -> None:
        agent = self.agent
        (self.conversation if self.tab == chrome.TABS[0] else self.trajectory).redraw()
        self._status.fit(self.size.width)
        # A delta changes none of these.
        if self._slow_key != (key := agent and (agent, agent.session.last.seq, agent.busy)):
            self._slow_key = key
            for area in (self._header, self._footer, self.composer, self.sidebar):
                area.redraw()
        if agent and agent.busy and not self.approval.display:
            self.schedule(activity.TICK_MS / 1000)
        if self._rehearsal:
            self._rehearsal.stop()
        if agent and not agent.busy and agent.session.trajectory.records:
            self._rehearsal = self.set_timer(QUIET_SECONDS, self._rehearse)

    def return_focus(self) -> None:
        if self.tab == chrome.TABS[0]:
            self.set_focus(self.composer.editor)
        else:
            self.trajectory.enter()
        self._arrange()

    def action_show_tab(self, tab: str | None = None) -> None:
        """The other one, unless it is named."""
        self.tab = tab or chrome.TABS[self.tab == chrome.TABS[0]]
        self.conversation.display, self.trajectory.display = (self.tab == name for name in chrome.TABS)
        self.return_focus()
        self.trajectory.redraw()
        for area in (self._header, self.conversation, self._status):
            area.redraw_when_painted()

    def action_tab(self, index: int) -> None:
        self.action_show_tab(chrome.TABS[index])

    def on_conversation_asked(self, message: Conversation.Asked) -> None:
        if message.what == "trajectory":
            self.action_show_tab(chrome.TABS[1])
            self.trajectory.go_to(message.record)

    def on_trajectory_asked(self, message: Trajectory.Asked) -> None:
        if message.what == "conversation":
            self.action_show_tab(chrome.TABS[0])
            self.set_focus(self.conversation)
            self.call_after_refresh(self.conversation.go_to, message.record)

    def action_find(self) -> None:
        if self.tab == chrome.TABS[0]:
            self._finding.open(self.conversation.search.query)
        else:
            self.trajectory.action_search()

    def toggle_sidebar(self) -> None:
        if self.sidebar.has_focus:
            self.return_focus()
        else:
            self._side.display = True
            self.set_focus(self.sidebar)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "page" or self.composer.editor.has_focus

    def action_page(self, direction: int) -> None:
        (self.conversation if self.tab == chrome.TABS[0] else self.trajectory.rows).action_page(direction)
        self._status.redraw()

    def action_latest(self) -> None:
        self.conversation.action_last()

    def on_resize(self) -> None:
        self._arrange()

    def _arrange(self) -> None:
        """By hand and not by class, since applying the stylesheet to the whole screen takes 20 ms."""
        width = self.app.size.width
        fits = width >= (NARROW if self.tab == chrome.TABS[0] else ROOM_FOR_THREE)
        self._side.display = fits or self.focused is self.sidebar  # hidden with the keys, it would leave them nowhere
        self.trajectory.fit(narrow=width < NARROW)

    def on_descendant_focus(self) -> None:
        self._status.redraw()

    on_conversation_moved = on_trajectory_moved = on_descendant_focus

    def on_text_selected(self) -> None:
        if selected := self.get_selected_text():
            self.run_worker(outside.copy(self.app, selected, quietly=True))

    def on_unmount(self) -> None:
        self.agent = None

    def _rehearse(self) -> None:
        """Draws the hidden Trajectory while nothing else happens, which halves the wait for it."""
        if self.agent and not self.trajectory.display:
            beside = self._side.size.width if self.size.width >= ROOM_FOR_THREE else 0
            self.trajectory.rehearse(self.conversation.size.with_width(self.size.width - beside))

    def _on_frame(self) -> None:
        self._frame, self._drawn_at = None, time.monotonic()
        if self.agent:
            self.call_later(self._draw_frame)  # through the message queue, so that a fault in it is reported

    def _draw_frame(self) -> None:
        start = time.thread_time()
        self.redraw()
        self._period = min(max(FRAME_SECONDS, (time.thread_time() - start) / FRAME_SHARE), 4 * FRAME_SECONDS)

    def _status_lines(self, width: int, look: Look) -> list[Text]:
        agent = self.agent
        doing = Text.assemble("  ", activity.activity(agent, self.approval.display, look) if agent else "")
        if self.tab == chrome.TABS[0] and (found := self.conversation.found()):
            doing = Text(f"  {found}", look.accent)
        behind = self.tab == chrome.TABS[0] and self.conversation.more_below and self.composer.editor.has_focus
        keys = hints(
            [("↓ Ctrl+End", later("latest"), "latest")] * behind + self._keys(), width - doing.cell_len - 6, look
        )
        room = 5 if self.size.height >= 32 and not self.approval.display else 1
        lasting = strip(agent, room, width, look) if agent else []
        waiting = activity.waiting(agent, width, look) if agent and not self.composer.shows_queue else []
        return [Text(), *lasting, *waiting, spread(doing, keys, width - 2)]

    def _keys(self) -> list[tuple[str, ...]]:
        if self.sidebar.has_focus:
            return self.sidebar.KEYS
        if self.trajectory.has_focus_within:
            return self.trajectory.keys
        if self.conversation.has_focus:
            return self.conversation.keys
        if self._finding.has_focus:
            return [("Enter", later("keep")), ("Esc", later("clear"))]
        if self.inside:
            return [("Esc", later("back to its parent")), (way_to("trajectory"), later("trajectory"))]
        if self.agent and self.agent.busy:
            ways = (later("queue"), later("steer"))[:: -1 if self.enter_steers else 1]
            return [
                ("Esc", later("stop")),
                *([*zip(("Enter", "Ctrl+G"), ways, strict=True)] * self.composer.editor.has_focus),
            ]
        other = later("trajectory") if self.tab == chrome.TABS[0] else later("conversation")
        return [(way_to("trajectory"), other), (way_to("sessions"), later("sessions")), (way_to("help"), later("keys"))]
