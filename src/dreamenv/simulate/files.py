"""SWE's file tools, answered exactly from the world's files for as long as those are certain."""

import posixpath
import time
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any, Self

import regex
from wcmatch import glob

from dreamenv.core.trajectory import Action, Observation, Turn
from dreamenv.core.world import World

GREP_SECONDS = 5
_GLOB = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX


class _Unsure(Exception):
    """The answer depends on something that the world does not hold."""


class _Refused(Exception):
    """The tool's own error."""


@dataclass(frozen=True)
class Files:
    world: World
    base: Mapping[str, str]
    folders: frozenset[str]
    written: Mapping[str, str] = field(default_factory=dict)
    certain: frozenset[str] | None = None
    """The only paths still known, once something other than a file tool has written. Until then, None."""

    @classmethod
    def of(cls, world: World) -> Self:
        files = world.files or {}
        folders = {folder for path in (*files, *world.left_out) for folder in _folders_of(path)}
        return cls(
            world, {path: text for path, text in files.items() if not path.endswith("/")}, frozenset({"", *folders})
        )

    def answer(self, action: Action) -> Observation | None:
        tools: dict[str, Callable[..., str]] = {
            "read_file": self._read,
            "write_file": lambda file_path, content: f"Wrote {self._absolute(self._writable(file_path))}",
            "edit": lambda **arguments: f"Edited {self._absolute(self._edited(**arguments)[0])}",
            "list_directory": self._list,
            "glob": self._glob,
            "grep_search": self._grep,
        }
        if action.name not in tools:
            return None
        try:
            return Observation(text=tools[action.name](**action.arguments), source="known", origin="derived")
        except _Refused as refusal:
            return Observation(text=f"Error: {refusal}", is_error=True, source="known", origin="derived")
        except _Unsure:
            return None

    def last_known(self, action: Action) -> Observation | None:
        """What the answer would be if nothing had changed behind the file tools' back."""
        return replace(self, certain=None, world=self.world.model_copy(update={"left_out": {}})).answer(action)

    def after_write(self, turn: Turn) -> Self:
        name, arguments, derived = turn.action.name, turn.action.arguments, turn.observation.origin == "derived"
        files = self if derived else self.doubted()
        if name not in ("write_file", "edit") or not turn.observation.text.startswith(("Wrote ", "Edited ")):
            return files
        try:
            if name == "edit":
                path, text = replace(self, certain=None)._edited(**arguments)
            else:
                path, text = self._relative(arguments["file_path"]), arguments["content"]
        except (_Unsure, _Refused):
            return files
        # An edit to a doubtful file improves the last known text without making it certain.
        certain = files.certain if files.certain is None or name == "edit" else frozenset({path})
        return replace(
            files, written={**self.written, path: text}, folders=self.folders | _folders_of(path), certain=certain
        )

    def doubted(self) -> Self:
        return replace(self, certain=frozenset())

    @property
    def _texts(self) -> Mapping[str, str]:
        return ChainMap(self.written, self.base)  # type: ignore[arg-type]

    def _absolute(self, path: str) -> str:
        return posixpath.join(self.world.root, path) if path else self.world.root

    def _relative(self, given: str) -> str:
        full = PurePosixPath(self.world.root, given)
        # `..` may pass through a link or a missing folder, and `~` is for the tool to expand or not.
        if ".." in full.parts or given.startswith("~") or "\0" in given or not full.is_relative_to(self.world.root):
            raise _Unsure
        return "/".join(full.relative_to(self.world.root).parts)

    def _known(self, given: str) -> str:
        """The relative path, if what is there (or that nothing is) is certain."""
        path, left_out = self._relative(given), self.world.left_out
        if self.certain is not None and path not in self.certain:
            raise _Unsure
        hidden = any(f"{folder}/" in left_out or folder in left_out for folder in _folders_of(f"{path}/"))
        if path not in self.written and (hidden or (given.endswith("/") and path not in self.folders)):
            raise _Unsure
        return path

    def _file(self, given: str) -> str:
        path = self._known(given)
        if path in self.folders:
            raise _Refused(f"{self._absolute(path)} is a directory")
        if path not in self._texts:
            raise _Refused(f"no such file: {self._absolute(path)}")
        return path

    def _writable(self, given: str) -> str:
        path = self._known(given)
        if path in self.folders:
            raise _Refused(f"{self._absolute(path)} is a directory")
        for folder in _folders_of(path):
            if folder in self._texts:
                raise _Refused(f"{self._absolute(folder)} is not a directory")
        return path

    def _read(self, file_path: str, offset: int = 0, limit: int | None = None) -> str:
        lines = _lines(self._texts[self._file(file_path)])
        if offset and offset >= len(lines):
            raise _Refused(f"offset {offset} is past the end of the file, which has {len(lines)} lines")
        return "".join(lines[int(offset) : limit and int(offset + limit)])

    def _edited(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> tuple[str, str]:
        path = self._file(file_path)
        count = self._texts[path].count(old_string)
        if count == 0:
            raise _Refused(f"old_string was not found in {self._absolute(path)}")
        if count > 1 and not replace_all:
            raise _Refused(f"old_string occurs {count} times in {self._absolute(path)}; add context or set replace_all")
        return path, self._texts[path].replace(old_string, new_string)

    def _prefix(self, given: str) -> str:
        """What the paths inside a folder start with."""
        path = self._known(given)
        if path not in self.folders:
            raise _Refused(f"no such directory: {self._absolute(path)}")
        return f"{path}/" if path else ""

    def _list(self, path: str = "") -> str:
        prefix = self._prefix(path)
        entries = (*self._texts, *self.world.left_out, *(f"{folder}/" for folder in self.folders if folder))
        names = {
            "".join(entry.removeprefix(prefix).partition("/")[:2]) for entry in entries if entry.startswith(prefix)
        }
        return "\n".join(sorted(names - {""})) or "(empty)"

    def _matching(self, pattern: str, prefix: str) -> list[str]:
        """Files under `prefix` that match, those that were left out included."""
        pattern = pattern.removeprefix(f"{self._absolute(prefix).rstrip('/')}/").removeprefix("./")
        parts = set(regex.split(r"[/{},]", pattern))
        for path, reason in self.world.left_out.items():
            may_hold_files = path.startswith(prefix) and (path.endswith("/") or reason == "link")
            if may_hold_files and (reason not in ("ignored", "link") or PurePosixPath(path).name in parts):
                raise _Unsure
        if pattern.startswith(("/", "~")) or ".." in parts or pattern.count("*") > 12 or pattern.count(",") > 30:
            raise _Unsure
        paths = {*self._texts, *self.world.left_out}
        inside = [path.removeprefix(prefix) for path in paths if path.startswith(prefix) and not path.endswith("/")]
        try:
            return sorted(prefix + path for path in glob.globfilter(inside, pattern, flags=_GLOB))
        except Exception:  # wcmatch's error for too many expansions is private
            raise _Unsure from None

    def _glob(self, pattern: str, path: str = "") -> str:
        return "\n".join(map(self._absolute, self._matching(pattern, self._prefix(path)))) or "No files found"

    def _grep(self, pattern: str, path: str = "", **only: Any) -> str:
        try:
            wanted = regex.compile(pattern)
        except regex.error as error:
            raise _Refused(f"invalid regular expression: {error}") from None
        if (single := self._known(path)) in self._texts:
            paths = [single]
        else:
            names = only.get("glob", "*")
            paths = self._matching(names if "/" in names else f"**/{names}", self._prefix(path))
        found, deadline = [], time.monotonic() + GREP_SECONDS
        for file in paths:
            if file not in self._texts and self.world.left_out[file] not in ("ignored", "binary", "link"):
                raise _Unsure
            for number, line in enumerate(_lines(self._texts.get(file, "")), 1):
                line = line.removesuffix("\n").removesuffix("\r")
                try:
                    if wanted.search(line, timeout=max(deadline - time.monotonic(), 0.001)):
                        found.append(f"{self._absolute(file)}:{number}:{line}")
                except TimeoutError:
                    raise _Refused("the search took too long; simplify the pattern") from None
        return "\n".join(found) or "No matches found"


def _folders_of(path: str) -> set[str]:
    parts = path.split("/")
    return {"/".join(parts[:depth]) for depth in range(1, len(parts))}


def _lines(text: str) -> list[str]:
    """Split at newlines only, as editors number them."""
    return regex.findall(r"[^\n]*\n|[^\n]+", text)
