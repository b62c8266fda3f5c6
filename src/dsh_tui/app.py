"""Wires the screen, the workbench and the commands to each other and to Textual."""

from __future__ import annotations

import asyncio
import os
import signal
import time
from collections.abc import Mapping
from typing import ClassVar

from textual import events
from textual.app import App
from textual.binding import Binding, BindingsMap, BindingType

from dsh_core import DshError
from dsh_tui import keys
from dsh_tui.commands import actions, managing, registry, sending
from dsh_tui.composer.composer import Composer
from dsh_tui.conversation.view import Conversation
from dsh_tui.dialogs.overlay import Overlay
from dsh_tui.locales import set_language
from dsh_tui.options import Options
from dsh_tui.render.look import DARK, LIGHT
from dsh_tui.screen import MainScreen
from dsh_tui.sidebar.view import Sidebar
from dsh_tui.terminal import Terminal
from dsh_tui.trajectory.view import Trajectory
from dsh_tui.typeahead import Typeahead
from dsh_tui.workbench import Workbench


class DshApp(App[BaseException], inherit_bindings=False):
    """Its result is the error that ended it, if one did."""

    TITLE = "dsh-tui"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "stop"),
        Binding("ctrl+c", "interrupt", priority=True),
    ]

    def __init__(self, options: Options) -> None:
        super().__init__(driver_class=Terminal)
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        set_language("auto")
        self.animation_level = "none"
        self._disable_tooltips = True  # we have none, and each move of the mouse would set a timer for them
        self.bench: Workbench = Workbench(self, MainScreen(lambda: registry.helps(self.bench)), options)
        self._typeahead = Typeahead(self, super().on_event, self.bench.switching)
        self._fixed_bindings = self._bindings.copy()
        self.bench.rebind = self._rebind
        self._rebind({})

    def take_over(self, typed: str, dark: bool | None) -> None:
        """From the launcher: the keys that it has read, and whether the terminal's background is dark."""
        if dark is None:
            dark = os.environ.get("COLORFGBG", "").rpartition(";")[2] not in ("7", "15")
        self.theme = self.bench.terminal_theme = (DARK if dark else LIGHT).name
        self._typeahead.begin_with(typed)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseDown):
            self.bench.attention.present_at = time.monotonic()
            self.bench.collector.hold()
        if not self._typeahead.holds(event):
            await super().on_event(event)

    def get_default_screen(self) -> MainScreen:
        return self.bench.screen

    def on_load(self) -> None:
        """From Python 3.12 Textual makes tasks eager, so that one would run before its maker has noted it down."""
        asyncio.get_running_loop().set_task_factory(None)

    def on_ready(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)
        self.screen_change_signal.subscribe(self, self.bench.screen_changed)
        self.run_worker(self._typeahead.run())
        self.run_worker(self._start())

    async def _start(self) -> None:
        try:
            await self.bench.start(sending.connect)
        except DshError as error:
            self.exit(error)
            return
        finally:
            self.bench.collector.spare()  # what start-up made lives as long as the app
        self.bench.do(actions.first_launch(self.bench))

    async def on_unmount(self) -> None:
        await self.bench.close()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return len(self.screen_stack) == 1 or action not in ("command", "stop", "interrupt")

    def action_command(self, name: str) -> None:
        self.bench.do(registry.run(self.bench, name))

    def action_stop(self) -> None:
        self.bench.do(actions.stop(self.bench))

    def action_interrupt(self) -> None:
        self.bench.do(actions.interrupt(self.bench))

    def on_composer_submitted(self, message: Composer.Submitted) -> None:
        self.bench.do(registry.submit(self.bench, message.text, message.other_way))

    def on_sidebar_asked(self, message: Sidebar.Asked) -> None:
        self.bench.do(managing.asked(self.bench, message.what, message.entry))

    def on_conversation_asked(self, message: Conversation.Asked | Trajectory.Asked) -> None:
        self.bench.do(registry.on_row(self.bench, message.what, message.record))

    on_trajectory_asked = on_conversation_asked

    def _rebind(self, wanted: Mapping[str, str]) -> None:
        bound = keys.bind({name: command.key for name, command in registry.COMMANDS.items()}, wanted)
        own = BindingsMap(Binding(key, f"command('{name}')", priority=True) for name, key in bound.items())
        self._bindings = BindingsMap.merge([self._fixed_bindings.copy(), own])

    def _refresh_notifications(self) -> None:
        if self._notifications and self.screen_stack and isinstance(self.screen, Overlay):
            self.screen.expect_toasts()
        super()._refresh_notifications()

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print every local variable, and one of them may be a key."""
        self._return_value = self._return_value or getattr(error, "error", error)  # a worker's comes wrapped
        super()._handle_exception(error)
        self._exit_renderables.clear()
