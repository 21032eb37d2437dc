"""Filling the blanks of a command from what the workspace holds now."""

import posixpath
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from dreamenv.agents.explorers.shell.words import Words
from dreamenv.core.files import json_or_none
from dreamenv.record.sandbox import Entry

T = TypeVar("T")

_BLANK = re.compile(r"«(\D+?)(\d?)»")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# Blanks that stand for a text file, by the end of its path.
_TEXT_FILES = {
    **{suffix: rf"\.{suffix}" for suffix in ("csv", "tsv", "json", "jsonl", "log", "md", "sh", "js", "c", "pl", "sql")},
    "file": "",
    "py": r"(?<!__)\.py",
    "test": r"test_\w+\.py",
    "txt": r"\.(?:txt|list|dat)",
    "conf": r"\.(?:conf|cfg|ini|toml|properties)",
    "yaml": r"\.ya?ml",
    "code": r"\.(?:py|js|ts|c|go|rs|java|rb|pl|sh)",
}
_BINARY_FILES = {"gz": r"(?<!\.tar)\.gz", "tar": r"\.tar(?:\.gz)?", "zip": r"\.zip", "db": r"\.db"}


class Unfit(Exception):
    """The workspace has nothing that fits a blank."""


@dataclass
class Blanks:
    """For one command and its follow-ups. A blank keeps its value, and «file2» is another file than «file»."""

    words: Words
    entries: Mapping[str, Entry]
    root: str
    folder: str = ""
    """The working directory, relative to the root."""
    changed: Sequence[str] = ()
    """Paths to come back to more often than to others."""
    paths: dict[str, str] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)

    def fill(self, template: str) -> str:
        # Files first, since the other blanks look into them.
        for blank in sorted(_BLANK.finditer(template), key=lambda blank: blank[1] not in _TEXT_FILES):
            if blank[0] not in self.values:
                path = self.path(blank[1], blank[2])
                self.values[blank[0]] = self.value(blank[1]) if path is None else shlex.quote(self.spelt(path))
        filled = _BLANK.sub(lambda blank: self.values[blank[0]], template)
        return re.sub(r"^\./(?=\.{0,2}/)", "", filled)  # a script's path may need no ./

    def spelt(self, path: str) -> str:
        whole = posixpath.join(self.root, path).rstrip("/")
        near = posixpath.relpath(whole, posixpath.join(self.root, self.folder))
        if self.words.chance(0.4 if near.startswith("..") else 0.03):
            return whole
        return f"./{near}" if near.startswith("-") or (near[0] != "." and self.words.chance(0.03)) else near

    def pick(self, options: Sequence[T]) -> T:
        if not options:
            raise Unfit
        return self.words.choice(options)

    def path(self, kind: str, number: str = "") -> str | None:
        """The path, relative to the root, that a blank stands for. None for a blank that is not a path."""
        if kind + number not in self.paths:
            path = self._new_path(kind) if kind in ("new", "newdir", "missing") else self._existing_path(kind)
            if path is None:
                return None
            self.paths[kind + number] = path
        return self.paths[kind + number]

    def _existing_path(self, kind: str) -> str | None:
        tests: dict[str, Callable[[str, Entry], object]] = {
            "dir": lambda path, entry: entry.kind == "folder" and not f"{self.folder}/".startswith(f"{path}/"),
            "link": lambda path, entry: entry.kind == "link",
            "script": lambda path, entry: entry.content.startswith("#!") and entry.mode & 0o100,
            "numbers": lambda path, entry: entry.kind == "text" and re.fullmatch(r"(?:[\d.]+\n)+", entry.content),
        }
        if kind in _TEXT_FILES or kind in _BINARY_FILES:
            ending, wanted = (_TEXT_FILES | _BINARY_FILES)[kind], "text" if kind in _TEXT_FILES else "binary"
            tests[kind] = lambda path, entry: entry.kind == wanted and re.search(f"{ending}$", path)
        if kind not in tests:
            return None
        fits = [
            path
            for path, entry in self.entries.items()
            if tests[kind](path, entry) and path.isprintable() and path not in (".git", *self.paths.values())
        ]
        if self.words.chance(0.85):  # there is little to learn from an empty file
            fits = [path for path in fits if self.entries[path].content] or fits
        again = [path for path in self.changed[-6:] if path in fits]
        near = [path for path in fits if path.startswith(f"{self.folder}/")]
        return self.pick((self.words.chance(0.35) and again) or (self.words.chance(0.8) and near) or fits)

    def _new_path(self, kind: str) -> str:
        folders = [path for path, entry in self.entries.items() if entry.kind == "folder" and path != ".git"]
        folder = self.pick(folders) if folders and self.words.chance(0.2) else self.folder
        name = (
            "{folder}|{nouns}|{stem}" if kind == "newdir" else "{stem}.txt|{stem}.txt|{noun}.out|{stem}.md|{noun}.tmp"
        )
        path = posixpath.join(folder, self.words.one(name))
        if kind == "missing" and self.words.chance(0.6):
            real = self.pick(list(self.entries))
            gone = [path for path in self.changed if path not in self.entries]
            slips = [self.misspelt(real), posixpath.join(self.folder, posixpath.basename(real)), *gone]
            path = self.pick([slip for slip in slips if slip not in self.entries])
        if path in self.entries or not path.isprintable():
            raise Unfit
        return path

    def misspelt(self, text: str) -> str:
        at = self.pick([at for at in range(1, len(text) - 1) if text[at : at + 2].isalpha()])
        slips = (text[at + 1], text[at + 1] + text[at], text[at] * 2 + text[at + 1])
        return text[:at] + self.words.choice(slips) + text[at + 2 :]

    @property
    def text(self) -> str:
        """Of the first file named, or else of any."""
        named = [path for path in self.paths.values() if path in self.entries and self.entries[path].kind == "text"]
        return self.entries[named[0] if named else str(self.path("file"))].content

    def value(self, kind: str) -> str:
        patterns = {
            "word": r"[A-Za-z]{3,20}",
            "figure": r"\d{1,9}",
            "name": r"(?m)^([A-Za-z_]\w*) ?[=:]",
            "function": r"(?:def|function|func|fn|class) (\w+)",
            "table": r"CREATE TABLE (\w+)",
        }
        if kind in patterns:
            return str(self.pick(re.findall(patterns[kind], self.text[:5000])))
        makers: dict[str, Callable[[], object]] = {
            "n": lambda: self.words.randint(1, 5),
            "line": lambda: self.words.randint(1, max(self.text.count("\n"), 1)),
            "later": lambda: int(self.values["«line»"]) + self.words.randint(1, 4),
            "ext": lambda: self.pick(re.findall(r"(?m)\w\.(\w+)$", "\n".join(self.entries))),
            "here": lambda: self.pick(re.findall(r"(?m)^[^/\n]*\w\.(\w+)$", "\n".join(self._below()))),
            "module": self._module,
            "column": lambda: self.pick(range(len(self._cells()))) + 1,
            "amounts": lambda: self.pick([at for at, cell in enumerate(self._cells(), 1) if _NUMBER.fullmatch(cell)]),
            "key": lambda: self._key(json_or_none(self.text) or json_or_none(self.text.partition("\n")[0])),
            "field": lambda: self._key(self.pick(rows) if isinstance(rows := json_or_none(self.text), list) else None),
            "git": lambda: self.pick(["git"] * (".git" in self.entries)),
            "nogit": lambda: self.pick(["git"] * (".git" not in self.entries)),
            "target": lambda: self.pick(re.findall(r"(?m)^(\w+):", self._makefile())),
            "unittest": lambda: self.pick(["unittest" for path in self.entries if "test_" in path and not self.folder]),
            "typo": lambda: self.misspelt(self.words.one("grep|mkdir|python3|touch|clear|head|sort|echo|find|chmod")),
        }
        return str(makers[kind]()) if kind in makers else self.words[kind]

    def _below(self) -> list[str]:
        prefix = f"{self.folder}/" if self.folder else ""
        return [path.removeprefix(prefix) for path in self.entries if path.startswith(prefix)]

    def _module(self) -> str:
        """The dotted name of a Python file."""
        path = str(self.path("py"))
        return self.pick([path[:-3].replace("/", ".")] * (not self.folder and bool(re.fullmatch(r"[\w/]+\.py", path))))

    def _makefile(self) -> str:
        entry = self.entries.get(posixpath.join(self.folder, "Makefile"))
        return entry.content if entry else ""

    def _cells(self) -> list[str]:
        return re.split(r"[,\t]", self.pick(self.text.splitlines()[1:2]))

    def _key(self, value: Any) -> str:
        return str(self.pick([key for key in value if key.isidentifier()] if isinstance(value, dict) else []))
