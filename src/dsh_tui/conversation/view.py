"""The conversation: one widget over the session's records."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

from rich.segment import Segment
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.strip import Strip

from dsh_core import Record, Session, ToolRecord, now
from dsh_tui.conversation.cards import Card, has_a_card
from dsh_tui.locales import later, t
from dsh_tui.render.pager import Pager, Place, painted
from dsh_tui.render.part import GAP, Part
from dsh_tui.render.search import Search, neighbour
from dsh_tui.text import one_line

CARDS_KEPT = 200


class Conversation(Pager):
    """Until the session has a record, it shows the parts given to `load`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "step(-1)"),
        Binding("down", "step(1)"),
        Binding("shift+up", "move(-1)"),
        Binding("shift+down", "move(1)"),
        Binding("enter", "toggle_row"),
        Binding("g", "ask('trajectory')"),
        Binding("u", "ask('rewind')"),
        Binding("b", "ask('fork')"),
        Binding("s", "ask('subagent')"),
        Binding("y", "ask('copy')"),
        Binding("c", "ask('code')"),
        Binding("slash", "screen.find"),
        Binding("n", "match(1)"),
        Binding("N", "match(-1)"),
    ]

    @dataclass
    class Asked(Message):
        what: str
        record: Record

    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__(id="conversation")
        self._session: Session | None = None
        self._card = lru_cache(CARDS_KEPT)(Card)
        self._flipped: set[int] = set()
        self._all_open = False
        self.cursor: int | None = None
        self.search = Search(has_a_card)

    @property
    def keys(self) -> list[tuple[str, ...]]:
        record = self._record()
        special = [("n N", later("next match"))] * bool(self.words)
        if self._session and isinstance(record, ToolRecord) and record.call_id in self._session.state.delegated:
            special.append(("s", later("open the subagent")))
        usual = [("Enter", later("open")), ("y", later("copy")), ("c", later("copy code")), ("/", later("search"))]
        return [*special, *usual, ("g", later("go to its step")), ("u", later("undo")), ("Esc", later("back"))]

    def forget(self) -> None:
        """What it has drawn."""
        self._card.cache_clear()

    def show(self, session: Session) -> None:
        self._session, self.top, self.cursor = session, None, None
        self._card.cache_clear()
        self._flipped.clear()
        self.end_search()

    async def find(self, query: str) -> None:
        """Search, and go to the newest match."""
        if self._session:
            await self.search.run(query, self._session.trajectory.records)
            self.words, self.cursor = self.search.words, None
            self.action_match(-1)

    def end_search(self) -> None:
        self.search.clear()
        self.words = ()
        self.redraw()

    def found(self) -> str:
        """How the search stands. Empty if there is none."""
        found, query = self.search.found, one_line(self.search.query, 24)
        count = f"{bisect_right(found, self.cursor or 0):,}/{len(found):,}" if found else t("no match")
        return f"/{query}  {count}" if self.words else ""

    def action_match(self, direction: int) -> None:
        if self.search.found:
            self.cursor = item = neighbour(
                self.search.found, self.count() if self.cursor is None else self.cursor, direction
            )
            if self._all_open == (item in self._flipped) and not self.first_match(item):
                self._flipped ^= {item}  # it is in what is folded
            self.go_to_item(item)
            self.scroll_to_match(item)
        self.redraw()
        self.post_message(self.Moved())

    def count(self) -> int:
        return len(self._session.trajectory.records) or 1 if self._session else 1

    def parts(self, item: int) -> Sequence[Part]:
        if not (self._session and (records := self._session.trajectory.records)):
            return super().parts(item)
        is_open = self._all_open != (item in self._flipped)
        return self._card(records[item], self._session.workspace).parts(is_open, now() // 100)

    def strips(self, width: int, height: int) -> list[Strip]:
        was_behind, strips = self.more_below, super().strips(width, height)
        if self.more_below != was_behind:
            self.post_message(self.Moved())
        return strips

    def reached_end(self, top: Place) -> None:
        """Scrolling to the end follows it again."""

    def decorated(self, place: Place, strip: Strip) -> Strip:
        if place.item == self.cursor and self.has_focus and (part := self.parts(place.item)[place.part]) is not GAP:
            strip = Strip([Segment("▌", self.base + self.look.accent), *strip.crop(1)], strip.cell_length)
            if part.handle:
                strip = painted(strip, 0, strip.cell_length - 1, self.look.cursor)
        return super().decorated(place, strip)

    def toggle_all(self) -> None:
        self._all_open = not self._all_open
        self._flipped.clear()
        self.redraw()

    def go_to(self, record: Record) -> None:
        """To that record or, if it has no row here, to the next that has."""
        self.go_to_item(record.index)

    def go_to_item(self, index: int) -> None:
        self.cursor = next((item for item in range(index, self.count()) if self.parts(item)), None)
        if self.cursor is not None and self.cursor not in (place.item for place, _ in self.shown):
            self.top = Place(self.cursor)
            self.redraw()
            self.action_move(-self.size.height // 3)
        self.redraw()

    def action_step(self, direction: int) -> None:
        """Go to the next row in view. With none there, scroll a little."""
        for _ in range(2):
            rows = [p.item for p, _ in self.shown if self.parts(p.item)[p.part] is not GAP][::direction]
            if beyond := [item for item in rows if self.cursor is None or (item - self.cursor) * direction > 0]:
                self.cursor = beyond[0]
                self.redraw()
                self.post_message(self.Moved())
                return
            self.action_move(direction * 2)

    def action_ask(self, what: str) -> None:
        if record := self._record():
            self.post_message(self.Asked(what, record))

    def _record(self) -> Record | None:
        records = self._session.trajectory.records if self._session else []
        return records[self.cursor] if records and self.cursor is not None else None

    def on_focus(self) -> None:
        if self.shown and not any(place.item == self.cursor for place, _ in self.shown):
            self.cursor = self.shown[-1][0].item

    def action_toggle_row(self) -> None:
        if self.cursor is not None and self.shown:
            self._flipped ^= {self.cursor}
            self.top = min(self.shown[0][0], Place(self.cursor))  # the row stays where it is while it opens
            self.redraw()

    def clicked(self, x: int, y: int) -> None:
        if y < len(self.shown) and (place := self.shown[y][0]) and self.parts(place.item)[place.part].handle:
            self.cursor = place.item
            self.action_toggle_row()

    def focus_on_click(self) -> bool:
        return False  # typing goes on in the composer
