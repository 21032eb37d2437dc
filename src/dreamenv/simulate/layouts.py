"""The two ways of writing a prompt: Qwen-AgentWorld's wire format, and a compact one for plain models."""

import json
from dataclasses import dataclass

from dreamenv.core.trajectory import Action, Turn
from dreamenv.core.world import Tool
from dreamenv.domains import Domain
from dreamenv.simulate.history import History
from dreamenv.simulate.state import clip


@dataclass(frozen=True)
class Wire:
    domain: Domain
    task: str

    def turn(self, history: History, index: int, action: Action, first: int, room: int = 2**62) -> str:
        """The user's message for turn `index`, in a prompt that begins at turn `first`."""
        text = f"### Turn {index + 1}\n{self._task(index == first)}"
        language, code = self.domain.write(action)
        if self.domain.shows_screen(index - first + 1):
            text += f"**Current State:**\n{clip(history.screen(index), room)}\n\n"
        return f"{text}**Action:**\n```{language}\n{clip(code, room)}\n```"

    def size(self, turn: Turn) -> int:
        """About how many characters the turn takes in the history."""
        copies = 2 if self.domain.shows_screen(2) else 1
        return len(self.domain.write(turn.action)[1]) + copies * len(turn.observation.text) + 100

    def tool(self, tool: Tool) -> str:
        fields = tool.model_dump(include={"name", "description", "inputSchema", "outputSchema"}, exclude_none=True)
        return json.dumps(fields, ensure_ascii=False)

    def _task(self, is_first: bool) -> str:
        return (
            f"**Task Instruction:**\n{self.task}\n\n" if self.task and is_first and self.domain.shows_screen(2) else ""
        )


class Compact(Wire):
    """Nothing is said twice, since a small model pays for every token, in training too."""

    def turn(self, history: History, index: int, action: Action, first: int, room: int = 2**62) -> str:
        shows_screen = index == first and self.domain.shows_screen(2)
        screen = f"**Current State:**\n{clip(history.screen(index), room)}\n\n" if shows_screen else ""
        return f"{self._task(index == first)}{screen}{clip(self.domain.brief(action), room)}"

    def size(self, turn: Turn) -> int:
        return len(self.domain.brief(turn.action)) + len(turn.observation.text) + 40

    def tool(self, tool: Tool) -> str:
        """A signature and the description's first sentence."""
        returns = (tool.outputSchema or {}).get("properties")
        signature = f"{tool.name}({', '.join(tool.inputSchema.get('properties', ()))})"
        signature += f" -> {{{', '.join(returns)}}}" if returns else ""
        sentence = " ".join((tool.description or "").split()).partition(". ")[0]
        return f"{signature}: {sentence[:120]}" if sentence else signature
