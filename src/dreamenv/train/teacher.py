"""Reasoned predictions by rejection sampling: a teacher writes several, and the best is kept if it is good enough."""

import asyncio
import json
from collections.abc import Sequence
from pathlib import Path

from dreamenv.core.errors import BadReply, ContextOverflow, SimulatorError
from dreamenv.core.protocols import Case, Reply, Request
from dreamenv.core.trajectory import Action, Observation, Turn, digest
from dreamenv.core.wire import read_reply
from dreamenv.models import open_model
from dreamenv.simulate.store import Store
from dreamenv.train.recipe import Sft
from dreamenv.train.rewards import Reward


class Teacher:
    """Its verdicts are stored, so a run that is stopped pays for none twice."""

    def __init__(self, stage: Sft, store: Path) -> None:
        assert stage.teacher
        self._stage, self._reward, self._store = stage, Reward.of(stage.judge), Store(store)
        self._model = open_model(stage.teacher.model, stage.teacher.base_url, plain=False)
        self._scope = digest(stage.model_dump(include={"teacher", "judge", "candidates", "threshold"}))

    async def lessons(self, cases: Sequence[Case]) -> list[Observation | None]:
        return await asyncio.gather(*map(self._lesson, cases))

    async def _lesson(self, case: Case) -> Observation | None:
        key = digest(case.messages, case.truth)
        if not (best := self._store.get(self._scope, key)):
            scored = await asyncio.gather(*(self._try(case, seed) for seed in range(self._stage.candidates)))
            score, reply = max(scored, key=lambda pair: pair[0])
            best = Observation(text=json.dumps(read_reply(reply) if reply and score >= self._stage.threshold else None))
            self._store.put(self._scope, key, Turn(action=Action(None), observation=best), None)
        # JSON can carry half a surrogate pair, which a tokenizer refuses.
        kept = [part.encode(errors="replace").decode() for part in json.loads(best.text) or ()]
        return Observation(text=kept[0], reasoning=kept[1]) if kept else None

    async def _try(self, case: Case, seed: int) -> tuple[float, Reply | None]:
        try:
            reply = await self._model.complete(Request(case.messages, seed))
            if not read_reply(reply)[1]:
                return -1, None  # there is no reasoning to learn
        except (BadReply, ContextOverflow):
            return -1, None
        if (score := await self._reward(case, reply)) is None:
            raise SimulatorError("The judge gave no verdict on a teacher's prediction. Check it, and run this again.")
        return score, reply

    async def aclose(self) -> None:
        await self._model.aclose()
        self._store.close()
