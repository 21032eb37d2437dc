"""Many worlds at once. Each is written whole or not at all, so a batch that was stopped can go on."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from dreamenv.build.fiction.brief import write_spec
from dreamenv.build.fiction.invent import Order, invent
from dreamenv.core.errors import DreamenvError
from dreamenv.core.protocols import Model

WORLDS_FOR_A_PROCESS = 10
"""Fewer are made sooner than a process starts."""
SPECS_AT_ONCE = 8


def invent_all(orders: Sequence[Order], on_done: Callable[[], None], jobs: int | None = None) -> None:
    """With no model, on `jobs` processes: by default one for each core."""
    jobs = min(jobs or os.cpu_count() or 1, len(orders) // WORLDS_FOR_A_PROCESS)
    if jobs < 2:
        for order in orders:
            invent(order)
            on_done()
        return
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _follow_parent) as pool:
        try:
            for _ in pool.map(_invent, orders):
                on_done()
        except BrokenExecutor:
            raise DreamenvError("A worker process died. Run this again to go on, perhaps with fewer --jobs.") from None
        finally:
            pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Ctrl-C is the parent's to act on. If it is killed outright, a worker would otherwise wait for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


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
