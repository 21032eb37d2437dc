"""A world: everything that is true before an episode starts."""

import posixpath
from collections import Counter
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, field_validator, model_validator

from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.faults import Fault
from dreamenv.core.schemas import check_schema
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import Record, Version
from dreamenv.core.written import Written

BUNDLED = Path(__file__).parent.parent / "worlds"

Omission = Literal["ignored", "binary", "secret", "link", "large", "unreadable"]


class Annotations(Record):
    """MCP's hints about a tool. Servers add their own, so only near misses are refused."""

    model_config = ConfigDict(extra="allow")

    title: str | None = None
    readOnlyHint: bool | None = None
    destructiveHint: bool | None = None
    idempotentHint: bool | None = None
    openWorldHint: bool | None = None

    @model_validator(mode="after")
    def _has_no_typo(self) -> Self:
        for name in self.model_extra or ():
            if name.lower().replace("_", "").startswith("read") or name == "volatile":
                raise ValueError(f"unknown hint '{name}'. Use 'readOnlyHint' here, or 'volatile' on the tool itself")
        return self


class Tool(Record):
    """A tool as MCP's tools/list gives it, plus what dreamenv knows about it."""

    name: str = Field(min_length=1)
    title: str | None = None
    description: str | None = None
    inputSchema: dict[str, Any] = {"type": "object"}
    outputSchema: dict[str, Any] | None = None
    annotations: Annotations | None = None
    icons: JsonValue = None
    execution: JsonValue = None
    meta: JsonValue = Field(default=None, alias="_meta")
    volatile: bool = False
    """A read whose answer moves by itself."""
    inferred: dict[Literal["inputSchema", "readOnlyHint", "volatile"], str] = {}
    """What was guessed from recordings, with the evidence."""

    @field_validator("inputSchema", "outputSchema")
    @classmethod
    def _is_schema(cls, schema: dict[str, Any] | None) -> dict[str, Any] | None:
        if schema is not None:
            check_schema(schema)
        return schema

    @property
    def reads(self) -> bool:
        hint = self.annotations and self.annotations.readOnlyHint
        return self.volatile if hint is None else bool(hint)


class Demonstration(Record):
    """A step that shows the model how this environment writes. It says nothing about the state."""

    screen: str = ""
    action: JsonValue
    observation: str


class World(Written):
    version: Version = 1
    domain: str
    description: str = ""
    task: str = ""
    instructions: str = ""
    prompt: str | None = None
    atomic_errors: bool = False
    shared_start: bool | None = None
    traces: list[str] = []
    inferred: dict[Literal["tools"], str] = {}
    tools: list[Tool] = []
    state: JsonValue = None
    screen: str = ""
    demonstrations: list[Demonstration] = []
    suggestions: list[JsonValue] = []
    faults: list[Fault] = []
    tasks: list[Task] = []
    database: str | None = None
    root: str = "/workspace"
    left_out: dict[str, Omission] = {}
    files: dict[str, str] | None = None

    @field_validator("traces", mode="before")
    @classmethod
    def _one_or_many(cls, traces: Any) -> Any:
        return [traces] if isinstance(traces, str) else traces

    @field_validator("tools")
    @classmethod
    def _are_distinct(cls, tools: list[Tool]) -> list[Tool]:
        for name, count in Counter(tool.name for tool in tools).items():
            if count > 1:
                raise ValueError(f"the tool '{name}' is listed {count} times. Keep one")
        return tools

    @field_validator("tasks")
    @classmethod
    def _have_distinct_names(cls, tasks: list[Task]) -> list[Task]:
        for name, count in Counter(task.name for task in tasks).items():
            if count > 1:
                raise ValueError(f"{count} tasks are named '{name}'. Give each its own name")
        return tasks

    @field_validator("root")
    @classmethod
    def _is_absolute(cls, root: str) -> str:
        if not root.startswith("/"):
            raise ValueError("should be an absolute path such as /workspace")
        return posixpath.normpath(root)

    @field_validator("files", "left_out")
    @classmethod
    def _are_inside_root(cls, entries: dict[str, Any] | None) -> dict[str, Any] | None:
        for path in entries or ():
            if {"", ".", ".."} & set(path.removesuffix("/").split("/")):
                raise ValueError(f"'{path}' should be a plain path relative to the root, such as src/app.py")
        return entries


def bundled_worlds() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def find_world(name: str | Path) -> Path:
    """The file that `name` means: itself, or a bundled world."""
    path, bundled = Path(name), bundled_worlds()
    if path.is_file():
        return path
    if str(name).lower() in bundled:
        return bundled[str(name).lower()]
    hint = near_miss(str(name), [*bundled, *map(str, path.parent.glob("*.y*ml"))])
    raise InputError(f"{name}: no such world file or bundled world.{hint} Bundled: {', '.join(bundled)}.")
