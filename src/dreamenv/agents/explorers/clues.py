"""Values that a tool server has shown, filed under what they seem to be."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from dreamenv.core.files import json_or_none
from dreamenv.core.outcomes import is_error
from dreamenv.core.schemas import json_values
from dreamenv.core.trajectory import Turn

MAX_READ = 20_000
"""Characters of a result that are searched for clues."""

_SYNONYMS = {
    **dict.fromkeys(("from", "to", "entity"), "name"),
    **dict.fromkeys(("source", "destination", "directory", "dir", "folder", "file", "filename"), "path"),
    **dict.fromkeys(("commit", "sha", "hash", "ref", "target", "contain"), "revision"),
}
_PATTERNS = {
    "path": re.compile(r"(?:^/(?=\w)[\w./-]+$)|(?<=^\t)[\w./-]+$|(?<=modified:   )[\w./-]+$", re.M),
    "revision": re.compile(r"\b[0-9a-f]{40}\b"),
}
_WORD = re.compile(r"\b[A-Za-z]{4,15}\b")
_FIELD = re.compile(r"^(\w[\w ]{0,20}): ['\"]?([^'\"\n]{1,80})['\"]?$", re.M)
_SELECTED = re.compile(r"SELECT \* FROM (\w+)")
_ENTRY = re.compile(r"^(?:\[\w+\] |[*-] |  )?(\w[\w./-]*)$", re.M)


def words(name: str) -> list[str]:
    """Of a name in any style, in lower case and the singular."""
    found = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    return [re.sub(r"(?<=..[^su])s$", "", re.sub(r"ies$", "y", word)) for word in found] or [name]


def kind(name: str) -> str:
    last = words(name)[-1]
    return _SYNONYMS.get(last, last)


class Clues:
    def __init__(self) -> None:
        self._values: defaultdict[str, list[Any]] = defaultdict(list)
        self.records: list[dict[str, Any]] = []
        self.texts: dict[str, str] = {}
        """The content last seen at each path."""
        self.columns: dict[str, list[str]] = {}

    def under(self, label: str) -> list[Any]:
        return self._values[label]

    def for_argument(self, name: str) -> list[Any]:
        """Those seen under this very name, or else under one like it. The latest are last."""
        parts = words(name)
        labels = ("_".join(parts), parts[0] if parts[-1] == "name" else "", "branch" * ("branch" in parts), kind(name))
        return next((self._values[label] for label in labels if self._values[label]), [])

    def learn(self, turn: Turn) -> None:
        if turn.observation.is_error or is_error(turn.observation.text):
            return
        text, arguments, about = turn.observation.text[:MAX_READ], turn.action.arguments, words(turn.action.name)
        if isinstance(data := _data(text), dict | list):
            describes = self._learn_table(data, arguments)
            self._walk(data, "" if describes else about[-1], "", True)
        else:
            for field, value in _FIELD.findall(text):
                self._add("_".join(words(field)), value)
            self._learn_entries(text, arguments.get("path"), about)
        for label, pattern in _PATTERNS.items():
            for value in pattern.findall(text)[:50]:
                self._add(label, value)
        if {"delete", "remove"} & set(about):
            self._forget(arguments.values())
        else:
            self._walk(arguments, "", "", False)
        if {"write", "edit"} & set(about):
            self.texts.pop(str(arguments.get("path")), None)
        if {"move", "rename"} & set(about):
            self._forget([arguments.get("source")])
        if created := re.match(r"CREATE TABLE (\w+)", str(arguments.get("query"))):
            self._add("table_name", created[1])

    def _forget(self, arguments: Iterable[Any]) -> None:
        gone = [value for one in arguments for value in (one if isinstance(one, list) else [one])]
        for values in self._values.values():
            values[:] = [value for value in values if value not in gone]

    def _learn_table(self, data: Any, arguments: dict[str, Any]) -> bool:
        """Note a table's columns, from its description or its rows. True for a description."""
        rows = [row for row in data if isinstance(row, dict)]
        if isinstance(table := arguments.get("table_name"), str):
            self.columns[table] = [str(row["name"]) for row in rows if "name" in row]
            return True
        if rows and (selected := _SELECTED.match(str(arguments.get("query")))):
            self.columns[selected[1]] = list(map(str, rows[0]))
        return False

    def _learn_entries(self, text: str, path: Any, about: list[str]) -> None:
        if isinstance(path, str) and "read" in about and "media" not in about:
            self.texts[path] = text
        if {"read", "get", "show"} & set(about):
            self._add_words(text)
        elif {"list", "branch"} & set(about):
            for entry in _ENTRY.findall(text):
                if isinstance(path, str):
                    self._add("path", posixpath.join(path, entry))
                else:
                    self._add(about[-1], entry)

    def _walk(self, value: Any, field: str, owner: str, shown: bool, depth: int = 0) -> None:
        """`owner` is what the enclosing record is, so that a ticket's `id` is also a `ticket_id`."""
        if depth > 8:
            return
        if isinstance(value, list):
            for inner in value[:50]:
                self._walk(inner, field, owner, shown, depth + 1)
        elif isinstance(value, dict):
            self.records.append(value)
            for name, inner in value.items():
                self._walk(inner, str(name), words(field)[-1], shown, depth + 1)
        elif isinstance(value, str | int | float) and not isinstance(value, bool) and 0 < len(str(value)) <= 200:
            if field in ("from", "to"):  # these only refer to something named elsewhere
                return
            if shown:
                self._add_words(str(value))
            for label in ("_".join(words(field)), f"{owner}_{kind(field)}", *[kind(field)] * shown):
                self._add(label, value)

    def _add_words(self, text: str) -> None:
        for word in _WORD.findall(text)[:30]:
            self._add("word", word)

    def _add(self, label: str, value: Any) -> None:
        if label and value not in self._values[label]:
            self._values[label].append(value)


def _data(text: str) -> Any:
    """JSON, a list's items one after another as the MCP SDK sends them, or what Python prints for a list or a dict."""
    if not text.startswith(("[", "{")):
        return None
    try:
        return json_or_none(text) or json_values(text) or ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
