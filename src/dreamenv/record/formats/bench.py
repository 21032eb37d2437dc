"""AgentWorldBench's rows. Each holds a trajectory up to one turn, so rows of one trajectory repeat its beginning."""

import json
import re
from collections.abc import Iterator
from typing import Any

from dreamenv.core.trajectory import digest
from dreamenv.core.wire import MARKER
from dreamenv.record.formats.base import Entry, Log, Part, Step, between, each

REPEATED = "rows that repeat the beginning of a longer row"
_ACTION = re.compile(r".*?\*\*Action:\*\*\n```(\w*)\n(.*)\n```", re.DOTALL)


def split_bench(entry: Entry) -> Iterator[Part]:
    row = {name: entry.value[name] for name in ("task", "prompt", "response")}
    first = _steps(row, entry.place)[0]
    run = digest(row["task"], _opening(row), first.action, first.text)
    yield Part(run, {**row, "system": entry.value.get("system_str") or ""}, order=-len(row["response"]))


def join_bench(entries: Iterator[Entry]) -> Iterator[Log]:
    """The longest rows come first."""
    beginnings: set[str] = set()
    repeats: list[Step] = []
    held: Log | None = None
    for entry in entries:
        row, trail = entry.value, [""]
        steps = _steps(row, entry.place)
        for step in steps:
            trail.append(digest(trail[-1], step.action, step.text))
        if trail[-1] in beginnings:
            repeats.append(Step(entry.place, skipped=REPEATED))
            continue
        beginnings.update(trail)
        if held:
            yield held
        task, screen = _opening(row)
        domain, meta = row["task"].rpartition("/")[2].lower(), {"system": row["system"]}
        held = Log(steps, domain, screen=screen, task=task, source=f"AgentWorldBench {row['task']}", meta=meta)
    if held:
        held.steps += repeats
        yield held


def _opening(row: Any) -> tuple[str, str]:
    """The task and the first screen."""
    head = row["prompt"][0].partition("**Action:**\n")[0]
    screen = head.partition("**Current State:**\n")[2].rstrip("\n")
    return between(head, r"\*\*Task Instruction:\*\*\n", r"\*\*Current State:"), screen


def _steps(row: Any, place: str) -> list[Step]:
    def step(index: int, place: str) -> Iterator[Step]:
        text = row["response"][index].removeprefix(MARKER.strip()).removeprefix("\n")
        if not (block := _ACTION.match(row["prompt"][index])):
            yield Step(place, text=text, problem="its prompt has no **Action:** block.")
        else:
            yield Step(place, json.loads(block[2]) if block[1] == "json" else block[2], text)

    return each(range(len(row["prompt"])), f"{place}: turn", step)
