"""Tasks from what recordings did. They ask for that, since no recording says whether it met its own request."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

from pydantic import JsonValue

from dreamenv.build.vary.drafts import Draft, draft
from dreamenv.build.vary.questions import ended, untold
from dreamenv.build.vary.sources import Sources
from dreamenv.build.vary.trails import Trail, begin, wander
from dreamenv.build.vary.wording import details, is_id, label, literal, say, words
from dreamenv.core.trajectory import Action, Trajectory
from dreamenv.domains import Effect
from dreamenv.domains.gui import Gui
from dreamenv.simulate.faults.wording import command_of
from dreamenv.simulate.pipeline import Pipeline
from dreamenv.simulate.position import Position, values_in

MAX_WRITES = 3
MAX_CLICKS = 8
TRIES = 12
_TYPING = "(?<!action_)type|write|fill|input|paste|clip"
_LABEL = re.compile(r"""(?:(?<= )|(?<=text=))["']([^\W\d_][\w ,.-]{2,58}\w)["']|\t([^\W\d_][\w ,.-]{2,58}\w)(?=\t)""")


class Write(NamedTuple):
    action: Action
    confirmation: Action | None


class Route(NamedTuple):
    actions: list[Action]
    labels: list[str]
    """What the last screen shows, and no screen or action before it did."""


def recorded_writes(pipeline: Pipeline) -> Iterator[list[Write]]:
    """Each run's first writes, for as long as they succeeded, are known, and can be put in a sentence."""
    answers = pipeline.recordings.answers

    def shows(read: Action, before: Position, after: Position) -> bool:
        old, new = answers.get(before.key(read)), answers.get(after.key(read))
        return bool(old and new and old.text != new.text)

    for run in _trusted(pipeline) if pipeline.domain.calls_tools and not pipeline.start.files else ():
        position, writes = pipeline.start.position, list[Write]()
        reads = [turn.action for turn in run.turns if position.effect(turn) is Effect.READ]
        for turn in run.turns:
            action, before, position = turn.action, position, position.after(turn)
            if before.state == position.state:
                continue
            is_wordy = any(len(v) > 80 or not v.isprintable() or "SECRET_" in v for v in values_in(action.arguments))
            if turn.observation.is_error or before.key(action) not in answers or len(writes) == MAX_WRITES:
                break
            if is_wordy or command_of(action, pipeline.domain) or any(action == write.action for write in writes):
                break
            writes.append(Write(action, next((read for read in reads if shows(read, before, position)), None)))
            yield list(writes)


def change(recorded: Sequence[Sequence[Write]], sources: Sources, random: Random) -> Draft:
    """A rare tool is chosen as often as a common one. An argument of the first write may have to be looked up."""
    last = random.choice(sorted({writes[-1].action.name for writes in recorded}))
    writes = random.choice([writes for writes in recorded if writes[-1].action.name == last])
    trail, found = _leading_to(writes, sources, random) if random.random() < 0.7 else (Trail(), {})
    confirmations: dict[int, JsonValue] = {}
    for action, confirmation in writes:
        given = {name: literal(value) for name, value in action.arguments.items()}
        given |= {name: found[v] for name, v in action.arguments.items() if isinstance(v, str) and v in found}
        verb = " ".join(words(action.name))
        kind = "then" if trail.sentences else "write"
        sentence = say(random, kind, verb=verb, Verb=verb.capitalize(), details=details(given))
        confirmations |= {len(trail.actions): confirmation.root} if confirmation else {}
        trail = replace(trail.on(None, sentence, action.name), actions=(*trail.actions, action.root))
    # An inferred schema would let a list of every id through.
    calls = [{"tool": write.action.name, "arguments": write.action.arguments, "exact": True} for write in writes]
    checks: list[Any] = [{"call": {**call, "times": 1}} for call in calls]
    checks += [{"order": calls}] if len(calls) > 1 else []
    # Or an agent could pass by trying every id.
    for tool, count in Counter(write.action.name for write in writes).items():
        checks.append({"call": {"tool": tool, "at_most": count}, "weight": 0})
    return ended(trail, checks, form=say(random, "once"), confirmations=confirmations)


def _leading_to(writes: Sequence[Write], sources: Sources, random: Random) -> tuple[Trail, dict[str, str]]:
    """A trail to an object that holds an argument, and the words that stand for that argument."""
    texts = {name: v for name, v in writes[0].action.arguments.items() if isinstance(v, str) and len(v) > 2}
    wanted = [value for name, value in texts.items() if is_id(name)] or list(texts.values())
    near = [source for source in sources.all if any(value in str(source.value) for value in wanted)]
    for _ in range(TRIES if near else 0):
        trail = wander(begin(random.choice(near), random), sources, random)
        for field, value in untold(trail):
            if isinstance(value, str) and value in wanted:
                return replace(trail, evidence=(*trail.evidence, value)), {value: f"set to that one's {label(field)}"}
    return Trail(), {}


def recorded_routes(pipeline: Pipeline) -> Iterator[Route]:
    for run in _trusted(pipeline) if isinstance(pipeline.domain, Gui) else ():
        shown = pipeline.start.position.screen.casefold()
        for count, turn in enumerate(run.turns[:MAX_CLICKS], 1):
            shown += turn.action.text.casefold()
            labels = dict.fromkeys(quoted or cell for quoted, cell in _LABEL.findall(turn.observation.text))
            if new := [text for text in labels if text.casefold() not in shown and "SECRET_" not in text]:
                yield Route([turn.action for turn in run.turns[:count]], new)
            shown += turn.observation.text.casefold()


def reach(route: Route, random: Random) -> Draft:
    text, actions = random.choice(route.labels), [action.root for action in route.actions]
    shape = [*["act"] * len(actions), "reach"]
    # Any text box would show it. A label's one special character is a full stop, so it needs no escaping.
    untyped = {"call": {"pattern": rf"(?is)(?:{_TYPING}).*\b{text}\b", "times": 0}, "weight": 0}
    sentence, checks = say(random, "reach", text=literal(text)), [{"state": {"contains": text}}, untyped]
    return draft(shape, [sentence], checks, actions, form=say(random, "untyped"))


def _trusted(pipeline: Pipeline) -> list[Trajectory]:
    return [pipeline.recordings.runs[number] for number in sorted(pipeline.recordings.trusted)]
