"""A search that is narrowed as it is typed, over records that change meanwhile, equals a plain one."""

import asyncio
import random

import pytest

from dsh_core import CompactionRecord
from dsh_tui import slices
from dsh_tui.render.search import Search


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    for name, value in {"SLICE_SECONDS": -1, "AT_A_TIME": 3, "TURNS_FOR_A_KEY": 1}.items():
        monkeypatch.setattr(slices, name, value)


@pytest.mark.parametrize("seed", range(30))
async def test_whatever_changes_during_a_search(seed):
    dice, records, search, query = random.Random(seed), [], Search(), ""

    def change():
        records.append(CompactionRecord(start=0, index=len(records)))
        for record in records:
            if record.end is None and dice.random() < 0.1:
                record.summary, record.end = "".join(dice.choices("aBÉ ", k=6)), dice.choice([None, 1])

    for _ in range(25):
        query = query + dice.choice("Abé ") if len(query) < 4 else query[3:]
        change()
        running = asyncio.create_task(search.run(query, records))
        await asyncio.sleep(0)
        for _ in range(dice.randrange(3)):
            if not running.done():
                change()
                search.catch_up(records)
                await asyncio.sleep(0)
        if dice.random() < 0.3 and running.cancel():
            continue
        await running
        words = query.lower().split()
        assert search.found == [r.index for r in records if words and all(w in r.summary.lower() for w in words)]


async def test_a_search_of_one_session_does_not_outlive_the_move_to_another():
    first, second = ([CompactionRecord(start=0, end=0, index=i, summary=text) for i in range(20)] for text in "ab")
    search = Search()
    running = asyncio.create_task(search.run("a", first))
    await asyncio.sleep(0)
    search.clear()
    await asyncio.wait([running])
    await search.run("b", second)
    assert search.found == list(range(20))


@pytest.mark.parametrize(
    ("query", "text", "found"),
    [
        (r"(A.*\b[$ #-~", r"f(a.*\B[$) #-~", True),
        ("a.c", "abc", False),
        ("ПРИВЕТ 完成", "已完成: привет", True),
        ("οδος", "ΟΔΟΣΤΡΩΜΑ", True),
        ("İzmir", "İZMIR", True),
        ("🙂", "ok🙂", True),
        ("K" * 100_000, "k" * 100_000, True),
        ("k" * 100_000 + "x", "k" * 100_001, False),
    ],
    ids=range(8),
)
async def test_a_word_is_plain_text_in_any_letter_case(query, text, found):
    await (search := Search()).run(query, [CompactionRecord(start=0, end=0, index=0, summary=text)])
    assert search.found == [0] * found
