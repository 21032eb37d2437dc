"""What a sampled reply is worth, from 0 to 1."""

from dataclasses import dataclass
from statistics import fmean

from dreamenv.core.errors import BadReply
from dreamenv.core.protocols import Case, Reply, Scorer
from dreamenv.core.wire import read_reply
from dreamenv.evaluate.judge import Judge
from dreamenv.evaluate.metrics import measure
from dreamenv.models import open_model
from dreamenv.train.recipe import Endpoint

RUBRIC_SHARE = 0.9


@dataclass(frozen=True)
class Reward:
    judge: Scorer | None = None

    @classmethod
    def of(cls, judge: Endpoint | None) -> "Reward":
        return cls(Judge(open_model(judge.model, judge.base_url, plain=False)) if judge else None)

    async def __call__(self, case: Case, reply: Reply) -> float | None:
        """None if the judge failed. The judge sees the answer alone, so reasoning cannot flatter it."""
        try:
            prediction, _ = read_reply(reply)
        except BadReply:
            return 0.0
        scores = measure(case, prediction)
        if not self.judge:  # all or nothing would leave most groups of samples with nothing to tell them apart
            return fmean([scores["masked"], scores.get("changed_lines", scores["masked"])])
        grades = await self.judge.score(case, prediction)
        if grades is None:
            return None
        rubric = (1 + 4 * fmean(grades.values())) / 5  # the paper's 5 to 25, out of 25
        return RUBRIC_SHARE * rubric + (1 - RUBRIC_SHARE) * scores["masked"]
