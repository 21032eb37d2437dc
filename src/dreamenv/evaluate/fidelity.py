"""Whether a simulator can be trusted on an environment: its answers to recorded actions, beside the real ones."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from dreamenv.core.concurrency import run_workers
from dreamenv.core.errors import ContextOverflow, InputError, NoUsableReply
from dreamenv.core.protocols import Case, Environment, Model
from dreamenv.core.trajectory import Action, Observation, Trajectory, Turn, digest
from dreamenv.core.world import World
from dreamenv.evaluate.baselines import Baselines, Copies
from dreamenv.evaluate.divergence import Streaks
from dreamenv.evaluate.metrics import Yardstick
from dreamenv.evaluate.outcome import Outcome
from dreamenv.evaluate.results import Mode
from dreamenv.evaluate.starts import begins_elsewhere, domain_for, history_for, simulator_for
from dreamenv.evaluate.summary import Summary
from dreamenv.evaluate.trials import Plan, Trial, choose, in_domain, relive
from dreamenv.models import EmbeddedModel
from dreamenv.simulate.history import History
from dreamenv.simulate.pipeline import Pipeline
from dreamenv.simulate.simulator import Simulator
from dreamenv.simulate.store import Store

__all__ = ["Fidelity", "Findings", "Plan"]

JOBS, EMBEDDED_JOBS = 64, 16


@dataclass
class Findings:
    """Of one mode."""

    summary: Summary = field(default_factory=Summary)
    streaks: Streaks = field(default_factory=Streaks)

    def to_json(self) -> dict[str, Any]:
        divergence = self.streaks.divergence()
        return {**self.summary.to_json(), "divergence": divergence and divergence.model_dump()}


class Fidelity:
    """Measures a world or, given only a model, the world that each recording began in.

    The replay baseline draws on `replay`, or else on the world's recordings, or else on the other measured runs.
    """

    def __init__(
        self,
        world: Simulator | Model,
        runs: Iterable[Trajectory],
        plan: Plan | None = None,
        *,
        replay: Iterable[Trajectory] | None = None,
        store: Store | None = None,
        warn: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.world, self.plan, self._warn = world, plan or Plan(), warn
        self.model = world.model if isinstance(world, Simulator) else world
        self._pipeline = world.pipeline if isinstance(world, Simulator) else None
        self._store = store or (self._pipeline.store if self._pipeline else Store())
        self._failures = Counter[str]()
        self._is_live = False
        self.trials = list(choose(runs, world, self.plan, warn))
        if not self.trials:
            raise InputError("No trajectory can be measured. Give a world, and recordings from its domain.")
        own = self._pipeline.recordings.runs if self._pipeline else ()
        self._baselines = Baselines()
        for run in replay if replay is not None else own or [trial.whole for trial in self.trials]:
            if domain := domain_for(run, world):
                self._baselines.add_runs([in_domain(run, domain)], domain)
        copies = Copies(own)
        self.seen = sum(bool(copies.of(trial.whole)) for trial in self.trials)
        """How many of the trajectories are among the world's own recordings."""

    @property
    def settings(self) -> dict[str, JsonValue]:
        return {
            "model": self.model.identity(),
            "world": self._pipeline.content if self._pipeline else "each recording's own start",
            "traces": digest(sorted(trial.name for trial in self.trials)),
            "among_the_worlds_recordings": self.seen,
            "live": self._is_live,
            **self.plan.model_dump(mode="json"),
        }

    @property
    def total(self) -> int:
        """How many outcomes a run gives."""
        return len(self.plan.modes) * sum(sum(trial.scored(self.plan.targets_only)) for trial in self.trials)

    async def go_live(self, open_environment: Callable[[World], Environment]) -> None:
        """Really take each trajectory's actions, one trajectory at a time, and make those answers the truth."""
        refused = 0
        for index, trial in enumerate(self.trials):
            live = await relive(trial, open_environment(simulator_for(trial.whole, self.world).world))
            refused += len(trial.run.turns) - len(live.run.turns)
            self.trials[index] = live
        self._is_live = True
        if refused:
            self._warn(f"Calls left out on both sides, since the live environment may not make them: {refused}.")

    async def run(
        self, on_outcome: Callable[[Mode, Outcome], object] = lambda mode, outcome: None, jobs: int | None = None
    ) -> dict[Mode, Findings]:
        """`jobs` trajectories are followed at once."""
        if not self.total:
            raise InputError("No step has a real answer to measure against. Simulated answers are not the truth.")
        self._warn_of_unfair_trials()
        findings = {mode: Findings() for mode in self.plan.modes}

        def add(mode: Mode, outcome: Outcome) -> None:
            findings[mode].summary.add(outcome)
            findings[mode].streaks.add(outcome)
            on_outcome(mode, outcome)

        async def work(waiting: Iterator[Trial]) -> None:
            for trial in waiting:
                await self._measure(trial, add)

        waiting, jobs = iter(self.trials), jobs or (EMBEDDED_JOBS if isinstance(self.model, EmbeddedModel) else JOBS)
        await run_workers(lambda: work(waiting), min(jobs, len(self.trials)))
        for reason, count in self._failures.most_common(3):
            self._warn(f"Failed steps: {count}. {reason}")
        self._failures.clear()
        return findings

    def _warn_of_unfair_trials(self) -> None:
        if self.seen:
            self._warn(
                f"warning: {self.seen} of {len(self.trials)} trajectories are among the world's own recordings,"
                " so it has been told their answers. Measure on recordings that it was not made from."
            )
        if self._pipeline and (count := sum(begins_elsewhere(trial.run, self._pipeline) for trial in self.trials)):
            self._warn(
                f"warning: {count} of {len(self.trials)} trajectories did not begin at the world's start,"
                " so its files and recorded answers cannot answer for them."
            )

    async def _measure(self, trial: Trial, add: Callable[[Mode, Outcome], None]) -> None:
        pipeline, run = simulator_for(trial.whole, self.world).pipeline, trial.run
        setup = digest(pipeline.content, pipeline.prompter.templates, self.model.identity(), self.plan.model_alone)
        scored, own = trial.scored(self.plan.targets_only), self._baselines.copies.of(trial.whole)
        screens = [run.screen or pipeline.start.position.screen, *(turn.observation.text for turn in run.turns)]
        last = max((index for index, is_scored in enumerate(scored) if is_scored), default=-1)

        for mode in self.plan.modes:
            history = history_for(run, pipeline)
            for index, turn in enumerate(run.turns[: last + 1]):
                key, seen = digest(trial.name, mode, index), None
                if scored[index] or mode == "free":
                    seen = await self._answer(pipeline, history, turn.action, setup, digest(key, self.plan.seed))
                if scored[index]:
                    prediction, label = seen.text if seen else None, trial.domain.label(turn.action)
                    case = Case(trial.domain.name, (), turn.observation.text, screens[index])
                    measure, guesses = Yardstick(case).measure, self._baselines.guesses(case, label, *own)
                    outcome = Outcome(
                        key=key,
                        trajectory=trial.name,
                        domain=trial.domain.name,
                        turn=index + 1,
                        source=seen.source if seen else "model",
                        action=label,
                        truth=turn.observation.text,
                        prediction=prediction,
                        scores=measure(prediction),
                        baselines={name: measure(guess) for name, guess in guesses.items()},
                    )
                    add(mode, outcome)
                if mode == "stepwise":
                    pipeline.adopt(history, turn)
                elif seen:  # a failure leaves the history untouched, as it does for an agent
                    pipeline.adopt(history, Turn(action=turn.action, observation=seen))

    async def _answer(
        self, pipeline: Pipeline, history: History, action: Action, setup: str, step: str
    ) -> Observation | None:
        """None if the simulator failed. Each step has a scope of its own in the store, so no guess reaches another.

        `Pipeline.answer` would share guesses within a seed, and call a stored one `known` when a run is resumed.
        """
        if not self.plan.model_alone and (established := pipeline.established(history, action)):
            return established
        scope = digest(setup, step, history.now.position.trail)
        if not (self._store.get(scope, "answer") or self._store.get(scope, "failure")):
            try:
                notes = list(pipeline.notes(scope, history, action))
                kind, seen = "answer", await pipeline.predictor.predict(history, action, notes, step)
            except (NoUsableReply, ContextOverflow) as error:
                # Kept too, or each resumed run would give only the failures another chance.
                kind, seen = "failure", Observation(text=str(error))
            self._store.put(scope, kind, Turn(action=action, observation=seen), None)
        if answer := self._store.get(scope, "answer"):
            return answer.model_copy(update={"source": "model"})
        if failure := self._store.get(scope, "failure"):
            self._failures[failure.text] += 1
        return None
