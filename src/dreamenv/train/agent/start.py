"""The supervised start. Each success is played again through the agent's own loop, to find its prompts."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import transformers
from pydantic import JsonValue

from dreamenv.agents.attempt import attempt, find_task
from dreamenv.agents.loop import Script
from dreamenv.agents.players import Briefing
from dreamenv.core.errors import InputError, NoUsableReply, SimulatorError
from dreamenv.core.protocols import Reply, Request
from dreamenv.core.trajectory import Action, Observation, Trajectory, read_trajectories
from dreamenv.domains import Domain
from dreamenv.simulate.blocking import wait
from dreamenv.simulate.faults import offered
from dreamenv.train.agent.arena import Arena
from dreamenv.train.agent.policy import Speaker
from dreamenv.train.agent.recipe import Start
from dreamenv.train.agent.speech import TextSpeech
from dreamenv.train.packs import Sample, pack
from dreamenv.train.student import Student


class Lessons:
    def __init__(self, student: Student, speech: TextSpeech, arena: Arena) -> None:
        self._student, self._speech, self._arena = student, speech, arena
        ends = transformers.AutoConfig.from_pretrained(student.weights.base, revision=student.weights.revision)
        ends = ends.get_text_config().eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends]), student.end}
        self.turns: Counter[str] = Counter()
        self.left_out: Counter[str] = Counter()

    def rows(self, stage: Start) -> Iterator[tuple[int, dict[str, Any]]]:
        for run in self._attempts(stage):
            samples = self.samples(run)
            if isinstance(samples, str):
                self.left_out[samples] += 1
                continue
            self.turns[run.domain] += len(samples)
            for packed in pack(samples, self._student.window, self._student.branching):
                yield len(packed.tokens), vars(packed)

    def samples(self, run: Trajectory) -> list[Sample] | str:
        """One for each action and one for the answer, or why the attempt cannot be used."""
        name, task_name = str(run.meta.get("world")), str(run.meta.get("task"))
        if name not in self._arena.entries or task_name not in self._arena.entries[name].tasks:
            return "attempts at other worlds or tasks"
        if run.meta.get("success") is not True:
            return "attempts that did not succeed"
        world = self._arena.world(name)
        task = find_task(world.world, task_name)
        tools = offered(world.domain, world.pipeline.setting.tools, [*world.world.faults, *task.faults])
        briefing = Briefing(run.task or task.instruction, tools, world.domain, run.screen, 0, len(run.turns))
        replay = _Replay(self._speech, self._student.window, run, world.domain, self._ends)
        try:
            wait(self._speech.agent(replay).play(briefing, replay))
        except NoUsableReply as reason:
            return str(reason)
        return replay.samples if replay.steps == len(run.turns) else _UNSAYABLE

    def _attempts(self, stage: Start) -> Iterator[Trajectory]:
        for path in stage.rollouts:
            yield from read_trajectories(path)
        for name, task_name, seed in self._arena.problems(range(1) if stage.solutions else range(0)):
            world = self._arena.world(name)
            task = find_task(world.world, task_name)
            if not task.solution:
                self.left_out["tasks with no solution"] += 1
                continue
            script = Script(task.solution.actions, task.solution.answer)
            run = wait(attempt(script, world, task, seed, faults=[], judge=self._arena.judge, name=name))
            if run.meta.get("outage"):
                raise SimulatorError(f"{run.meta['failure']} Then run this again to resume.")
            yield run


_UNSAYABLE = "attempts that the agent's loop would read otherwise"


class _Replay(Speaker):
    """Both the model and the environment of a recorded attempt."""

    def __init__(self, speech: TextSpeech, window: int, run: Trajectory, domain: Domain, ends: set[int]) -> None:
        super().__init__(speech, window)
        self._run, self._domain, self._ends = run, domain, ends
        self.steps = 0

    async def reply(self, request: Request) -> tuple[Sample, Reply]:
        if len(self.samples) > self.steps:  # the last reply was not taken for an action
            raise NoUsableReply(_UNSAYABLE)
        turns = self._run.turns
        move = turns[self.steps].action if self.steps < len(turns) else str(self._run.meta.get("answer") or "")
        answer = self.speech.answer(request.messages, self.speech.saying(move, self._domain), self._ends)
        sample = Sample(self.speech.prompt(request.messages), answer)
        if len(sample.prompt) + len(answer) > await self.window():
            raise NoUsableReply("attempts longer than the window")
        return sample, Reply(self.speech.tokenizer.decode(answer[:-1], clean_up_tokenization_spaces=False))

    async def reset(self) -> str:
        return self._run.screen

    async def step(self, action: Action | JsonValue) -> Observation:
        try:
            [turn] = self._run.turns[self.steps : self.steps + 1]
            is_same = self._domain.action(action) == self._domain.action(turn.action)
        except (InputError, ValueError):
            is_same = False
        if not is_same:
            raise NoUsableReply(_UNSAYABLE)
        self.steps += 1
        return turn.observation

    async def close(self) -> None:
        pass
