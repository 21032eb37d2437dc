"""The SQLite file that holds an invented world: how it is marked, opened and checked."""

import hashlib
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from dreamenv.core.errors import InputError

APPLICATION = int.from_bytes(b"drmv")
VERSION = 1
_REMEDY = "Make it again with `dreamenv world invent --force`."


def seal(database: sqlite3.Connection, about: Mapping[str, str]) -> None:
    """Mark a finished database with its format, how it was made, and a digest of its pages."""
    database.execute(f"PRAGMA application_id = {APPLICATION}")
    database.execute(f"PRAGMA user_version = {VERSION}")
    database.execute("CREATE TABLE _about (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")
    database.executemany("INSERT INTO _about VALUES (?, ?)", {**about, "content": _content(database)}.items())


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            yield database
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be read as a world's database: {error}. {_REMEDY}") from None


def read_about(path: Path) -> dict[str, str]:
    """What `seal` was told, and the digest under `content`. Raises `InputError` unless the file is sound."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Keep a world's database beside its world file.")
    with reading(path) as database:
        (application,) = database.execute("PRAGMA application_id").fetchone()
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if application != APPLICATION:
            raise InputError(f"{path}: is not a database that `dreamenv world invent` wrote.")
        if version != VERSION:
            raise InputError(f"{path}: this dreamenv reads version {VERSION}, not {version}. Upgrade dreamenv.")
        about = dict(database.execute("SELECT name, value FROM _about"))
        if database.execute("PRAGMA quick_check").fetchone() != ("ok",) or about.get("content") != _content(database):
            raise InputError(f"{path}: is damaged, or its pages were edited. {_REMEDY}")
    return about


def _content(database: sqlite3.Connection) -> str:
    content = hashlib.blake2b(digest_size=16)
    for page in database.execute("SELECT * FROM _pages ORDER BY id"):
        content.update("\0".join(map(str, page)).encode())
    return content.hexdigest()
