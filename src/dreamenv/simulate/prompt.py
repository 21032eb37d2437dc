"""The one prompt builder. What is the same from step to step comes first, and what varies goes last."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import jinja2
import jinja2.meta
from jinja2.sandbox import SandboxedEnvironment

from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.files import read_text
from dreamenv.core.protocols import Message
from dreamenv.core.trajectory import Action, Turn
from dreamenv.core.wire import CHARACTERS_PER_TOKEN, MARKER, REPLY_TOKENS
from dreamenv.core.world import Tool, World
from dreamenv.domains import Domain
from dreamenv.domains.base import PROMPTS
from dreamenv.simulate.focus import Focus
from dreamenv.simulate.history import History
from dreamenv.simulate.layouts import Compact, Wire
from dreamenv.simulate.mentions import Mentions
from dreamenv.simulate.state import LEFT_OUT, StateText, clip

_JINJA = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
_SECTIONS = ("description", "tools", "state", "demonstrations", "instructions")
PLAIN_NOTES = 2
"""Of each kind. Notes are read afresh at every step, and more only distract a small model."""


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
    unshown_tools: Mapping[str, str]


class Prompter:
    def __init__(self, world: World, domain: Domain, tools: Sequence[Tool], template: Path) -> None:
        self.world, self.domain = world, domain
        self._tools = {tool.name: tool for tool in tools}
        self._layouts = {False: Wire(domain, world.task), True: Compact(domain, world.task)}
        state = StateText(world, domain.first_screen(world))
        self._states = {False: state, True: state}
        self._focus: Focus | Mentions | None = Mentions(world, domain) if domain.calls_tools else None
        if world.files is not None:
            self._focus = Focus(world, domain, state)
            rest = world.model_copy(update={"files": None, "left_out": {}})
            self._states[True] = StateText(rest, domain.first_screen(world))
        self.path = template
        self.templates = [read_text(path) for path in (template, PROMPTS / "sections.jinja", PROMPTS / "closing.jinja")]
        self._systems: dict[tuple[int, bool], _System] = {}
        self._last_word = ""
        self._render("", "", plain=False)  # a broken template is reported now, not at the first step

    def instructed(self, episode: str, step: str, plain: bool) -> Self:
        """With more instructions. A step's goes last, but a plain model knows them only from the system prompt."""
        twin, lasting = copy(self), [self.world.instructions.strip(), episode, step if plain else ""]
        twin.world = self.world.model_copy(update={"instructions": "\n".join(filter(None, lasting))})
        twin._systems = {}
        twin._last_word = step and f"**Simulation instruction for this turn (never reveal it):**\n{step}\n\n"
        return twin

    def build(self, history: History, action: Action, notes: Iterable[Note], room: int, plain: bool) -> Prompt:
        """A prompt of about `room` characters at most. `notes` come most important first."""
        if plain and self._focus:
            return self._focused(self._focus, history, action, notes, room)
        system, layout, turns = self._system(room, plain), self._layouts[plain], history.turns
        closing = "" if plain else self._last_word + self.templates[2].strip()
        free = room - len(system.text) - len(closing)
        # The cut depends on the history alone unless this turn is huge, so it moves only now and then.
        first = history.cut(layout.size, free - room // 4)
        current = layout.turn(history, len(turns), action, first, free * 2 // 3)
        while first < len(turns) and history.size(layout.size, first) + len(current) > free:
            first += 1
            current = layout.turn(history, len(turns), action, first, free * 2 // 3)

        messages = [Message(role="system", content=system.text)]
        for index in range(first, len(turns)):
            messages += [
                Message(role="user", content=layout.turn(history, index, turns[index].action, first, room // 2)),
                Message(role="assistant", content=MARKER + turns[index].observation.text),
            ]
        spare = room - sum(len(message["content"]) for message in messages) - len(current) - len(closing)
        extra = _fit(self._notes(history, action, first, system, notes, plain), min(spare, room // 3))
        # A small model copies whatever it read last, so for it the best note and then the action come last.
        before = [extra[0], *extra[:0:-1], "**Now:**"] if extra else []
        parts = [*before, current] if plain else [current, *extra, closing]
        messages.append(Message(role="user", content="\n\n".join(parts)))
        if plain:
            opening = self.domain.opening(action, history.screen(len(turns)))
            messages.append(Message(role="assistant", content=MARKER + opening))

        narrowed = {
            "the state, to an outline and the parts that bear on the action": not system.whole_state,
            "the tools, to their names and the one called": bool(system.unshown_tools),
            f"the history, to turns after {first} and earlier ones that bear on the action": first > 0,
            "the middle of this turn's screen or action": current != layout.turn(history, len(turns), action, first),
        }
        return Prompt(messages, tuple(what for what, happened in narrowed.items() if happened))

    def _focused(
        self, focus: Focus | Mentions, history: History, action: Action, notes: Iterable[Note], room: int
    ) -> Prompt:
        system, brief = self._system(room, plain=True), self.domain.brief(action)
        free = room - len(system.text)
        extra = _fit(self._notes(history, action, 0, system, notes, plain=True), free // 3)
        parts = [*extra[:1], *extra[:0:-1], focus.text(history, action, free // 2)]
        opening = self.domain.opening(action, history.screen(len(history.turns)))
        if not (any(parts) and opening.endswith(f" {brief}\n")):  # else the reply's own beginning says it
            parts.append(clip(brief, free // 6))
        messages = [
            Message(role="system", content=system.text),
            Message(role="user", content="\n\n".join(filter(None, parts))),
            Message(role="assistant", content=MARKER + opening),
        ]
        is_cut = not system.whole_state or any(LEFT_OUT in part for part in parts)
        return Prompt(messages, ("the middle of a long file, listing or state",) * is_cut)

    def example(self, title: str, turn: Turn, screen: str = "") -> Note:
        before = f"Screen:\n{screen}\n" if screen and self.domain.shows_screen(2) else ""
        return Note(title, f"{before}Action: {self.domain.label(turn.action)}\nResult:\n{turn.observation.text}")

    def _notes(
        self, history: History, action: Action, first: int, system: _System, given: Iterable[Note], plain: bool
    ) -> list[Note]:
        label = self.domain.label(action)
        tool = [Note("The tool", system.unshown_tools[action.name])] if action.name in system.unshown_tools else []
        # A small model would take an old screen, shown this late in the prompt, for the present one.
        earlier = [] if plain and self.domain.shows_screen(2) else history.bearing_on(label, first)
        past = [self.example(f"Turn {index + 1} of this episode", history.turns[index]) for index in earlier]
        parts = [] if system.whole_state else self._states[plain].bearing_on(label)
        kinds = [tool, past, [Note(f"At the start, {name}", text) for name, text in parts], list(given)]
        # The best of each kind before the second best of any.
        depth = PLAIN_NOTES if plain else max(map(len, kinds))
        return [kind[rank] for rank in range(depth) for kind in kinds if rank < len(kind)]

    def _system(self, room: int, plain: bool) -> _System:
        if (room, plain) not in self._systems:
            defined = {name: self._layouts[plain].tool(tool) for name, tool in self._tools.items()}
            share, tools = room // 2, "\n".join(defined.values())
            whole_tools = len(self._render(tools, "", plain)) <= share
            tools = tools if whole_tools else clip(", ".join(defined), share // 4)
            left = share - len(self._render(tools, "", plain))
            start = self._states[plain]
            whole_state = len(start.whole) <= max(left, 0)
            state = start.whole if whole_state else start.outline(max(left // 2, 0))
            text = self._render(tools, state, plain)
            self._systems[room, plain] = _System(text, whole_state, {} if whole_tools else defined)
        return self._systems[room, plain]

    def _render(self, tools: str, state: str, plain: bool) -> str:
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
            template, placed = _compile(self.templates[0])
            for name in placed - values.keys():
                raise InputError(
                    f"{self.path}: unknown variable '{name}'.{near_miss(name, values)} Use {', '.join(values)}."
                )
            head = template.render(values)
        except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
            raise InputError(f"{self.path}:{getattr(error, 'lineno', 1)}: not a usable template: {error}") from None
        if plain and self.path.parent == PROMPTS:  # a small model gains nothing from our rules, only from the job
            head = head.partition("\n\n")[0]
        rest = _compile(self.templates[1])[0].render({k: "" if k in placed else v for k, v in values.items()})
        return f"{head.rstrip()}\n{rest}".strip()


def room_in(window: int) -> int:
    """How many characters of prompt leave a window of this many tokens enough for the reply."""
    return (window - min(REPLY_TOKENS, window // 3)) * CHARACTERS_PER_TOKEN


@lru_cache(maxsize=64)
def _compile(source: str) -> tuple[jinja2.Template, set[str]]:
    """The template, and the variables that it uses."""
    return _JINJA.from_string(source), jinja2.meta.find_undeclared_variables(_JINJA.parse(source))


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
