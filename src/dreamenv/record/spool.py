"""Gathering the parts of runs that are spread over many records, in any order, without holding them in memory."""

import json
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from dreamenv.record.formats.base import Entry, Part


class Spool:
    def __init__(self) -> None:
        # With no name, SQLite uses a private file that it unlinks at once, so nothing outlives the process.
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE parts (format, run, rank, entry)")
        self._db.execute("CREATE TABLE longer (format, run, name, PRIMARY KEY (format, run))")

    def add(self, format: int, part: Part, entry: Entry) -> None:
        stored = json.dumps([part.value, entry.place, str(entry.path), entry.container, entry.losses])
        self._db.execute("INSERT INTO parts VALUES (?, ?, ?, ?)", (format, ascii(part.run), part.order, stored))
        if part.belongs_to:
            names = (format, ascii(part.run), ascii(part.belongs_to))
            self._db.execute("INSERT OR IGNORE INTO longer VALUES (?, ?, ?)", names)

    def runs(self) -> Iterator[tuple[int, Iterator[Entry]]]:
        """Each run's format and parts, in the order in which the runs first appeared."""
        index = self._db.execute(
            "SELECT format, min(parts.rowid) OVER (PARTITION BY format, coalesce(name, run)) AS first, parts.rowid"
            " FROM parts LEFT JOIN longer USING (format, run) ORDER BY first, rank, parts.rowid"
        )
        for (format, _), rows in groupby(index, key=lambda row: row[:2]):
            yield format, (self._entry(row[2]) for row in rows)

    def _entry(self, number: int) -> Entry:
        [stored] = self._db.execute("SELECT entry FROM parts WHERE rowid = ?", (number,)).fetchone()
        value, place, path, container, losses = json.loads(stored)
        return Entry(value, place, Path(path), container, losses)

    def close(self) -> None:
        self._db.close()
