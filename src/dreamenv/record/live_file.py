"""A trajectory that is whole in its file after every turn, for a process that may be killed at any time."""

import json
import os
from pathlib import Path

from pydantic import JsonValue

from dreamenv.core.trajectory import Trajectory, Turn
from dreamenv.record.appending import locked
from dreamenv.record.secrets import mask

_END = b"]}\n"


class LiveFile:
    """Keeps the turns last in the file's last line, so that adding one rewrites only the closing brackets."""

    def __init__(self, path: Path, domain: str, from_start: bool) -> None:
        self._path = path
        self._run = Trajectory(domain=domain, from_start=from_start, turns=[])
        self._telling: list[Turn] = []
        """The turns that gave a secret away. A later turn may repeat it in a form that no detector knows."""
        self._secrets = 0
        self._begins = self._ends = path.stat().st_size if path.exists() else 0

    def describe(self, meta: dict[str, JsonValue]) -> None:
        if meta != self._run.meta:
            self._run = self._run.model_copy(update={"meta": meta})
            if self._run.turns:
                self._save(None)

    def add(self, turn: Turn) -> None:
        self._save(turn)

    def lose_track(self) -> None:
        """The turns from here on do not follow exactly from those before."""
        if self._run.from_start:
            self._begin_another()

    def _begin_another(self) -> None:
        self._run = self._run.model_copy(update={"from_start": False, "turns": []})

    def _save(self, turn: Turn | None) -> None:
        with locked(self._path) as file:
            size = file.seek(0, os.SEEK_END)
            if size != self._ends:  # another session is recording, and perhaps writing
                self._begin_another()
            if not self._run.turns:
                self._begins = size
            if turn or self._run.turns:
                offset, data = self._change(turn)
                self._ends = _replace_from(file.fileno(), offset, data)

    def _change(self, turn: Turn | None) -> tuple[int, bytes]:
        """Where the file changes, and what it holds from there on."""
        if turn:
            self._run.turns.append(turn)
            masked, secrets = mask(Trajectory(domain=self._run.domain, turns=[*self._telling, turn]))
            if secrets > self._secrets:  # which earlier turns may hold too
                self._telling.append(turn)
                self._secrets = secrets
            elif len(self._run.turns) > 1:
                return self._ends - len(_END), b", " + _dump(masked.turns[-1]) + _END
        run = mask(self._run.model_copy(update={"turns": [*self._telling, *self._run.turns]}))[0]
        head = json.dumps({"version": run.version, **run.model_dump(exclude_defaults=True, exclude={"turns"})})
        turns = b", ".join(map(_dump, run.turns[len(self._telling) :]))
        return self._begins, f'{head[:-1]}, "turns": ['.encode() + turns + _END


def _dump(turn: Turn) -> bytes:
    return json.dumps(turn.model_dump(exclude_defaults=True)).encode()


def _replace_from(file: int, offset: int, data: bytes) -> int:
    """Returns the new size. On a full disk, the file is left as it was."""
    old = os.pread(file, os.fstat(file).st_size - offset, offset)
    try:
        written = 0
        while written < len(data):
            written += os.pwrite(file, data[written:], offset + written)
    except OSError:
        data = old
        os.pwrite(file, old, offset)
        raise
    finally:
        os.ftruncate(file, offset + len(data))
    return offset + len(data)
