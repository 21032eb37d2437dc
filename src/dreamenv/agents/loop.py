"""The one loop that drives any environment, real or simulated."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, runtime_checkable

from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Agent, Environment
from dreamenv.core.trajectory import Action, Trajectory, Turn
from dreamenv.domains import Domain, find_domain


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

    If the episode is cancelled or fails, `on_interrupt` first gets the steps so far.
    """
    domain = find_domain(domain) if isinstance(domain, str) else domain
    screen = await environment.reset()
    turns: list[Turn] = []

    def ended(ending: str) -> Trajectory:
        return Trajectory(domain=domain.name, screen=screen, turns=turns, meta={"ending": ending})

    try:
        while len(turns) < max_steps and (chosen := await agent.act(screen, turns)) is not None:
            try:
                action = domain.action(chosen)
                turns.append(Turn(action=action, observation=await environment.step(action)))
            except InputError as error:
                if not isinstance(agent, Correctable):
                    raise InputError(f"action {len(turns) + 1}: {error}") from None
                agent.correct(str(error))
    except BaseException:
        if on_interrupt:
            on_interrupt(ended("cut off"))
        raise
    return ended("done" if len(turns) < max_steps else "cut off")


class Script:
    """An agent that takes the given actions, whatever it sees."""

    def __init__(self, actions: Iterable[Action | JsonValue]) -> None:
        self._actions = list(actions)

    async def act(self, screen: str, turns: Sequence[Turn]) -> Action | JsonValue:
        return self._actions[len(turns)] if len(turns) < len(self._actions) else None
