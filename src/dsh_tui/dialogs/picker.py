"""Choose one of a list. Typing narrows it."""

from __future__ import annotations

from collections.abc import Sequence
from operator import itemgetter
from typing import ClassVar

import msgspec
from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from dsh_tui.dialogs.dialog import Dialog
from dsh_tui.locales import later, t
from dsh_tui.render.field import Field
from dsh_tui.render.layout import clip, spread
from dsh_tui.render.rows import Rows
from dsh_tui.text import one_line

MAX_ROWS = 14
_FAR = 3


class Choice(msgspec.Struct, frozen=True, gc=False):
    value: str
    name: str
    about: str = ""
    key: str = ""


class _Choices(Rows, can_focus=False):
    def __init__(self, choices: Sequence[Choice], current: str | None) -> None:
        super().__init__(id="choices")
        self.choices, self._current, self._otherwise = choices, current, ""
        self.cursor = next((index for index, choice in enumerate(choices) if choice.value == current), 0)
        self.styles.height = min(len(choices), MAX_ROWS)
        self._column = _column(choices)

    def offer(self, choices: Sequence[Choice], otherwise: str = "") -> None:
        self.choices, self._otherwise, self._column = choices, otherwise, max(self._column, _column(choices))
        self.redraw()

    def lines(self, width: int, height: int) -> list[Text]:
        return [Text(f"  {self._otherwise}", self.look.muted)]

    def count(self) -> int:
        return len(self.choices)

    def has_the_keys(self) -> bool:
        return True

    def row(self, index: int, width: int) -> Text:
        choice, look = self.choices[index], self.look
        mark = ("✓ " if choice.value == self._current else "  ") if self._current else " "
        name = clip(Text(one_line(choice.name), look.bold), self._column)
        left = Text.assemble((mark, look.accent), name, "  ", (one_line(choice.about), look.muted))
        return spread(left, Text(choice.key, look.faint), width)

    def clicked(self, x: int, y: int) -> None:
        if self.top + y < self.count():
            self.screen.dismiss(self.choices[self.top + y].value)


class Picker(Dialog[str]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,shift+tab", "move(-1)"),
        Binding("down,tab", "move(1)"),
        Binding("enter", "choose", priority=True),
    ]

    def __init__(
        self, title: str, choices: Sequence[Choice], current: str | None = None, about: str = "", search: bool = False
    ) -> None:
        super().__init__(title, about, [("↑↓", later("move")), ("Enter", later("choose")), ("Esc", later("cancel"))])
        self._all, self.typed, self._search = choices, "", search
        self.rows = _Choices(choices, current)

    def is_filtered(self) -> bool:
        return self._search or len(self._all) > 4

    def content(self) -> ComposeResult:
        if self.is_filtered():
            yield (field := Field(self.typed, placeholder=t("Search")))
            field.cursor_blink = False
        yield self.rows

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.value == self.typed:
            return
        self.typed, words = event.value, event.value.lower().split()
        ranked = ((_distance(choice, words), choice) for choice in self._all)
        found = sorted((pair for pair in ranked if pair[0] < _FAR), key=itemgetter(0))
        self.rows.offer([choice for _, choice in found], t("no match"))
        self.rows.go(0)

    def action_move(self, rows: int) -> None:
        self.rows.action_move(rows)

    def action_choose(self) -> None:
        if self.rows.choices:
            self.dismiss(self.rows.choices[self.rows.cursor].value)


def _column(choices: Sequence[Choice]) -> int:
    return min(max([len(c.name) if c.name.isascii() else cell_len(c.name) for c in choices], default=0), 34)


def _distance(choice: Choice, words: list[str]) -> int:
    """A word in the name is nearest, then one in the rest, then one whose letters the name has in order."""
    name, distance = choice.name[:200].lower(), 0
    for word in words:
        if word in name:
            continue
        if word in choice.about.lower():
            distance = max(distance, 1)
        elif _scattered(word, name):
            distance = 2
        else:
            return _FAR
    return distance


def _scattered(word: str, name: str) -> bool:
    letters = iter(name)
    return all(letter in letters for letter in word)
