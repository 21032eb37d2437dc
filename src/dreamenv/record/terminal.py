"""A real terminal: bash in tmux, in a sandbox."""

from typing import Any, cast

from pydantic import JsonValue

from dreamenv.core.errors import RealEnvironmentError
from dreamenv.core.trajectory import Action, Observation
from dreamenv.domains import find_domain
from dreamenv.domains.terminal import KEY_NAME
from dreamenv.record.sandbox import Refusal, Sandbox, require


class RealTerminal:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox, self._domain = sandbox, find_domain("terminal")

    async def reset(self) -> str:
        require("tmux", "tmux")
        await self._sandbox.start()
        return await self._screen("open_screen", folder=self._sandbox.world.root)

    async def step(self, action: Action | JsonValue) -> Observation:
        presses = [
            (press["keystrokes"], bool(KEY_NAME.fullmatch(press["keystrokes"])), press["duration"])
            for press in cast(list[Any], self._domain.action(action).root)
        ]
        return Observation(text=await self._screen("press", presses=presses, most=self._sandbox.limits.seconds))

    async def close(self) -> None:
        await self._sandbox.close()

    async def _screen(self, operation: str, **arguments: object) -> str:
        try:
            return str(await self._sandbox.ask(operation, **arguments))
        except Refusal as error:
            await self.close()
            raise RealEnvironmentError(
                f"The terminal broke down: {error}. It needs tmux 3.2 or later, left running."
            ) from None
