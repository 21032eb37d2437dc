"""What a sampled reply is worth, from 0 to 1."""

import asyncio
from collections.abc import Iterable
from statistics import fmean

from dreamenv.core.errors import BadReply, NoUsableReply, SimulatorError
from dreamenv.core.protocols import Case, Reply
from dreamenv.core.wire import read_reply
from dreamenv.evaluate.judge import Judge, judge_model
from dreamenv.evaluate.metrics import measure
from dreamenv.train.recipe import Endpoint

RUBRIC_SHARE = 0.9
PATIENCE = 24
"""Samples in a row that a judge may answer with no valid verdict."""


class Reward:
    def __init__(self, judge: Endpoint | None = None) -> None:
        self._judge, self._ungraded = open_judge(judge) if judge else None, 0

    async def of_batch(self, samples: Iterable[tuple[Case, Reply]]) -> list[float | None]:
        """None where the judge failed. Raises if it is down, or has stopped giving verdicts."""
        failures: list[SimulatorError] = []
        graded = False

        async def worth(case: Case, reply: Reply) -> float | None:
            nonlocal graded
            try:
                prediction, _ = read_reply(reply)  # the answer alone, so that reasoning cannot flatter the judge
            except BadReply:
                return 0.0
            try:
                score = await self._score(case, prediction)
            except SimulatorError as failure:
                failures.append(failure)
                return None
            graded = True
            return score

        scores = await asyncio.gather(*(worth(*sample) for sample in samples))
        self._ungraded = 0 if graded else self._ungraded + len(failures)
        outages = [failure for failure in failures if not isinstance(failure, NoUsableReply)]
        if failures and not graded and (outages or self._ungraded >= PATIENCE):
            cause = str((outages or failures)[0]).replace("DREAMENV_API_KEY", "DREAMENV_JUDGE_API_KEY")
            cause = cause.replace("--base-url", "its base URL").replace("--model", "its name")
            raise SimulatorError(f"The judge is not grading. {cause} Then run this again to resume.")
        return scores

    async def _score(self, case: Case, prediction: str) -> float:
        scores = measure(case, prediction)
        if not self._judge:  # all or nothing would leave most groups of samples with nothing to tell them apart
            return fmean([scores["masked"], scores.get("changed_lines", scores["masked"])])
        verdict = await self._judge.verdict(case, prediction)
        rubric = fmean(verdict.grades.values()) / 5  # the paper's 5 to 25, out of 25
        return RUBRIC_SHARE * rubric + (1 - RUBRIC_SHARE) * scores["masked"]


def open_judge(judge: Endpoint) -> Judge:
    return Judge(judge_model(judge.model, judge.base_url))
