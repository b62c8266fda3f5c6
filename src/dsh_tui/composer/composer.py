"""The editor with its menu and its selectors."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message

from dsh_core import Agent
from dsh_tui.composer import completion, external, queue
from dsh_tui.composer.editor import PLACEHOLDER, Editor
from dsh_tui.composer.files import Files
from dsh_tui.composer.menu import Menu
from dsh_tui.composer.pastes import mention
from dsh_tui.composer.recall import Recall
from dsh_tui.composer.selectors import lower_edge
from dsh_tui.locales import later, t
from dsh_tui.render.bar import Bar
from dsh_tui.render.box import Column
from dsh_tui.render.hints import hints
from dsh_tui.render.layout import clip
from dsh_tui.render.look import Look
from dsh_tui.text import printed

LIVE_LINES = 6
PATIENCE_SECONDS = 0.2  # for which Tab and Enter wait for a list that is on its way
KEYS = (
    ("↑↓, Ctrl+R", later("Earlier prompts, and a search of them")),
    ("/, @, Tab", later("Complete a command and its argument, or a file to attach")),
    ("!", later("Run a command in the sandbox, and show the model its output")),
    ("↑", later("With messages queued: pick one to edit, remove or send now")),
    ("Ctrl+X", later("Write the message in your editor")),
    ("Tab", later("On a folded paste: unfold it")),
    ("Ctrl+A, Ctrl+E", later("Start and end of the line")),
    ("Alt+B, Alt+F", later("A word back, a word on")),
    ("Ctrl+W, Alt+D, Ctrl+K", later("Cut the word before, the word after, the rest of the line")),
    ("Ctrl+Y, Ctrl+Z", later("Put back what was cut; undo")),
)


class Composer(Column):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit(False)"),
        Binding("ctrl+enter,alt+enter,ctrl+g", "submit(True)"),
        Binding("up", "vertical(-1)", priority=True),
        Binding("down", "vertical(1)", priority=True),
        Binding("tab", "complete"),
        Binding("escape", "close"),
        Binding("delete,backspace", "unqueue", priority=True),
        Binding("ctrl+r", "search"),
        Binding("ctrl+x", "edit_outside", priority=True),
    ]

    @dataclass
    class Submitted(Message):
        text: str
        other_way: bool  # than the one set for Enter while busy

    def __init__(self, commands: Callable[[], Mapping[str, str]]) -> None:
        """`commands` gives each command's help by its name."""
        super().__init__(id="composer")
        self.editor = Editor()
        self.recall = Recall(self.editor)
        self.arguments: completion.Arguments | None = None
        self.in_terminal: external.InTerminal | None = None
        self._commands = commands
        self._agent: Agent | None = None
        self._files: Files | None = None
        self._menu: Menu | None = None
        self._finding: asyncio.Task[None] | None = None
        self._seen: object = None  # the text and the cursor for which the menu was made
        self._in_mention = False
        self._outputs: dict[Agent, str] = {}
        self._above = Bar(self._above_lines, id="completions")
        self._edge = Bar(self._edge_lines, id="selectors")

    @property
    def shows_queue(self) -> bool:
        return self._is("queue")

    def compose(self) -> ComposeResult:
        yield self._above
        yield self.editor
        yield self._edge

    def show(self, agent: Agent) -> None:
        if agent is not self._agent:
            self.recall.switch(agent.session)
            self._agent = agent
            if not self._files or self._files.workspace != agent.session.workspace:
                self._files = Files(agent.session.workspace)
            self._offer(None)
        self.editor.placeholder = t(PLACEHOLDER)

    def has_draft(self, agent: Agent) -> bool:
        return bool(self.recall.drafts.get(agent.session.id))

    def redraw(self) -> None:
        self._edge.redraw()
        self._offer(queue.menu(self._agent, self._menu) if self._agent and self.shows_queue else self._menu)

    def give_back(self, text: str) -> None:
        """Return text that was not sent, ahead of whatever has been typed since."""
        if self._is("history"):
            self.action_close()
        self.editor.put_before(self.editor.pastes.refold(text))

    def show_output(self, agent: Agent, more: str | None) -> None:
        """Of the user's own command, while it runs. None ends it."""
        earlier = self._outputs.pop(agent, "")
        if more is not None:
            self._outputs[agent] = (earlier + more)[-4000:]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "close":
                return self._menu is not None
            case "complete":
                return bool(self._menu or self._finding or self.editor.paste_at_cursor)
            case "unqueue":
                return self.shows_queue
        return True

    async def action_submit(self, other_way: bool) -> None:
        if (menu := await self._settled()) and menu.kind == "queue" and self._agent:
            self._offer(None)
            if other_way:
                self.run_worker(queue.send_now(self._agent, menu.choice.value, self.give_back))
            else:
                self.give_back(queue.take(self._agent, menu.choice.value))
            return
        if menu and menu.chosen is not None:
            self._accept(menu, "")
            if menu.kind in ("file", "history"):
                return
        if self.editor.text.strip():
            self.recall.remember(pieces := self.editor.pastes.split(self.editor.text))
            self.editor.put("", undoable=False)
            self.post_message(self.Submitted("".join(pieces), other_way))

    async def action_complete(self) -> None:
        if menu := await self._settled():
            self._accept(menu, " ")
        else:
            self.editor.unfold()

    def action_vertical(self, rows: int) -> None:
        editor, place = self.editor, self.editor.cursor_location
        at_edge = editor.navigator.is_first_wrapped_line if rows < 0 else editor.navigator.is_last_wrapped_line
        if self._menu:
            self._menu.move(rows)
            self._above.redraw()
        elif rows < 0 and not editor.text and self._agent and (waiting := queue.menu(self._agent)):
            self._offer(waiting)
        elif at_edge(place) or (self.recall.browsing and place == editor.document.end):
            self.recall.step(-rows)
            self._seen = (editor.text, editor.cursor_location)  # a menu would take the arrows over
            self._offer(None)
        else:
            (editor.action_cursor_up if rows < 0 else editor.action_cursor_down)()

    def action_close(self) -> None:
        if self._is("history"):
            self._end_search(self.recall.aside or "")
        self._stop_finding()
        self._offer(None)

    def action_unqueue(self) -> None:
        if self._agent and self._menu:
            queue.take(self._agent, self._menu.choice.value)
            self.redraw()

    def action_search(self) -> None:
        if self._is("history"):
            self.action_vertical(1)
        else:
            self._stop_finding()
            self.recall.aside, self.editor.placeholder = self.editor.text, t("Search earlier prompts")
            self.editor.put("")
            self._offer(completion.history(self.recall.history, ""))

    def action_edit_outside(self) -> None:
        self.action_close()
        if self.in_terminal:
            self.run_worker(external.edit(self.editor, self.in_terminal))

    def on_text_area_changed(self) -> None:
        self.recall.changed()
        self._update()

    def on_text_area_selection_changed(self) -> None:
        self._update()

    def on_mount(self) -> None:
        # A message about the focus would come a frame after the rest of the border has changed.
        self.watch(self.editor, "has_focus", self._focus_changed)

    def on_unmount(self) -> None:
        self._stop_finding()
        self.recall.close()

    def _focus_changed(self) -> None:
        self._edge.redraw_when_painted()
        if self._menu:
            self._offer(self._menu)

    def _is(self, kind: str) -> bool:
        return self._menu is not None and self._menu.kind == kind

    def _update(self) -> None:
        editor = self.editor
        if self._seen == (seen := (editor.text, editor.cursor_location)):
            return
        self._seen, text, before = seen, seen[0], editor.before_cursor
        self._stop_finding()
        found = None if text.startswith("!") or "@" not in before else completion.MENTION_AT_END.search(before)
        slash = re.fullmatch(r"/([\w-]*)(?: (.*))?", text) if text == before else None
        if self._is("history"):
            self._offer(completion.history(self.recall.history, text))
        elif found and self._files:
            if not self._in_mention:
                self._files.refresh(self._files_changed)
            self._find(partial(completion.files, self._files, found))
        elif slash and slash[2] is None:
            self._offer(completion.commands(self._commands(), slash[1]))
        elif slash and self.arguments:
            self._find(partial(self.arguments, slash[1].lower(), slash[2]))
        else:
            self._offer(None)
        self._in_mention = found is not None

    def _files_changed(self) -> None:
        if self._in_mention and not self._finding and not (self._menu and self._menu.chosen):
            self._seen = None
            self.call_later(self._update)

    def _find(self, search: Callable[[], Awaitable[Menu | None]]) -> None:
        """The old list stays until the new one is there, so that nothing flickers."""

        async def find() -> None:
            menu = await search()
            self._finding = None
            self._offer(menu)

        self._finding = asyncio.create_task(find())

    def _stop_finding(self) -> None:
        if self._finding:
            self._finding.cancel()
        self._finding = None

    async def _settled(self) -> Menu | None:
        """The menu, if it is the one for the text as it now stands."""
        self._update()
        if self._finding:
            await asyncio.wait([self._finding], timeout=PATIENCE_SECONDS)
        return None if self._finding else self._menu

    def _accept(self, menu: Menu, space: str) -> None:
        if menu.kind == "queue" or not menu.choices:
            return
        value, (row, column) = menu.choice.value, self.editor.cursor_location
        if menu.kind == "history":
            self._end_search(self.editor.pastes.join(self.recall.history[int(value)]))
            return
        if menu.kind == "file":  # a folder stays open, to go on inside it
            value = mention(value).removesuffix('"') if value.endswith("/") else f"{mention(value)} "
        value += space * (menu.kind == "command")
        self.editor.replace(value, (row, menu.start), (row, column), maintain_selection_offset=False)

    def _end_search(self, text: str) -> None:
        self.editor.put(text)
        self.recall.aside, self.editor.placeholder = None, t(PLACEHOLDER)
        self._seen = (self.editor.text, self.editor.cursor_location)
        self._offer(None)

    def _offer(self, menu: Menu | None) -> None:
        self._menu = menu
        self._above.fit(self.size.width)

    def _above_lines(self, width: int, look: Look) -> list[Text]:
        if self._menu and (self.editor.has_focus or self.shows_queue):  # elsewhere, its keys do other things
            return self._menu.lines(width, look)
        if self.editor.paste_at_cursor:
            keys = [("Tab", later("unfold the paste")), ("Ctrl+X", later("open in your editor"))]
            return [Text.assemble("  ", hints(keys, width - 2, look))]
        if self.editor.document.get_line(0).startswith("!"):
            about = t("Runs with this session's permission. The model will see the output.")
            return [clip(Text(f"  {about}", look.faint), width)]
        output = printed(self._outputs.get(self._agent, "")).splitlines()[-LIVE_LINES:] if self._agent else []
        lines = [Text.assemble(("  │ ", look.rule), (line.expandtabs(), look.muted)) for line in output]
        if self._agent and self._agent.session.state.in_step and self._agent.inbox.typed and not self.editor.text:
            lines.append(Text.assemble(" ", hints([("↑", later("edit, remove or send now"))], width - 2, look)))
        return [clip(line, width) for line in lines]

    def _edge_lines(self, width: int, look: Look) -> list[Text]:
        return [lower_edge(self._agent, width, look.edge if self.editor.has_focus else look.rule, look)]
