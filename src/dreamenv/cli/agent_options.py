"""Naming an agent, its tasks and its judge, the same way in every command that runs one."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dreamenv.cli.judge_options import JudgeKey, JudgeModel, JudgeUrl, about_the_judge, rubric_judge
from dreamenv.cli.options import FirstSeed, ModelOptions, Seeds
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.agents.players import Player
    from dreamenv.core.protocols import Model

KEY = "DREAMENV_AGENT_API_KEY"
ENDPOINT_JOBS = 8


@dataclass(frozen=True)
class AgentOptions(ModelOptions):
    """The inherited options name the world's model."""

    agent: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="A function of (instruction, tools, step). Or MODULE:NAME.")
    ] = None
    agent_timeout: Annotated[
        float, Option(min=0.001, metavar="SECONDS", help="A function fails after this long with no step or answer.")
    ] = 600
    agent_model: Annotated[
        str | None, Option(metavar="NAME", help="Or a model: the endpoint's, or a Hugging Face id or folder.")
    ] = None
    agent_base_url: Annotated[
        str | None, Option(metavar="URL", help=f"The agent's OpenAI-compatible endpoint. [env: {KEY}]")
    ] = None
    agent_temperature: Annotated[float | None, Option(help="Of the agent's model. By default 0.6.")] = None
    task: Annotated[list[str] | None, Option(metavar="NAME", help="Only this task. Repeatable.")] = None
    seed: FirstSeed = 0
    seeds: Seeds = 3
    jobs: Annotated[
        int | None,
        Option(
            min=1, max=1000, metavar="N", help=f"Attempts at once. By default 1, or {ENDPOINT_JOBS} at an endpoint."
        ),
    ] = None
    judge_model: JudgeModel = None
    judge_base_url: JudgeUrl = None
    judge_api_key: JudgeKey = None

    @property
    def all_seeds(self) -> Sequence[int]:
        return range(self.seed, self.seed + self.seeds)

    @property
    def concurrency(self) -> int:
        # A user's function may not be safe to run twice at once.
        return self.jobs or (ENDPOINT_JOBS if self.agent_base_url else 1)

    def open_agent(self, load: "Callable[[str, float], Player] | None" = None) -> "Player":
        """`load` takes the place of `load_agent`."""
        from dreamenv.agents.user_code import load_agent

        if self.agent and (self.agent_model or self.agent_base_url or self.agent_temperature is not None):
            raise InputError("--agent names a function, so leave out the options of an agent's model.")
        if self.agent:
            return (load or load_agent)(self.agent, self.agent_timeout)
        if not self.agent_model:
            raise InputError("Name the agent: --agent FILE.py:NAME, or --agent-model NAME --agent-base-url URL.")
        from dreamenv.agents.chat import ChatAgent
        from dreamenv.core.files import validate
        from dreamenv.models import EmbeddedModel, EndpointModel, Settings

        given = {} if self.agent_temperature is None else {"temperature": self.agent_temperature}
        settings = validate(Settings, {"top_p": 1, "top_k": 0, **given}, "agent settings")
        # Not `open_model`: its environment variables name the world's model, and its key is for the world's server.
        if not self.agent_base_url:
            return ChatAgent(EmbeddedModel(self.agent_model, settings))
        try:
            key = os.environ.get(KEY)
            return ChatAgent(
                EndpointModel(self.agent_model, self.agent_base_url, key, settings, concurrency=self.concurrency)
            )
        except InputError as error:
            raise InputError(f"For the agent: {_about_the_agent(str(error))}") from None

    def open_judge(self) -> "Model | None":
        return rubric_judge(self.judge_model, self.judge_base_url, self.judge_api_key, self.concurrency)


def with_right_flags(failure: str) -> str:
    """An endpoint's advice names the options of the world's model, whoever it serves."""
    from dreamenv.agents.attempt import AGENT_MODEL_FAILED
    from dreamenv.evaluate.verify import JUDGE_FAILED

    if failure.startswith(AGENT_MODEL_FAILED):
        return _about_the_agent(failure)
    return about_the_judge(failure) if failure.startswith(JUDGE_FAILED) else failure


def _about_the_agent(advice: str) -> str:
    return re.sub(r"--(?=model\b|base-url\b)", "--agent-", advice).replace("DREAMENV_API_KEY", KEY)
