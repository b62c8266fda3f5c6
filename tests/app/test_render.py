import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from rich.style import Style
from rich.text import Text

from dsh_tui import formats
from dsh_tui.render.hints import hints
from dsh_tui.render.layout import to_strip
from dsh_tui.render.look import DARK, look_of
from dsh_tui.render.markdown import Markdown, markdown
from dsh_tui.render.part import plain
from dsh_tui.render.selection import selected_text

LOOK = look_of(DARK.to_color_system().generate())
LINES = [
    "",
    "text",
    "# Head",
    "- item",
    "  - inner",
    "1. one",
    "> quote",
    "```py",
    "```",
    "| a | b |",
    "|-|-|",
    "你好 **b**",
]


def drawn(parts, width=30):
    strips = [strip for part in parts for strip in part.strips(width, LOOK, Style(), 0)]
    assert all(strip.cell_length == width for strip in strips)
    return [strip.text.rstrip() for strip in strips]


@given(st.lists(st.sampled_from(LINES), max_size=14).map("\n".join), st.integers(1, 9))
def test_streamed_markdown_ends_as_it_would_have_been_drawn_whole(source, grain):
    streaming = Markdown()
    for end in range(0, len(source), grain):
        drawn(streaming.parts(source[:end], final=False))
    assert drawn(streaming.parts(source, final=True)) == drawn(markdown(source))


WORDS = ["a", "word", "x" * 23, "你好", "很长的一句话没有空格也要换行", "👩‍💻", "é", " ", "   ", "\n", "\n\n", "\n  in"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(WORDS), max_size=30).map("".join), st.integers(8, 30), st.booleans())
def test_selecting_everything_gives_the_text_back_at_any_width(text, width, prose):
    source = "\n".join(re.sub("^ +", " ", line.rstrip()) for line in text.split("\n"))
    (part,) = plain(source, gutter="│ ", prose=prose)
    assert selected_text((line, 0, len(line)) for line in part.lines(width, LOOK, 0)) == source


def test_lists_quotes_and_links():
    assert drawn(markdown("- a\n  - b\n\n> q\n\n[x](http://y)")) == ["• a", "  ◦ b", "", "▎ q", "", "x (http://y)"]


def test_code_is_coloured_by_its_language():
    [part] = markdown("```python\ndef f(): pass\n```")
    colours = {segment.text: segment.style.color for segment in part.strips(30, LOOK, Style(), 0)[0]}
    assert colours["def"] == LOOK.model.color


def test_a_delta_leaves_the_finished_parts_of_a_huge_fence_alone():
    streaming, source = Markdown(), "```\n" + "line\n" * 5000
    before, after = list(streaming.parts(source, final=False)), streaming.parts(source + "more\n", final=False)
    assert all(old is new for old, new in zip(before[:-1], after, strict=False))


@pytest.mark.parametrize(
    ("format", "value", "text"),
    [
        (formats.tokens, 517, "517"),
        (formats.tokens, 12_240, "12.2K"),
        (formats.tokens, 56_000, "56K"),
        (formats.tokens, 999_999, "1M"),
        (formats.seconds, 5500, "5.5s"),
        (formats.seconds, 162_000, "2m42s"),
        (formats.share, 0.945, "95%"),
        (formats.share, 0.9997, "99.97%"),
        (formats.share, 1, "100%"),
    ],
)
def test_figures_read_as_dshs_do(format, value, text):
    assert format(value) == text


def test_a_table_breaks_no_word_and_becomes_a_list_where_it_would_have_to():
    table = markdown("|File|Problem|\n|-|-|\n|src/parser/reader.py|opens it twice|\n|b.py|none|")
    assert drawn(table, 32)[2:] == [
        "src/parser/reader.py   opens it",
        "                       twice",
        "",
        "b.py                   none",
    ]
    assert drawn(table, 29)[1:3] == ["File     src/parser/reader.py", "Problem  opens it twice"]


def test_the_way_out_is_the_last_hint_to_go():
    assert hints([("a", "first"), ("b", "second"), ("Esc", "close")], 22, LOOK).plain == "a first   Esc close"


@pytest.mark.parametrize("seed", range(3))
def test_a_line_becomes_the_cells_that_rich_would_draw(seed):
    dice, console, base = random.Random(seed), Console(), Style(color="white", bgcolor="black")
    styles = ["", "bold", Style(color="red"), Style(color="blue", bold=False), Style(bgcolor="green", italic=True)]
    for _ in range(200):
        line = Text("".join(dice.choices("ab 字", k=dice.randrange(12))), dice.choice(styles))
        for _ in range(dice.randrange(5)):
            line.stylize(dice.choice(styles), dice.randrange(12), dice.randrange(14))
        drawn = [(c, style) for text, style, _ in to_strip(line, line.cell_len, base) for c in text]
        assert drawn == [(c, base + line.get_style_at_offset(console, at)) for at, c in enumerate(line.plain)]
