"""A language model as an agent. It writes its actions as text, so it works in every domain and on any model."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import jinja2
from pydantic import JsonValue

from dreamenv.agents.loop import Answer
from dreamenv.core.errors import InputError, NoUsableReply
from dreamenv.core.files import json_or_none, read_text
from dreamenv.core.protocols import Message, Model, Request
from dreamenv.core.trajectory import Action, Turn, digest
from dreamenv.core.wire import CHARACTERS_PER_TOKEN, END_THINK
from dreamenv.core.world import Tool
from dreamenv.domains import Domain
from dreamenv.simulate.state import clip

ATTEMPTS = 3
DONE = "DONE"

_ANSWER = re.compile(r"^\**Answer:\**", re.MULTILINE)
_ENDING = re.compile(rf"(?:^|\s)\**{DONE}[.*]*\Z")
_FENCED = re.compile(r"^```\w*\n(.*?)\n```", re.DOTALL | re.MULTILINE)


class LanguageAgent:
    def __init__(self, model: Model, domain: Domain, task: str, tools: Sequence[Tool] = (), seed: int = 0) -> None:
        self._model, self._domain, self._seed = model, domain, seed
        self._turn, self._said = 0, ""
        self._corrections: list[Message] = []
        self._system = jinja2.Template(read_text(Path(__file__).with_suffix(".jinja"))).render(
            task=task,
            done=DONE,
            actions=read_text(domain.prompt).partition("# Action space")[2].strip(),
            tools=[json.dumps(tool.model_dump(include={"name", "description", "inputSchema"})) for tool in tools],
        )

    async def act(self, screen: str, turns: Sequence[Turn]) -> Action | JsonValue:
        if len(turns) != self._turn:
            self._turn, self._corrections = len(turns), []
        messages = self._messages(screen, turns, await self._model.window() * CHARACTERS_PER_TOKEN // 2)
        while len(self._corrections) < 2 * ATTEMPTS:
            seed = int(digest(self._seed, len(turns), len(self._corrections)), 16) % 2**31
            reply = await self._model.complete(self._request(messages, seed))
            self._said = reply.text.split(END_THINK, 1)[-1]
            try:
                return self._action(self._said if reply.finished else "")
            except InputError as error:
                self.correct(str(error))
        last = self._corrections[-1]["content"]
        raise NoUsableReply(f"The agent's model gave no action in {ATTEMPTS} attempts. {last}")

    def correct(self, problem: str) -> None:
        self._corrections += [
            Message(role="assistant", content=clip(self._said, 500)),
            Message(role="user", content=f"That cannot be used: {problem}"),
        ]

    def _request(self, messages: list[Message], seed: int) -> Request:
        return Request([*messages, *self._corrections], seed)

    def _written(self, action: Action) -> str:
        return "```{}\n{}\n```".format(*self._domain.write(action))

    def _action(self, text: str) -> Action | Answer:
        # An answer may have a code fence of its own, but a model that writes DONE after an action means the action.
        ending = _ENDING.search(text.rstrip())
        if ending and (answer := _ANSWER.split(text[: ending.start()], maxsplit=1)[1:]):
            return Answer(answer[0].strip())
        if blocks := _FENCED.findall(text):
            value = json_or_none(blocks[-1])
            return self._domain.action(value if isinstance(value, dict | list) else blocks[-1])
        if ending:
            return Answer(text[: ending.start()].strip())
        raise InputError(f"end with one action in a code fence, or with {DONE}.")

    def _messages(self, screen: str, turns: Sequence[Turn], room: int) -> list[Message]:
        """As many of the latest turns as fit."""
        first = Message(role="user", content=clip(screen, room // 4) or "Begin.")
        recent: list[Message] = []
        left = room - len(self._system) - len(first["content"])
        for turn in reversed(turns):
            action = self._written(turn.action)
            seen = clip(turn.observation.text, room // 2) or "(no output)"
            left -= len(action) + len(seen)
            if left < 0 and recent:
                break
            recent += [Message(role="user", content=seen), Message(role="assistant", content=action)]
        return [Message(role="system", content=self._system), first, *reversed(recent)]
