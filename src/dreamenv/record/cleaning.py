"""The Qwen-AgentWorld paper's filters: which trajectories to drop, and which turns not to train on."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from dreamenv.core.trajectory import Trajectory, Turn
from dreamenv.domains import Domain, Effect, shell
from dreamenv.domains.gui import Gui
from dreamenv.domains.terminal import Terminal

RETRY_CYCLE = 3
"""Failures in a row with the same answer. The first is worth learning; the repeats are not."""
STUCK = 5
"""Actions in a row that leave a GUI as it was."""


def reason_to_drop(run: Trajectory, domain: Domain) -> str | None:
    if len(run.turns) < 2:
        return "under two turns"
    if any(turn.observation.origin == "generated" for turn in run.turns):
        return "simulated"
    declared = _declared_names(run.meta.get("start"))
    if domain.calls_tools and declared and any(turn.action.name not in declared for turn in run.turns):
        return "calls an undeclared tool"
    if isinstance(domain, Gui):
        screens = [run.screen, *(turn.observation.text for turn in run.turns)]
        if not all(map(str.strip, screens)) or (len(screens) > STUCK and len(set(screens)) == 1):
            return "broken GUI run"
    return None


def _declared_names(start: Any) -> set[str]:
    """Another tool's `start` may be anything, such as a time."""
    match start:
        case {"inferred": {"tools": _}}:
            return set()
        case {"tools": list(tools)}:
            return {str(tool.get("name")) for tool in tools if isinstance(tool, dict)}
    return set()


def reasons_to_skip(run: Trajectory, domain: Domain) -> Iterator[str | None]:
    """For each turn, why it is no target."""
    before = run.screen
    repeats = _repeated_failures(run.turns)
    for index, turn in enumerate(run.turns):
        if turn.observation.source != "real":
            yield "not answered by the real environment"
        elif not domain.label(turn.action).strip() and "\\n" not in turn.action.text:
            yield "empty action"
        elif index in repeats and not isinstance(domain, Gui):
            yield "retry of a failure"
        elif isinstance(domain, Gui) and turn.observation.text == before:
            yield "GUI turn that changes nothing"
        else:
            yield None
        before = turn.observation.text


def _repeated_failures(turns: list[Turn]) -> set[int]:
    repeats: set[int] = set()
    first = 0
    for index, turn in enumerate(turns):
        seen = turn.observation
        if seen.text != turns[first].observation.text:
            first = index
        elif index - first + 1 >= RETRY_CYCLE and (seen.is_error or re.search(r"not found|[Ee]rror", seen.text[:300])):
            repeats.update(range(first + 1, index + 1))
    return repeats


def without_programs(run: Trajectory, domain: Domain, held_out: Collection[str]) -> Trajectory:
    """The run with no sight of these shell programs. A read is cut out; after a write, the rest has to go too."""
    kept = []
    just_cut = False
    for turn in run.turns:
        command = domain.label(turn.action) if isinstance(domain, Terminal) else turn.action.arguments.get("command")
        command = command if held_out and isinstance(command, str) else ""
        if shell.programs(command).isdisjoint(held_out):
            if just_cut and shell.recalls(command):  # `echo $?` would report on the wrong command
                break
            kept.append(turn)
        elif shell.effect(command) is not Effect.READ:
            break
        just_cut = not kept or kept[-1] is not turn
    return run.model_copy(update={"turns": kept})
