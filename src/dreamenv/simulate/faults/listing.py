"""A result as a list of items, so that it can be shown in part."""

import json
import re
from dataclasses import dataclass
from typing import Any

from dreamenv.core.files import json_or_none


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
        more = {name: True for name in ("has_more", "hasMore") if cursor and rest.get(name) is False}
        return dump_like(self.text, {**rest, **more, self.field: items, f"next_{argument}": cursor or None})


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
