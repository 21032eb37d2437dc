"""The one prompt builder. What is the same from step to step comes first, and what varies goes last."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import jinja2.meta
from jinja2.sandbox import SandboxedEnvironment

from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.files import read_text
from dreamenv.core.protocols import Message
from dreamenv.core.trajectory import Action, Turn
from dreamenv.core.wire import MARKER
from dreamenv.core.world import Tool, World
from dreamenv.domains import Domain
from dreamenv.domains.base import PROMPTS
from dreamenv.simulate.history import History
from dreamenv.simulate.state import StateText, clip

_JINJA = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
_SECTIONS = ("description", "tools", "state", "demonstrations", "instructions")
_TURN_OVERHEAD = 100


@dataclass(frozen=True)
class Note:
    """Something that bears on this step alone."""

    title: str
    text: str


@dataclass(frozen=True)
class Prompt:
    messages: list[Message]
    narrowed: tuple[str, ...]

    @property
    def size(self) -> int:
        return sum(len(message["content"]) for message in self.messages)


@dataclass(frozen=True)
class _System:
    text: str
    whole_state: bool
    whole_tools: bool


class Prompter:
    def __init__(self, world: World, domain: Domain, tools: Sequence[Tool], template: Path) -> None:
        self.world, self.domain = world, domain
        self._tools = {tool.name: _define(tool) for tool in tools}
        self._state = StateText(world, domain.first_screen(world))
        self._path = template
        self.templates = [read_text(path) for path in (template, PROMPTS / "sections.jinja", PROMPTS / "closing.jinja")]
        self._systems: dict[int, _System] = {}
        self._render("", "")  # a broken template is reported now, not at the first step

    def build(self, history: History, action: Action, notes: Iterable[Note], room: int, plain: bool) -> Prompt:
        """A prompt of about `room` characters at most. `notes` come most important first."""
        system, turns = self._system(room), history.turns
        closing = "" if plain else self.templates[2].strip()
        free = room - len(system.text) - len(closing)
        # The cut depends on the history alone unless this turn is huge, so it moves only now and then.
        first = history.cut(self._size, free - room // 4)
        current = self._turn(history, len(turns), action, first, free * 2 // 3)
        while first < len(turns) and history.size(self._size, first) + len(current) > free:
            first += 1
            current = self._turn(history, len(turns), action, first, free * 2 // 3)

        messages = [Message(role="system", content=system.text)]
        for index in range(first, len(turns)):
            messages += [
                Message(role="user", content=self._turn(history, index, turns[index].action, first, room // 2)),
                Message(role="assistant", content=MARKER + turns[index].observation.text),
            ]
        spare = room - sum(len(message["content"]) for message in messages) - len(current) - len(closing)
        extra = _fit(self._notes(history, action, first, system, notes), min(spare, room // 3))
        # A small model copies whatever it read last, so for it the best note and then the action come last.
        parts = [*extra[:1], *extra[:0:-1], current] if plain else [current, *extra, closing]
        messages.append(Message(role="user", content="\n\n".join(parts)))
        if plain:
            opening = self.domain.opening(action, history.screen(len(turns)))
            messages.append(Message(role="assistant", content=MARKER + opening))

        narrowed = {
            "the state, to an outline and the parts that bear on the action": not system.whole_state,
            "the tools, to their names and the one called": not system.whole_tools,
            f"the history, to turns after {first} and earlier ones that bear on the action": first > 0,
            "the middle of this turn's screen or action": current != self._turn(history, len(turns), action, first),
        }
        return Prompt(messages, tuple(what for what, happened in narrowed.items() if happened))

    def example(self, title: str, turn: Turn, screen: str = "") -> Note:
        before = f"Screen:\n{screen}\n" if screen and self.domain.shows_screen(2) else ""
        return Note(title, f"{before}Action: {self.domain.label(turn.action)}\nResult:\n{turn.observation.text}")

    def _turn(self, history: History, index: int, action: Action, first: int, room: int = 2**62) -> str:
        text = f"### Turn {index + 1}\n"
        if self.world.task and index == first and self.domain.shows_screen(2):
            text += f"**Task Instruction:**\n{self.world.task}\n\n"
        language, code = self.domain.write(action)
        if self.domain.shows_screen(index - first + 1):
            text += f"**Current State:**\n{clip(history.screen(index), room)}\n\n"
        return f"{text}**Action:**\n```{language}\n{clip(code, room)}\n```"

    def _size(self, turn: Turn) -> int:
        copies = 2 if self.domain.shows_screen(2) else 1
        return len(self.domain.write(turn.action)[1]) + copies * len(turn.observation.text) + _TURN_OVERHEAD

    def _notes(
        self, history: History, action: Action, first: int, system: _System, given: Iterable[Note]
    ) -> list[Note]:
        label = self.domain.label(action)
        tool = (
            [] if system.whole_tools or action.name not in self._tools else [Note("The tool", self._tools[action.name])]
        )
        past = [
            self.example(f"Turn {i + 1} of this episode", history.turns[i]) for i in history.bearing_on(label, first)
        ]
        parts = [] if system.whole_state else self._state.bearing_on(label)
        kinds = [tool, past, [Note(f"At the start, {name}", text) for name, text in parts], list(given)]
        # The best of each kind before the second best of any.
        return [kind[rank] for rank in range(max(map(len, kinds))) for kind in kinds if rank < len(kind)]

    def _system(self, room: int) -> _System:
        if room not in self._systems:
            share, tools = room // 2, "\n".join(self._tools.values())
            whole_tools = len(self._render(tools, "")) <= share
            tools = tools if whole_tools else clip(", ".join(self._tools), share // 4)
            left = share - len(self._render(tools, ""))
            whole_state = len(self._state.whole) <= max(left, 0)
            state = self._state.whole if whole_state else self._state.outline(max(left // 2, 0))
            self._systems[room] = _System(self._render(tools, state), whole_state, whole_tools or not self._tools)
        return self._systems[room]

    def _render(self, tools: str, state: str) -> str:
        """The world's template, then each section that the template does not place itself."""
        world = self.world
        shown = [
            self.example(
                "",
                Turn(action=self.domain.action(d.action), observation=self.domain.observation(d.observation)),
                d.screen,
            )
            for d in world.demonstrations
        ]
        demonstrations = "\n\n".join(note.text.rstrip("\n") for note in shown)
        values = dict(
            zip(
                _SECTIONS,
                (world.description.strip(), tools, state, demonstrations, world.instructions.strip()),
                strict=True,
            )
        )
        try:
            placed = jinja2.meta.find_undeclared_variables(_JINJA.parse(self.templates[0]))
            for name in placed - values.keys():
                raise InputError(
                    f"{self._path}: unknown variable '{name}'.{near_miss(name, values)} Use {', '.join(values)}."
                )
            head = _JINJA.from_string(self.templates[0]).render(values)
        except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
            raise InputError(f"{self._path}:{getattr(error, 'lineno', 1)}: not a usable template: {error}") from None
        rest = _JINJA.from_string(self.templates[1]).render({k: "" if k in placed else v for k, v in values.items()})
        return f"{head.rstrip()}\n{rest}".strip()


def _define(tool: Tool) -> str:
    fields = tool.model_dump(include={"name", "description", "inputSchema", "outputSchema"}, exclude_none=True)
    return json.dumps(fields, ensure_ascii=False)


def _fit(notes: Sequence[Note], room: int) -> list[str]:
    """A heading and as many notes as fit. The first may be clipped, so that it is never lost whole."""
    kept: list[str] = []
    for note in notes:
        text = f"[{note.title}]\n{note.text}"
        text = text if kept else clip(text, room * 2 // 3 if len(notes) > 1 else room)
        if text and len(text) + 2 <= room:
            kept.append(text)
            room -= len(text) + 2
    return ["**Reference:**", *kept] if kept else []
