"""Files, as seen from inside. A link can lead nowhere but to the sandbox's own folders."""

from __future__ import annotations

import os
import stat
import zlib
from pathlib import Path
from typing import Any

FILE_TIME = 1_709_285_400  # 2024-03-01 09:30 UTC
MAX_FILE_BYTES = 2**20
MAX_TOTAL_BYTES = 128 * 2**20
MAX_ENTRIES = 250_000


def populate(root: str, files: dict[str, str]) -> None:
    for name, text in files.items():
        path = Path(root, name)
        if name.endswith("/"):
            path.mkdir(parents=True, exist_ok=True)
        else:
            write(str(path), text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)  # a world holds no modes
    for path in (Path("/tmp"), Path.home(), Path(root), *Path(root).rglob("*")):
        os.utime(path, (FILE_TIME, FILE_TIME))


def write(path: str, text: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    # Not blocking, in case it is a pipe.
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NONBLOCK, 0o666), "wb") as file:
        file.write(text.encode())


def scan(path: str, depth: int, contents: bool, skip: list[str]) -> tuple[str, dict[str, list[Any]]]:
    """Where `path` leads, and what is above, at and below it. Folders named in `skip` are listed but not entered."""
    top = Path(os.path.realpath(path))
    entries = {_name(folder): _entry(folder, False) for folder in top.parents if os.path.lexists(folder)}
    pending, total = [(top, 0)] if os.path.lexists(top) else [], 0
    while pending:
        place, level = pending.pop()
        try:
            entry = entries[_name(place)] = _entry(place, contents)
            closed = place.name in skip or str(place) in ("/proc", "/dev")
            if entry[0] == "folder" and level < depth and not (level and closed):
                pending += [(child, level + 1) for child in place.iterdir()]
        except OSError:
            if place == top:
                raise
            continue  # gone since it was listed, or closed to us
        total += len(entry[1])
        if total > MAX_TOTAL_BYTES or len(entries) > MAX_ENTRIES:
            raise ValueError(f"over {MAX_ENTRIES:,} entries or {MAX_TOTAL_BYTES // 2**20} MiB of text")
    return _name(top), entries


def _entry(path: Path, contents: bool) -> list[Any]:
    status = path.lstat()
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        return ["folder", "", mode]
    if stat.S_ISLNK(status.st_mode):
        return ["link", _name(path.readlink()), mode]
    if not (contents and stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK)):
        return ["unread", "", mode]
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
        if len(data) <= MAX_FILE_BYTES and b"\0" not in data:
            try:
                return ["text", data.decode(), mode]
            except UnicodeDecodeError:
                pass
        checksum = zlib.crc32(data)
        for block in iter(lambda: file.read(MAX_FILE_BYTES), b""):
            checksum = zlib.crc32(block, checksum)
    return ["large" if len(data) > MAX_FILE_BYTES else "binary", f"{status.st_size}:{checksum:08x}", mode]


def _name(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")
