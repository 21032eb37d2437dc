"""From recordings to the tokens of each supervised stage."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dreamenv.core.errors import InputError
from dreamenv.core.files import read_text
from dreamenv.core.protocols import Case, Message
from dreamenv.core.trajectory import Trajectory, digest
from dreamenv.core.wire import CLOSE, END_THINK, MARKER, OPEN, THINK
from dreamenv.models.tokens import shared_length
from dreamenv.simulate.pipeline import Pipeline
from dreamenv.simulate.predict import NARROWING
from dreamenv.train.masking import kept_share
from dreamenv.train.packs import Sample
from dreamenv.train.recipe import Cpt, Data, Sft
from dreamenv.train.steps import Step, episodes, walk
from dreamenv.train.student import Student
from dreamenv.train.templates import varied

FITS = 3


@dataclass(frozen=True)
class Question:
    """A step with the prompt that fits the window, and its true answer in tokens."""

    case: Case
    sample: Sample


@dataclass
class Sampler:
    student: Student
    turns: Counter[str] = field(default_factory=Counter)
    """Those taken, by domain."""
    left_out: Counter[str] = field(default_factory=Counter)
    """By reason."""
    _room: int = 0

    def trajectories(
        self, data: Data, take: Callable[[Pipeline, Trajectory], Iterator[Question]]
    ) -> Iterator[list[Question]]:
        wanted = data.turns or 2**62
        for pipeline, run in episodes(data, self.student.recipe.seed):
            self._room = self.student.room
            questions = list(take(pipeline, run))[:wanted]
            self.turns[pipeline.domain.name] += len(questions)
            yield questions
            if not (wanted := wanted - len(questions)):
                return

    def whole(self, stage: Cpt, pipeline: Pipeline, run: Trajectory) -> Iterator[Question]:
        chance = random.Random(digest(self.student.recipe.seed, run.to_line()))
        for step in walk(pipeline, run):
            share = kept_share(pipeline.domain.label(step.turn.action), step.turn.observation.text)
            if stage.masking and chance.random() >= share:
                self.left_out["masked"] += 1
            elif question := self._fitted(step, self._ask if self.student.plain else self._recall):
                yield question

    def hard(self, stage: Sft, pipeline: Pipeline, run: Trajectory) -> Iterator[Question]:
        """The steps that the simulator cannot answer without the model."""
        for index, step in enumerate(walk(pipeline, run)):
            # A plain model's turns share their prefix, and so their wording.
            wording = digest(self.student.recipe.seed, run.turns[0].action.root, 0 if self.student.plain else index)
            if not step.reaches_the_model:
                self.left_out["known without the model"] += 1
            elif question := self._fitted(step, self._ask, wording if stage.vary_templates else ""):
                yield question

    def one(self, pipeline: Pipeline, run: Trajectory) -> Iterator[Question]:
        """A single step, since turns that share a prefix make RL collapse."""
        open_ones = [index for index, step in enumerate(walk(pipeline, run)) if step.reaches_the_model]
        if not open_ones:
            self.left_out["trajectories with no turn for the model"] += 1
            return
        chosen = random.Random(digest(self.student.recipe.seed, run.to_line())).choice(open_ones)
        for index, step in enumerate(walk(pipeline, run)):
            if index == chosen and (question := self._fitted(step, self._ask)):
                yield question

    def document(self, path: Path) -> Iterator[Sample]:
        """As single turns."""
        encoder = self.student.encoder
        prompt = encoder.prompt(
            [Message(role="user", content=f"Show {path.name}"), Message(role="assistant", content=MARKER)]
        )
        tokens, size = [*encoder.text(encoder.quote(read_text(path))), self.student.end], self.student.window
        for start in range(0, len(tokens), size - len(prompt)):
            self.turns["documents"] += 1
            yield Sample(prompt, tokens[start : start + size - len(prompt)])

    def tagged(self, prompt: list[int], reasoning: str, text: str) -> Sample:
        encoder = self.student.encoder
        is_open = encoder.tokenizer.decode(prompt[-4:]).rstrip().endswith(THINK)
        thought = f"{'' if is_open else THINK + chr(10)}{encoder.quote(reasoning)}\n{END_THINK}"
        return Sample(prompt, [*encoder.text(f"{thought}\n\n{OPEN}\n{encoder.quote(text)}\n{CLOSE}"), self.student.end])

    def _fitted(self, step: Step, make: Callable[[Step, str], Question | str], wording: str = "") -> Question | None:
        """As in simulation, a prompt that proves too long is narrowed, and stays so."""
        before = self._room
        for _ in range(FITS):
            question = make(step, wording)
            if isinstance(question, str):
                self.left_out[question] += 1
                return None
            if len(question.sample.prompt) + len(question.sample.answer) <= self.student.window:
                return question
            size = sum(len(message["content"]) for message in question.case.messages)
            self._room = int(NARROWING * min(size, self._room))
        self._room = before
        self.left_out["longer than the window"] += 1
        return None

    def _ask(self, step: Step, wording: str) -> Question | str:
        encoder, messages = self.student.encoder, step.messages(self._room, self.student.plain)
        messages = varied(messages, step.pipeline.domain, wording) if wording else messages
        prompt, truth = encoder.prompt(messages), step.turn.observation.text
        if not self.student.plain:
            return Question(step.case(messages), self.tagged(prompt, "", truth))
        begun = messages[-1]["content"].removeprefix(MARKER)
        if not truth.startswith(begun):
            return "does not begin as the simulator would begin it"
        answer = encoder.text(encoder.quote(truth.removeprefix(begun)))
        return Question(step.case(messages), Sample(prompt, [*answer, self.student.end]))

    def _recall(self, step: Step, wording: str) -> Question | str:
        """The observation as later steps show it, with no reasoning or tags, which is how the paper's CPT has it."""
        messages, encoder = step.as_history(self._room), self.student.encoder
        if len(messages) < 4:
            return "longer than the window"
        tokens = encoder.prompt(messages)
        start = shared_length(
            tokens, encoder.prompt([*messages[:-2], Message(role="assistant", content=MARKER + "\0"), messages[-1]])
        )
        if self.student.end not in tokens[start:]:
            raise InputError(
                "cpt: the model's chat template does not end a turn with its eos_token."
                " Set eos_token in its tokenizer_config.json to the token that does."
            )
        end = tokens.index(self.student.end, start) + 1
        return Question(step.case(messages[:-2]), Sample(tokens[:start], tokens[start:end]))
