"""Many worlds at once. Each is written whole or not at all, so a batch that was stopped can go on."""

import asyncio
from collections.abc import Callable, Sequence

from dreamenv.build.fiction.brief import write_spec
from dreamenv.build.fiction.invent import Order, invent
from dreamenv.build.workers import workers
from dreamenv.core.protocols import Model

WORLDS_FOR_A_PROCESS = 10
"""Fewer are made sooner than a process starts."""
SPECS_AT_ONCE = 8


def invent_all(orders: Sequence[Order], on_done: Callable[[], None], jobs: int | None = None) -> None:
    """With no model, on `jobs` processes: by default one for each core."""
    with workers(jobs, len(orders) // WORLDS_FOR_A_PROCESS) as each:
        for _ in each(_invent, orders):
            on_done()


def _invent(order: Order) -> None:
    """Returns nothing, so that no world is sent between processes."""
    invent(order)


async def invent_from_briefs(orders: Sequence[Order], on_done: Callable[[], None], model: Model) -> None:
    """After a failure no further world is begun, but those under way are finished, since their replies are paid for."""
    waiting = list(reversed(orders))

    async def work() -> None:
        try:
            while waiting:
                order = waiting.pop()
                invent(order, await write_spec(model, order.brief, order.seed))
                on_done()
        finally:
            waiting.clear()

    try:
        for failure in await asyncio.gather(*(work() for _ in range(SPECS_AT_ONCE)), return_exceptions=True):
            if failure:
                raise failure
    finally:
        await model.aclose()
