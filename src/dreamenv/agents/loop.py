"""The one loop that drives any environment, real or simulated."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Protocol, runtime_checkable

from pydantic import JsonValue

from dreamenv.core.errors import InputError, NoUsableReply
from dreamenv.core.protocols import Agent, Environment
from dreamenv.core.trajectory import Action, Trajectory, Turn
from dreamenv.domains import Domain, find_domain


class Answer(str):
    """What an agent returns in place of an action, to end its episode with these words."""


@runtime_checkable
class Correctable(Protocol):
    """An agent that can be told that its action was malformed, and is then asked for another."""

    def correct(self, problem: str) -> None: ...


async def run_agent(
    agent: Agent,
    environment: Environment,
    domain: Domain | str,
    max_steps: int = 50,
    on_interrupt: Callable[[Trajectory], None] | None = None,
) -> Trajectory:
    """One episode from the start. `meta["ending"]` says whether the agent was `done` or was `cut off`.

    At the step limit the agent is asked once more, since it may be done. Its `Answer` goes in `meta["answer"]`.
    If the episode is cancelled or fails, `on_interrupt` first gets the steps so far.
    """
    domain = find_domain(domain) if isinstance(domain, str) else domain
    screen = await environment.reset()
    turns: list[Turn] = []

    def ended(ending: str, answer: object = None) -> Trajectory:
        meta: dict[str, JsonValue] = {"ending": ending, "answer": str(answer)} if answer else {"ending": ending}
        return Trajectory(domain=domain.name, screen=screen, turns=turns, meta=meta)

    try:
        while len(turns) < max_steps:
            if isinstance(chosen := await agent.act(screen, turns), Answer | None):
                return ended("done", chosen)
            try:
                action = domain.action(chosen)
                turns.append(Turn(action=action, observation=await environment.step(action)))
            except InputError as error:
                if not isinstance(agent, Correctable):
                    raise InputError(f"action {len(turns) + 1}: {error}") from None
                agent.correct(str(error))
        with suppress(NoUsableReply):
            if isinstance(chosen := await agent.act(screen, turns), Answer | None):
                return ended("done", chosen)
    except BaseException:
        if on_interrupt:
            on_interrupt(ended("cut off"))
        raise
    return ended("cut off")


class Script:
    """An agent that takes the given actions and gives the given answer, whatever it sees."""

    def __init__(self, actions: Iterable[Action | JsonValue], answer: str = "") -> None:
        self._actions, self._answer = list(actions), Answer(answer)

    async def act(self, screen: str, turns: Sequence[Turn]) -> Action | JsonValue:
        return self._actions[len(turns)] if len(turns) < len(self._actions) else self._answer
