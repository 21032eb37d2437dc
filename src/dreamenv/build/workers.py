"""Making many worlds on several cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from dreamenv.core.errors import DreamenvError


@contextmanager
def workers(jobs: int | None, most: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` that runs on `jobs` processes, by default one for each core, but on no more than `most`."""
    jobs = min(jobs or os.cpu_count() or 1, most)
    if jobs < 2:
        yield map
        return
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _follow_parent) as pool:
        try:
            yield pool.map if sys.platform == "win32" else partial(_map_unheard, pool)
        except BrokenExecutor:
            raise DreamenvError("A worker process died. Run this again to go on, perhaps with fewer --jobs.") from None
        finally:
            pool.shutdown(cancel_futures=True)


def _map_unheard(pool: ProcessPoolExecutor, *work: Any) -> Iterator[Any]:
    """Workers begin with Ctrl-C held back, or one that was still importing would show a traceback."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return pool.map(*work)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent() -> None:
    """Ctrl-C is the parent's to act on. If it is killed outright, a worker would otherwise wait for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
