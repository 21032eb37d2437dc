"""Which recordings are measured, and their truth taken afresh from a live environment."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from pydantic import Field

from dreamenv.core.protocols import Environment, Model
from dreamenv.core.trajectory import Record, Trajectory, Turn
from dreamenv.domains import Domain
from dreamenv.evaluate.baselines import name_of
from dreamenv.evaluate.results import Mode
from dreamenv.evaluate.starts import domain_for
from dreamenv.record.cleaning import reasons_to_skip
from dreamenv.record.secrets import mask
from dreamenv.simulate.simulator import Simulator


class Plan(Record):
    """What to measure. Every field affects the result."""

    modes: tuple[Mode, ...] = Field(default=("stepwise", "free"), min_length=1)
    model_alone: bool = False
    """Nothing is answered from the contract, the state or the recordings."""
    trajectories: int | None = Field(default=None, ge=1)
    """The first so many of each domain."""
    turns: int | None = Field(default=None, ge=1)
    """The first so many of each trajectory."""
    targets_only: bool = False
    """Score only the turns that a model would be trained on. The others are still part of the history."""
    seed: int = 0


@dataclass(frozen=True)
class Trial:
    whole: Trajectory
    """As it was given, with its actions in the domain's form."""
    name: str
    domain: Domain
    run: Trajectory
    """The truth: cut to the plan's length, or taken live."""

    def scored(self, targets_only: bool) -> list[bool]:
        """For each turn. A simulator's answer, or an injected fault, is no truth."""
        turns = zip(self.run.turns, reasons_to_skip(self.run, self.domain), strict=True)
        return [
            turn.observation.origin == "recorded"
            and turn.observation.source != "fault"
            and (not targets_only or (turn.target and not reason))
            for turn, reason in turns
        ]


def choose(
    runs: Iterable[Trajectory], world: Simulator | Model, plan: Plan, warn: Callable[[str], None]
) -> Iterator[Trial]:
    names: set[str] = set()
    taken, left_out = Counter[str](), Counter[str]()
    for given in runs:
        if (domain := domain_for(given, world)) is None:
            why = "is not the world's" if isinstance(world, Simulator) else "needs its world file"
            left_out[f"from the {given.domain} domain, which {why}"] += 1
        elif given.turns and taken[domain.name] != plan.trajectories:
            run = in_domain(given, domain)
            if (name := name_of(run)) in names:
                left_out["copies of earlier ones"] += 1
                continue
            names.add(name)
            taken[domain.name] += 1
            yield Trial(run, name, domain, run.model_copy(update={"turns": run.turns[: plan.turns]}))
    for reason, count in left_out.items():
        warn(f"Trajectories left out, {reason}: {count}.")


def in_domain(run: Trajectory, domain: Domain) -> Trajectory:
    turns = [turn.model_copy(update={"action": domain.action(turn.action)}) for turn in run.without_faults().turns]
    return run.model_copy(update={"domain": domain.name, "turns": turns})


async def relive(trial: Trial, environment: Environment) -> Trial:
    """The same actions, with the answers that the environment gives now.

    The actions do not depend on the simulator, so one live run is the truth for both modes. A call that the
    environment was not allowed to make is left out, since the simulator must not make it either.
    """
    try:
        screen = await environment.reset()
        turns = [Turn(action=t.action, observation=await environment.step(t.action)) for t in trial.run.turns]
    finally:
        await environment.close()
    made = [turn for turn in turns if turn.observation.source != "contract"]
    run, _ = mask(Trajectory(domain=trial.run.domain, screen=screen, task=trial.run.task, turns=made))
    return replace(trial, run=run)
