"""Disjoint pools for training, and an evaluation set that shares no source with them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

from pydantic import Field, field_validator

from dreamenv.core.trajectory import Record, Trajectory, Version, digest
from dreamenv.domains import NAMES, Domain, find_domain
from dreamenv.domains.base import PROMPTS
from dreamenv.record.cleaning import reason_to_drop, reasons_to_skip, without_programs

POOLS = {"cpt": 0.7, "sft": 0.2, "rl": 0.1}
SPLITS = (*POOLS, "eval")


class Split(Record):
    """Where each trajectory goes. That depends on it alone, so adding data never moves any."""

    version: Version = 1
    by: Literal["source", "trajectory"] = "source"
    eval_share: float = Field(default=0.1, ge=0, le=1)
    eval: list[str] = []
    """Patterns of `DOMAIN/SOURCE` that are always held out."""
    train: list[str] = []
    """Patterns that never are, unless `eval` names them too."""
    held_out_programs: list[str] = []

    @field_validator("by", mode="before")
    @classmethod
    def _in_any_case(cls, by: object) -> object:
        return by.lower() if isinstance(by, str) else by

    def holds_out(self, run: Trajectory) -> bool:
        name = f"{run.domain}/{run.meta.get('source', '')}".lower()
        for patterns, verdict in ((self.eval, True), (self.train, False)):
            if any(fnmatchcase(name, pattern.lower()) for pattern in patterns):
                return verdict
        # Not by domain: one workspace may be recorded both as a terminal and through SWE's tools.
        source = run.meta.get("source") if self.by == "source" else None
        return _fraction("eval", source or content(run)) < self.eval_share


@dataclass
class Counts:
    trajectories: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By domain and split."""
    targets: Counter[tuple[str, str]] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    """Trajectories, by reason."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Turns that are no target, by reason."""


def content(run: Trajectory) -> str:
    return digest(run.domain, run.screen, [(turn.action.root, turn.observation.text) for turn in run.turns])


def assign(read: Callable[[], Iterable[Trajectory]], split: Split, counts: Counts) -> Iterator[tuple[str, Trajectory]]:
    """Each kept trajectory with its split. `read` is called twice, so that a duplicate is kept on the held-out side."""
    seen: set[str] = set()
    for held_out in (True, False):
        for whole in (run for run in read() if split.holds_out(run) == held_out):
            domain = find_domain(whole.domain) if whole.domain in NAMES else Domain(whole.domain, PROMPTS)
            run = whole if held_out else without_programs(whole, domain, split.held_out_programs)
            name = content(whole)
            if reason := "duplicate" if name in seen else reason_to_drop(run, domain):
                counts.dropped[reason] += 1
                continue
            seen.add(name)
            reasons = list(reasons_to_skip(run, domain))
            counts.skipped.update(filter(None, reasons))
            counts.skipped += Counter({"removed with a held-out program": len(whole.turns) - len(run.turns)})
            turns = [
                t.model_copy(update={"target": False}) if why else t for t, why in zip(run.turns, reasons, strict=True)
            ]
            part = "eval" if held_out else _pool(name)
            counts.trajectories[run.domain, part] += 1
            counts.targets[run.domain, part] += sum(turn.target for turn in turns)
            yield part, run.model_copy(update={"turns": turns})


def _pool(name: str) -> str:
    draw = _fraction("pool", name)
    return "cpt" if draw < POOLS["cpt"] else "sft" if draw < POOLS["cpt"] + POOLS["sft"] else "rl"


def _fraction(*parts: object) -> float:
    return int(digest(*parts)[:8], 16) / 16**8
