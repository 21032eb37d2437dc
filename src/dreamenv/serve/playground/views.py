"""What the page is told. Fields are named one by one, so that a task's checks and solution are never among them."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import Any

from dreamenv.core.faults import KINDS
from dreamenv.core.trajectory import Turn
from dreamenv.domains import Domain
from dreamenv.domains.gui import Gui
from dreamenv.domains.terminal import Terminal
from dreamenv.evaluate.report.differences import MAX_ROWS, side_by_side
from dreamenv.serve.playground.gestures import KEYS
from dreamenv.serve.playground.wireframes import extent, wireframe
from dreamenv.serve.registry import Entry, Hosted
from dreamenv.simulate.faults import kinds_for

View = dict[str, Any]


def world(name: str, hosted: Hosted) -> View:
    declared, domain = hosted.simulator.world, hosted.simulator.domain
    suggested = {action.text: action for action in map(domain.action, declared.suggestions)}
    return {
        "name": name,
        "domain": domain.name,
        "look": _look(domain),
        "description": declared.description,
        "goal": declared.task,
        "instructions": declared.instructions,
        "start": domain.first_screen(declared),
        "defaultTask": hosted.task,
        "tasks": [task.name for task in declared.tasks],
        "suggestions": [{"label": domain.label(action), "action": action.root} for action in suggested.values()],
        "kinds": {kind: KINDS[kind] for kind in kinds_for(domain)},
    }


def episode(entry: Entry, seconds: Sequence[float], since: int) -> View:
    """With its steps from `since` on, since the page has those before."""
    run, task, domain = entry.episode, entry.task, entry.simulator.domain
    return {
        "id": entry.id,
        "world": entry.world,
        "seed": str(run.seed),  # JavaScript would round a long one
        "task": task and {"name": task.name, "instruction": task.instruction, "limit": task.max_steps},
        "faults": [fault.written() for fault in run.faults],
        "instructions": run.instructions,
        "tools": [{"name": t.name, "description": t.description, "schema": t.inputSchema} for t in run.tools],
        "screen": run.screen,
        "wireframe": _drawing(entry) if isinstance(domain, Gui) else None,
        "since": since,
        "steps": [_step(turn, took, domain) for turn, took in zip(run.turns[since:], seconds[since:], strict=True)],
    }


def comparison(one: Sequence[Turn], other: Sequence[Turn]) -> View:
    """For each step, the two observations line by line. None where both took the same action and saw the same."""
    return {"steps": [_differences(*pair) for pair in zip_longest(one, other)]}


def _look(domain: Domain) -> str:
    if isinstance(domain, Terminal):
        return "terminal"
    return "gui" if isinstance(domain, Gui) else "tools" if domain.calls_tools else "text"


def _step(turn: Turn, seconds: float, domain: Domain) -> View:
    seen = turn.observation.model_dump(exclude={"fault"})
    if fault := turn.observation.fault:
        truth = fault.truth and fault.truth.observation.text
        seen["fault"] = {"kind": fault.kind, "applied": fault.applied, "truth": truth}
    return {**seen, "label": domain.label(turn.action), "tool": turn.action.name, "seconds": seconds}


def _drawing(entry: Entry) -> View | None:
    domain = entry.simulator.domain
    if not (drawn := wireframe(entry.episode.screen)):
        return None
    # A dialog may be all that is listed, and the device is still as large as it was.
    first = wireframe(domain.first_screen(entry.simulator.world)) or drawn
    return {**asdict(drawn), "extent": extent([*first.elements, *drawn.elements]), "keys": list(KEYS[drawn.dialect])}


def _differences(one: Turn | None, other: Turn | None) -> list[View] | None:
    left, right = (turn.observation.text if turn else "" for turn in (one, other))
    if one and other and (one.action, left) == (other.action, right):
        return None
    rows = side_by_side(left and f"{left}\n", right and f"{right}\n")
    shown = [{"sides": [row.truth, row.prediction], "note": row.note} for row in rows[:MAX_ROWS]]
    if rows and rows[-1].note.startswith("The rest"):  # in the report's words, which speak of truth and prediction
        shown[len(rows) - 1 :] = [{"sides": [None, None], "note": "The rest is not compared."}]
    return shown
