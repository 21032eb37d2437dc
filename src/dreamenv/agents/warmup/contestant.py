"""A checkpoint as an agent, on terms that are the same for both."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from pydantic import JsonValue

from dreamenv.agents.chat import Caller, ChatAgent, call_tools
from dreamenv.agents.players import Briefing, take_turns
from dreamenv.agents.warmup.guided import GuidedAgent
from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Environment, Model, Reply, Request
from dreamenv.core.trajectory import Record
from dreamenv.core.wire import END_THINK, THINK
from dreamenv.models import EmbeddedModel, EndpointModel


class Terms(Record):
    thinking: Literal["on", "off", "default"] = "off"
    actions: Literal["calls", "text", "guided"] = "text"
    """`calls` are an endpoint's own tool calls, in the domains that have tools."""


class Contestant:
    def __init__(self, model: Model, terms: Terms) -> None:
        if terms.actions == "guided" and terms.thinking != "off":
            raise InputError("--actions guided begins a model's replies for it, so it needs --thinking off.")
        if isinstance(model, EndpointModel):
            switch: JsonValue = {"enable_thinking": terms.thinking == "on"}
            model = Caller(model) if terms.thinking == "default" else Caller(model, chat_template_kwargs=switch)
        elif terms.actions == "calls":
            raise InputError("--actions calls needs both checkpoints on endpoints. Use --actions text.")
        self.model, self.terms = model, terms
        self._is_ready = False

    def identity(self) -> dict[str, JsonValue]:
        own = self.model.identity()
        return {**(own if isinstance(own, dict) else {"model": own}), **self.terms.model_dump()}

    async def get_ready(self) -> None:
        """Load the model, so that one which cannot take part is found before any attempt."""
        await self.model.window()
        if self._is_ready or self.terms.thinking == "default" or not isinstance(self.model, EmbeddedModel):
            return
        encoder, is_on = self.model.chat.encoder, self.terms.thinking == "on"
        if is_on and not encoder.reasons:
            raise InputError(f"{self.model.name} has no thinking mode in its chat template. Use --thinking off.")
        if encoder.reasons:
            template = encoder.tokenizer.chat_template
            encoder.tokenizer.chat_template = f"{{% set enable_thinking = {is_on} %}}{template}"
        self._is_ready = True


@dataclass
class Entrant:
    """The `Player` for one attempt. It stands between the agent and the model, to count the replies."""

    contestant: Contestant
    counts: Counter[str] = field(default_factory=Counter)
    plain = False

    def identity(self) -> JsonValue:
        return self.contestant.identity()

    async def play(self, briefing: Briefing, environment: Environment) -> str:
        actions = self.contestant.terms.actions
        if actions == "guided":
            return await take_turns(GuidedAgent(self, briefing), briefing, environment)
        if actions == "calls" and briefing.domain.calls_tools:
            return await call_tools(self, briefing, environment)
        return await ChatAgent(self).play(briefing, environment)

    async def window(self) -> int:
        return await self.contestant.model.window()

    async def complete(self, request: Request) -> Reply:
        reply = await self.contestant.model.complete(request)
        thought, closed, _ = reply.text.partition(END_THINK)
        inline = thought.replace(THINK, "") if closed or THINK in thought else ""
        self.counts.update(
            all=1, reasoned=bool((reply.reasoning + inline).strip()), begun=bool(request.begun), cut=not reply.finished
        )
        return reply

    async def aclose(self) -> None:
        pass
