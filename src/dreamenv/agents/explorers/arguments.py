"""Arguments for a tool, from its JSON Schema and from what the server has shown."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from dreamenv.agents.explorers import sql
from dreamenv.agents.explorers.clues import Clues, kind, words
from dreamenv.core.world import Tool

MAX_DEPTH = 6

_NOUNS = "budget harbour invoice kiln ledger meadow orchard pump quarry roster sensor shipment survey turbine".split()  # noqa: SIM905
_STATES = ("is overdue", "was checked in March", "needs a new owner", "moved to the north site", "costs 240 a month")
_MAKING = {"create", "write", "add", "new", "make", "insert"}
_FORMATS = {
    "date": "2025-03-{day:02}",
    "date-time": "2025-03-{day:02}T09:30:00Z",
    "timestamp": "2025-03-{day:02}T09:30:00",
    "email": "{noun}@example.com",
    "uri": "https://{noun}.example/",
    "url": "https://{noun}.example/",
    "uuid": "00000000-0000-4000-8000-0000000000{day:02}",
}


class Arguments:
    """Those of one call. With `astray`, they fit the schema but name things that probably do not exist."""

    def __init__(
        self, tool: Tool, clues: Clues, given: Mapping[str, Sequence[Any]], random: Random, astray: bool = False
    ) -> None:
        self._tool, self._clues, self._given, self._random, self._astray = tool, clues, given, random, astray
        self._about = set(words(tool.name))
        self._path = ""
        self.guessed = False
        """Whether something that ought to exist had to be made up."""

    def build(self) -> dict[str, Any]:
        return self._object(self._resolve(self._tool.inputSchema), 0)

    def _resolve(self, schema: Any) -> dict[str, Any]:
        """One concrete form of a schema that may refer elsewhere, or offer choices."""
        for _ in range(MAX_DEPTH):
            if not isinstance(schema, dict):
                break
            keyword = next((word for word in ("$ref", "anyOf", "oneOf", "allOf") if schema.get(word)), None)
            if keyword is None:
                return schema
            if keyword == "$ref":
                target: Any = self._tool.inputSchema
                for step in str(schema[keyword]).split("/")[1:]:
                    target = target.get(step) if isinstance(target, dict) else None
                parts = [target]
            elif keyword == "allOf":
                parts = schema[keyword]
            else:
                parts = [self._random.choice([part for part in schema[keyword] if part != {"type": "null"}] or [{}])]
            schema = {name: value for name, value in schema.items() if name != keyword}
            for part in (part for part in parts if isinstance(part, dict)):
                properties = {**schema.get("properties", {}), **part.get("properties", {})}
                required = [*schema.get("required", ()), *part.get("required", ())]
                schema = {**schema, **part, "properties": properties, "required": required}
        return {}

    def _object(self, schema: dict[str, Any], depth: int) -> dict[str, Any]:
        properties, required = schema.get("properties", {}), schema.get("required", [])
        alike = [record for record in self._clues.records[-200:] if required and record.keys() >= {*required}]
        if depth and alike and not self._astray and self._about & {"delete", "remove"}:
            record = self._random.choice(alike)
            return {name: record[name] for name in required}
        names = [name for name in {**properties, **dict.fromkeys(required)} if name in required or self._chance(0.2)]
        return {name: self._value(name, properties.get(name), depth + 1) for name in names if depth < MAX_DEPTH}

    def _value(self, name: str, schema: Any, depth: int) -> Any:
        schema, random = self._resolve(schema), self._random
        if "const" in schema or schema.get("enum"):
            return random.choice(schema.get("enum") or [schema["const"]])
        form = schema.get("type") or ("object" if schema.get("properties") else "string")
        form = next((one for one in form if one != "null"), "null") if isinstance(form, list) else form
        if form == "array":
            wanted = 1 if "edit" in self._about else random.randint(1, 3)  # a second edit would miss its text
            count = min(max(wanted, schema.get("minItems", 0)), schema.get("maxItems", 20), 20)
            items = [self._value(name, schema.get("items"), depth + 1) for _ in range(int(count) * (depth < MAX_DEPTH))]
            return [item for index, item in enumerate(items) if item not in items[:index]]
        if form == "object":
            return self._object(schema, depth)
        if self._given.get(name) and not (self._astray and self._tool.reads):
            value = random.choice(self._given[name])
            if form == "string" and not (kind(name) == "path" and self._paths(name) and self._chance(0.8)):
                return value
            if re.fullmatch(r"-?\d{1,18}", value) and form in ("integer", "number"):
                return int(value)
        if form in ("integer", "number"):
            return self._number(name, schema)
        if form == "string":
            text = self._string(name, schema)
            return text.ljust(int(min(schema.get("minLength", 0), 1_000)), "x")[: int(schema.get("maxLength", 10_000))]
        return self._chance(0.5) if form == "boolean" else None

    def _number(self, name: str, schema: dict[str, Any]) -> float:
        low, high = schema.get("minimum", float("-inf")), schema.get("maximum", float("inf"))
        seen = [value for value in self._clues.for_argument(name) if isinstance(value, int) and low <= value <= high]
        if kind(name) in ("id", "number"):
            if seen and not self._astray:
                return self._random.choice(seen)
            self.guessed = True
        number: float = min(max(self._random.randint(1, 9_999 if self._astray else 8), low), high)
        return number

    def _string(self, name: str, schema: dict[str, Any]) -> str:
        random, what, description = self._random, kind(name), str(schema.get("description", ""))
        noun, day = random.choice(_NOUNS), random.randint(1, 28)
        if what == "sql" or (what in ("query", "statement") and "SQL" in description):
            text, self.guessed = sql.statement(self._tool, description, self._clues, random, self._astray)
            return text
        if pattern := _FORMATS.get(schema.get("format") or what):
            return pattern.format(noun=noun, day=day)
        if what == "path":
            self._path = self._some_path(name, noun)
            return self._path
        if words(name)[0] == "old" and not self._astray:
            return random.choice(
                [line for line in self._clues.texts.get(self._path, "").splitlines() if line] or [noun]
            )
        if what in ("content", "text", "message", "body", "description", "observation", "note", "insight", "title"):
            lines = random.randint(1, 4) if self._path and what == "content" else 1
            return "\n".join(f"The {random.choice(_NOUNS)} {random.choice(_STATES)}" for _ in range(lines))
        if what in ("query", "pattern", "search", "keyword", "q"):
            word = noun if self._astray else random.choice(self._clues.under("word")[-100:] or [noun])
            suffixes = [posixpath.splitext(path)[1] for path in self._paths("file")]
            if what == "pattern" and suffixes:
                return random.choice(("*", "**/*", f"**/{word[0].lower()}*")) + random.choice(suffixes)
            return word
        offered = [*schema.get("examples", ()), *re.findall(r"'([\w -]{1,20})'", description), schema.get("default")]
        known = [value for value in offered if isinstance(value, str)] or self._clues.for_argument(name)
        is_new = self._is_made(name) and self._chance(0.85)
        if known and not (self._astray or is_new):
            return str(random.choice(known[-3:] if self._chance(0.3) else known))
        self.guessed |= not self._is_made(name) and what != "type"
        return noun if what == "type" else f"{noun}-{day}"

    def _is_made(self, name: str) -> bool:
        """Whether the argument names the thing that the call brings into being."""
        parts = words(name)
        is_own = parts[-1] in ("name", "key", "path") and (len(parts) == 1 or parts[0] in self._about)
        return name == "destination" or (is_own and bool(self._about & _MAKING))

    def _paths(self, name: str) -> list[str]:
        """Those seen that look like what the argument takes: a folder, or a file."""
        if len(words(name)) > 1 and words(name)[0] not in ("file", "dir", "directory", "folder"):
            return []  # such as repo_path, which no listed file is
        wants_folder = name != "file" and bool(self._about & {"directory", "list", "search", "tree"})
        return [path for path in self._seen_paths() if _is_folder(path) == wants_folder]

    def _seen_paths(self) -> list[str]:
        return [path for path in self._clues.under("path") if isinstance(path, str)]

    def _some_path(self, name: str, noun: str) -> str:
        known = self._paths(name)
        if "edit" in self._about:
            known = [path for path in known if path in self._clues.texts]
        if known and not (self._astray or (self._is_made(name) and self._chance(0.8))):
            return self._random.choice(known)
        # Only inside folders that the server or the user has named.
        folders = [*filter(_is_folder, self._seen_paths()), *self._given.get(name, ())]
        self.guessed |= not (folders and self._is_made(name))
        suffix = "" if "directory" in self._about else self._random.choice((".md", ".txt", ".csv"))
        return posixpath.join(self._random.choice(folders or [""]), noun + suffix)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability


def _is_folder(path: str) -> bool:
    return "." not in posixpath.basename(path)
