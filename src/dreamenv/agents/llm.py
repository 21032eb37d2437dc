"""A language model as an agent. It writes its actions as text, so it works in every domain and on any model."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import jinja2
from pydantic import JsonValue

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

_FENCED = re.compile(r"^```\w*\n(.*?)\n```", re.DOTALL | re.MULTILINE)


class LanguageAgent:
    def __init__(self, model: Model, domain: Domain, task: str, tools: Sequence[Tool] = (), seed: int = 0) -> None:
        self._model, self._domain, self._seed = model, domain, seed
        self._system = jinja2.Template(read_text(Path(__file__).with_suffix(".jinja"))).render(
            task=task,
            done=DONE,
            actions=read_text(domain.prompt).partition("# Action space")[2].strip(),
            tools=[json.dumps(tool.model_dump(include={"name", "description", "inputSchema"})) for tool in tools],
        )

    async def act(self, screen: str, turns: Sequence[Turn]) -> Action | JsonValue:
        messages = self._messages(screen, turns, await self._model.window() * CHARACTERS_PER_TOKEN // 2)
        for attempt in range(ATTEMPTS):
            seed = int(digest(self._seed, len(turns), attempt), 16) % 2**31
            reply = await self._model.complete(Request(messages, seed))
            text = reply.text.split(END_THINK, 1)[-1]
            try:
                return self._action(text if reply.finished else "")
            except InputError as error:
                problem = f"That cannot be used: {error}"
                messages += [Message(role="assistant", content=clip(text, 500)), Message(role="user", content=problem)]
        raise NoUsableReply(f"The agent's model gave no action in {ATTEMPTS} attempts. {problem}")

    def _action(self, text: str) -> Action | None:
        if blocks := _FENCED.findall(text):
            value = json_or_none(blocks[-1])
            return self._domain.action(value if isinstance(value, dict | list) else blocks[-1])
        if text.rstrip().rstrip(".*").endswith(DONE):
            return None
        raise InputError(f"end with one action in a code fence, or with {DONE}.")

    def _messages(self, screen: str, turns: Sequence[Turn], room: int) -> list[Message]:
        """As many of the latest turns as fit."""
        first = Message(role="user", content=clip(screen, room // 4) or "Begin.")
        recent: list[Message] = []
        left = room - len(self._system) - len(first["content"])
        for turn in reversed(turns):
            action = "```{}\n{}\n```".format(*self._domain.write(turn.action))
            seen = clip(turn.observation.text, room // 2) or "(no output)"
            left -= len(action) + len(seen)
            if left < 0 and recent:
                break
            recent += [Message(role="user", content=seen), Message(role="assistant", content=action)]
        return [Message(role="system", content=self._system), first, *reversed(recent)]
