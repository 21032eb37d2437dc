"""A language model as an agent: by tool calls at an endpoint, and otherwise by writing its actions as text."""

import asyncio
import json
import re
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from dreamenv.agents.llm import LanguageAgent
from dreamenv.agents.players import Briefing, take_turns
from dreamenv.core.errors import BrokenReply, InputError, NoUsableReply, SimulatorError
from dreamenv.core.protocols import Environment, Model, Reply, Request
from dreamenv.core.trajectory import digest
from dreamenv.core.wire import END_THINK
from dreamenv.evaluate.judge import sendable
from dreamenv.models import EndpointModel
from dreamenv.models.connection import Connection

ATTEMPTS = 3
SYSTEM = "Do the user's task with the tools. When it is finished or cannot be done, reply with your answer and no call."


class ChatAgent:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._caller = Caller(model) if isinstance(model, EndpointModel) else None

    def identity(self) -> JsonValue:
        return self._model.identity()

    async def play(self, briefing: Briefing, environment: Environment) -> str:
        if self._caller and briefing.domain.calls_tools and briefing.tools:
            return await call_tools(self._caller, briefing, environment)
        try:
            await self._model.window()
        except InputError as error:  # a model that cannot be loaded has not failed the task
            raise SimulatorError(str(error)) from None
        agent = LanguageAgent(self._model, briefing.domain, briefing.instruction, briefing.tools, briefing.seed)
        return await take_turns(agent, briefing, environment)

    async def aclose(self) -> None:
        await self._model.aclose()
        if self._caller:
            await self._caller.aclose()


async def call_tools(model: Model, briefing: Briefing, environment: Environment) -> str:
    """The answer. `model` passes its requests to a `Caller`."""
    # MCP allows longer names than OpenAI does, and dots in them.
    tools = {_acceptable(tool.name): tool for tool in briefing.tools}
    offered = [
        {"type": "function", "function": {"name": name, "description": tool.description or "", "parameters": schema}}
        for name, tool in tools.items()
        for schema in [{"properties": {}, **tool.inputSchema}]
    ]
    task = "\n\n".join(filter(None, (briefing.instruction, briefing.screen)))
    messages: list[Any] = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": task}]
    while True:
        reply = await _next_reply(model, messages, offered, briefing.seed)
        if not reply.calls:
            return reply.text.rpartition(END_THINK)[2].strip()
        calls, results = [], []
        for number, (given_id, name, arguments) in enumerate(reply.calls):
            call_id = given_id or f"call_{len(messages)}_{number}"
            try:
                action: JsonValue = {"name": tools[name].name if name in tools else name, "arguments": arguments}
                text = (await environment.step(action)).text
            except InputError as error:
                # Servers parse the arguments of earlier calls, and refuse the whole request if they cannot.
                text, arguments = f"Error: {error}", "{}"
            calls.append({"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}})
            results.append({"role": "tool", "tool_call_id": call_id, "content": text})
        messages += [{"role": "assistant", "content": reply.text, "tool_calls": calls}, *results]


async def _next_reply(model: Model, messages: list[Any], tools: list[Any], seed: int) -> "_CallingReply":
    sent: list[Any] = [{**message, **safe} for message, safe in zip(messages, sendable(messages), strict=True)]
    problem = SimulatorError()
    for attempt in range(ATTEMPTS):
        request = _CallingRequest(sent, int(digest(seed, len(messages), attempt), 16) % 2**31, tools=tools)
        try:
            reply = await model.complete(request)
        except BrokenReply as error:
            problem = error
        else:
            if isinstance(reply, _CallingReply) and reply.finished:
                return reply
            problem = NoUsableReply(f"The agent's reply was cut off in {ATTEMPTS} attempts.")
    raise problem


def _acceptable(name: str) -> str:
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return name if safe == name and len(name) <= 64 else f"{safe[:55]}_{digest(name)[:8]}"


@dataclass(frozen=True)
class _CallingRequest(Request):
    tools: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class _CallingReply(Reply):
    calls: tuple[tuple[str, str, str], ...] = ()
    """The id, name and arguments of each."""


class _CallingConnection(Connection):
    """Keeps the retries, the learning of what a server accepts, and the errors that hide the key."""

    def __init__(self, model: "Caller") -> None:
        super().__init__(model)
        self._fields = model.fields

    def _body(self, request: Request, room: int | None) -> dict[str, Any]:
        body = {**super()._body(request, room), **self._fields}
        if not isinstance(request, _CallingRequest):
            return body
        # Servers disagree on how to stream a call.
        return {name: value for name, value in body.items() if not name.startswith("stream")} | {"tools": request.tools}

    async def _ask(self, body: dict[str, Any], request: Request) -> Reply:
        if not isinstance(request, _CallingRequest):
            return await super()._ask(body, request)
        try:
            completion: Any = await self._client.post("/chat/completions", body=body, cast_to=object)
            choice = completion["choices"][0]
            calls = tuple(map(_read_call, choice["message"].get("tool_calls") or ()))
            finished = choice.get("finish_reason") not in ("length", "content_filter", "abort", "error")
            reasoning = choice["message"].get("reasoning") or choice["message"].get("reasoning_content") or ""
            return _CallingReply(str(choice["message"].get("content") or ""), str(reasoning), finished, calls=calls)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BrokenReply(f"{self._address} sent something other than a chat completion.") from None


def _read_call(call: Any) -> tuple[str, str, str]:
    arguments = call["function"].get("arguments") or "{}"
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return str(call.get("id") or ""), str(call["function"]["name"]), written


class Caller(EndpointModel):
    """An endpoint that can also be offered tools. `fields` are added to every request."""

    def __init__(self, model: EndpointModel, **fields: JsonValue) -> None:
        self.fields = fields
        limits: dict[str, Any] = {name: getattr(model, name) for name in ("concurrency", "timeout", "retries")}
        super().__init__(model.name, model.base_url, model.api_key, model.settings, **limits)

    def _connection(self) -> Connection:
        if (loop := asyncio.get_running_loop()) not in self._connections:
            self._connections[loop] = _CallingConnection(self)
        return self._connections[loop]
