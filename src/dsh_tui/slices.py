"""Long work on the event loop, in slices between which keys are answered. A thread would hold the GIL for as long."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from typing import TypeVar

T = TypeVar("T")

SLICE_SECONDS = 0.005
PAINT_SECONDS = 0.03  # by when a key has been painted, for work that it starts and that can wait
AT_A_TIME = 64  # items between looks at the clock
TURNS_FOR_A_KEY = 50  # of the event loop, in which Textual passes a key from widget to widget and draws


async def slices(items: Sequence[T], after: float = 0) -> AsyncIterator[Sequence[T]]:
    if after:
        await asyncio.sleep(after)
    pause = time.monotonic() + SLICE_SECONDS
    for start in range(0, len(items), AT_A_TIME):
        if time.monotonic() > pause:
            for _ in range(TURNS_FOR_A_KEY):
                await asyncio.sleep(0)
            pause = time.monotonic() + SLICE_SECONDS
        yield items[start : start + AT_A_TIME]
