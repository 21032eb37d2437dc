"""The real environments that `fidelity --live` can open, as `record` opens them."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dreamenv.cli.display import warn, working
from dreamenv.cli.server_options import name_server
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.core.protocols import Environment
    from dreamenv.core.world import World
    from dreamenv.evaluate.fidelity import Fidelity


@dataclass(frozen=True)
class Live:
    server: str | None = None
    url: str | None = None
    headers: list[str] | None = None
    env: list[str] | None = None
    allow: list[str] | None = None
    allow_writes: bool = False
    copy: Path | None = None
    timeout: float = 60

    async def take_actions(self, check: "Fidelity") -> None:
        with working("Taking the actions for real"):
            if self.server or self.url:
                await self._on_server(check)
            else:
                await check.go_live(_sandboxed)

    async def _on_server(self, check: "Fidelity") -> None:
        from tempfile import TemporaryDirectory

        from dreamenv.record.mcp_client import McpEnvironment

        for trial in check.trials:
            if not trial.domain.calls_tools:
                raise InputError(f"An MCP server cannot take the {trial.domain.name} domain's actions.")
        try:
            command = shlex.split(self.server or "")
        except ValueError as error:
            raise InputError(f"--server: cannot be split into words: {error}.") from None
        server = name_server(command, self.url, self.headers, self.env)
        with TemporaryDirectory(prefix="mcp-") as scratch:
            fresh = (self.copy, Path(scratch).resolve() / "data") if self.copy else None
            environment = McpEnvironment(server, "all" if self.allow_writes else self.allow or (), self.timeout, fresh)
            await check.go_live(lambda world: environment)
        if environment.wrote and len(check.trials) > 1:
            warn("some trajectories may have begun after another's write. --copy avoids that.")


def _sandboxed(world: "World") -> "Environment":
    from dreamenv.record.sandbox import Sandbox
    from dreamenv.record.swe import RealSwe
    from dreamenv.record.terminal import RealTerminal

    domain = world.domain.lower()
    if domain not in ("terminal", "swe") or world.files is None or world.tools:
        raise InputError(
            "--live needs a terminal or swe world with `files` and no tools of its own, or an MCP server in --server"
            " or --url. For the other domains, make fresh recordings with `dreamenv record`."
        )
    return (RealTerminal if domain == "terminal" else RealSwe)(Sandbox(world))
