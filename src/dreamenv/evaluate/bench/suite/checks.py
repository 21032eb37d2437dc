"""The rules that a row carries under `checks`. They are data, so checking someone else's rows runs nothing."""

import json
from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from dreamenv.core.files import validate
from dreamenv.core.trajectory import Record, Version
from dreamenv.evaluate.bench.rows import domain_of
from dreamenv.evaluate.content import printed, structured
from dreamenv.evaluate.metrics import failed
from dreamenv.evaluate.outcome import Scores

Skill = Literal["instructions", "errors", "consistency"]


class Rules(Record):
    """All that are given must hold."""

    equals: str | None = None
    """The whole answer, but for white space around it. JSON may be laid out in any way."""
    contains: list[str] = []
    lacks: list[str] = []
    fails: bool | None = None
    """Whether the answer reports an error."""

    def hold(self, text: str, domain: str) -> bool:
        if domain == "terminal":
            text = printed(text, "root@host")  # the echoed command would give many answers away
        return (
            (self.equals is None or _canonical(text) == _canonical(self.equals))
            and all(part in text for part in self.contains)
            and not any(part in text for part in self.lacks)
            and self.fails in (None, failed(text, domain))
        )


class Checks(Record):
    version: Version = 1
    skill: Skill
    name: str = Field(default="", description="The kind of question, for people who read the rows.")
    rules: Rules


def check(row: Mapping[str, object], prediction: str | None, place: str = "a row") -> Scores:
    """1 or 0, under `rules` and `rules_SKILL`, since the judge has a `consistency` too. Nothing without checks.

    `row` is a line of a benchmark file, and `prediction` the observation alone, or None if there was none.
    """
    if row.get("checks") is None:
        return {}
    checks = validate(Checks, row["checks"], f"{place}: checks")
    domain = domain_of(str(row.get("task", "")))
    passed = prediction is not None and checks.rules.hold(prediction, domain)
    return dict.fromkeys(("rules", f"rules_{checks.skill}"), float(passed))


def _canonical(text: str) -> str:
    body = structured(text)
    return text.strip() if body is None else json.dumps(body, sort_keys=True)
