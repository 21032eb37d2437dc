"""An agent's stages, on the runner that world models use."""

from collections import Counter
from pathlib import Path
from typing import Any

from dreamenv.core.trajectory import read_trajectories
from dreamenv.simulate.blocking import wait
from dreamenv.simulate.store import Store
from dreamenv.train.agent.arena import Arena
from dreamenv.train.agent.gspo import ATTEMPTS, AgentTrainer
from dreamenv.train.agent.recipe import AgentRecipe, Practice, Start
from dreamenv.train.agent.speech import NativeSpeech, TextSpeech
from dreamenv.train.agent.start import Lessons
from dreamenv.train.prepare import Rows, counts_in, summary, write_rows
from dreamenv.train.run import Report, file_hash, make_trainer, run_stages, trainer_arguments
from dreamenv.train.saving import write_card
from dreamenv.train.student import Student


def train_agent(recipe: AgentRecipe, report: Report = lambda text: None, force: bool = False) -> dict[str, Any]:
    """Returns each stage's counts. `force` starts a stage afresh if its settings or worlds have changed."""
    arena = Arena(recipe, report)
    try:
        return run_stages(recipe, AgentCourse(recipe, arena), report, force)
    finally:
        wait(arena.aclose())


class AgentCourse:
    def __init__(self, recipe: AgentRecipe, arena: Arena) -> None:
        self._recipe, self._arena = recipe, arena

    def inputs(self) -> list[Path]:
        rollouts = self._recipe.sft.rollouts if self._recipe.sft else []
        return [*(path for entry in self._arena.entries.values() for path in entry.files), *rollouts]

    def content(self, stage: Start | Practice) -> list[object]:
        entries = self._arena.entries
        own = [stage.model_dump(exclude={"rollouts"}), self._recipe.calls, {n: e.tasks for n, e in entries.items()}]
        if isinstance(stage, Practice):
            return [*own]
        files = [entry.path for entry in entries.values() if stage.solutions]  # a task's setup leaves its solution out
        return [*own, [*map(file_hash, [*stage.rollouts, *files])]]

    def prepare(self, student: Student, stage: Start | Practice, work: Path, tell: Report) -> None:
        self._arena.keep_answers_in(Store(work / "answers.store"))  # so that a resumed run meets the same worlds
        if isinstance(stage, Start):
            lessons = Lessons(student, self._speech(student), self._arena)
            write_rows(lessons.rows(stage), lessons.turns, lessons.left_out, work, tell)

    def trainer(self, student: Student, name: str, stage: Start | Practice, work: Path) -> Any:
        if isinstance(stage, Start):
            return make_trainer(student, name, stage, Rows(work), work)
        arguments = trainer_arguments(self._recipe, name, stage, work)
        return AgentTrainer(student, stage, self._speech(student), self._arena, arguments)

    def counts(self, stage: Start | Practice, work: Path) -> dict[str, Any]:
        if isinstance(stage, Start):
            return counts_in(work)
        steps, discarded, attempts, successes = Counter[str](), Counter[str](), 0, 0
        for run in (run for path in sorted((work / ATTEMPTS).glob("*.jsonl")) for run in read_trajectories(path)):
            steps.update(turn.observation.source for turn in run.turns)
            discarded.update([str(run.meta["failure"])] if "failure" in run.meta else [])
            attempts, successes = attempts + 1, successes + (run.meta.get("success") is True)
        return {"attempts": attempts, "successes": successes, "steps": steps, "left_out": discarded}

    def describe(self, student: Student, stages: dict[str, Any], folder: Path) -> None:
        tasks = sum(len(entry.tasks) for entry in self._arena.entries.values())
        native = self._recipe.calls == "native"
        story = [
            f"trained with dreamenv as an agent in simulation. Worlds: {len(self._arena.entries):,}. Tasks: {tasks:,}."
            " It may repeat anything in them.\n",
            f"It {'calls tools natively, so serve it at an endpoint' if native else 'writes its actions as text'}:\n",
            f"    dreamenv rollout WORLD --agent-model {'NAME --agent-base-url URL' if native else 'FOLDER'}\n",
            "A gain in simulation may not hold in the real environment, so measure it there.\n",
            *(f"- {name}: {summary(counts)}" for name, counts in stages.items()),
        ]
        write_card(student, "agent", "An agent", story, folder)

    def _speech(self, student: Student) -> TextSpeech:
        return (NativeSpeech if self._recipe.calls == "native" else TextSpeech)(student.encoder.tokenizer)
