"""What a stress test found."""

import json
from typing import Any, Self

from dreamenv.agents.stress.reduce import Status
from dreamenv.agents.stress.schedules import fired, written
from dreamenv.core.faults import Fault
from dreamenv.core.trajectory import Record, Trajectory, Version
from dreamenv.core.yamlfile import dump_yaml
from dreamenv.record.secrets import mask


class Failure(Record):
    task: str
    seed: int
    """On which `faults` reproduces it."""
    status: Status
    note: str
    faults: list[Fault]
    reasons: list[str]
    seeds: list[int] = []
    """All on which it was met."""
    count: int = 1
    """How many of the schedules tried came down to it."""
    run: Trajectory

    @classmethod
    def of(cls, run: Trajectory, status: Status, note: str) -> Self:
        told: dict[str, Any] = {name: run.meta[name] for name in ("task", "seed", "reasons")}
        return cls(**told, status=status, note=note, faults=list(fired(run)), run=run)

    def masked(self) -> Self:
        """For showing. A fault on a call that held a secret needs it back before it fires."""
        run, secrets = mask(self.run)
        hidden = {"run": run, "faults": list(fired(run)), "reasons": run.meta["reasons"]}
        return self.model_copy(update=hidden) if secrets else self

    @property
    def yaml(self) -> str:
        """To paste into the world, or into its task."""
        return dump_yaml({"faults": written(self.faults)})


class Report(Record):
    version: Version = 1
    failures: list[Failure]
    attempts: int
    depth: int
    depth_reached: int | None
    """Every schedule of this many faults was tried. None if the budget did not even cover the declared ones."""
    unscored: dict[str, int]
    """Why attempts got no score, and how many."""
    outage: bool = False
    """The search stopped early, since attempt after attempt could not be scored."""

    @property
    def passed(self) -> bool:
        """Nothing failed, every attempt was scored, and the budget covered at least the single faults."""
        is_covered = self.depth_reached is not None and self.depth_reached >= min(self.depth, 1)
        return is_covered and not (self.failures or self.unscored)

    def as_json(self) -> dict[str, Any]:
        failures = [
            {**failure.model_dump(), "faults": written(failure.faults), "run": json.loads(failure.run.to_line())}
            for failure in map(Failure.masked, self.failures)
        ]
        return {**self.model_dump(exclude={"failures"}), "passed": self.passed, "failures": failures}


def symptoms(run: Trajectory) -> list[str]:
    """How the run failed, without the details that differ between like failures."""
    scores: Any = run.meta["scores"]
    crash = str(run.meta.get("crash", "")).split(":")[0]
    return [str(run.meta["ending"]), crash, *(name for name, score in scores.items() if score < 1)]
