"""Trying candidate actions on forks of an episode, all at once, and ranking them by a scorer."""

import inspect
import math
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, SupportsFloat, TypeVar

from pydantic import JsonValue

from dreamenv.core.concurrency import run_workers
from dreamenv.core.errors import ContextOverflow, InputError, NoUsableReply
from dreamenv.core.trajectory import Action, Observation
from dreamenv.simulate.blocking import Episode, as_async, wait
from dreamenv.simulate.episode import AsyncEpisode

JOBS = 16

E = TypeVar("E", Episode, AsyncEpisode)
Candidate = Action | JsonValue | tuple[Action | JsonValue, ...]
"""An action, or a tuple of actions to take in turn. A list would be one terminal action."""


@dataclass(frozen=True)
class Branch(Generic[E]):
    candidate: Candidate
    """As it was given."""
    observations: Sequence[Observation]
    episode: E
    """The fork, after the candidate. A scorer may take more steps in it."""
    score: float | None = None
    failure: str = ""
    """Why the simulator gave no answer. Such a branch has no score."""


def lookahead(
    episode: Episode,
    candidates: Iterable[Candidate],
    scorer: Callable[[Branch[Episode]], float],
    *,
    same_world: bool = False,
    jobs: int = JOBS,
) -> list[Branch[Episode]]:
    """`async_lookahead`, without the await. The scorer runs in the caller's thread, so it may take blocking steps."""
    branches = []
    for tried in wait(_each(_attempts(as_async(episode), candidates, same_world), jobs)):
        branch = Branch(tried.candidate, tried.observations, Episode(tried.episode), failure=tried.failure)
        try:
            branches.append(branch if branch.failure else _scored(branch, scorer(branch)))
        except (NoUsableReply, ContextOverflow) as error:
            branches.append(replace(branch, failure=str(error)))
    return _ranked(branches)


async def async_lookahead(
    episode: AsyncEpisode,
    candidates: Iterable[Candidate],
    scorer: Callable[[Branch[AsyncEpisode]], float | Awaitable[float]],
    *,
    same_world: bool = False,
    jobs: int = JOBS,
) -> list[Branch[AsyncEpisode]]:
    """A branch for each candidate, the highest score first and ties as given. The episode is left as it was.

    With `same_world`, a later step of the episode gets the answer that its branch got, but the model has to answer
    the branches in turn.
    """

    async def scored(attempt: Callable[[], Awaitable[Branch[AsyncEpisode]]]) -> Branch[AsyncEpisode]:
        if (branch := await attempt()).failure:
            return branch
        try:
            score = scorer(branch)
            return _scored(branch, await score if inspect.isawaitable(score) else score)
        except (NoUsableReply, ContextOverflow) as error:
            return replace(branch, failure=str(error))

    attempts = _attempts(as_async(episode), candidates, same_world)
    return _ranked(await _each([partial(scored, attempt) for attempt in attempts], jobs))


Attempt = Callable[[], Awaitable[Branch[AsyncEpisode]]]


def _attempts(episode: AsyncEpisode, candidates: Iterable[Candidate], same_world: bool) -> list[Attempt]:
    """Every candidate is checked before any is tried."""
    if isinstance(candidates, str | dict | Action):
        raise InputError("Give the candidates as a list of actions, not as one action.")
    attempts: list[Attempt] = []
    for number, candidate in enumerate(candidates, 1):
        try:
            plan = [episode.domain.action(a) for a in (candidate if isinstance(candidate, tuple) else [candidate])]
        except InputError as error:
            raise InputError(f"candidate {number}: {error}") from None
        fork = episode.fork() if same_world else episode.fork_apart(*(action.text for action in plan))
        attempts.append(partial(_try, fork, candidate, plan))
    if not attempts:
        raise InputError("Give at least one candidate.")
    return attempts


async def _try(fork: AsyncEpisode, candidate: Candidate, plan: Sequence[Action]) -> Branch[AsyncEpisode]:
    seen: list[Observation] = []
    try:
        for action in plan:
            seen.append(await fork.step(action))
    except (NoUsableReply, ContextOverflow) as error:
        return Branch(candidate, seen, fork, failure=str(error))
    return Branch(candidate, seen, fork)


async def _each(attempts: Sequence[Attempt], jobs: int) -> list[Branch[AsyncEpisode]]:
    if jobs < 1:
        raise InputError("'jobs' should be at least 1.")
    waiting, done = enumerate(attempts), {}

    async def work() -> None:
        for index, attempt in waiting:
            done[index] = await attempt()

    await run_workers(work, min(jobs, len(attempts)))
    return [done[index] for index in range(len(attempts))]


def _scored(branch: Branch[E], score: Any) -> Branch[E]:
    if inspect.iscoroutine(score):
        score.close()
        raise InputError("The scorer is async. Await async_lookahead with an async episode.")
    if not isinstance(score, SupportsFloat) or math.isnan(score):
        raise InputError(f"The scorer should return a number, not {score!r:.80}.")
    return replace(branch, score=float(score))


def _ranked(branches: list[Branch[E]]) -> list[Branch[E]]:
    if all(branch.failure for branch in branches):
        raise NoUsableReply(f"No candidate could be simulated. {branches[0].failure}")
    return sorted(branches, key=lambda branch: (branch.score is None, -(branch.score or 0)))
