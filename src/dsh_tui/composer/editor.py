"""The text area of the composer."""

from __future__ import annotations

import time
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.color import Color
from textual.geometry import Region
from textual.strip import Strip
from textual.widgets import TextArea

from dsh_core import MAX_MESSAGE_CHARS
from dsh_tui.composer.pastes import MAX_UNFOLDED, Pastes
from dsh_tui.locales import later, t
from dsh_tui.render.look import look_of
from dsh_tui.text import visible

PLACEHOLDER = later("Describe a task. / for commands, @ for files, ! for the shell")


class Editor(TextArea):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+j,shift+enter", "newline"),
        Binding("ctrl+u", "kill('line')"),
        Binding("ctrl+k", "kill('rest')"),
        Binding("ctrl+w,ctrl+backspace,alt+backspace", "kill('back')"),
        Binding("alt+d,alt+delete,ctrl+delete", "kill('word')"),
        Binding("ctrl+y", "yank"),
        Binding("ctrl+b", "cursor_left"),
        Binding("ctrl+f", "cursor_right"),
        Binding("alt+b,alt+left", "cursor_word_left"),
        Binding("alt+f,alt+right", "cursor_word_right"),
        Binding("ctrl+underscore", "undo"),
        Binding("ctrl+shift+z,alt+z", "redo"),
    ]

    def __init__(self) -> None:
        self.pastes = Pastes()
        self._styled: object = None
        super().__init__(id="editor", highlight_cursor_line=False, placeholder=PLACEHOLDER)
        self.cursor_blink = False  # an idle app draws nothing
        self.typed_at = 0.0
        self._killed = ""
        self._after_kill: object = None

    @property
    def before_cursor(self) -> str:
        row, column = self.cursor_location
        return self.document.get_line(row)[:column]

    @property
    def paste_at_cursor(self) -> tuple[int, int, str] | None:
        row, column = self.cursor_location
        return next((at for at in self.pastes.labels(self.document.get_line(row)) if at[0] <= column <= at[1]), None)

    def put(self, text: str, undoable: bool = True) -> None:
        self.history.checkpoint()
        self.replace(visible(text), (0, 0), self.document.end)
        self.move_cursor(self.document.end)
        if not undoable:
            self.history.clear()

    def put_before(self, text: str) -> None:
        self.put("\n\n".join(filter(None, (text, self.text))))

    def unfold(self) -> None:
        if not (paste := self.paste_at_cursor):
            return
        (start, end, content), row = paste, self.cursor_location[0]
        if len(content) > MAX_UNFOLDED:
            self.notify(t("This paste is too long to unfold here. Ctrl+X opens it in your editor."), markup=False)
        else:
            self.replace(visible(content), (row, start), (row, end), maintain_selection_offset=False)

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        for start, end, _ in self.pastes.labels(line.plain):
            line.stylize(look_of(self.app.theme_variables).info, start, end)
        return line

    def render_lines(self, crop: Region) -> list[Strip]:
        """An input method opens at the terminal's cursor, which Textual places before the box has grown or moved."""
        if self.has_focus:
            self.app.cursor_position = self.cursor_screen_offset
        if self._styled is self._theme:  # TextArea would work its styles out again for every key
            return super(TextArea, self).render_lines(crop)
        self._styled = self._theme
        return super().render_lines(crop)

    def watch_has_focus(self, value: bool) -> None:
        """Only its border follows the focus, and applying the stylesheet again for that would take 3 ms."""
        look = look_of(self.app.theme_variables)
        colour = Color.from_rich_color((look.edge if value else look.rule).color)
        self.styles.border_top = self.styles.border_left = self.styles.border_right = "round", colour

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._styled = None
        self.watch_has_focus(self.has_focus)

    def on_key(self, event: events.Key) -> None:
        self.typed_at = time.monotonic()
        if event.key == "enter" or event.key.startswith("alt+"):
            event.prevent_default()  # it is a binding's, and Textual would insert it

    def on_paste(self, event: events.Paste) -> None:
        """Terminals paste a line end as a carriage return, and pass on any control character."""
        self.typed_at = time.monotonic()
        if len(event.text) > MAX_MESSAGE_CHARS:
            event.prevent_default()
            problem = t("That paste is over the limit of 8 MiB. Save it to a file, and name the file with @.")
            self.notify(problem, severity="error", markup=False)
        else:
            text = event.text.replace("\r\n", "\n").replace("\r", "\n")
            is_command = self.text.startswith("!") and len(text) < 1000  # there, an image's path is an argument
            event.text = visible(text) if is_command else self.pastes.take(text)

    def action_newline(self) -> None:
        self.replace("\n", *self.selection, maintain_selection_offset=False)

    def action_delete_left(self) -> None:
        row, column = self.cursor_location
        start, end = self._whole((row, max(column - 1, 0)), (row, column))
        if self.selection.is_empty and end[1] - start[1] > 1:
            self.delete(start, end, maintain_selection_offset=False)
        else:
            super().action_delete_left()

    def action_delete_right(self) -> None:
        row, column = self.cursor_location
        start, end = self._whole((row, column), (row, column + 1))
        if self.selection.is_empty and end[1] - start[1] > 1:
            self.delete(start, end, maintain_selection_offset=False)
        else:
            super().action_delete_right()

    def action_kill(self, what: str) -> None:
        """As in a shell, cuts that follow each other come back as one."""
        here = row, column = self.cursor_location
        length = len(self.document.get_line(row))
        start, end = {
            "line": ((row, 0), (row, length)) if length else (self.get_cursor_left_location(), here),
            "rest": (here, (row, length) if column < length else self.get_cursor_right_location()),
            "back": (self.get_cursor_word_left_location(), here),
            "word": (here, self.get_cursor_word_right_location()),
        }[what]
        if not self.selection.is_empty:
            start, end = sorted(self.selection)
        earlier = self._killed if self._after_kill == (here, self.text) else ""
        if cut := self.delete(*self._whole(start, end), maintain_selection_offset=False).replaced_text:
            self._killed = cut + earlier if start < here else earlier + cut
            self._after_kill = (self.cursor_location, self.text)

    def action_yank(self) -> None:
        self.replace(self._killed, *self.selection, maintain_selection_offset=False)

    def _whole(self, start: tuple[int, int], end: tuple[int, int]) -> tuple[tuple[int, int], tuple[int, int]]:
        """The range, widened so that it cuts no paste's label in two."""
        for row in {start[0], end[0]}:
            for first, last, _ in self.pastes.labels(self.document.get_line(row)):
                start = (row, first) if (row, first) < start < (row, last) else start
                end = (row, last) if (row, first) < end < (row, last) else end
        return start, end
