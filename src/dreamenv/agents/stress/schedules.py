"""Schedules: faults that each fire at one call, with nothing left to chance."""

from collections.abc import Iterable, Iterator, Sequence

from pydantic import JsonValue

from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.faults import Fault, schedule
from dreamenv.core.trajectory import Trajectory
from dreamenv.domains import Domain
from dreamenv.simulate.faults import candidates, kinds_for
from dreamenv.simulate.faults.draws import Draws
from dreamenv.simulate.simulator import Simulator

Schedule = tuple[Fault, ...]
Blow = tuple[str, str]
"""A kind of fault, and the action that it struck."""


def fired(run: Trajectory) -> Schedule:
    return tuple(schedule(run.turns))


def blows(run: Trajectory) -> list[Blow]:
    return [(fault.kind, turn.action.text) for turn in run.turns if (fault := turn.observation.fault) and fault.pin]


def written(faults: Iterable[Fault]) -> list[JsonValue]:
    return [fault.written() for fault in faults]


def chosen_kinds(names: Sequence[str] | None, domain: Domain) -> list[str]:
    fitting = kinds_for(domain)
    chosen = [name.lower().replace("-", "_") for name in names or fitting]
    for name in chosen:
        if name not in fitting:
            hint = f"{near_miss(name, fitting)} Use {', '.join(fitting)}."
            raise InputError(f"The {domain.name} domain has no fault of the kind '{name}'.{hint}")
    return chosen


def extensions(run: Trajectory, world: Simulator, kinds: Sequence[str]) -> Iterator[tuple[Blow, Schedule]]:
    """The run's schedule with one more fault, for each that fits a call after its last."""
    tools, so_far = world.pipeline.setting.tools, fired(run)
    certain = [fault for fault in candidates(world.domain, tools.values(), rate=1) if fault.kind in kinds]
    draws, ahead, made = Draws(certain, 0, world.domain, tools), len(so_far), set()
    for turn in run.turns:
        firing = turn.observation.fault
        if firing and not firing.is_a_call:
            continue
        for due in () if ahead else draws.due(turn.action):
            # With no earlier answer to give, a stale read would only use up an attempt.
            if due.fault.kind != "stale" or turn.action.text in made or world.domain.has_screen:
                yield (due.fault.kind, turn.action.text), (*so_far, due.fault)
        draws.count(turn)
        made.add(turn.action.text)
        ahead -= bool(firing and firing.pin)


def subsets(whole: Schedule, kept: Sequence[int]) -> Iterator[Schedule]:
    """The faults at the `kept` places: as they are, and moved up for the retries that the others had caused."""

    def moved(at: int) -> Fault:
        fault = whole[at]
        spared = sum(other.tool == fault.tool and place not in kept for place, other in enumerate(whole[:at]))
        return fault.model_copy(update={"nth": max((fault.nth or 1) - spared, 1)})

    yield tuple(whole[at] for at in kept)
    yield tuple(map(moved, kept))
