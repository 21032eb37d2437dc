"""Running commands within limits."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

LIMITED: list[str] = []
"""What to put before a command. This process stays outside the limits, so it still works when they are used up."""


class Process(NamedTuple):
    pid: int
    name: str
    state: str
    group: int
    foreground: int
    """The group that its terminal's keys go to."""
    pages: int


def table() -> Iterator[Process]:
    for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError), open(f"/proc/{pid}/stat", errors="replace") as file:  # noqa: PTH123
            head, _, tail = file.read().rpartition(") ")
            fields = tail.split()
            yield Process(int(pid), head.partition("(")[2], fields[0], int(fields[2]), int(fields[5]), int(fields[21]))


def limit(seconds: int, memory: int, processes: int) -> None:
    LIMITED[:] = ["prlimit", f"--cpu={seconds}", f"--data={memory}", f"--nproc={processes}", "--core=0", "--"]
    threading.Thread(target=_watch_memory, args=[memory], daemon=True).start()


def _watch_memory(most: int) -> None:
    """The kernel's limit is for each process. This one is for their sum."""
    while True:
        time.sleep(0.2)
        others = [process for process in table() if process.pid != os.getpid()]
        if sum(process.pages for process in others) * os.sysconf("SC_PAGE_SIZE") > most:
            with suppress(ProcessLookupError):
                os.kill(max(others, key=lambda process: process.pages).pid, signal.SIGKILL)


def run(command: str, folder: str, seconds: float, output: int, background: bool) -> tuple[str, int | None, int]:
    """The output, the exit code (None if time ran out), and how many bytes of output were left out."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    process = subprocess.Popen(
        [*LIMITED, "bash", "-c", command],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL if background else subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    if process.stdout is None:
        return "", 0, 0
    pipe, kept, total, deadline = process.stdout.fileno(), b"", 0, time.monotonic() + seconds
    while time.monotonic() < deadline:
        ended = process.poll() is not None
        block = os.read(pipe, 2**20) if select.select([pipe], [], [], 0 if ended else 0.01)[0] else None
        kept, total = kept + (block or b"")[: output - len(kept)], total + len(block or b"")
        if ended:  # that read emptied the pipe; anything later comes from a background job
            break
        if block == b"":
            time.sleep(0.001)
    code = process.poll()
    if code is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    threading.Thread(target=_discard, args=[process.stdout], daemon=True).start()
    return kept.decode(errors="replace"), 128 - code if code and code < 0 else code, total - len(kept)


def _discard(pipe: IO[bytes]) -> None:
    """Closing the pipe at once would kill a background job at its next write."""
    with pipe:
        while pipe.read(2**16):
            pass


def reap() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
