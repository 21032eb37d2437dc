"""An explorer for any MCP server."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from pydantic import JsonValue

from dreamenv.agents.explorers.arguments import Arguments
from dreamenv.agents.explorers.clues import Clues, words
from dreamenv.core.errors import InputError
from dreamenv.core.schemas import violation
from dreamenv.core.trajectory import Action, Turn
from dreamenv.core.world import Tool

ASTRAY = 0.08
"""The share of calls that name something that does not exist."""
MALFORMED = 0.05
READ_BACK = 0.8
ATTEMPTS = 30

_LOOKING = {"read", "list", "get", "describe", "search", "show"}


class ToolExplorer:
    """Calls only `tools`. `given` holds values for arguments that no result would reveal, by name."""

    def __init__(
        self, tools: Sequence[Tool], seed: int, given: Mapping[str, Sequence[str]] | None = None, careful: bool = False
    ) -> None:
        """A `careful` one breaks no schema and repeats no call, and stops when it finds no new one."""
        self._tools, self._given, self._careful = {tool.name: tool for tool in tools}, given or {}, careful
        self._random, self._clues = Random(seed), Clues()

    async def act(self, screen: str, turns: Sequence[Turn]) -> Action | JsonValue:
        if not self._tools:
            return None
        if turns:
            self._clues.learn(turns[-1])
            changed = not (turns[-1].observation.is_error or self._looks(turns[-1].action.name))
            if changed and self._random.random() < READ_BACK and (check := self._read_back(turns)):
                return check
        call = self._next(turns)
        return self._spoil(call) if call and not self._careful and self._random.random() < MALFORMED else call

    def _next(self, turns: Sequence[Turn]) -> Action | None:
        """A new call on things known to exist, if one turns up. Failing that, a guess or a repeat."""
        made = {turn.action.text for turn in turns}
        uses = Counter(turn.action.name for turn in turns)
        guess = repeat = None
        for attempt in range(ATTEMPTS * (10 if self._careful else 1)):
            tool = self._choose(uses, opening=len(turns) < 2 and attempt < 5)
            astray = len(turns) > 2 and not attempt and self._random.random() < ASTRAY
            builder = Arguments(tool, self._clues, self._given, self._random, astray)
            call = Action({"name": tool.name, "arguments": builder.build()})
            if (self._careful and call.text in made) or not _fits(tool, call.arguments):
                continue
            if astray or not (builder.guessed or call.text in made):
                return call
            if not builder.guessed:
                repeat = call
            elif uses[tool.name] < 2:  # a tool whose arguments are never revealed still gets a try or two
                guess = call
            elif not self._careful:
                repeat = repeat or call
        return guess or repeat

    def _looks(self, name: str) -> bool:
        """Only steers the choice among tools that are allowed already."""
        tool = self._tools.get(name)
        return tool is None or tool.reads or (tool.annotations is None and words(name)[0] in _LOOKING)

    def _choose(self, uses: Counter[str], opening: bool) -> Tool:
        tools = list(self._tools.values())
        if opening:  # get one's bearings first
            tools = [t for t in tools if self._looks(t.name) and not t.inputSchema.get("required")] or tools
        weights = [(1.5 if self._looks(tool.name) else 1) / (1 + uses[tool.name]) for tool in tools]
        return self._random.choices(tools, weights)[0]

    def _read_back(self, turns: Sequence[Turn]) -> Action | None:
        """A read of what the last call changed, or else an earlier read again."""
        change = turns[-1].action
        touched = _leaves(change.arguments) | set(words(change.name)[1:])
        reads = [turn.action for turn in turns if self._looks(turn.action.name) and not turn.observation.is_error]
        about = [read for read in reads if _tables(read) & _tables(change)]
        if about:
            return self._random.choice(about)
        for tool in self._tools.values():
            required = tool.inputSchema.get("required", [])
            if self._looks(tool.name) and not {"media", "query"} & {*words(tool.name), *required}:
                same = {name: change.arguments[name] for name in required if name in change.arguments}
                on_folder = "directory" in words(tool.name)
                if _fits(tool, same) and on_folder == ("directory" in words(change.name)):
                    reads.append(Action({"name": tool.name, "arguments": same}))
        weights = [1 + 5 * len(touched & _leaves(read.arguments)) + 2 * (not read.arguments) for read in reads]
        return self._random.choices(reads, weights)[0] if reads else None

    def _spoil(self, call: Action) -> Action:
        """The call with an argument missing or of the wrong type. Never a write, which might then do more."""
        if not (call.arguments and self._looks(call.name)):
            return call
        name, arguments = self._random.choice(list(call.arguments)), dict(call.arguments)
        value = arguments.pop(name)
        if self._random.random() < 0.5:
            arguments[name] = [value] if isinstance(value, str) else "all"
        return Action({"name": call.name, "arguments": arguments})


def _fits(tool: Tool, arguments: dict[str, Any]) -> bool:
    try:
        return not violation(tool.inputSchema, arguments)
    except (InputError, RecursionError):  # a schema that cannot be followed: the server will be the judge
        return True


def _tables(call: Action) -> set[str]:
    return set(re.findall(r"\b(?:FROM|INTO|UPDATE) (\w+)", call.text))


def _leaves(value: Any) -> set[str]:
    if isinstance(value, dict | list):
        return {leaf for inner in (value.values() if isinstance(value, dict) else value) for leaf in _leaves(inner)}
    return set(str(value).split())
