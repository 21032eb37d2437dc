"""How every command names a real MCP server."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dreamenv.core.errors import InputError, near_miss

if TYPE_CHECKING:
    from dreamenv.record.mcp_server import McpServer

Command = Annotated[
    list[str] | None, Argument(metavar="[-- COMMAND...]", help="Starts the server, on stdio.", show_default=False)
]
Url = Annotated[str | None, Option("--url", metavar="URL", help="A streamable HTTP server, instead of a command.")]
Headers = Annotated[list[str] | None, Option("--header", metavar="'NAME: VALUE'", help="Sent to --url. Repeatable.")]
Env = Annotated[
    list[str] | None, Option("--env", metavar="NAME[=VALUE]", help="Set or pass on a variable for COMMAND. Repeatable.")
]
Values = Annotated[
    list[str] | None, Option("--value", metavar="ARGUMENT=VALUE", help="A value for the explorer to use. Repeatable.")
]
Allow = Annotated[
    list[str] | None, Option(metavar="TOOL", help="Really call this too, though not declared read-only. Repeatable.")
]
AllowWrites = Annotated[bool, Option("--allow-writes", help="Really call any tool, even one that deletes.")]
Copy = Annotated[
    Path | None, Option(metavar="DIR", help="Give each episode a fresh copy, named {data} in COMMAND or --env.")
]
Timeout = Annotated[float, Option(min=0.1, metavar="SECONDS", help="For the server to start, and for each call.")]
Source = Annotated[str | None, Option(help="Names this data in training splits. By default, the server's name.")]


def name_server(
    command: Sequence[str] | None, url: str | None, headers: Sequence[str] | None, env: Sequence[str] | None
) -> "McpServer":
    from dreamenv.record.mcp_server import McpServer

    # The SDK logs a traceback for each failure that it also raises.
    for logger in ("mcp", "client"):
        logging.getLogger(logger).addHandler(logging.NullHandler())
    variables = {}
    for name, has_value, value in (setting.partition("=") for setting in env or ()):
        if not name or not (has_value or name in os.environ):
            raise InputError(f"--env {name}: no such variable is set. Write --env NAME=VALUE.")
        variables[name] = value if has_value else os.environ[name]
    if not all(":" in header for header in headers or ()):
        raise InputError("Write --header 'Name: value'.")
    sent = {name.strip(): value.strip() for name, _, value in (header.partition(":") for header in headers or ())}
    return McpServer(command or (), url or "", variables, sent)


def given_values(values: Sequence[str] | None, schemas: Sequence[object]) -> dict[str, list[str]]:
    """`--value` options by argument, each of which must be named somewhere in `schemas`."""
    given, known = defaultdict(list), _arguments(list(schemas))
    for name, has_value, value in (setting.partition("=") for setting in values or ()):
        if not has_value:
            raise InputError("Write --value ARGUMENT=VALUE.")
        if name not in known:
            raise InputError(f"--value {name}: no tool has such an argument.{near_miss(name, known)}")
        given[name].append(value)
    return dict(given)


def _arguments(schema: object) -> set[str]:
    if isinstance(schema, list):
        return {name for part in schema for name in _arguments(part)}
    if not isinstance(schema, dict):
        return set()
    properties = schema.get("properties")
    return {*(properties if isinstance(properties, dict) else ()), *_arguments(list(schema.values()))}
