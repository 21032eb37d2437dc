"""The reads whose answers are settled at a world's start, as data that questions can be asked about."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from shlex import quote
from typing import Any

from pydantic import JsonValue

from dreamenv.core.files import json_or_none
from dreamenv.core.trajectory import Action
from dreamenv.domains import Effect
from dreamenv.domains.terminal import Terminal
from dreamenv.simulate.faults.wording import command_of
from dreamenv.simulate.pipeline import Pipeline

MAX_FILE = 4_000
"""Characters in a file that a task reads whole."""
MAX_SCREEN_LINES = 35
SETTING = re.compile(r"(?m)^(?:export )?([A-Za-z_][\w.-]*)( ?= ?|: )([^\s#;\"'|>{\[(][^\n#;]*?)[ \r]*$")
_SETTINGS_FILE = re.compile(r"\.(?:conf|cfg|ini|properties|toml|ya?ml)$")


@dataclass(frozen=True)
class Source:
    action: Action
    value: Any
    path: str = ""
    command: str = ""

    @property
    def tool(self) -> str:
        return self.action.name or "command"


class Sources:
    def __init__(self, sources: list[Source]) -> None:
        self.all = sources
        self.by_argument: defaultdict[object, list[Source]] = defaultdict(list)
        """Those that take just one, so that another result can lead to them."""
        for source in sources:
            given = [source.path] if source.path else [] if source.command else list(source.action.arguments.values())
            if len(given) == 1 and isinstance(given[0], str | int):
                self.by_argument[given[0]].append(source)


def recorded(pipeline: Pipeline) -> Iterator[Source]:
    start, recordings = pipeline.start.position, pipeline.recordings
    turns = {turn.action.text: turn for run in recordings.runs for turn in run.turns}
    for turn in turns.values():
        action, seen = turn.action, recordings.answers.get(start.key(turn.action))
        if not seen or seen.is_error or start.effect(turn) is not Effect.READ or pipeline.domain.recalls(action):
            continue
        if pipeline.start.files and pipeline.start.files.answer(action):
            continue
        text, command = pipeline.setting.form.frame(action, seen.text)[1], command_of(action, pipeline.domain)
        if not isinstance(value := json_or_none(text), dict | list):
            lines = [line.strip() for line in text.split("\n") if line.strip()]
            ends = {"first_line": lines[0], "last_line": lines[-1]} if len(lines) > 1 else {}
            value = settings(text) | {end: line for end, line in ends.items() if line[0] != "<"}  # not a wrapper's tag
        if value and (command or action.name) and len(action.text) < 300:
            yield Source(action, value, command=command)


def in_files(pipeline: Pipeline, files: Mapping[str, str]) -> Iterator[Source]:
    is_terminal = isinstance(pipeline.domain, Terminal)
    for path, text in files.items() if is_terminal or pipeline.start.files else ():
        if len(text) > MAX_FILE or (is_terminal and text.count("\n") > MAX_SCREEN_LINES):
            continue
        text = text.removeprefix("\ufeff")
        value = json_or_none(text) if path.endswith(".json") else _rows(text) if path.endswith(".csv") else None
        if value := settings(text) if _SETTINGS_FILE.search(path) else value:
            yield Source(pipeline.domain.action(f"cat {quote(path)}" if is_terminal else reading(path)), value, path)


def reading(path: str) -> JsonValue:
    return {"name": "read_file", "arguments": {"file_path": path}}


def settings(text: str) -> dict[str, str | int]:
    """Those that are given once."""
    counts = Counter(re.findall(r"(?m)^\W*?(?:export )?([\w.-]+) *[=:]", text))
    return {name: _typed(value) for name, _, value in SETTING.findall(text) if counts[name] == 1}


def _rows(text: str) -> list[dict[str, str | int]]:
    with suppress(csv.Error, ValueError):  # ragged, or with no heading
        heading, *rows = filter(None, csv.reader(io.StringIO(text)))
        if len(set(heading)) == len(heading) > 1 and all(name[:1].isalpha() for name in heading):
            return [dict(zip(heading, map(_typed, row), strict=True)) for row in rows]
    return []


def _typed(text: str) -> str | int:
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,11}", text) else text
