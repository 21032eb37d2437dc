"""Faults around any environment."""

import asyncio
from collections.abc import Iterable, Sequence

from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.faults import Fault
from dreamenv.core.protocols import Environment
from dreamenv.core.trajectory import Action, Observation, Trajectory
from dreamenv.core.world import Tool
from dreamenv.domains import Domain, find_domain
from dreamenv.simulate.faults.fit import Declared
from dreamenv.simulate.faults.injector import Injector, Setting


class Faulty:
    """An `Environment` that fails as a world with these faults and this seed does. `traces` lend their wording."""

    def __init__(
        self,
        environment: Environment,
        domain: Domain | str,
        tools: Iterable[Tool] = (),
        faults: Iterable[Declared] = (),
        seed: int = 0,
        traces: Sequence[Trajectory] = (),
    ) -> None:
        self.inner = environment
        """For reading the true state."""
        self._domain = find_domain(domain) if isinstance(domain, str) else domain
        named = {tool.name: tool for tool in [*tools] or self._domain.tools}
        self._injector = Injector(Setting(self._domain, named, traces), faults, seed)
        self._stepping = asyncio.Lock()

    @property
    def faults(self) -> list[Fault]:
        return list(self._injector.faults)

    @faults.setter
    def faults(self, faults: Iterable[Declared]) -> None:
        if self._stepping.locked():
            raise InputError("A step is still running in this environment. Await it first.")
        self._injector.switch(faults)

    @property
    def tools(self) -> list[Tool]:
        """As the agent should be given them: a paginated one takes a cursor."""
        return self._injector.tools

    async def reset(self) -> str:
        async with self._stepping:
            self._injector.reset(await self.inner.reset())
        return self._injector.screen

    async def step(self, action: Action | JsonValue) -> Observation:
        action = self._domain.action(action)
        async with self._stepping:
            return await self._injector.step(action, self.inner.step)

    async def close(self) -> None:
        await self.inner.close()
