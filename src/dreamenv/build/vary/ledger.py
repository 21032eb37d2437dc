"""A batch's folder and its account, `vary.jsonl`: the recipe, then a line for each world that was tried."""

import re
from collections.abc import Iterable
from pathlib import Path

from dreamenv.core.errors import InputError
from dreamenv.core.files import json_or_none, read_text, validate, write_text, writing
from dreamenv.core.trajectory import Record, Version

DUPLICATE = "a duplicate"
_OURS = re.compile(r"vary-(\d{4,9})\.(?:yaml|traces\.jsonl)")


class Mark(Record):
    """What is known of a task that was kept."""

    name: str
    shape: str
    problem: str
    """Equal for tasks that differ only in renaming, wording and faults."""
    content: str
    """Equal for duplicates."""
    difficulty: str
    faults: list[str]
    used_model: bool
    reworded: bool


class Entry(Record):
    number: int
    seed: str
    file: str | None
    tasks: list[Mark]
    dropped: dict[str, int]


class _Heading(Record):
    version: Version = 1
    recipe: str


class Ledger:
    def __init__(self, folder: Path, recipe: str, inputs: Iterable[Path], force: bool) -> None:
        """Raises `InputError`, before anything is changed, if a file is in the way."""
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder}: is not a folder. Give -o a folder.")
        self.folder, self.path, self._heading = folder, folder / "vary.jsonl", _Heading(recipe=recipe)
        present = {
            path: int(found[1]) for path in sorted(folder.glob("vary-*")) if (found := _OURS.fullmatch(path.name))
        }
        resolved = {path.resolve() for path in inputs}
        for path in (path for path in (self.path, *present) if path.resolve() in resolved):
            raise InputError(f"{path}: is one of the seeds. Choose another folder with -o.")
        self.entries = self._read(bool(present)) if self.path.exists() and not force else {}
        for path, number in present.items():
            if force and path.is_file():
                with writing(path):
                    path.unlink()
            elif number not in self.entries or not self.entries[number].file:
                raise self._in_the_way(path)
        self.tidy()

    def world(self, number: int) -> Path:
        return self.folder / f"vary-{number:04}.yaml"

    def is_done(self, number: int) -> bool:
        return number in self.entries and (not self.entries[number].file or self.world(number).exists())

    def add(self, entry: Entry) -> None:
        """Before the world's files are written, so that none is ever there without its line."""
        with writing(self.path), self.path.open("a", encoding="utf-8", newline="\n") as file:
            file.write(entry.model_dump_json() + "\n")
        self.entries[entry.number] = entry

    def tidy(self) -> None:
        lines = [self._heading, *(self.entries[number] for number in sorted(self.entries))]
        write_text(self.path, (line.model_dump_json() + "\n" for line in lines))

    def _read(self, has_worlds: bool) -> dict[int, Entry]:
        *whole, last = read_text(self.path).split("\n")
        whole += [last] if json_or_none(last) else []  # or else it was torn by a crash
        first, *lines = [json_or_none(line) for line in whole if line.strip()] or [None]
        if isinstance(first, dict) and "recipe" in first:
            validate(_Heading, first, f"{self.path}:1")
        if first != self._heading.model_dump():
            if not has_worlds and isinstance(first, dict) and first.keys() == _Heading.model_fields.keys():
                return {}  # a batch that gave nothing
            raise self._in_the_way(self.path)
        entries = (validate(Entry, line, f"{self.path}:{number}") for number, line in enumerate(lines, 2))
        return {entry.number: entry for entry in entries}

    @staticmethod
    def _in_the_way(path: Path) -> InputError:
        return InputError(
            f"{path}: exists already, and is not from these seeds and options. Choose another folder, or pass --force."
        )
