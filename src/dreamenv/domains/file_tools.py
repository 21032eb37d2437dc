"""What SWE's file tools say, written once for the simulated files and the real ones."""

import posixpath
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import Any

import regex
from wcmatch import glob

from dreamenv.core.trajectory import Action
from dreamenv.core.written import compilable

TOOL_FOLDERS = (".git", ".hg", ".svn", ".venv", "node_modules", "__pycache__")
"""Ignored in any project, by the simulated tools and the real ones alike."""
GREP_SECONDS = 5
_GLOB = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX


class Unanswerable(Exception):
    """The answer depends on something that these files do not hold."""


class Refused(Exception):
    """The tool's own error."""


class FileTools(ABC):
    """Paths are relative to `_root`. Nothing here changes a file."""

    folders: frozenset[str]

    @property
    @abstractmethod
    def _root(self) -> str: ...

    @property
    @abstractmethod
    def _texts(self) -> Mapping[str, str]: ...

    @property
    @abstractmethod
    def _others(self) -> Collection[str]:
        """What exists but has no text here."""

    @abstractmethod
    def _known(self, given: str) -> str:
        """The path that the agent's spelling leads to."""

    @abstractmethod
    def _check_glob(self, pattern: str, prefix: str) -> None:
        """Raise if the pattern may match what is not held."""

    def _searched(self, path: str) -> str:
        return self._texts.get(path, "")

    def result(self, action: Action) -> str:
        tools: dict[str, Callable[..., str]] = {
            "read_file": self._read,
            "write_file": lambda file_path, content: f"Wrote {self._absolute(self._writable(file_path))}",
            "edit": lambda **arguments: f"Edited {self._absolute(self.edited(**arguments)[0])}",
            "list_directory": self._list,
            "glob": self._glob,
            "grep_search": self._grep,
        }
        if action.name not in tools:
            raise Unanswerable(f"{action.name} is not a file tool")
        return tools[action.name](**action.arguments)

    def _absolute(self, path: str) -> str:
        return posixpath.join(self._root, path) if path else self._root

    def _file(self, given: str) -> str:
        path = self._known(given)
        if path in self.folders:
            raise Refused(f"{self._absolute(path)} is a directory")
        if path not in self._texts:
            raise Refused(f"no such file: {self._absolute(path)}")
        return path

    def _writable(self, given: str) -> str:
        path = self._known(given)
        if path in self.folders:
            raise Refused(f"{self._absolute(path)} is a directory")
        for folder in folders_of(path):
            if folder in self._texts:
                raise Refused(f"{self._absolute(folder)} is not a directory")
        return path

    def _read(self, file_path: str, offset: int = 0, limit: int | None = None) -> str:
        lines = _lines(self._texts[self._file(file_path)])
        if offset and offset >= len(lines):
            raise Refused(f"offset {offset} is past the end of the file, which has {len(lines)} lines")
        return "".join(lines[int(offset) : limit and int(offset + limit)])

    def edited(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> tuple[str, str]:
        path = self._file(file_path)
        count = self._texts[path].count(old_string)
        if count == 0:
            raise Refused(f"old_string was not found in {self._absolute(path)}")
        if count > 1 and not replace_all:
            raise Refused(f"old_string occurs {count} times in {self._absolute(path)}; add context or set replace_all")
        return path, self._texts[path].replace(old_string, new_string)

    def _prefix(self, given: str) -> str:
        """What the paths inside a folder start with."""
        path = self._known(given)
        if path not in self.folders:
            raise Refused(f"no such directory: {self._absolute(path)}")
        return f"{path}/" if path else ""

    def _list(self, path: str = "") -> str:
        prefix = self._prefix(path)
        entries = (*self._texts, *self._others, *(f"{folder}/" for folder in self.folders if folder))
        names = {
            "".join(entry.removeprefix(prefix).partition("/")[:2]) for entry in entries if entry.startswith(prefix)
        }
        return "\n".join(sorted(names - {""})) or "(empty)"

    def _matching(self, pattern: str, prefix: str) -> list[str]:
        """Files under `prefix` that match, with or without text."""
        pattern = pattern.removeprefix(f"{self._absolute(prefix).rstrip('/')}/").removeprefix("./")
        if pattern.count("*") > 12 or pattern.count(",") > 30:
            raise Unanswerable("the pattern is too complex")
        if pattern.removeprefix("**/").startswith("!"):
            raise Unanswerable("a pattern cannot be negated")
        pattern = regex.sub(r"/(?:\.?/)+", "/", pattern)
        self._check_glob(pattern, prefix)
        paths = {*self._texts, *self._others}
        inside = [path.removeprefix(prefix) for path in paths if path.startswith(prefix) and not path.endswith("/")]
        try:
            return sorted(prefix + path for path in glob.globfilter(inside, pattern, flags=_GLOB))
        except Exception:  # wcmatch's error for too many expansions is private
            raise Unanswerable("the pattern is too complex") from None

    def _glob(self, pattern: str, path: str = "") -> str:
        return "\n".join(map(self._absolute, self._matching(pattern, self._prefix(path)))) or "No files found"

    def _grep(self, pattern: str, path: str = "", **only: Any) -> str:
        try:
            # grep's word edges, which Python would read as the brackets themselves.
            edged = regex.sub(r"\\.", lambda m: {r"\<": r"\m", r"\>": r"\M"}.get(m[0], m[0]), pattern)
            wanted = regex.compile(compilable(edged))
        except ValueError as error:
            raise Refused(f"invalid regular expression: {error.__context__ or error}") from None
        if (single := self._known(path)) in self._texts:
            paths = [single]
        else:
            names = only.get("glob", "*")
            paths = self._matching(names if "/" in names else f"**/{names}", self._prefix(path))
        found, deadline = [], time.monotonic() + GREP_SECONDS
        for file in paths:
            for number, line in enumerate(_lines(self._searched(file)), 1):
                line = line.removesuffix("\n").removesuffix("\r")
                try:
                    if wanted.search(line, timeout=max(deadline - time.monotonic(), 0.001)):
                        found.append(f"{self._absolute(file)}:{number}:{line}")
                except TimeoutError:
                    raise Refused("the search took too long; simplify the pattern") from None
        return "\n".join(found) or "No matches found"


def folders_of(path: str) -> set[str]:
    parts = path.split("/")
    return {"/".join(parts[:depth]) for depth in range(1, len(parts))}


def _lines(text: str) -> list[str]:
    """Split at newlines only, as editors number them."""
    return regex.findall(r"[^\n]*\n|[^\n]+", text)
