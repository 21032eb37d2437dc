"""Adding trajectories to a file that other processes may share, so that only its last line can ever be torn."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from dreamenv.core.errors import InputError
from dreamenv.core.files import json_or_none, require_file, validate, writing
from dreamenv.core.trajectory import Trajectory
from dreamenv.record.secrets import mask

_OPENING = '{"version": '


@contextmanager
def appending(path: Path) -> Iterator[Callable[[Trajectory], None]]:
    """A function that masks a trajectory's secrets and adds it. One that finds no room is tried again later."""

    def append(trajectory: Trajectory) -> None:
        waiting.append(mask(trajectory)[0].to_line().encode())
        flush()

    def flush() -> None:
        while waiting:
            with locked(path) as file:
                _add(file, path, waiting[0])
            waiting.popleft()

    waiting: deque[bytes] = deque()
    with writing(path):
        require_file(path)
        path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path) as file:
        _mend(file, path)
    yield append
    try:
        flush()
    except InputError as error:
        raise InputError(f"{error} Episodes not saved: {len(waiting)}.") from None


@contextmanager
def locked(path: Path) -> Iterator[BinaryIO]:
    """The file, unbuffered and made if need be, while no other process changes it."""
    with writing(path):
        if not path.exists():
            path.touch()
        with path.open("rb+", buffering=0) as file:
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX)
            yield file


@contextmanager
def only_run(path: Path) -> Iterator[None]:
    """For a command that does whatever its file lacks, since two of them would do it twice."""
    with writing(path):
        require_file(path)
        lock = FileLock(path.resolve().with_name(f".{path.resolve().name}.lock"), timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"{path}: another run is writing it. Wait, or choose another file with -o.") from None
    try:
        yield
    finally:
        lock.release()


def _add(file: BinaryIO, path: Path, line: bytes) -> None:
    file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
    if file.read(1) not in (b"", b"\n"):  # another process was killed as it wrote
        _mend(file, path)
    size, rest = file.seek(0, os.SEEK_END), memoryview(line)
    try:
        while rest:
            rest = rest[file.write(rest) :]
    except OSError:
        file.truncate(size)
        raise


def _mend(file: BinaryIO, path: Path) -> None:
    """Drop a torn last line, once the file has proved to be a recording."""
    last = written = b""
    with path.open("rb") as lines:
        for last in lines:
            written = last.removeprefix(b"\xef\xbb\xbf").strip() or written
    record = json_or_none(text := written.decode(errors="replace"))
    if isinstance(record, dict) and "turns" in record:
        validate(Trajectory, record, f"{path}: in the last line")
    elif record is not None or not text.startswith(_OPENING[: len(text)]):
        raise InputError(f"{path}: is not a recording, so nothing is added to it. Choose another file with -o.")
    if last and not last.endswith(b"\n"):
        size = file.seek(0, os.SEEK_END)
        file.write(b"\n") if record else file.truncate(size - len(last))
