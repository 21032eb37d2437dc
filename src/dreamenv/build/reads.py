"""Inferring from recordings which tools only read.

A wrong "read" makes answers stale, while a wrong "write" only sends more steps to the model. So a read needs
both a name that says so and recorded behaviour that agrees, and one counter-example is enough to refuse it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from dreamenv.core.trajectory import Trajectory
from dreamenv.core.world import Annotations, Tool
from dreamenv.domains import Domain
from dreamenv.simulate.position import Rules
from dreamenv.simulate.recordings import Sighting, disagree, sight

_READING = (
    "browse calculate compute count describe fetch find get glob grep inspect list lookup ls peek preview query"
    " read retrieve search show view"
)
_CHANGING = (
    "acquire add allocate and append approve archive assign cancel claim clear close commit consume create delete"
    " dequeue down drop edit ensure execute generate increment insert lease lock mark merge move new next or out"
    " pop purge put refresh remove rename renew replace reserve reset rotate run save send set start stop submit sync"
    " then unique up update upsert write"
)
_MOVING = "clock current latest live log logs metrics now price progress quote random status time today uptime weather"
_UNDER_WAY = re.compile(
    r"""(?:status|state|phase)["']?\s*[:=]\s*["']?(?:queued|running|in.progress|processing)""", re.I
)
_WAITING = re.compile(
    r"""\b(?:pending|waiting|scheduled|starting|not ready)\b|(?:done|finished|ready)"?: ?false""", re.I
)
_WORK = "batch build deploy deployment export import job jobs operation result run task tasks upload workflow"
_CONSUMABLE = "event events inbox mail email message messages notification notifications queue token"
_STATEMENT = re.compile(
    r"\b(?:insert\s+into|update\s+\S+\s+set|delete\s+from|(?:create|drop|alter)\s+table|mutation)\b", re.I
)
_FREE_FORM = {"sql", "statement", "command", "code", "script", "method", "operation", "action"}


@dataclass(frozen=True)
class Verdict:
    reads: bool
    evidence: str
    volatile: str = ""
    """The evidence that it moves by itself, if there is any."""


def infer_reads(runs: Sequence[Trajectory], domain: Domain) -> dict[str, Verdict]:
    names = list(dict.fromkeys(turn.action.name for run in runs for turn in run.turns))
    refused = {name: why for name in names if (why := _name_objection(name, names))}
    moving = {name: f"its name says '{word}'" for name in names for word in _words(name) if word in _MOVING.split()}
    for turn in (turn for run in runs for turn in run.turns):
        name, arguments = turn.action.name, turn.action.arguments
        changing = any(value is True and _says(key, _CHANGING) for key, value in arguments.items())
        if (
            changing
            or _FREE_FORM & arguments.keys()
            or _STATEMENT.search(turn.action.text)
            or _is_sql(arguments.values())
        ):
            refused.setdefault(name, "its arguments can ask for a change")
        answer = turn.observation.text[:2_000]
        if _UNDER_WAY.search(answer) or (_WAITING.search(answer) and _says(name, _WORK)):
            moving.setdefault(name, "it reports work that is under way")

    # Each refusal changes which calls count as made in the same state, so go round until none is added.
    while True:
        candidates = [name for name in names if name not in refused]
        tools = {name: Tool(name=name, annotations=Annotations(readOnlyHint=True)) for name in candidates}
        groups = [group for group in sight(runs, Rules(domain, tools)).values() if group[0].turn.action.name in tools]
        support = _support(groups, runs, moving)
        found = _counter_examples([g for g in groups if g[0].turn.action.name not in moving], runs)
        found = {name: why for name, why in found.items() if name in tools}
        found = found or {
            name: "named like a read, but no recording confirms it" for name in candidates if not support[name]
        }
        if not found:
            break
        refused |= found
    return {
        name: Verdict(False, refused[name])
        if name in refused
        else Verdict(
            True,
            f"named like a read; repeated calls that confirm it: {support[name]}; none against",
            moving.get(name, ""),
        )
        for name in names
    }


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def _says(name: str, words: str) -> bool:
    return not set(words.split()).isdisjoint(_words(name))


def _is_sql(values: Iterable[object]) -> bool:
    return any(isinstance(value, str) and re.match(r"(?is)\s*select\s.*\sfrom\s", value) for value in values)


def _name_objection(name: str, names: Sequence[str]) -> str:
    words = _words(re.split(r"[./:]|__", name)[-1]) or [""]
    if changing := [word for word in words if word in _CHANGING.split()]:
        return f"its name says '{changing[0]}'"
    # A first word that several tools share, as in github_list_issues, names the service.
    in_service = len(words) > 2 and sum(_words(other)[:1] == words[:1] for other in names) > 1
    is_noun = (
        len(words) <= 2
        and words[-1] in ("status", "progress")
        and words[0] in ("job", "task", "build", "check", words[-1])
    )
    return "" if is_noun or set(words[: 1 + in_service]) & set(_READING.split()) else "nothing shows that it only reads"


def _between(run: Trajectory, earlier: Sighting, later: Sighting) -> set[str]:
    return {turn.action.name for turn in run.turns[earlier.index + 1 : later.index]}


def _support(groups: list[list[Sighting]], runs: Sequence[Trajectory], moving: Iterable[str]) -> Counter[str]:
    """For each tool, how often a call was repeated with the same answer: its own, or another's across it."""
    support: Counter[str] = Counter()
    for group in groups:
        name = group[0].turn.action.name
        if name in moving or not disagree(group):
            for earlier, later in pairwise(group):
                if earlier.run == later.run:
                    support.update({name, *_between(runs[later.run], earlier, later)})
                # Taking a message from a queue gives the same first answer in every run too.
                elif _says(name, "list search count") or not _says(name, _CONSUMABLE):
                    support[name] += 1
    return support


def _counter_examples(groups: list[list[Sighting]], runs: Sequence[Trajectory]) -> dict[str, str]:
    """Tools that could be why a read's answer changed with no known write before it."""
    itself: dict[str, str] = {}
    within_runs: dict[str, str] = {}
    across_runs: dict[str, str] = {}
    starts_differ = False
    for earlier, later in (pair for group in groups for pair in pairwise(group) if disagree(pair)):
        name = later.turn.action.name
        if earlier.run == later.run:
            suspects = dict.fromkeys(
                _between(runs[later.run], earlier, later), f"an answer of {name} changed across it"
            )
            (within_runs if suspects else itself).update(
                suspects | {name: "its answer changed with no known write between"}
            )
        else:
            one, other = (
                {(t.action.name, t.action.text) for t in runs[s.run].turns[: s.index]} for s in (earlier, later)
            )
            starts_differ |= one == other
            across_runs |= {tool: f"runs with and without it disagree about {name}" for tool, _ in one ^ other}
    # Runs that disagree after the very same calls began differently, which explains the other disagreements too.
    return itself or within_runs or ({} if starts_differ else across_runs)
