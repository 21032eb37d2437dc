"""The output file, which is also the only record of what is done: a trajectory is either whole in it or redone."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import BaseModel, JsonValue, ValidationError

from dreamenv.agents.rollout.plan import Entry, Job, Scene
from dreamenv.agents.rollout.stage import Cast
from dreamenv.core.errors import InputError
from dreamenv.core.files import read_records, validate
from dreamenv.core.trajectory import Record, Trajectory, Version
from dreamenv.evaluate.statistics import Estimate, Tally
from dreamenv.record.appending import appending, only_run

MESSAGES_KEPT = 20


class Summary(Record):
    """Of the attempts that were asked for, whichever run made them."""

    version: Version = 1
    planned: int
    scored: int
    added: int
    """By this run."""
    success: Estimate | None
    reward: Estimate | None
    groups: int
    mixed_groups: int
    """Whose rewards differ, so that a trainer can learn from them."""
    steps: dict[str, int]
    """By source."""
    cut_off: int
    crashes: dict[str, int]
    unscored: dict[str, int]
    """Attempts given up in this run, by cause."""


class _Meta(BaseModel):
    world: str
    task: str
    seed: int
    member: int
    setup: str
    model: JsonValue
    settings: dict[str, JsonValue]
    reward: float
    success: bool
    ending: str
    crash: str = ""


class Ledger:
    """What is done waits in a temporary database, so memory does not grow with it."""

    def __init__(
        self,
        append: Callable[[Trajectory], None],
        done: sqlite3.Connection,
        entries: Sequence[Entry],
        seeds: Sequence[int],
        group: int,
    ) -> None:
        self._append, self._done, self._seeds, self._group = append, done, seeds, group
        self._entries = {entry.name: entry for entry in entries}
        self._names = {setup: entry.name for entry in entries for setup in entry.tasks.values()}
        self._tasks = sum(len(entry.tasks) for entry in entries)
        self.planned = self._tasks * len(seeds) * group
        self.scored = self._added = self._cut_off = 0
        self.unscored: Counter[str] = Counter()
        self._crashes: Counter[str] = Counter()
        self._steps: Counter[str] = Counter()
        self._success, self._reward = Tally(), Tally()
        done.execute("CREATE TABLE done (scene, task, member, reward, PRIMARY KEY (scene, task, member)) WITHOUT ROWID")

    def resume(self, path: Path, cast: Cast) -> None:
        for place, record in read_records(path):
            run = validate(Trajectory, record, place)
            try:
                meta = _Meta.model_validate(run.meta)
            except ValidationError:
                raise InputError(f"{place}: is not from `dreamenv rollout`. Choose another file with -o.") from None
            if difference := self._difference(meta, cast):
                raise InputError(f"{place}: was made {difference}. Choose another file with -o.")
            entry = self._entries.get(meta.world)
            if entry and meta.task in entry.tasks and meta.seed in self._seeds and meta.member < self._group:
                self._count(run, meta)

    def pending(self) -> Iterator[list[Job]]:
        """The attempts still to be made in each scene."""
        for entry in self._entries.values():
            for seed in self._seeds:
                scene = Scene(entry, seed)
                done = set(self._done.execute("SELECT task, member FROM done WHERE scene = ?", (ascii(scene.key),)))
                wanted = ((task, member) for task in entry.tasks for member in range(self._group))
                yield [Job(scene, task, member) for task, member in wanted if (ascii(task), member) not in done]

    def add(self, run: Trajectory) -> None:
        self._append(run)
        self._added += 1
        self._count(run, _Meta.model_validate(run.meta))

    def give_up(self, why: str) -> None:
        _note(self.unscored, why)

    def summary(self) -> Summary:
        mixes = "SELECT min(reward) < max(reward) AS mixed FROM done GROUP BY scene, task"
        groups, mixed = self._done.execute(f"SELECT count(*), total(mixed) FROM ({mixes})").fetchone()
        return Summary(
            planned=self.planned,
            scored=self.scored,
            added=self._added,
            success=self._success.estimate(),
            reward=self._reward.estimate(),
            groups=groups,
            mixed_groups=mixed,
            steps=dict(sorted(self._steps.items())),
            cut_off=self._cut_off,
            crashes=dict(self._crashes.most_common()),
            unscored=dict(self.unscored.most_common()),
        )

    def _count(self, run: Trajectory, meta: _Meta) -> None:
        row = ascii((meta.world, meta.seed)), ascii(meta.task), meta.member, meta.reward
        if not self._done.execute("INSERT OR IGNORE INTO done VALUES (?, ?, ?, ?)", row).rowcount:
            return
        # As in `compare`: tasks are what is independent, or the seeds of a lone task.
        unit = ascii((meta.world, meta.task) if self._tasks > 1 else meta.seed)
        self._success.add(meta.success, unit)
        self._reward.add(meta.reward, unit)
        self._steps.update(turn.observation.source for turn in run.turns)
        self.scored += 1
        self._cut_off += meta.ending != "done"
        if meta.crash:
            _note(self._crashes, meta.crash)

    def _difference(self, meta: _Meta, cast: Cast) -> str:
        pairs = {
            "agent": (meta.model, cast.agent.identity()),
            "world model": (meta.settings.get("environment"), cast.model.identity()),
        }
        if cast.judge and "judge" in meta.settings:
            pairs["judge"] = meta.settings["judge"], cast.judge.identity()
        for what, (then, now) in pairs.items():
            if then != now:
                return f"with another {what}: {_apart(then, now)}, where this run has {_apart(now, then)}"
        if entry := self._entries.get(meta.world):
            if entry.tasks.get(meta.task, meta.setup) != meta.setup:
                return f"before {entry.path}, its prompts or its task '{meta.task}' changed"
        elif meta.setup in self._names:
            return f"when the world '{self._names[meta.setup]}' was called '{meta.world}'"
        return ""


@contextmanager
def open_ledger(path: Path, cast: Cast, entries: Sequence[Entry], seeds: Sequence[int], group: int) -> Iterator[Ledger]:
    try:
        with only_run(path), appending(path) as append, closing(sqlite3.connect("")) as done:
            ledger = Ledger(append, done, entries, seeds, group)
            ledger.resume(path, cast)
            yield ledger
    except sqlite3.Error as error:
        raise InputError(f"Cannot keep a temporary list of attempts: {error}. Point TMPDIR at more room.") from None


def _note(counts: Counter[str], message: str) -> None:
    counts[message if message in counts or len(counts) < MESSAGES_KEPT else "Other causes"] += 1


def _apart(one: JsonValue, other: JsonValue) -> str:
    if isinstance(one, dict) and isinstance(other, dict):
        one = {name: value for name, value in one.items() if other.get(name) != value}
    return json.dumps(one)[:200]
