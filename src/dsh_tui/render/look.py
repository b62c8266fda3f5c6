"""The themes, and the styles that the line widgets take from whichever one is on."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from operator import itemgetter

from rich.color import Color as RichColor
from rich.style import Style
from textual.color import Color
from textual.theme import Theme

from dsh_tui.locales import language
from dsh_tui.render.palette import Depth, depth, nearest

DARK = Theme(
    "dsh-dark",
    primary="#7c9bff",
    secondary="#b79cf2",
    accent="#5fc4d1",
    success="#76c98f",
    warning="#e6b86a",
    error="#f27d88",
    foreground="#dadee6",
    background="#15171c",
    surface="#1e212a",
    panel="#101216",
)
LIGHT = Theme(
    "dsh-light",
    primary="#3553e0",
    secondary="#7a48c9",
    accent="#0b7784",
    success="#1c7a3d",
    warning="#94620a",
    error="#c42b3c",
    foreground="#22262e",
    background="#fdfdfe",
    surface="#f0f2f6",
    panel="#f4f5f8",
    dark=False,
)
DEPTH = depth()
if DEPTH != "true":  # Textual paints these itself, and only a pure grey comes through Rich's palette unharmed
    DARK = replace(DARK, foreground="#dadada", background="#1c1c1c", surface="#262626", panel="#121212")
    LIGHT = replace(LIGHT, foreground="#262626", background="#ffffff", surface="#f0f0f0", panel="#f0f0f0")

# The palette has no faint tints, so the fills that mean something are picked from it: for a dark theme, and a light.
_FILLS = {"cursor": (237, 189), "selected": (60, 147), "match": (94, 222)}
_FILLS |= {"added": (22, 194), "added_word": (28, 157), "removed": (52, 224), "removed_word": (88, 217)}


class Look:
    def __init__(self, language: str, depth: Depth, *colours: str) -> None:
        ink, paper, raised, blue, purple, teal, green, amber, red = map(Color.parse, colours)

        def mix(colour: Color, strength: float) -> RichColor:
            mixed = paper.blend(colour, strength)
            if depth == "grey":
                return mixed.monochrome.rich_color
            return nearest(mixed) if depth == "palette" else mixed.rich_color

        def pen(colour: Color, strength: float = 1.0) -> Style:
            return Style(color=mix(colour, strength))

        def fill(colour: Color, strength: float = 1.0) -> Style:
            return Style(bgcolor=mix(colour, strength))

        self.text, self.muted, self.faint, self.rule = pen(ink), pen(ink, 0.66), pen(ink, 0.48), pen(ink, 0.2)
        self.accent, self.model, self.info = pen(blue), pen(purple), pen(teal)
        self.good, self.warning, self.bad = pen(green), pen(amber), pen(red)
        self.edge = pen(blue, 0.6)  # of what has the focus
        self.bold = Style(bold=True)
        self.raised, self.cursor, self.selected = fill(raised), fill(blue, 0.22), fill(blue, 0.4)
        self.undone = pen(ink, 0.38) + Style(bold=False)
        self.match = fill(amber, 0.4)
        self.added, self.added_word = fill(green, 0.13), fill(green, 0.32)
        self.removed, self.removed_word = fill(red, 0.13), fill(red, 0.32)
        if depth == "palette":
            for name, numbers in _FILLS.items():
                setattr(self, name, Style(bgcolor=RichColor.from_ansi(numbers[paper.brightness > 0.5])))
        elif depth == "grey":  # where a match and a changed word would be the same grey
            self.match = fill(paper) + Style(reverse=True)
            self.added_word = self.removed_word = self.added_word + self.text + Style(bold=True, underline=True)
        self.match += self.text
        self.status = {
            "running": self.accent,
            "waiting": self.warning,
            "ok": self.good,
            "failed": self.bad,
            "denied": self.warning,
            "stopped": self.muted,
        }


_NAMES = ("foreground", "background", "surface", "primary", "secondary", "accent", "success", "warning", "error")
_colours = itemgetter(*_NAMES)
_look = cache(Look)


def look_of(variables: dict[str, str]) -> Look:
    """One object for each theme and language, so that it can stand for both in a cache's key."""
    return _look(language(), DEPTH, *_colours(variables))
