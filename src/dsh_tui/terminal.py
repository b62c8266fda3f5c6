"""Textual's terminal driver, with a quick Esc, quick pastes and frames, and an input method's text left whole."""

from __future__ import annotations

import os
import re
import select
import threading
import time
from codecs import getincrementaldecoder
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from textual import events
from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.constants import ESCAPE_DELAY
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

ESC = "\x1b"
TICK_SECONDS = 0.1
LONE_ESC_SECONDS = ESCAPE_DELAY if "ESCDELAY" in os.environ else 0.02
_ASKS_FOR_KITTY_KEYS = re.compile(r"\x1b\[>\d+u")
# To the curtain's questions. Over a slow link they come once it has lifted, and Textual would take them for typing.
_ANSWER = re.compile(r"\x1b\]11;[^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\[\?[\d;]*c")
_HALF_AN_ANSWER = re.compile(r"\x1b(?:\]1{0,2}|\]11;[^\x07\x1b]*\x1b?|\[\?[\d;]*)\Z")


class _Parser(XTermParser):
    """Textual's own reads a paste a character at a time, at a second a megabyte."""

    pasted: list[str] | None = None
    _held = ""  # may be the first half of the closing mark

    def read(self, data: str) -> Iterator[Message]:
        while data:
            if self.pasted is None:
                keys, mark, data = data.partition(BRACKETED_PASTE_START)
                self.pasted = [] if mark else None
                yield from self.feed(keys) if (keys := _ANSWER.sub("", keys)) else ()
                continue
            text, mark, data = (self._held + data).partition(BRACKETED_PASTE_END)
            if mark:
                yield events.Paste("".join([*self.pasted, text]).replace("\0", ""))
                self.pasted, self._held = None, ""
            else:
                self.pasted.append(text[: -len(BRACKETED_PASTE_END)])
                self._held = text[-len(BRACKETED_PASTE_END) :]


class _Exit(threading.Event):
    """It can be waited for along with the terminal, so that an idle app never has to wake."""

    def __init__(self) -> None:
        super().__init__()
        self.readable, self._writable = os.pipe()

    def set(self) -> None:
        super().set()
        os.write(self._writable, b"!")


class Terminal(LinuxDriver):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.exit_event = self._exit = _Exit()

    def write(self, data: str) -> None:
        """At once. Textual's thread for this waits up to 5 ms for the GIL, twice a frame."""
        # Kitty's first level tells Shift+Enter from Enter. The others encode text too, and a long commit is lost.
        text = "\x1b[>1u" if _ASKS_FOR_KITTY_KEYS.fullmatch(data) else data
        assert self._file
        rest = text.encode(self._file.encoding, "replace")
        with suppress(OSError):  # the terminal has hung up, and SIGHUP ends the app
            while rest:
                rest = rest[os.write(self._file.fileno(), rest) :]

    def capture_mouse(self, wanted: bool) -> None:
        """Textual takes this only at launch, which is before the settings are read."""
        if self._mouse != wanted:
            self._mouse = True
            (self._enable_mouse_support if wanted else self._disable_mouse_support)()
            self._mouse = wanted

    def run_input_thread(self) -> None:
        """Textual waits 100 ms or more to see whether Esc starts a sequence. One that arrives alone seldom does."""
        parser, decode = _Parser(self._debug), getincrementaldecoder("utf-8")("replace").decode
        last_input = 0.0
        while not self.exit_event.is_set():
            unfinished = time.monotonic() - last_input < ESCAPE_DELAY + 2 * TICK_SECONDS  # a sequence may time out
            if self._has_input(TICK_SECONDS if unfinished else None):
                last_input = time.monotonic()
                if not (data := os.read(self.fileno, 1 << 16)):
                    self.exit_event.wait(TICK_SECONDS)  # the terminal has hung up, and SIGHUP ends the app
                text = decode(data)
                while data and _HALF_AN_ANSWER.search(text) and self._has_input(ESCAPE_DELAY):
                    text += decode(data := os.read(self.fileno, 1 << 16))
                alone = text == ESC and parser.pasted is None and not self._has_input(LONE_ESC_SECONDS)
                for event in [events.Key("escape", ESC)] if alone else parser.read(text):
                    self.process_message(event)
            for event in parser.tick():
                self.process_message(event)

    def _has_input(self, seconds: float | None) -> bool:
        ready = select.select([self.fileno, self._exit.readable], [], [], seconds)[0]
        if self._exit.readable in ready:
            os.read(self._exit.readable, 64)
        return self.fileno in ready
