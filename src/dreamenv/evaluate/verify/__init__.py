"""Scoring a finished episode against its task. A bad answer scores zero, and a broken judge or simulator not at all."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dreamenv.core.errors import ContextOverflow, DreamenvError, InputError, NoUsableReply, SimulatorError
from dreamenv.core.protocols import Environment, Model
from dreamenv.core.tasks import Check, State, Task
from dreamenv.core.trajectory import Observation, Turn
from dreamenv.domains import Domain, find_domain
from dreamenv.domains.terminal import Terminal
from dreamenv.evaluate.content import login, printed
from dreamenv.evaluate.verify.calls import disorders, miscounts
from dreamenv.evaluate.verify.rubric import PASS_MARK, grade
from dreamenv.evaluate.verify.table import score_table
from dreamenv.evaluate.verify.text import mismatches, quoted
from dreamenv.simulate.episode import AsyncEpisode
from dreamenv.simulate.faults import Faulty
from dreamenv.simulate.faults.wording import marks_errors
from dreamenv.simulate.position import passes

__all__ = ["JUDGE_FAILED", "Score", "Unscored", "require_judge", "verify"]

JUDGE_FAILED = "The judge failed:"


@dataclass(frozen=True)
class Score:
    reward: float | None = None
    """From 0 to 1. None when the episode could not be scored, which is never the agent's doing."""
    success: bool | None = None
    scores: dict[str, float] = field(default_factory=dict)
    """By the name of each check, with `rubric`, `item_f1` and `row_f1` where they apply."""
    reasons: list[str] = field(default_factory=list)
    """Why it is not a success."""


@dataclass(frozen=True, kw_only=True)
class Unscored(Score):
    error: DreamenvError
    is_outage: bool
    """Whether other episodes are likely to meet it too, as they all share the judge and the world's model."""


async def verify(
    task: Task,
    domain: Domain | str,
    turns: Sequence[Turn],
    answer: str = "",
    *,
    environment: Environment | None = None,
    screen: str = "",
    cut_off: bool = False,
    judge: Model | None = None,
) -> Score:
    """Checks on the state read from `environment`, as the episode left it. `screen` is the episode's first."""
    domain = find_domain(domain) if isinstance(domain, str) else domain
    require_judge(task, judge)
    if environment is None and any(check.state and check.state.read is not None for check in task.checks):
        raise InputError(f"The task '{task.name}' checks the state, so it needs the episode's environment.")
    work = _Work(domain, list(turns), answer, screen, environment and _without_faults(environment))
    reasons = [f"It was cut off at its limit of {task.max_steps} steps."] if cut_off else []
    scores: dict[str, float] = {}
    weighed: list[tuple[float, float]] = []
    for name, check in zip(task.check_names, task.checks, strict=True):
        try:
            scores[name], problems = await work.score(check, scores)
        except DreamenvError as error:
            why = f"The check '{name}' could not be made: {error}"
            is_outage = error is work.breakdown and not isinstance(error, NoUsableReply | ContextOverflow)
            return Unscored(reasons=[why], error=error, is_outage=is_outage)
        weighed.append((check.weight, scores[name]))
        reasons += problems
    if task.rubric and judge:
        try:
            mark, why = await grade(judge, task, work.turns, answer)
        except SimulatorError as error:
            return Unscored(reasons=[f"{JUDGE_FAILED} {error}"], error=error, is_outage=True)
        scores["rubric"] = (mark - 1) / 4
        weighed.append((1, scores["rubric"]))
        reasons += [f"The judge gave {mark} of 5: {why}"] if mark < PASS_MARK else []
    reward = sum(weight * score for weight, score in weighed) / sum(weight for weight, _ in weighed)
    is_barred = any(score < 1 and not weight for weight, score in weighed)
    return Score(0.0 if is_barred else reward, not reasons, scores, reasons)


def require_judge(task: Task, judge: Model | None) -> None:
    if task.rubric and judge is None:
        raise InputError(f"The task '{task.name}' has a rubric, so it needs a judge (--judge-model, --judge-base-url).")


def _without_faults(environment: Environment) -> Environment:
    """A simulation is forked, so that the reads leave no mark on the episode."""
    if isinstance(environment, AsyncEpisode):
        twin = environment.fork()
        twin.faults, twin.instructions = [], ""
        return twin
    return environment.inner if isinstance(environment, Faulty) else environment


@dataclass
class _Work:
    domain: Domain
    turns: Sequence[Turn]
    answer: str
    screen: str
    environment: Environment | None
    read: dict[str, Observation] = field(default_factory=dict)
    breakdown: DreamenvError | None = None
    """What the environment raised, as against a fault of the check's own."""

    async def score(self, check: Check, scores: dict[str, float]) -> tuple[float, list[str]]:
        problems: list[str] = []
        if check.table:
            table = score_table(check.table, self.answer)
            scores |= {"item_f1": table.item_f1, "row_f1": table.row_f1}
            return table.score, [table.problem] if table.problem else []
        if check.answer and not self.answer.strip() and check.answer.equals != "":
            problems = ["There is no answer."]
        elif check.answer:
            flaws = mismatches(check.answer, self.answer, loosely=True)
            problems = [f"The answer, {quoted(self.answer)}, {flaw}." for flaw in flaws]
        elif check.call:
            problems = list(miscounts(check.call, self.turns, self.domain))
        elif check.order:
            problems = list(disorders(check.order, self.turns, self.domain))
        elif check.state:
            what, seen = await self._look(check.state)
            flaws = mismatches(check.state, seen.text, loosely=False)
            if seen.is_error != check.state.is_error:
                flaws = iter([f"is an error: {quoted(seen.text)}" if seen.is_error else "is not an error"])
            problems = [f"{what} {flaw}." for flaw in flaws]
        return float(not problems), problems

    async def _look(self, state: State) -> tuple[str, Observation]:
        """What was looked at, and what it showed."""
        screens = [turn.truth.observation.text for turn in self.turns if turn.truth]
        screen = screens[-1] if screens else self.screen
        if state.read is None or self.environment is None:
            return "The last screen", Observation(text=screen)
        action = self.domain.action(state.read)
        if action.text not in self.read:
            try:
                seen = await self.environment.step(action)
            except DreamenvError as error:
                self.breakdown = error
                raise
            if seen.is_error and passes(seen):
                raise SimulatorError(f"its read failed with {quoted(seen.text)}.")
            # A terminal echoes the command, which may hold the very words that are looked for.
            text = printed(seen.text, login(seen.text)) if isinstance(self.domain, Terminal) else seen.text
            failed = seen.is_error and marks_errors(action, self.domain)
            self.read[action.text] = Observation(text=text, is_error=failed)
        return f"Afterwards, the result of {self.domain.label(action)}", self.read[action.text]
