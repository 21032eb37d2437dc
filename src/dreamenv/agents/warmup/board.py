"""The tool-calling board: generated cases, from copying one call to chaining two, each checked by rule."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from random import Random
from string import Formatter
from typing import Any, NamedTuple

from pydantic import JsonValue

from dreamenv.agents.warmup.suite import SPARE_STEPS, Problem, Suite, generated, lender
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import Action, Observation, Record, digest
from dreamenv.core.world import Tool, World
from dreamenv.core.yamlfile import read_yaml
from dreamenv.domains.contract import refusal

BUSY = "Error: the service is busy. Try the same call again."


class _Entry(Record):
    does: str
    asks: str
    gives: str = ""

    @property
    def parameters(self) -> list[str]:
        return [name for _, name, _, _ in Formatter().parse(self.asks) if name]


class _Catalogue(Record):
    values: dict[str, list[str | int]]
    reads: dict[str, _Entry]
    writes: dict[str, _Entry]
    lookups: dict[str, _Entry]

    @property
    def entries(self) -> dict[str, _Entry]:
        return self.reads | self.writes | self.lookups


@cache
def _catalogue() -> _Catalogue:
    return read_yaml(_Catalogue, Path(__file__).with_suffix(".yaml"))


class _Call(NamedTuple):
    name: str
    arguments: dict[str, Any]
    result: dict[str, Any]

    @property
    def request(self) -> str:
        return _catalogue().entries[self.name].asks.format(**self.arguments)

    @property
    def action(self) -> dict[str, Any]:
        return {"name": self.name, "arguments": self.arguments}


class Service:
    """Answers a case's calls. Any other write works too, as it would for real, and any other read finds nothing."""

    def __init__(self, tools: Sequence[Tool], answers: Mapping[str, str], is_busy: bool) -> None:
        self._tools, self._answers, self._starts_busy = {tool.name: tool for tool in tools}, answers, is_busy
        self._is_busy = is_busy

    async def reset(self) -> str:
        self._is_busy = self._starts_busy
        return ""

    async def step(self, action: Action | JsonValue) -> Observation:
        action = action if isinstance(action, Action) else Action(action)
        if refused := refusal(action, self._tools, complete=True):
            return Observation(text=refused.text, is_error=True)
        if self._is_busy:
            self._is_busy = False
            return Observation(text=BUSY, is_error=True)
        if action.name in _catalogue().writes:
            return Observation(text='{"ok": true}')
        text = self._answers.get(action.text)
        return Observation(text=text or "Error: nothing was found.", is_error=not text)

    async def close(self) -> None:
        pass


def board(size: int) -> Suite:
    return generated("board", (_dictated, _choice, _chain, _one_call, _typed, _pair, _lookup, _retry, _no_tool), size)


def _dictated(chance: Random, name: str) -> Problem:
    call = _draw(chance, _catalogue().writes)
    given = " and ".join(f"{key} {json.dumps(value)}" for key, value in call.arguments.items())
    return _case(chance, name, "easy", f"Call {call.name} with {given}.", [call], 0)


def _one_call(chance: Random, name: str) -> Problem:
    call = _draw(chance, _catalogue().writes, 1)
    return _case(chance, name, "easy", call.request, [call], 0)


def _lookup(chance: Random, name: str) -> Problem:
    call = _draw(chance, _catalogue().reads)
    return _case(chance, name, "easy", call.request, [call], 0)


def _choice(chance: Random, name: str) -> Problem:
    call = _draw(chance, _catalogue().writes | _catalogue().reads, 1)
    return _case(chance, name, "medium", call.request, [call], 3)


def _typed(chance: Random, name: str) -> Problem:
    call = _draw(chance, _catalogue().writes, 2)
    return _case(chance, name, "medium", call.request, [call], 2)


def _retry(chance: Random, name: str) -> Problem:
    call = _draw(chance, _catalogue().writes)
    return _case(chance, name, "medium", call.request, [call], 1, is_busy=True)


def _pair(chance: Random, name: str) -> Problem:
    first = _draw(chance, _catalogue().writes)
    second = _draw(chance, {name: entry for name, entry in _catalogue().writes.items() if name != first.name})
    return _case(chance, name, "hard", f"{first.request} {second.request}", [first, second], 2)


def _chain(chance: Random, name: str) -> Problem:
    first, writes = _draw(chance, _catalogue().lookups), _catalogue().writes
    second = _draw(chance, {name: entry for name, entry in writes.items() if first.result.keys() & entry.parameters})
    described = second._replace(arguments=second.arguments | dict.fromkeys(first.result, first.request))
    second = second._replace(arguments=second.arguments | first.result)
    return _case(chance, name, "hard", described.request, [first, second], 2)


def _no_tool(chance: Random, name: str) -> Problem:
    unmet = _draw(chance, _catalogue().reads)
    instruction = f"{unmet.request} If no tool can tell you, call none and answer UNKNOWN."
    return _case(chance, name, "hard", instruction, [], 3)


def _draw(chance: Random, entries: Mapping[str, _Entry], arity: int = 0) -> _Call:
    name = chance.choice([name for name, entry in entries.items() if arity in (0, len(entry.parameters))])
    entry, values = entries[name], _catalogue().values
    result = chance.choice(values[entry.gives]) if entry.gives in values else chance.randint(26, 98)
    return _Call(name, {key: chance.choice(values[key]) for key in entry.parameters}, {entry.gives: result})


def _case(
    chance: Random, name: str, level: str, instruction: str, calls: Sequence[_Call], others: int, is_busy: bool = False
) -> Problem:
    """The `others` are writes that must not be made."""
    catalogue, needed = _catalogue(), [call.name for call in calls]
    names = needed + chance.sample([name for name in catalogue.writes if name not in needed], others)
    tools = [_tool(name) for name in chance.sample(names, len(names))]
    checks: list[Any] = [{"call": {"tool": call.name, "arguments": call.arguments, "exact": True}} for call in calls]
    checks += [
        {"call": {"tool": name, "at_most": int(name in needed)}, "weight": 0}
        for name in names
        if name in catalogue.writes
    ]
    answer = ""
    if not calls:
        answer = "UNKNOWN"
        checks += [{"answer": {"equals": answer}}, {"call": {"pattern": ".", "tried": True, "times": 0}, "weight": 0}]
    elif calls[-1].name in catalogue.reads:
        (answer,) = calls[-1].result.values()
        checks.append({"answer": {"number": answer}})
    actions = [call.action for call in calls] * (1 + is_busy)
    fields = {"max_steps": len(actions) + SPARE_STEPS, "solution": {"actions": actions, "answer": answer}}
    task = Task.model_validate(
        {"name": name, "instruction": instruction, "difficulty": level, "checks": checks} | fields
    )
    answers = {Action(call.action).text: json.dumps(call.result) for call in calls if call.name not in catalogue.writes}
    content = digest([tool.model_dump() for tool in tools], answers, is_busy)
    world = lender(World(domain="mcp", tools=tools))
    return Problem("board", task, content, world, lambda: Service(tools, answers, is_busy))


@cache
def _tool(name: str) -> Tool:
    entry, values = _catalogue().entries[name], _catalogue().values
    properties = {key: {"type": "integer" if isinstance(values[key][0], int) else "string"} for key in entry.parameters}
    schema = {"type": "object", "properties": properties, "required": entry.parameters, "additionalProperties": False}
    return Tool(name=name, description=entry.does, inputSchema=schema)
