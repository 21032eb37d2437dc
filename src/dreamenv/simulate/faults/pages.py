"""Forced pagination. Every page is cut from the answer to the first call, so they join up whatever happens between."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from math import ceil
from typing import NamedTuple, Self

from dreamenv.core.faults import Fault
from dreamenv.core.trajectory import Action, Firing, Observation, Origin, Turn, digest
from dreamenv.core.world import Tool
from dreamenv.domains import Domain
from dreamenv.simulate.faults.fit import kinds_for
from dreamenv.simulate.faults.listing import Listing, listing

PAGES = 3
"""Of a result, unless the fault gives a size."""
_RESHAPING = {"paginate", "truncated", "incomplete", "partial"}


class Place(NamedTuple):
    """Where a page begins."""

    whole: Turn
    result: Listing
    name: str
    size: int
    start: int = 0


class Pages:
    def __init__(self, domain: Domain, tools: Mapping[str, Tool], faults: Sequence[Fault]) -> None:
        self._tools = tools
        paging = [fault for fault in faults if fault.kind == "paginate"]
        self._paged = {name for name, tool in tools.items() if any(_may_strike(f, tool, domain) for f in paging)}
        self._places: dict[str, Place] = {}
        """By cursor. They outlast the fault, so that switching it off strands no agent."""

    def copy(self) -> Self:
        twin = copy(self)
        twin._places = dict(self._places)
        return twin

    def cursor_in(self, action: Action) -> str | None:
        argument = self._argument(action)
        return str(action.arguments[argument] or "") if argument in action.arguments else None

    def tidied(self, action: Action) -> Action:
        """Models often ask for the first page with an empty cursor."""
        return self._bare(action) if action.name in self._paged and self.cursor_in(action) == "" else action

    def first(self, whole: Turn, size: int | None) -> Observation | None:
        place = _opening(whole, size)
        if isinstance(body := place.result.body, dict) and body.get(f"next_{self._argument(whole.action)}"):
            return None  # ours would take the place of the result's own
        return self._page(place) if len(place.result.items) > place.size else None

    def later(self, action: Action) -> Observation | None:
        """None unless the call has one of our cursors, or ought to."""
        cursor = self.cursor_in(action)
        if cursor is None or not (action.name in self._paged or cursor in self._places):
            return None
        place, given = self._places.get(cursor), self._bare(action).arguments.items()
        if place and action.name == place.whole.action.name and given <= place.whole.action.arguments.items():
            return self._page(place)
        text = f"Error: invalid {self._argument(action)}. Pass the one from the last page, with the same arguments."
        firing = Firing(kind="paginate", applied=False)
        return Observation(text=text, is_error=True, source="fault", origin="derived", fault=firing)

    def note(self, turn: Turn) -> None:
        """Remember where the turn's cursor leads, if it has one."""
        if (firing := turn.observation.fault) and firing.cursor:
            size = Fault.model_validate(firing.pin).size if firing.pin else None
            place = (
                _opening(firing.truth, size) if firing.truth else self._places.get(self.cursor_in(turn.action) or "")
            )
            if place:
                self._places[firing.cursor] = place._replace(start=place.start + place.size)

    def _page(self, place: Place) -> Observation:
        whole, result, name, size, start = place
        cursor = digest(name, size, start)[:10] if start + size < len(result.items) else ""
        text = result.page(start, size, self._argument(whole.action), cursor)
        origin: Origin = "generated" if whole.observation.origin == "generated" else "derived"
        firing = Firing(kind="paginate", applied=False, cursor=cursor)
        return Observation(text=text, source="fault", origin=origin, fault=firing)

    def _argument(self, action: Action) -> str:
        return _cursor_argument(self._tools.get(action.name))

    def _bare(self, action: Action) -> Action:
        arguments = {name: value for name, value in action.arguments.items() if name != self._argument(action)}
        return Action({"name": action.name, "arguments": arguments})


def _opening(whole: Turn, size: int | None) -> Place:
    result = listing(whole.observation.text)
    return Place(whole, result, digest(whole.action.text, result.text), size or ceil(len(result.items) / PAGES))


def _cursor_argument(tool: Tool | None) -> str:
    """A name that the tool does not use itself, even as part of one such as `start_cursor`."""
    taken, name = tool.inputSchema.get("properties", ()) if tool else (), "cursor"
    while any(name in own for own in taken):
        name = f"page_{name}"
    return name


def offered(domain: Domain, tools: Mapping[str, Tool], faults: Iterable[Fault]) -> list[Tool]:
    """The tools as an agent under these faults must see them."""
    reshaping = [fault for fault in faults if fault.kind in _RESHAPING]
    return [_offered(tool, {f.kind for f in reshaping if _may_strike(f, tool, domain)}) for tool in tools.values()]


def _may_strike(fault: Fault, tool: Tool, domain: Domain) -> bool:
    return fault.tool in (None, tool.name) and fault.kind in kinds_for(domain, tool)


def _offered(tool: Tool, kinds: set[str]) -> Tool:
    if kinds:  # a client would refuse a result that breaks the schema
        tool = tool.model_copy(update={"outputSchema": None})
    if "paginate" not in kinds:
        return tool
    cursor = {"type": "string", "description": "From the last page, to get the next. Leave it out for the first."}
    properties = {**tool.inputSchema.get("properties", {}), _cursor_argument(tool): cursor}
    return tool.model_copy(update={"inputSchema": {**tool.inputSchema, "properties": properties}})
