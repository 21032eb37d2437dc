"""Checks on what an agent did."""

import json
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pydantic import JsonValue

from dreamenv.core.tasks import Call, CountedCall
from dreamenv.core.trajectory import Action, Turn
from dreamenv.domains import Domain
from dreamenv.evaluate.verify.text import includes, occurrences, quoted, times
from dreamenv.simulate.faults.wording import spelt


def applied(turn: Turn) -> bool:
    """Whether the action took effect, whatever the agent was told."""
    return turn.truth is not None and not turn.truth.observation.is_error


def miscounts(call: CountedCall, turns: Sequence[Turn], domain: Domain) -> Iterator[str]:
    count, (least, most) = len(_places(call, turns, domain)), call.bounds
    happened = f"{_named(call)} {'was tried' if call.tried else 'took effect'} {times(count)}"
    if count < least and not count:
        yield f"{_named(call)} {'was never tried' if call.tried else 'never took effect'}."
    elif count < least:
        yield f"{happened}, and should have {'' if least == most else 'at least '}{times(least)}."
    elif count > most:
        yield f"{happened}, and should {f'have at most {times(most)}' if most else 'not have'}."


def disorders(calls: Sequence[Call], turns: Sequence[Turn], domain: Domain) -> Iterator[str]:
    places = [_places(call, turns, domain) for call in calls]
    if not places[0]:
        yield f"{_named(calls[0])} never happened."
        return
    reached = places[0][0]
    for (before, its_places), (call, own) in pairwise(zip(calls, places, strict=True)):
        if early := [at for at in own if at < its_places[0]]:
            yield f"{_named(call)} came at step {early[0] + 1}, before {_named(before)}."
            return
        if not (later := [at for at in own if at > reached]):
            yield f"{_named(call)} never happened after {_named(before)}."
            return
        reached = later[0]


def _places(call: Call, turns: Sequence[Turn], domain: Domain) -> list[int]:
    if call.tried:
        return [at for at, turn in enumerate(turns) if _is_meant(call, turn.action, domain)]
    # Of a batch that partly failed, the truth has the rest.
    done = {at: turn.truth.action for at, turn in enumerate(turns) if turn.truth and applied(turn)}
    return [at for at, action in done.items() if _is_meant(call, action, domain)]


def _is_meant(call: Call, action: Action, domain: Domain) -> bool:
    def has(name: str, wanted: JsonValue) -> bool:
        given = action.arguments[name]
        items = given if isinstance(given, list) and not call.exact else []
        return any(includes(value, wanted) for value in (given, *items))

    return (
        call.tool in (None, action.name)
        and all(name in action.arguments and has(name, wanted) for name, wanted in call.arguments.items())
        and (call.pattern is None or occurrences(call.pattern, spelt(action, domain)) > 0)
    )


def _named(call: Call) -> str:
    arguments = call.arguments and json.dumps(call.arguments, ensure_ascii=False)
    parts = call.tool or "An action", arguments, call.pattern and f"matching {quoted(call.pattern)}"
    return " ".join(str(part) for part in parts if part)
