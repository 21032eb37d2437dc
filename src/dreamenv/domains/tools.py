"""Domains whose actions are tool calls: MCP, search and SWE."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import JsonValue

from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.files import json_or_none
from dreamenv.core.outcomes import is_error
from dreamenv.core.trajectory import Action, Observation
from dreamenv.core.world import Tool
from dreamenv.domains import shell
from dreamenv.domains.base import Domain, Effect

SHELL_TOOL = "run_shell_command"


def tool_call(value: JsonValue) -> JsonValue:
    form = '{"name": "tool", "arguments": {...}}'
    if not isinstance(value, dict):
        raise InputError(f"this world takes tool calls: {form}.")
    for field in value.keys() - {"name", "arguments"}:
        raise InputError(f"a tool call has no field '{field}'.{near_miss(field, ['name', 'arguments'])} Write {form}.")
    if not isinstance(value.get("name"), str) or not value["name"]:
        raise InputError(f"the tool call has no name. Write {form}.")
    arguments = value.get("arguments")
    if arguments in (None, ""):
        arguments = {}
    elif isinstance(arguments, str):  # as OpenAI's API gives them
        arguments = json_or_none(arguments)
    if not isinstance(arguments, dict):
        raise InputError(f"the call's arguments are not a JSON object. Write {form}.")
    return {"name": value["name"], "arguments": arguments}


@dataclass(frozen=True)
class ToolDomain(Domain):
    calls_tools: bool = True

    def normalise(self, value: JsonValue) -> JsonValue:
        return tool_call(value)

    def observation(self, text: str) -> Observation:
        return Observation(text=text, is_error=is_error(text))


class Search(ToolDomain):
    def normalise(self, value: JsonValue) -> JsonValue:
        if isinstance(value, str):
            name, argument = ("web_extractor", "url") if "://" in value.partition(" ")[0] else ("web_search", "query")
            return {"name": name, "arguments": {argument: value}}
        return tool_call(value)


class Swe(ToolDomain):
    def normalise(self, value: JsonValue) -> JsonValue:
        return {"name": SHELL_TOOL, "arguments": {"command": value}} if isinstance(value, str) else tool_call(value)

    def write(self, action: Action) -> tuple[str, str]:
        arguments = json.dumps(action.arguments, ensure_ascii=False)
        return super().write(Action({"name": action.name, "arguments": arguments}))

    def effect(self, action: Action, tools: Mapping[str, Tool], before: str, after: str) -> Effect:
        if action.arguments.get("is_background"):
            return Effect.UNSETTLE
        command = action.arguments.get("command")
        if isinstance(command, str):
            effect = shell.effect(command)
            # Another tool's `command` may be any language, so it is never read as a harmless one.
            if action.name == SHELL_TOOL or effect is Effect.UNSETTLE:
                return effect
        return super().effect(action, tools, before, after)

    def recalls(self, action: Action) -> bool:
        return shell.recalls(str(action.arguments.get("command", "")))
