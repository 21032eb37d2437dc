"""How a policy is spoken to and understood: with actions as text, or with its own tool calls.

Either way the loop is the one in `agents/`, so a policy is trained on what it will be shown as an agent.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import JsonValue

from dreamenv.agents.chat import ChatAgent, _acceptable, _CallingReply, _CallingRequest, call_tools
from dreamenv.agents.llm import DONE
from dreamenv.agents.players import Briefing, Player
from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Environment, Message, Model, Reply, Request
from dreamenv.core.trajectory import Action
from dreamenv.core.wire import END_THINK, THINK
from dreamenv.domains import Domain
from dreamenv.models.tokens import Encoder, shared_length
from dreamenv.train.packs import Sample


class TextSpeech(Encoder):
    def agent(self, model: Model) -> Player:
        return ChatAgent(model)

    def conversation(self, request: Request) -> Sequence[Message]:
        """All that the prompt is made from."""
        return request.messages

    def understood(self, request: Request, reply: Reply, sample: Sample) -> Reply:
        return reply

    def saying(self, move: Action | str, domain: Domain) -> dict[str, Any]:
        """The message that takes an action, or gives an answer."""
        text = "```{}\n{}\n```".format(*domain.write(move)) if isinstance(move, Action) else f"Answer: {move}\n{DONE}"
        return {"role": "assistant", "content": text}

    def rendered(self, messages: Sequence[Any], prompting: bool) -> str:
        """Native tools ride on the first message, since the engine hands an encoder nothing but messages."""
        quoted = [{**message, "content": self.quote(message["content"])} for message in messages]
        options = {"tools": quoted[0].pop("tools", None), "add_generation_prompt": prompting}
        return str(self.tokenizer.apply_chat_template(quoted, tokenize=False, **options))

    def answer(self, messages: Sequence[Message], said: dict[str, Any], ends: set[int]) -> list[int]:
        """The tokens with which the model would say this, as its chat template writes them."""
        prompt, whole = self.rendered(messages, True), self.rendered([*messages, said], False)
        unopened = prompt.rstrip().removesuffix(THINK)
        if whole.startswith(prompt):
            tokens = self.text(whole.removeprefix(prompt))
        elif prompt.rstrip().endswith(THINK) and whole.startswith(unopened):
            tokens = self.text(f"\n{END_THINK}\n\n{whole.removeprefix(unopened)}")
        else:
            raise InputError("sft: the chat template writes a reply unlike its prompt for one. Drop this stage.")
        end = next((at for at, token in enumerate(tokens) if token in ends), None)
        return [*tokens, self.tokenizer.eos_token_id] if end is None else tokens[: end + 1]

    def observation(self, messages: Sequence[Message], index: int) -> Sample:
        """One message's own words, after all that precedes them in the prompt."""
        blanked: list[Any] = [*messages[:index], {**messages[index], "content": "\0"}, *messages[index + 1 :]]
        tokens, others = self.prompt(messages), self.prompt(blanked)
        start = shared_length(tokens, others)
        return Sample(tokens[:start], tokens[start : len(tokens) - shared_length(tokens[::-1], others[::-1])])


class NativeSpeech(TextSpeech):
    """Does what a server does between an agent's request and its model."""

    def __init__(self, tokenizer: Any) -> None:
        from trl.chat_template_utils import add_response_schema

        super().__init__(tokenizer)
        try:
            if getattr(tokenizer, "response_template", None) is None:
                add_response_schema(tokenizer)
        except ValueError:
            raise InputError("TRL cannot read this model's tool calls. Train it with its actions as text.") from None

    def agent(self, model: Model) -> Player:
        return _NativeAgent(model)

    def conversation(self, request: Request) -> Sequence[Message]:
        if not isinstance(request, _CallingRequest):
            return request.messages
        first, *rest = map(_with_parsed_arguments, request.messages)
        return [{**first, "tools": request.tools}, *rest]

    def prompt(self, messages: Sequence[Message]) -> list[int]:
        return self.text(self.rendered(messages, True))

    def understood(self, request: Request, reply: Reply, sample: Sample) -> Reply:
        from trl.chat_template_utils import parse_response

        if not (isinstance(request, _CallingRequest) and reply.finished):
            return reply
        said = parse_response(self.tokenizer, sample.answer, prefix=sample.prompt, tools=request.tools)
        functions = [call["function"] for call in said.get("tool_calls") or ()]
        calls = tuple(("", str(function["name"]), json.dumps(function["arguments"])) for function in functions)
        return _CallingReply(**vars(replace(reply, text=said["content"])), calls=calls)

    def saying(self, move: Action | str, domain: Domain) -> dict[str, Any]:
        if not domain.calls_tools:
            return super().saying(move, domain)
        if not isinstance(move, Action):
            return {"role": "assistant", "content": move}
        call = {"type": "function", "function": {"name": _acceptable(move.name), "arguments": move.arguments}}
        return {"role": "assistant", "content": "", "tool_calls": [call]}


class _NativeAgent(ChatAgent):
    async def play(self, briefing: Briefing, environment: Environment) -> str:
        if briefing.domain.calls_tools and briefing.tools:
            return await call_tools(self._model, briefing, environment)
        return await super().play(briefing, environment)


def _with_parsed_arguments(message: Any) -> Any:
    """The protocol carries them as text, and chat templates take them as data."""

    def parsed(function: dict[str, str]) -> dict[str, JsonValue]:
        return {**function, "arguments": json.loads(function["arguments"])}

    calls = [{**call, "function": parsed(call["function"])} for call in message.get("tool_calls", ())]
    return {**message, "tool_calls": calls} if calls else message
