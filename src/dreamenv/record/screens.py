"""What the web, desktop and Android environments share."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Annotated

from pydantic import Field

SETTLE_LIMIT = 5.0
MAX_CHARACTERS = 100_000

Seconds = Annotated[float, Field(ge=0, le=10)]
Text = Annotated[str, Field(max_length=5000, pattern=r"^[^\x00]*$")]


async def settled(read: Callable[[], Awaitable[str | None]], quiet: float) -> str | None:
    """The screen once it has stayed the same for `quiet` seconds. `read` gives None while there is nothing to see.

    A screen that never rests, as one with a clock, is taken as it is after SETTLE_LIMIT.
    """
    deadline = time.monotonic() + SETTLE_LIMIT
    screen, since = await read(), time.monotonic()
    while time.monotonic() < deadline:
        await asyncio.sleep(quiet / 2)
        began = time.monotonic()
        latest = await read()
        if latest is None or latest != screen:
            screen, since = latest if latest is not None else screen, time.monotonic()
        elif began - since >= quiet:
            break
    return screen


def clip(screen: str) -> str:
    if len(screen) <= MAX_CHARACTERS:
        return screen
    return screen[:MAX_CHARACTERS].rsplit("\n", 1)[0] + "\n... (the rest is left out)"
