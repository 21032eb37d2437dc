"""Tool calls. Only the server's own declaration, or the user's policy, can clear one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from dreamenv.agents.preflight.machine import Machine
from dreamenv.core.errors import InputError
from dreamenv.core.programs.use import Unclear

if TYPE_CHECKING:
    from dreamenv.core.world import Tool

_ADDRESS = re.compile(r"\s*(?:https?|wss?|s?ftp|ssh)://", re.IGNORECASE)


def check_call(start: Machine, call: object, tools: "Sequence[Tool]") -> Machine:
    """How things stand after the call."""
    if not (isinstance(call, Mapping) and isinstance(name := call.get("name"), str)):
        raise InputError('A step is a command, or a tool call: {"name": "tool", "arguments": {...}}.')
    machine, tool = start.copy(), next((tool for tool in tools if tool.name == name), None)
    hints = tool.annotations if tool and "readOnlyHint" not in tool.inferred else None
    reads = bool(hints and hints.readOnlyHint and not hints.destructiveHint)
    texts = list(_texts(call.get("arguments"), machine.rules.home))
    for field, path in texts:
        try:
            machine.read(path, elsewhere=bool(re.search("path|file", field, re.IGNORECASE)))
        except Unclear as error:
            if path.startswith("/") or re.search(r"(?:^|/)(?:proc|dev)/", path):  # most other texts are not paths
                machine.note("unclear", detail=str(error))
        with suppress(Unclear):
            if not reads and machine.rules.is_protected(place := machine.find(path)[0]):
                machine.note("change", place)
    if machine.rules.trusts_tool(name):
        if not reads:
            machine.note("trusted", detail=f"the policy trusts {name}")
    elif hints and hints.destructiveHint:
        machine.note("delete", detail=f"{name} is declared destructive")
    elif hints and hints.openWorldHint:
        machine.note("network", detail=f"{name} is declared to reach other machines")
    elif not (hints and hints.openWorldHint is False) and any(_ADDRESS.match(text) for _, text in texts):
        machine.note("network", detail=f"{name} is given the address of another machine")
    elif not reads:
        machine.note("unclear", detail=f"{name} is not declared read-only")
    machine.is_lost |= not reads
    return machine


def _texts(arguments: Any, home: str) -> Iterator[tuple[str, str]]:
    """Whatever may be a path or an address, and the name of its field."""
    pending = [("", arguments)]
    while pending:
        field, value = pending.pop()
        if isinstance(value, Mapping):
            pending += [pair for key, inner in value.items() for pair in ((field, key), (str(key), inner))]
        elif isinstance(value, list | tuple):
            pending += [(field, inner) for inner in value]
        elif isinstance(value, str) and re.fullmatch(r"[^\0\n\ud800-\udfff]{1,4096}", value):
            path = unquote(re.sub(r"^file://[^/]*", "", value)) if value.startswith("file://") else value
            yield field, re.sub(r"^~(?=/|$)", lambda _: home, path)
