"""A text agent for tiny models, which seldom find the form of an action from a description of it."""

import json
import re
from collections.abc import Sequence

from dreamenv.agents.llm import DONE, LanguageAgent
from dreamenv.agents.loop import Answer
from dreamenv.agents.players import Briefing
from dreamenv.core.protocols import Message, Model, Request
from dreamenv.core.trajectory import Action, Turn
from dreamenv.core.world import Tool
from dreamenv.domains.tools import SHELL_TOOL

ANSWER = "Answer:"
SYSTEM = (
    f"Do the task. Reply with one action in a code fence. When the task is done, reply with {ANSWER} and your answer."
)
_CALLS = (
    "Tools:\nsend_mail(to: string, copies: integer): Sends a mail.\nget_price(fruit: string): Gives a fruit's price.\n"
    "Task: What does a pear cost?",
    '```json\n{"name": "get_price", "arguments": {"fruit": "pear"}}\n```',
    '{"price": 12}',
    f"{ANSWER} 12",
    "Tools:\nplay_song(title: string, volume: integer): Plays a song.\nTask: Play Yesterday at volume 7.",
    '```json\n{"name": "play_song", "arguments": {"title": "Yesterday", "volume": 7}}\n```',
    '{"ok": true}',
    f"{ANSWER} It is done.",
)
_COMMANDS = (
    "Task: Which kernel is this?",
    "```bash\nuname -s\n```",
    "Linux",
    f"{ANSWER} Linux",
    "Task: Make start.sh executable.",
    "```bash\nchmod +x start.sh\n```",
    "(no output)",
    f"{ANSWER} It is done.",
)
_WHOLE = re.compile(rf"```.*?\n```|{ANSWER}\s*\S.*?\n", re.DOTALL)


class GuidedAgent(LanguageAgent):
    """It sees two worked examples, and a reply that strays is asked for again with its first words given.

    Those are a code fence before the first step, and an answer after it. In a shell it writes plain commands.
    """

    def __init__(self, model: Model, briefing: Briefing) -> None:
        super().__init__(model, briefing.domain, briefing.instruction, seed=briefing.seed)
        self._is_shell = briefing.domain.name in ("terminal", "swe")
        listed = [] if self._is_shell else ["Tools:", *map(_signature, briefing.tools)]
        self._task = "\n".join([*listed, f"Task: {briefing.instruction}"])
        self._examples = _COMMANDS if self._is_shell else _CALLS
        self._system = "\n".join([SYSTEM, *self._examples, self._task])  # only its length counts, to fit the window

    def _messages(self, screen: str, turns: Sequence[Turn], room: int) -> list[Message]:
        shown = [
            Message(role="assistant" if number % 2 else "user", content=text)
            for number, text in enumerate([*self._examples, self._task])
        ]
        return [Message(role="system", content=SYSTEM), *shown, *super()._messages(screen, turns, room)[2:]]

    def _request(self, messages: list[Message], seed: int) -> Request:
        if self._corrections:
            fence = "```bash\n" if self._is_shell else '```json\n{"name": "'
            messages = [*messages, Message(role="assistant", content=ANSWER if self._turn else fence)]
        return Request(messages, seed, ending=lambda text: whole.end() if (whole := _WHOLE.match(text)) else None)

    def _written(self, action: Action) -> str:
        if not self._is_shell:
            return f"```json\n{json.dumps(action.root, ensure_ascii=False)}\n```"
        command = action.arguments.get("command") if action.name == SHELL_TOOL else self._domain.label(action)
        return f"```bash\n{command}\n```"

    def _action(self, text: str) -> Action | Answer:
        if text.lstrip().startswith(ANSWER):
            return Answer(text.strip().removeprefix(ANSWER).removesuffix(DONE).strip().partition("\n")[0])
        return super()._action(text)


def _signature(tool: Tool) -> str:
    properties = tool.inputSchema.get("properties", {})
    parameters = ", ".join(f"{name}: {schema.get('type', 'any')}" for name, schema in properties.items())
    return f"{tool.name}({parameters}): {tool.description}"
