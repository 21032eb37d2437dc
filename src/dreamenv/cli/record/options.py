"""What every `record` command shares: who acts, for how long, and where it goes."""

import signal
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from dreamenv.cli.display import progress, show, tell
from dreamenv.cli.options import FirstSeed
from dreamenv.cli.stepping import parse_typed, read_actions
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.agents.recording import Take
    from dreamenv.core.protocols import Agent
    from dreamenv.core.trajectory import Trajectory, Turn
    from dreamenv.core.world import Tool
    from dreamenv.domains import Domain

UNLIMITED = 10**6
ON_RAY = ("terminal", "swe", "web", "os")
"""The rest have one server, index or device, which is on this machine."""


@dataclass(frozen=True)
class RecordOptions:
    output: Annotated[Path, Option("--output", "-o", metavar="TRACES.jsonl", help="Episodes are added to this file.")]
    episodes: Annotated[
        int, Option(min=1, metavar="N", help="Those that the file already holds are not recorded again.")
    ] = 1
    max_steps: Annotated[
        int | None, Option(min=1, metavar="N", help="In one episode. By default 20, or a whole script.")
    ] = None
    seed: FirstSeed = 0
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Episodes at once.")] = None
    script: Annotated[Path | None, Option(metavar="ACTIONS.jsonl", help="Take these actions instead of exploring.")] = (
        None
    )
    interactive: Annotated[bool, Option("--interactive", help="Type the actions yourself.")] = False
    goal: Annotated[str | None, Option(metavar="TEXT", help="Have a language model act, towards this goal.")] = None
    model: Annotated[str | None, Option(metavar="NAME", help="The model for --goal. [env: DREAMENV_MODEL]")] = None
    base_url: Annotated[
        str | None, Option(metavar="URL", help="Its endpoint. [env: DREAMENV_BASE_URL, DREAMENV_API_KEY]")
    ] = None
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help=f"A Ray cluster, for {', '.join(ON_RAY)}: HOST:PORT, or auto.")
    ] = None

    @property
    def explores(self) -> bool:
        return not (self.script or self.interactive or self.goal)

    async def record(
        self, domain_name: str, prepare: Callable[[int], Awaitable["Take"]], setup: object, jobs: int = 1
    ) -> None:
        """`prepare` gives each seed's take, with the domain's explorer as its agent. `setup` is JSON that names
        the environment, and `jobs` is how many episodes can safely run at once."""
        from dreamenv.agents.recording import record
        from dreamenv.core.trajectory import digest
        from dreamenv.domains import find_domain

        if self.ray is not None and (self.interactive or domain_name not in ON_RAY):
            raise InputError(f"--ray is for {', '.join(ON_RAY)}, and not for --interactive. Leave it out.")
        domain = find_domain(domain_name)
        choose, who = self._agents(domain)
        episodes = steps = 0

        async def with_agent(seed: int) -> "Take":
            take = await prepare(seed)
            tools = (take.start and take.start.tools) or domain.tools
            return replace(take, agent=choose(seed, tools), task=self.goal or "") if choose else take

        def count(run: "Trajectory") -> None:
            nonlocal episodes, steps
            episodes, steps = episodes + 1, steps + len(run.turns)
            update(f"Recorded {episodes} of {self.episodes} episodes, {steps} steps")

        limit = self.max_steps or (UNLIMITED if self.script or self.interactive else 20)
        with nullcontext(lambda what: None) if self.interactive else progress("Recording") as update:
            await record(
                with_agent,
                range(self.seed, self.seed + self.episodes),
                domain,
                self.output,
                setup=digest(domain.name, setup, who, limit),
                environment=digest(domain.name, setup),
                keep_unfinished=self.interactive,
                max_steps=limit,
                concurrency=1 if self.interactive else min(self.jobs or jobs, self.episodes),
                ray=self.ray,
                on_finished=count,
            )
        show(f"Added to {self.output}. Episodes: {episodes}. Steps: {steps}.")
        if episodes < self.episodes:
            tell("The other episodes were in the file already, or had no steps. Another --seed records new ones.")

    def _agents(self, domain: "Domain") -> tuple["Callable[[int, Sequence[Tool]], Agent] | None", object]:
        """What makes the agent that replaces the explorer, and a name for it."""
        from dreamenv.agents.llm import LanguageAgent
        from dreamenv.agents.loop import Script
        from dreamenv.models import open_model

        if sum(map(bool, (self.script, self.interactive, self.goal))) > 1:
            raise InputError("Choose one of --script, --interactive and --goal.")
        if (self.model or self.base_url) and not self.goal:
            raise InputError("A model needs a goal. Add --goal.")
        if self.script:
            actions = [action for _, action in read_actions(self.script, domain)]
            return lambda seed, tools: Script(actions), actions
        if goal := self.goal:
            model = open_model(self.model, self.base_url)
            return lambda seed, tools: LanguageAgent(model, domain, goal, tools, seed), [goal, model.identity()]
        if self.interactive:
            return lambda seed, tools: Person(domain, tools), time.time()  # a person never repeats an episode
        return None, "explorer"


@dataclass(frozen=True)
class Person:
    domain: "Domain"
    tools: "Sequence[Tool]"

    async def act(self, screen: str, turns: "Sequence[Turn]") -> Any:
        if not turns:
            tell("Type an action. :quit, Ctrl-C or Ctrl-D ends the episode and saves it.")
        show(turns[-1].observation.text if turns else screen)
        while True:
            try:
                line = _typed_line().strip()
                if line.lower() in (":quit", ":q", ":exit"):
                    return None
                if line:
                    return self.domain.action(parse_typed(line, self.domain, self.tools))
            except (EOFError, KeyboardInterrupt):
                return None
            except InputError as error:
                self.correct(str(error))

    def correct(self, problem: str) -> None:
        tell(f"error: {problem}")


def _typed_line() -> str:
    # asyncio's own handler would cancel the episode, and lose it.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return input("> " if sys.stdin.isatty() else "")
    finally:
        signal.signal(signal.SIGINT, handler)
