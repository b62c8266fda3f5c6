"""Fitting styled text into lines of a given width."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, pairwise, zip_longest
from operator import itemgetter

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Region
from textual.strip import Strip

from dsh_tui.render.selection import GUTTER, Piece, marked

TAB = 4
_MORE_IN_THE_LINE = re.compile(r" +\S")


@cache
def _console() -> Console:
    return Console(force_terminal=True, color_system="truecolor", width=200)


def wrap(text: Text, width: int) -> list[Text]:
    """Lines broken between words."""
    if "\n" not in text.plain and "\t" not in text.plain and text.cell_len <= width:
        return [text]
    text.expand_tabs(TAB)
    rows, source, at = [], text.plain, 0
    for row in text.wrap(_console(), max(width, 2), overflow="fold"):
        if words := row.plain.rstrip():
            dropped = source[at : source.find(words, at)]
            rows.append(marked(row, Piece(dropped if at and "\n" not in dropped else None), len(words)))
            at += len(dropped) + len(words)
        elif not (at and _MORE_IN_THE_LINE.match(source, at)):  # else it is only spaces that spilt over the edge
            rows.append(row)
    return rows


def fold(line: Text, width: int) -> list[Text]:
    """One line of code or output, broken at the edge so that no space in it is lost."""
    line.expand_tabs(TAB)
    if line.cell_len <= width:
        return [line]
    rows = line.divide(accumulate(map(len, chop_cells(line.plain, max(width, 2))[:-1])))
    return [marked(row, Piece("" if number else None)) for number, row in enumerate(rows)]


def hang(first: Text | str, lines: Iterable[Text], rest: Text | str | None = None) -> list[Text]:
    """`lines` behind a marker. Below the first it is blank, or else `rest`: that makes a gutter, which no copy has."""
    first = Text(first) if isinstance(first, str) else first
    if rest is None:
        rest = " " * first.cell_len
    else:
        first, rest = (marked(Text.assemble(edge), GUTTER) for edge in (first, rest))
    return [Text.assemble(rest if number else first, line) for number, line in enumerate(lines)]


def clip(text: Text, width: int) -> Text:
    """Exactly `width` cells, ending in an ellipsis if some were cut."""
    text = Text.assemble(text)
    if width > 0:
        text.truncate(width, overflow="ellipsis", pad=True)
    return text if width > 0 else Text()


def spread(left: Text, right: Text, width: int) -> Text:
    """`left` and `right` at the two ends of a line. `left` gives way."""
    return clip(left, width - right.cell_len - 2).append("  ").append(right) if right else clip(left, width)


def beside(left: Iterable[Text], right: Iterable[Text], half: int, rule: Style) -> list[Text]:
    """Two columns of `half` cells, with three between them."""
    pairs = zip_longest(left, right, fillvalue=Text())
    return [Text.assemble(clip(first, half), (" │ ", rule), second) for first, second in pairs]


def filled(line: Text, width: int, style: Style) -> Text:
    """`line` on a background that reaches the edge."""
    return Text.assemble(line, " " * (width - line.cell_len), style=style)


def to_strip(line: Text, width: int, base: Style) -> Strip:
    """`Text.render` gives the same in over twice the time, and every line on the screen comes through here."""
    plain, spans = line.plain, line.spans
    base += _parsed(line.style) if line.style else None
    cuts = sorted({0, len(plain), *map(itemgetter(0), spans), *map(itemgetter(1), spans)})
    styles = [base] * (len(cuts) - 1)
    for start, end, style in spans:
        own = _parsed(style)
        for piece in range(bisect_left(cuts, start), bisect_left(cuts, end)):
            styles[piece] += own
    pieces = zip(pairwise(cuts), styles, strict=True)
    segments = [Segment(text, style) for (start, end), style in pieces if (text := plain[start:end])]
    spare = width - sum([cell_len(segment.text) for segment in segments])
    if spare > 0:
        segments.append(Segment(" " * spare, base))
    return Strip(segments, width) if spare >= 0 else Strip(segments).adjust_cell_length(width, base)


def _parsed(style: Style | str) -> Style:
    return style if isinstance(style, Style) else _console().get_style(style, default=Style.null())


def fitted(strips: list[Strip], crop: Region, base: Style) -> list[Strip]:
    """Those in `crop`, with blanks wherever they fall short of it."""
    left, top, width, height = crop
    shown = [
        strip if not left and strip.cell_length == width else strip.crop_extend(left, left + width, base)
        for strip in strips[top : top + height]
    ]
    return shown + [Strip.blank(width, base)] * (height - len(shown))
