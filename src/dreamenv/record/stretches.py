"""From a log to checked trajectories: one, and another after each gap, since a lost step may have changed anything."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import Observation, Trajectory, Turn
from dreamenv.domains import NAMES, Domain, find_domain
from dreamenv.record.export import restore
from dreamenv.record.formats.base import Entry, Log, Step, has
from dreamenv.record.secrets import mask_text

_CODING_TOOLS = {"bash", "execute_bash", "run_shell_command", "str_replace_editor", "str_replace_based_edit_tool"}
_SEARCH_TOOLS = {"web_search", "web_extractor", "dict_memory"}


class Omissions:
    """All that an import left out."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.warn = warn
        self.counts: Counter[str] = Counter()

    def report(self, kind: str, message: str = "") -> None:
        self.counts[kind] += 1
        if message:
            self.warn(mask_text(message))


def stretches(log: Log, entry: Entry, wanted: Domain | None, omissions: Omissions) -> Iterator[Trajectory]:
    if log.exported is not None:
        log = restore(log)
    elif log.domain not in ("", *NAMES):
        raise InputError(f"its domain '{log.domain}' is not one of {', '.join(NAMES)}.")
    yield from _cut(log, entry, wanted, omissions)


def recheck(run: Trajectory, entry: Entry, wanted: Domain | None, omissions: Omissions) -> Iterator[Trajectory]:
    """One of dreamenv's own, which may have been written by hand."""
    steps = [
        Step(f"{entry.place}: turn {n}", t.action.root, t.observation.text, observation=t.observation, target=t.target)
        for n, t in enumerate(run.turns, 1)
    ]
    log = Log(steps, run.domain, run.screen, run.task, from_start=run.from_start, meta=run.meta)
    yield from _cut(log, entry, wanted, omissions)


def _cut(log: Log, entry: Entry, wanted: Domain | None, omissions: Omissions) -> Iterator[Trajectory]:
    name, domain = _domain(log, wanted)
    meta = {**log.meta, "source": log.meta.get("source") or log.source or _folder_name(entry.path)}
    for step in log.steps:
        if step.skipped:
            omissions.report(step.skipped)
    steps = [step for step in log.steps if not step.skipped]
    while steps and steps[-1].text is None and not steps[-1].problem:
        steps.pop()
        omissions.report("final actions with no result")

    def trajectory() -> Trajectory:
        task, screen = _valid(log.task), _valid(opening)
        return Trajectory(domain=name, screen=screen, task=task, from_start=whole, turns=turns, meta=meta)

    turns: list[Turn] = []
    opening, whole, kept = log.screen, log.from_start, 0
    for step in steps:
        try:
            turn = _turn(step, domain)
        except InputError as error:
            omissions.report("lost steps", f"{step.place}: {error} Any later steps serve only as examples.")
            if turns:
                yield trajectory()
            turns, opening, whole = [], (step.text or "") if domain and domain.has_screen else "", False
            continue
        if step.screen is not None:
            if turns and _valid(step.screen) != turns[-1].observation.text:  # it moved between two actions
                yield trajectory()
                turns, whole = [], False
            opening = opening if turns else step.screen
        turns.append(turn)
        kept += 1
    if turns:
        yield trajectory()
    if not kept:
        omissions.report("runs with no steps", f"{entry.place}: has no action with a result.")


def _domain(log: Log, wanted: Domain | None) -> tuple[str, Domain | None]:
    """A user's own domain has only a name here, so its actions pass unchecked."""
    if log.domain and log.domain.lower() not in NAMES:
        return log.domain, None
    domain = find_domain(log.domain or _judge_by_tools(log))
    only_calls = domain.calls_tools and all(isinstance(step.action, dict | None) for step in log.steps)
    domain = wanted if wanted and wanted.calls_tools and only_calls else domain
    return domain.name, domain


def _judge_by_tools(log: Log) -> str:
    listed = tools if isinstance(tools := log.meta.get("tools"), list) else []
    declared: list[Any] = [tool.get("function", tool) for tool in listed if isinstance(tool, dict)]
    names = {str(tool["name"]).lower() for tool in (*declared, *(s.action for s in log.steps)) if has("name")(tool)}
    return "swe" if names & _CODING_TOOLS else "search" if names and names <= _SEARCH_TOOLS else "mcp"


def _turn(step: Step, domain: Domain | None) -> Turn:
    if step.problem or step.text is None:
        raise InputError(step.problem or "an action has no result.")
    text = _valid(step.text)
    observation = step.observation or (domain.observation(text) if domain else Observation(text=text))
    if step.is_error or text != step.text:
        observation = observation.model_copy(update={"text": text, "is_error": step.is_error or observation.is_error})
    action = domain.action(step.action) if domain else step.action
    return Turn(action=action, observation=observation, target=step.target)


def _valid(text: str) -> str:
    """JSON can hold half of a surrogate pair, which nothing can encode."""
    return text if text.isascii() else text.encode(errors="replace").decode()


@lru_cache(maxsize=1)
def _folder_name(path: Path) -> str:
    return _valid(path.resolve().parent.name)
