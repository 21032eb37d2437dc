"""Several workers on one queue of work."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any


async def run_workers(work: Callable[[], Coroutine[Any, Any, None]], count: int) -> None:
    """The first failure cancels the others, and is raised as itself rather than in a group."""
    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(count):
                workers.create_task(work())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
