"""The two stages that cost something. Each takes a row and gives its fields, from the journal if it can."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace

from pydantic import JsonValue

from dreamenv.core.errors import BadReply, NoUsableReply, SimulatorError
from dreamenv.core.protocols import Message, Model
from dreamenv.core.trajectory import digest
from dreamenv.evaluate.bench.infer import generate
from dreamenv.evaluate.bench.journal import Journal
from dreamenv.evaluate.bench.results import Fields, Note, Result, generation_fields, verdict_fields
from dreamenv.evaluate.bench.rows import Row
from dreamenv.evaluate.judge import Judge

BROKEN_STREAMS = 3
PATIENCE = 10
"""So many outages on end, or a whole wave of requests if that is more, and a stage stops asking."""


class Stage:
    def __init__(self, model: Model, concurrency: int, settings: dict[str, JsonValue]) -> None:
        self.model, self.concurrency, self.note = model, concurrency, Note(settings=settings)
        self.counts: Counter[str] = Counter()
        """Of rows (done, reused, failed, narrowed, unanswered), and of the tokens spent in this run."""
        self.outage = ""
        self._outages_on_end = 0
        self._slots = asyncio.Semaphore(concurrency)

    @property
    def stopped(self) -> bool:
        return self._outages_on_end >= max(PATIENCE, self.concurrency)

    async def _ask(self, ask: Callable[[], Awaitable[Fields]]) -> Fields | None:
        """None in an outage."""
        async with self._slots:
            if self.stopped:
                return None
            for _ in range(BROKEN_STREAMS):
                try:
                    fields = await ask()
                except SimulatorError as error:
                    self.outage = str(error)
                    if not isinstance(error, BadReply):  # the client has retried the others already
                        break
                else:
                    self._outages_on_end = 0
                    return fields
            self._outages_on_end += 1
            return None

    def _unanswered(self) -> Note:
        return self.note.model_copy(update={"outage": "the server gave no answer"})

    def _counted(self, fields: Fields, reused: bool = False) -> Fields:
        (note,) = fields["dreamenv"].values()
        self.counts.update(
            done=1,
            reused=reused,
            failed="failure" in note,
            narrowed="narrowed" in note,
            unanswered="outage" in note,
            **({} if reused else note.get("usage", {})),
        )
        return fields


class Inferring(Stage):
    def __init__(self, model: Model, concurrency: int = 64, seed: int = 0) -> None:
        super().__init__(model, concurrency, {**_settings(model, "model", ""), "seed": seed})
        self._seed, self._window = seed, 0

    async def answer(self, row: Row, copy: int, journal: Journal) -> Fields:
        async def ask() -> Fields:
            seed = int(digest(self._seed, row.key, copy), 16) % 2**31
            return generation_fields(*await generate(self.model, row.messages, seed, self.note))

        key = digest(self.note.settings, row.key, copy)
        if fields := journal.get(key):
            return self._counted(fields, reused=True)
        # A narrowed row's answer holds only for that window, which is usually the server's and not a setting.
        self._window = self._window or await self.model.window()
        narrowed_key = digest(key, self._window)
        if fields := journal.get(narrowed_key):
            return self._counted(fields, reused=True)
        if fields := await self._ask(ask):
            journal.put(narrowed_key if "narrowed" in fields["dreamenv"]["infer"] else key, fields)
        return self._counted(fields or generation_fields("", self._unanswered()))


class Judging(Stage):
    def __init__(self, judge: Judge, concurrency: int = 64) -> None:
        settings = {**_settings(judge.model, "judge", "judge_"), "prompts": judge.prompts.name}
        super().__init__(judge.model, concurrency, settings)
        self.judge = judge

    async def answer(self, row: Row, copy: int, result: Result, journal: Journal) -> Fields:
        prediction = result.prediction
        if prediction is None:
            return self._counted(verdict_fields(None, None, self.note))

        async def ask() -> Fields:
            turn = Message(role="user", content=row.current_prompt or row.prompt[row.turn_idx - 1])
            try:
                verdict = await self.judge.verdict(replace(row.case, messages=[*row.messages[:-1], turn]), prediction)
            except NoUsableReply as problem:
                return verdict_fields(None, prediction, self.note.model_copy(update={"failure": str(problem)}))
            facts = {"usage": verdict.usage, "narrowed": verdict.turns_left_out > 0}
            return verdict_fields(verdict, prediction, self.note.model_copy(update=facts))

        key = digest(self.note.settings, row.key, copy, row.current_prompt, prediction)
        if fields := journal.get(key):
            return self._counted(fields, reused=True)
        # A row left unjudged is not kept, so the next run tries it again.
        if (fields := await self._ask(ask)) and not fields["failed"]:
            journal.put(key, fields)
        return self._counted(fields or verdict_fields(None, prediction, self._unanswered()))


def _settings(model: Model, role: str, prefix: str) -> dict[str, JsonValue]:
    """A model's identity as flat settings, which a table can show and two runs can be compared by."""
    identity = model.identity()
    if not isinstance(identity, dict):
        return {role: identity}
    names = dict.fromkeys(("endpoint", "embedded"), role)
    return {names.get(name, prefix + name): value for name, value in identity.items() if value is not None}
