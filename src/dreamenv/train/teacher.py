"""Reasoned predictions by rejection sampling: a teacher writes several, and the best is kept if it is good enough."""

import asyncio
import json
import os
from collections.abc import Sequence
from pathlib import Path

from dreamenv.core.errors import BadReply, BrokenReply, ContextOverflow
from dreamenv.core.protocols import Case, Reply, Request
from dreamenv.core.trajectory import Action, Observation, Turn, digest
from dreamenv.core.wire import read_reply
from dreamenv.evaluate.judge import sendable
from dreamenv.models import EndpointModel
from dreamenv.simulate.store import Store
from dreamenv.train.recipe import Sft
from dreamenv.train.rewards import Reward

ATTEMPTS = 3


class Teacher:
    """Its verdicts are stored, so a run that is stopped pays for none twice."""

    def __init__(self, stage: Sft, store: Path) -> None:
        assert stage.teacher
        self._stage, self._reward, self._store = stage, Reward(stage.judge), Store(store)
        self._model = EndpointModel(stage.teacher.model, stage.teacher.base_url, os.environ.get("DREAMENV_API_KEY"))
        self._scope = digest(stage.model_dump(include={"teacher", "judge", "candidates", "threshold"}))

    async def lessons(self, cases: Sequence[Case]) -> list[Observation | None]:
        return await asyncio.gather(*map(self._lesson, cases))

    async def _lesson(self, case: Case) -> Observation | None:
        key = digest(case.messages, case.truth)
        if not (best := self._store.get(self._scope, key)):
            tries = await asyncio.gather(*(self._try(case, seed) for seed in range(self._stage.candidates)))
            replies = [reply for reply in tries if reply]
            scores = await self._reward.of_batch((case, reply) for reply in replies)
            graded = [(score, reply) for score, reply in zip(scores, replies, strict=True) if score is not None]
            score, reply = max(graded, key=lambda pair: pair[0], default=(-1, None))
            chosen = read_reply(reply) if reply and score >= self._stage.threshold else None
            best = Observation(text=json.dumps(chosen))
            if chosen or None not in scores:  # a judge's failure is no verdict to keep
                self._store.put(self._scope, key, Turn(action=Action(None), observation=best), None)
        kept = json.loads(best.text)
        return Observation(text=kept[0], reasoning=kept[1]) if kept else None

    async def _try(self, case: Case, seed: int, attempts: int = ATTEMPTS) -> Reply | None:
        """None for a reply with no reasoning or no answer to learn."""
        try:
            reply = await self._model.complete(Request(sendable(case.messages), seed))
            return reply if read_reply(reply)[1] else None
        except BrokenReply:  # the server's fault, which must not be stored as the teacher's
            if attempts == 1:
                raise
            return await self._try(case, seed, attempts - 1)
        except (BadReply, ContextOverflow):
            return None

    async def aclose(self) -> None:
        await self._model.aclose()
        self._store.close()
