"""A result as a list of items, so that it can be shown in part, and the cursor that leads to the rest."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from dreamenv.core.faults import Fault
from dreamenv.core.files import json_or_none
from dreamenv.core.world import Tool
from dreamenv.domains import Domain
from dreamenv.simulate.faults.fit import kinds_for

_RESHAPING = {"paginate", "truncated", "incomplete", "partial"}


@dataclass(frozen=True)
class Listing:
    """A JSON list, an object's longest list, or the entries or lines of a text."""

    text: str
    items: list[Any]
    body: dict[str, Any] | list[Any] | None = None
    field: str = "items"

    def first(self, count: int) -> str:
        """As if there were no more."""
        items = self.items[:count]
        if self.body is None:
            return "".join(items).rstrip("\n") + "\n" * self.text.endswith("\n")
        return dump_like(self.text, {**self.body, self.field: items} if isinstance(self.body, dict) else items)

    def page(self, start: int, size: int, argument: str, cursor: str) -> str:
        items = self.items[start : start + size]
        if self.body is None:
            return "".join(items) + (cursor and f'\n[More results: call again with {argument}="{cursor}"]')
        rest = self.body if isinstance(self.body, dict) else {}
        return dump_like(self.text, {**rest, self.field: items, f"next_{argument}": cursor or None})


def listing(text: str) -> Listing:
    body = json_or_none(text)
    if isinstance(body, list):
        return Listing(text, body, body)
    if isinstance(body, dict):
        lists = {name: value for name, value in body.items() if isinstance(value, list)}
        field = max(lists, key=lambda name: len(lists[name]), default="")
        return Listing(text, lists.get(field, []), body, field)
    # Search results, and JSON objects one after another, are entries of several lines.
    entry = r"\[\d+\] " if text.startswith("[1] ") else r"\{" if text.startswith("{") else r"[^\n]"
    return Listing(text, re.split(rf"(?<=\n)(?={entry})", text))


def dump_like(text: str, body: object) -> str:
    indent = re.match(r"\s*[\[{]\n( +)", text)
    return json.dumps(body, indent=len(indent[1]) if indent else None, ensure_ascii=False)


def cursor_argument(tool: Tool | None) -> str:
    """A name that the tool does not use itself."""
    taken, name = tool.inputSchema.get("properties", ()) if tool else (), "cursor"
    while name in taken:
        name = f"page_{name}"
    return name


def offered(domain: Domain, tools: Mapping[str, Tool], faults: Iterable[Fault]) -> list[Tool]:
    """The tools as an agent under these faults must see them."""
    reshaping = [fault for fault in faults if fault.kind in _RESHAPING]
    return [_offered(tool, {f.kind for f in reshaping if may_strike(f, tool, domain)}) for tool in tools.values()]


def may_strike(fault: Fault, tool: Tool, domain: Domain) -> bool:
    return fault.tool in (None, tool.name) and fault.kind in kinds_for(domain, tool)


def _offered(tool: Tool, kinds: set[str]) -> Tool:
    if kinds:  # a client would refuse a result that breaks the schema
        tool = tool.model_copy(update={"outputSchema": None})
    if "paginate" not in kinds:
        return tool
    cursor = {"type": "string", "description": "From the last page, to get the next. Leave it out for the first."}
    properties = {**tool.inputSchema.get("properties", {}), cursor_argument(tool): cursor}
    return tool.model_copy(update={"inputSchema": {**tool.inputSchema, "properties": properties}})
