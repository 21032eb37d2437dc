"""Recorded turns, each as the simulator would put it to the model."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Case, Message
from dreamenv.core.trajectory import Trajectory, Turn, digest, read_trajectories
from dreamenv.evaluate.baselines import name_of
from dreamenv.evaluate.starts import history_for, with_start
from dreamenv.models import ScriptedModel
from dreamenv.simulate.history import History
from dreamenv.simulate.pipeline import Pipeline
from dreamenv.simulate.simulator import load, load_start, read_runs, start_of
from dreamenv.simulate.store import Store
from dreamenv.train.recipe import Data

MOST_EXAMPLES = 100
"""Of a world's recordings, for each trajectory. Indexing all of them each time would take quadratic time."""


@dataclass(frozen=True)
class Step:
    """Good until the next step is asked for, since the history moves on."""

    pipeline: Pipeline
    history: History
    turn: Turn

    @property
    def reaches_the_model(self) -> bool:
        known = self.pipeline.established(self.history, self.turn.action)
        return known is None or known.text != self.turn.observation.text

    def messages(self, room: int, plain: bool) -> list[Message]:
        notes = self.pipeline.notes("", self.history, self.turn.action)
        return self.pipeline.prompter.build(self.history, self.turn.action, notes, room, plain).messages

    def as_history(self, room: int) -> list[Message]:
        """The tagged prompt of a later step, which shows this one as its last observation if it still fits."""
        after = self.history.copy()
        after.add(self.turn)
        return self.pipeline.prompter.build(after, self.turn.action, (), room, plain=False).messages

    def case(self, messages: Sequence[Message]) -> Case:
        turns = self.history.turns
        before = turns[-1].observation.text if turns else self.history.screen(0)
        return Case(self.pipeline.domain.name, messages, self.turn.observation.text, before)


def walk(pipeline: Pipeline, run: Trajectory) -> Iterator[Step]:
    history = history_for(run, pipeline)
    for recorded in run.turns:
        turn = Turn(action=pipeline.domain.action(recorded.action), observation=recorded.observation)
        if recorded.target and recorded.observation.origin != "generated" and recorded.observation.source != "fault":
            yield Step(pipeline, history, turn)
        pipeline.adopt(history, turn)


def episodes(data: Data, seed: int) -> Iterator[tuple[Pipeline, Trajectory]]:
    """Each recording with the world it is seen in, in a seeded order. None is ever among its own examples."""
    unused, chance = ScriptedModel(), random.Random(seed)
    home = load(data.world, unused).pipeline if data.world else None
    known = list(home.recordings.runs) if home else []
    runs = list(known)
    if data.traces:
        runs = list(read_runs(data.traces, home.domain) if home else map(with_start, read_trajectories(data.traces)))
    runs = [run for run in runs if data.domain is None or run.domain.lower() == data.domain.lower()]
    if not runs:
        raise InputError(f"{data.traces or data.world}: has no {data.domain or 'recorded'} trajectories to train on.")
    chance.shuffle(runs)
    peers = defaultdict(list)
    for run in known if home else runs:
        peers[_environment(run, home)].append((name_of(run), run))
    for run in runs:
        name, candidates = name_of(run), peers[_environment(run, home)]
        count = MOST_EXAMPLES if home else data.examples
        drawn = chance.sample(candidates, min(count + 1, len(candidates)))
        examples = [other for content, other in drawn if content != name][:count]
        if home:
            world = home.world.model_copy(update={"screen": run.screen or home.world.screen})
            yield Pipeline(world, home.domain, examples, home.prompter.path, unused, Store(None)), run
        else:
            yield load_start(run, unused, examples, same_start=_began_alike(run, examples)).pipeline, run


def _began_alike(run: Trajectory, others: Sequence[Trajectory]) -> bool:
    start = start_of(run)
    return (start.state is not None or start.files is not None) and all(start_of(other) == start for other in others)


def _environment(run: Trajectory, home: Pipeline | None) -> str:
    if home:
        return ""
    start = start_of(run)
    return digest(run.domain, [tool.name for tool in start.tools], start.description or run.meta.get("source"))
