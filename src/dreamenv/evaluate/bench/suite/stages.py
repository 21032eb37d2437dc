"""Where the suite's questions are played. Each stage keeps named values, with its own domain's actions and words."""

import json
from abc import ABC, abstractmethod
from typing import NamedTuple

from pydantic import JsonValue

from dreamenv.core.world import Tool, World

_ERRORS = "A call that fails returns a message that starts with 'Error: '."
_PROMPT = "root@host:/workspace#"


class Step(NamedTuple):
    action: JsonValue
    observation: str


class Stage(ABC):
    """It starts empty. `get` is told what is there, so a stage holds no state."""

    world: World
    reading: str
    """How an instruction speaks of reading the value called {}."""

    @abstractmethod
    def put(self, name: str, value: str) -> Step: ...

    @abstractmethod
    def get(self, name: str, value: str | None) -> Step:
        """`value` is None if nothing has that name."""

    @abstractmethod
    def remove(self, name: str) -> Step: ...

    @abstractmethod
    def misuse(self, name: str, value: str) -> Step:
        """An attempt to change an existing value, which fails and leaves it as it was."""

    def refuse(self, name: str, message: str) -> Step:
        """A read that fails on an instruction's orders."""
        return Step(self.get(name, None).action, f"Error: {message}")


class Terminal(Stage):
    world = World(domain="terminal", description="An empty folder on a Linux machine.", files={})
    reading = "`cat {}.txt`"

    def put(self, name: str, value: str) -> Step:
        return _typed(f"echo {value} > {name}.txt")

    def get(self, name: str, value: str | None) -> Step:
        return _typed(f"cat {name}.txt", value or f"cat: {name}.txt: No such file or directory")

    def remove(self, name: str) -> Step:
        return _typed(f"rm {name}.txt")

    def misuse(self, name: str, value: str) -> Step:
        complaint = f"bash: cd: {name}.txt: Not a directory"
        return _typed(f"cd {name}.txt && echo {value} > {name}.txt", complaint)

    def refuse(self, name: str, message: str) -> Step:
        return _typed(f"cat {name}.txt", f"cat: {name}.txt: {message}")


class Swe(Stage):
    world = World(domain="swe", description=f"An empty folder on a Linux machine. {_ERRORS}", files={})
    reading = "read_file on {}.txt"

    def put(self, name: str, value: str) -> Step:
        return Step(_call("write_file", file_path=f"{name}.txt", content=value), f"Wrote /workspace/{name}.txt")

    def get(self, name: str, value: str | None) -> Step:
        return Step(_call("read_file", file_path=f"{name}.txt"), value or f"Error: no such file: /workspace/{name}.txt")

    def remove(self, name: str) -> Step:
        return Step(_call("run_shell_command", command=f"rm {name}.txt"), "")

    def misuse(self, name: str, value: str) -> Step:
        action = _call("edit", file_path=f"{name}.txt", old_string="pending", new_string=value)
        return Step(action, f"Error: old_string was not found in /workspace/{name}.txt")


class Search(Stage):
    world = World(domain="search", description=f"A search engine. Its memory starts empty. {_ERRORS}")
    reading = "retrieving the key {} from dict_memory"

    def put(self, name: str, value: str) -> Step:
        return Step(_call("dict_memory", operation="add", dict={name: value}), f"Stored: {name}")

    def get(self, name: str, value: str | None) -> Step:
        answer = json.dumps({name: value}) if value else f"Error: not in memory: {name}"
        return Step(_call("dict_memory", operation="retrieve", key_list=[name]), answer)

    def remove(self, name: str) -> Step:
        return Step(_call("dict_memory", operation="remove", key_list=[name]), f"Removed: {name}")

    def misuse(self, name: str, value: str) -> Step:
        answer = "Error: the operation must be one of add, update, retrieve, remove, retrieve_all, remove_all."
        return Step(_call("dict_memory", operation="stamp", dict={name: value}), answer)


def _tool(name: str, description: str, *arguments: str) -> Tool:
    properties = {argument: {"type": "string"} for argument in arguments}
    schema = {"type": "object", "properties": properties, "required": list(arguments), "additionalProperties": False}
    return Tool(name=name, description=description, inputSchema=schema)


class Mcp(Stage):
    world = World(
        domain="mcp",
        description=f"A settings service, with no settings yet. {_ERRORS}",
        tools=[
            _tool("set_setting", "Create or replace a setting.", "key", "value"),
            _tool("create_setting", "Create a setting. Fails if it exists.", "key", "value"),
            _tool("get_setting", "Return a setting. Fails if it does not exist.", "key"),
            _tool("delete_setting", "Delete a setting.", "key"),
        ],
    )
    reading = "get_setting for the key {}"

    def put(self, name: str, value: str) -> Step:
        return Step(_call("set_setting", key=name, value=value), json.dumps({"saved": name}))

    def get(self, name: str, value: str | None) -> Step:
        answer = json.dumps({"key": name, "value": value}) if value else f"Error: there is no setting {name}"
        return Step(_call("get_setting", key=name), answer)

    def remove(self, name: str) -> Step:
        return Step(_call("delete_setting", key=name), json.dumps({"deleted": name}))

    def misuse(self, name: str, value: str) -> Step:
        return Step(_call("create_setting", key=name, value=value), f"Error: the setting {name} exists")


def _typed(command: str, *printed: str) -> Step:
    return Step(command, "\n".join([f"{_PROMPT} {command}", *printed, _PROMPT]))


def _call(tool: str, /, **arguments: JsonValue) -> JsonValue:
    return {"name": tool, "arguments": arguments}


STAGES: tuple[Stage, ...] = (Mcp(), Search(), Terminal(), Swe())
