"""A language model that grades a prediction against the real observation, on five dimensions."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dreamenv.core.errors import BadReply, BrokenReply, ContextOverflow, NoUsableReply, SimulatorError
from dreamenv.core.files import validate
from dreamenv.core.protocols import Case, Message, Model, Reply, Request
from dreamenv.core.trajectory import Usage
from dreamenv.core.wire import END_THINK, THINK
from dreamenv.evaluate.judge_prompts import load_prompts
from dreamenv.models import EndpointModel, Settings

DIMENSIONS = ("format", "factuality", "consistency", "realism", "quality")

_OPEN, _CLOSE = "<final_evaluation>", "</final_evaluation>"
_SCORES = re.compile(r"""["']?scores["']?\s*:\s*\{([^{}]*)\}""", re.I)
_GRADE = re.compile(r"""["']?(\w+)["']?\s*:\s*["']?([1-5])(?:\.0+)?(?: ?/ ?5)?["']?""")


@dataclass(frozen=True)
class Verdict:
    grades: dict[str, int]
    """From 1 to 5, for every dimension."""
    strengths: list[str]
    weaknesses: list[str]
    text: str
    usage: Usage = field(default_factory=Usage)
    turns_left_out: int = 0
    """The oldest, to fit the judge's window."""


class Judge:
    def __init__(self, model: Model, prompts: Path | None = None, attempts: int = 3) -> None:
        """`prompts` is a checkout of Qwen-AgentWorld. By default the prompts are dreamenv's own."""
        self.model, self.prompts, self.attempts = model, load_prompts(prompts), attempts

    async def score(self, case: Case, prediction: str) -> dict[str, float] | None:
        try:
            verdict = await self.verdict(case, prediction)
        except SimulatorError:
            return None
        return {name: (grade - 1) / 4 for name, grade in verdict.grades.items()}

    async def verdict(self, case: Case, prediction: str) -> Verdict:
        """Raises `NoUsableReply` if no attempt gives a valid one, and another `SimulatorError` in an outage."""
        turns = [message for message in case.messages if message["role"] != "system"]
        *history, action = turns[:-1] if turns[-1]["role"] == "assistant" else turns
        whole = len(history)
        problems: list[str] = []
        while len(problems) < self.attempts:
            messages = self.prompts.messages(case, prediction, history, action["content"])
            try:
                reply = await self.model.complete(Request(sendable(messages), seed=len(problems)))
            except ContextOverflow:
                if not history:
                    raise NoUsableReply("The turn and its two outputs do not fit the judge's window.") from None
                history = history[len(history) - len(history) // 4 * 2 :]
            except BrokenReply:
                raise
            except BadReply as problem:
                problems.append(str(problem))
            else:
                try:
                    return read_verdict(reply, turns_left_out=(whole - len(history)) // 2)
                except BadReply as problem:
                    problems.append(str(problem))
        raise NoUsableReply(f"The judge gave no valid verdict: {'; '.join(dict.fromkeys(problems))}.")


def sendable(messages: Sequence[Message]) -> list[Message]:
    """JSON can carry half a surrogate pair, as text cut in the middle of an emoji does, but a request cannot."""
    return [Message(role=m["role"], content=m["content"].encode(errors="replace").decode()) for m in messages]


def judge_model(name: str, base_url: str, api_key: str | None = None, **sampling: object) -> EndpointModel:
    """Upstream sets no top-p or top-k, and those of the world model are nothing to do with a judge."""
    given = {"top_p": 1, "top_k": 0, **{setting: value for setting, value in sampling.items() if value is not None}}
    return EndpointModel(name, base_url, api_key or judge_key(base_url), validate(Settings, given, "settings"))


def judge_key(base_url: str) -> str | None:
    """OpenAI's key is often set for other programs, so it goes to OpenAI and nowhere else."""
    is_openai = f"{base_url.strip().lower()}/".startswith("https://api.openai.com/")
    return os.environ.get("DREAMENV_JUDGE_API_KEY") or (os.environ.get("OPENAI_API_KEY") if is_openai else None)


def read_verdict(reply: Reply, turns_left_out: int = 0) -> Verdict:
    """Only the last verdict counts, since the reasoning may hold drafts or quote one from the prediction."""
    if not reply.finished:
        raise BadReply("the reply was cut off")
    reasoning, _, answer = reply.text.rpartition(_OPEN)
    answer, _, after = answer.partition(_CLOSE)
    if not reasoning and _OPEN not in reply.text:
        answer = answer.rpartition(END_THINK)[2]
    if END_THINK in after or (reply.text.lstrip().startswith(THINK) and END_THINK not in reply.text):
        raise BadReply("the reply has only a draft inside its reasoning")
    # The scores are read by themselves, since judges often break the JSON by quoting code in their remarks.
    entries = [entry.strip() for scores in _SCORES.findall(answer)[-1:] for entry in scores.split(",")]
    given = {grade[1].lower(): int(grade[2]) for grade in map(_GRADE.fullmatch, entries) if grade}
    if missing := [name for name in DIMENSIONS if name not in given]:
        raise BadReply(f"there is no whole score from 1 to 5 for {', '.join(missing)}")
    grades = {name: given[name] for name in DIMENSIONS}
    strengths, weaknesses = (_remarks(answer, name) for name in ("strengths", "weaknesses"))
    return Verdict(grades, strengths, weaknesses, reply.text, reply.usage, turns_left_out)


def _remarks(answer: str, name: str) -> list[str]:
    try:
        remarks = json.JSONDecoder().raw_decode(answer.partition(f'"{name}"')[2].lstrip(": \n"))[0]
    except (ValueError, RecursionError):
        return []
    return [str(remark) for remark in (remarks if isinstance(remarks, list) else [remarks]) if remark]
