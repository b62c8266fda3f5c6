"""The Settings screen: tabs, the rows of a page, and what the chosen row means."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from dsh_core import DshError
from dsh_tui import wording
from dsh_tui.dialogs.overlay import Overlay
from dsh_tui.locales import later, t
from dsh_tui.render.bar import Bar
from dsh_tui.render.box import Column
from dsh_tui.render.hints import hints, tabs
from dsh_tui.render.layout import clip, hang, wrap
from dsh_tui.render.look import Look
from dsh_tui.render.query import Query
from dsh_tui.render.rows import Rows
from dsh_tui.settings.page import Act, Item, Page
from dsh_tui.text import one_line, visible


class _Items(Rows):
    def __init__(self, screen: SettingsScreen) -> None:
        super().__init__(id="items")
        self.items: list[Item] = []
        self._owner = screen

    @property
    def item(self) -> Item:
        return self.items[min(self.cursor, len(self.items) - 1)] if self.items else Item("")

    def count(self) -> int:
        return len(self.items)

    def selectable(self, index: int) -> bool:
        return self.items[index].act is not None

    def moved(self) -> None:
        self._owner.say("")

    def row(self, index: int, width: int) -> Text:
        item, look = self.items[index], self.look
        if item.act is None:
            return clip(Text.assemble((f" {item.name}", look.bold), (f"  {item.value}", look.faint)), width)
        column = min(max(cell_len(other.name) for other in self.items if other.act) + 3, width // 2)
        name = clip(Text(one_line(item.name), look.text if item.value else look.accent), column)
        return clip(Text.assemble("  ", name, (one_line(item.value), getattr(look, item.style))), width)

    def clicked(self, x: int, y: int) -> None:
        super().clicked(x, y)
        if self.cursor == self.top + y:
            self._owner.action_act()


class SettingsScreen(Overlay[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,shift+tab", "turn(-1)"),
        Binding("right,tab", "turn(1)"),
        Binding("enter", "act"),
        Binding("slash", "search"),
        Binding("escape,ctrl+c", "back"),
    ]

    def __init__(self, pages: Mapping[str, Page], first: str) -> None:
        super().__init__()
        self._pages, self._tab = pages, first
        self._stack = [pages[first]]
        self._cursors: list[int] = []  # where it was on each page below the top
        self._rows, self._query, self._filter = _Items(self), Query(), ""
        self._message, self._failed, self._acting = "", False, False
        self._bars = Bar(self._top, id="settings-top"), Bar(self._help, id="settings-help"), Bar(self._keys)

    def compose(self) -> ComposeResult:
        yield Column(self._bars[0], self._rows, self._query, *self._bars[1:], classes="dialog")

    def on_mount(self) -> None:
        self._enter()

    def say(self, message: str, failed: bool = False) -> None:
        self._message, self._failed = message, failed
        for bar in self._bars:
            bar.redraw()

    def action_turn(self, direction: int) -> None:
        self.action_tab((list(self._pages).index(self._tab) + direction) % len(self._pages))

    def action_tab(self, index: int) -> None:
        if len(self._stack) == 1:
            self._tab, self._filter = list(self._pages)[index], ""
            self._stack = [self._pages[self._tab]]
            self._enter()

    def action_act(self) -> None:
        self._start(self._rows.item.act)

    def action_search(self) -> None:
        if self._stack[-1].searchable:
            self._query.open(self._filter)

    def action_back(self) -> None:
        if self._acting:
            self.workers.cancel_node(self)
        elif len(self._stack) == 1:
            self.dismiss()
        else:
            self._start(self._leave)

    def on_key(self, event: events.Key) -> None:
        if event.key in self._rows.item.more and self._rows.has_focus:
            self._start(self._rows.item.more[event.key][1])

    def on_query_typed(self, message: Query.Typed) -> None:
        self._filter = message.text
        self._show(0)

    def on_query_closed(self) -> None:
        self.set_focus(self._rows)

    def _enter(self) -> None:
        async def prepared(page: Page) -> None:
            await page.prepare()
            if page is self._stack[-1]:
                self._show(self._rows.cursor)

        self._show(0)
        self.run_worker(prepared(self._stack[-1]), group="prepare", exclusive=True)

    async def _leave(self) -> None:
        self._stack[-1].closed = await self._stack[-1].may_close()

    def _start(self, act: Act | None) -> None:
        if act and not self._acting:
            self._acting = True
            self.run_worker(self._run(act))

    async def _run(self, act: Act) -> None:
        outcome, failed, depth = None, False, len(self._stack)
        slow = self.set_timer(0.3, lambda: self.say(t("Working… Esc cancels.")) if self.is_active else None)
        try:
            outcome = await act()
        except DshError as error:
            outcome, failed = wording.said(str(error)), True
        finally:
            slow.stop()
            self._acting = False
            if isinstance(outcome, Page):
                self._stack.append(outcome)
                self._cursors.append(self._rows.cursor)
            elif self._stack[-1].closed:
                self._stack.pop()
            back, inward = len(self._stack) < depth, len(self._stack) > depth
            self._show(self._cursors.pop() if back else 0 if inward else self._rows.cursor)
            self.say(outcome if isinstance(outcome, str) else "", failed)

    def _show(self, cursor: int) -> None:
        items, words = self._stack[-1].items(), self._filter.lower().split() * self._stack[-1].searchable
        found = (i for i in items if i.act and all(word in f"{i.name} {i.value} {i.about}".lower() for word in words))
        self._rows.items = list(found) if words else items
        self._rows.go(cursor)

    def _top(self, width: int, look: Look) -> list[Text]:
        inside = "".join(f" › {one_line(page.title)}" for page in self._stack[1:])
        title = Text.assemble((f" {t('Settings')}", look.bold), (inside, look.muted))
        return [title, Text(), *tabs(list(self._pages), self._tab, "tab", 1, width, look)]

    def _help(self, width: int, look: Look) -> list[Text]:
        style = look.bad if self._failed else look.good if self._message else look.muted
        text = Text(visible(self._message or self._rows.item.about), style)
        return [Text("─" * width, look.rule), *hang(" ", wrap(text, width - 2))]

    def _keys(self, width: int, look: Look) -> list[Text]:
        keys: list[tuple[str, ...]] = [("↑↓", later("move")), ("Enter", later("choose"))]
        keys += [(key, meaning) for key, (meaning, _) in self._rows.item.more.items()]
        keys += [("/", later("search"))] * self._stack[-1].searchable + [("←→", later("pages"))] * (
            len(self._stack) == 1
        )
        return [Text.assemble(" ", hints([*keys, ("Esc", later("back"), "back")], width - 1, look))]
