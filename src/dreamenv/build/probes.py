"""Trying a model on steps whose answers are in its prompt. A sound model copies them; a broken one cannot."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from dreamenv.core.errors import NoUsableReply
from dreamenv.core.trajectory import Turn
from dreamenv.core.world import World
from dreamenv.simulate.history import History
from dreamenv.simulate.simulator import Simulator, load

PASS_MARK = 0.8

_PROMPT = "root@host:/workspace#"
_NOTES = "Kiln 3 reached 1240 C at dawn.\nThe cobalt glaze ran on shelf B."
_WORLD = World(domain="terminal", files={"notes.txt": f"{_NOTES}\n"})
_OUTPUTS = {"cat notes.txt": _NOTES, "echo seven lanterns": "seven lanterns", "pwd": "/workspace"}


@dataclass(frozen=True)
class Probe:
    action: str
    similarity: float
    seconds: float
    outcome: str


async def try_model(simulator: Simulator) -> AsyncIterator[Probe]:
    """Three fixed terminal steps, then up to three of the world's recorded first steps."""
    terminal = load(_WORLD, simulator.model)
    for command, output in _OUTPUTS.items():
        screen = terminal.domain.observation(f"{_PROMPT} {command}\n{output}\n{_PROMPT}")
        yield await _probe(terminal, Turn(action=terminal.domain.action(command), observation=screen))
    pipeline = simulator.pipeline
    firsts = {run.turns[0].action.text: run.turns[0] for run in pipeline.recordings.runs if run.turns}
    known = [
        turn for turn in firsts.values() if pipeline.start.position.key(turn.action) in pipeline.recordings.answers
    ]
    for turn in sorted(known, key=lambda turn: len(turn.observation.text))[:3]:
        yield await _probe(simulator, turn)


async def _probe(simulator: Simulator, turn: Turn) -> Probe:
    pipeline, label, began = simulator.pipeline, simulator.domain.label(turn.action), time.monotonic()
    history = History(pipeline.start)
    try:
        seen = await pipeline.predictor.predict(
            history, turn.action, list(pipeline.notes("", history, turn.action)), label
        )
    except NoUsableReply as error:
        return Probe(label, 0, time.monotonic() - began, str(error))
    # The echoed command is free marks, so it is not compared.
    echo = simulator.domain.opening(turn.action, history.screen(0))
    expected, got = (text.removeprefix(echo).split() for text in (turn.observation.text, seen.text))
    similarity = SequenceMatcher(None, expected, got).ratio()
    return Probe(
        label, similarity, time.monotonic() - began, "right" if expected == got else f"wrote {' '.join(got)[:60]!r}"
    )
