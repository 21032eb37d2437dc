"""For a plain model in a world of tools: only the records that a call names, in order of time, right before the call.

A small model blends records that look alike. Here they are found by their ids. Nothing is worked out: the model still
has to apply the writes and the call.
"""

import json
import re
from collections.abc import Iterator
from itertools import islice

from pydantic import JsonValue

from dreamenv.core.files import json_or_none
from dreamenv.core.trajectory import Action, Turn
from dreamenv.core.world import World
from dreamenv.domains import Domain, Effect
from dreamenv.simulate.history import RECENT, History
from dreamenv.simulate.state import clip, in_sections

MOST_RECORDS, MOST_WRITES = 6, 8
_ID_ARGUMENT = re.compile(r"(?:^|_)(?:ids?|ID|code|key|number|path|url)$|[a-z]Ids?$")


class Mentions:
    def __init__(self, world: World, domain: Domain) -> None:
        self._state, self._domain = world.state, domain

    def text(self, history: History, action: Action, room: int) -> str:
        ids = [name for key, value in action.arguments.items() if _ID_ARGUMENT.search(key) for name in _names(value)]
        filters = [] if self._is_write(history, action) else _names(list(action.arguments.values()))
        sought = _any_of(ids or filters)
        start = list(islice(_records(self._state, sought), MOST_RECORDS))
        if ids and self._state and not start:
            start = [f"nothing names {', '.join(ids)}"]
        turns = self._turns(history, sought, only_named=bool(ids))
        share = 2 * room // 3 // max(len(start) + len(turns), 1)
        sections = {
            "At the start:": [clip(record, share) for record in start],
            "Since then:": [clip(self._turn(turn, sought), share) for turn in turns],
        }
        return in_sections(sections, room)

    def _turns(self, history: History, sought: re.Pattern[str], only_named: bool) -> list[Turn]:
        """The writes that may bear on the call, and the last read that showed what it names."""
        found: list[Turn] = []
        has_read = False
        for turn in reversed(history.turns[-RECENT:]):
            is_named = bool(sought.search(turn.action.text) or sought.search(turn.observation.text))
            if self._is_write(history, turn.action) and not turn.observation.is_error:
                found += [turn] * (is_named or not only_named)
            elif is_named and not has_read:
                found.append(turn)
                has_read = not turn.observation.is_error
            if len(found) > MOST_WRITES:
                break
        return found[::-1]

    def _is_write(self, history: History, action: Action) -> bool:
        return self._domain.effect(action, history.now.position.rules.tools, "", "") in (Effect.WRITE, Effect.UNSETTLE)

    def _turn(self, turn: Turn, sought: re.Pattern[str]) -> str:
        """Of a listing, only the records sought."""
        text = turn.observation.text
        records = () if sought.search(turn.action.text) else _records(json_or_none(text) or text, sought)
        return "\n".join([self._domain.brief(turn.action), *(list(islice(records, MOST_RECORDS)) or [text])])


def _names(value: JsonValue) -> list[str]:
    if isinstance(value, list):
        return [name for item in value[:20] for name in _names(item)]
    return [str(value)] if isinstance(value, str | int) and 0 < len(str(value)) <= 200 else []


def _any_of(names: list[str]) -> re.Pattern[str]:
    """Whole names only: T-1 is not in T-12."""
    return re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, names)) or '(?!)'})(?![\w-])")


def _records(value: JsonValue, sought: re.Pattern[str]) -> Iterator[str]:
    """The lines of a text that hold a name, or the outermost objects that have it as a field."""
    if isinstance(value, str):
        yield from filter(sought.search, value.split("\n"))
    elif isinstance(value, list):
        for item in value:
            yield from _records(item, sought)
    elif isinstance(value, dict):
        if any(isinstance(field, str | int) and sought.fullmatch(str(field)) for field in value.values()):
            yield json.dumps(value, ensure_ascii=False)
            return
        for key, inner in value.items():
            is_its_name = sought.fullmatch(key)
            yield from [json.dumps({key: inner}, ensure_ascii=False)] if is_its_name else _records(inner, sought)
