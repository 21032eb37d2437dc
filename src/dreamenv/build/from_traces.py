"""A world from recordings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from genson import SchemaBuilder

from dreamenv.build.reads import Verdict, infer_reads
from dreamenv.build.writing import write_world
from dreamenv.core.errors import InputError
from dreamenv.core.files import validate
from dreamenv.core.schemas import violation
from dreamenv.core.trajectory import Trajectory, Turn
from dreamenv.core.world import Tool, World
from dreamenv.domains import NAMES, Domain, find_domain
from dreamenv.domains.tools import SHELL_TOOL
from dreamenv.record.export import declared_tools, tool_schema
from dreamenv.record.logs import Importer

TOOL_ADVICE = """\
Made from recordings. Each `inferred` entry marks a guess and gives its evidence.
  - Set readOnlyHint to true on every tool that changes nothing, and volatile on those that move by themselves.
  - Set atomic_errors to true if a call that fails changes nothing.
  - Add `shared_start: true` if every recording began from the same data.
  - Delete an `inferred` entry for a schema or the tool list to have it enforced."""
ADVICE = """\
Made from recordings. It starts where one of them did.
  - Say in `description` and `state` what the screen does not show.
  - Add `shared_start: true` if the recordings that begin on this screen also began from the same data."""


def traces_file(world_file: Path) -> Path:
    return world_file.with_suffix(".traces.jsonl")


def from_traces(logs: Sequence[Path], target: Path, domain: Domain | None, warn: Callable[[str], None]) -> World:
    """Import the logs, and write their world. Without a domain, it is the one with the most steps."""
    runs = _without_drafts([run.without_faults() for run in Importer(domain, warn).read(logs)], warn)
    domain, runs = _one_domain(runs, domain, warn)
    return from_trajectories(runs, target, domain)


def from_trajectories(runs: Sequence[Trajectory], target: Path, domain: Domain) -> World:
    """Write the world to `target`, and its recordings beside it. The runs are masked and in `domain` already."""
    first = min(runs, key=lambda run: (domain.shows_screen(2) and not run.screen, not run.from_start, not run.screen))
    runs = [
        run if _may_start_alike(run, first, domain) else run.model_copy(update={"from_start": False}) for run in runs
    ]
    start = validate(World, first.meta.get("start") or {"domain": domain.name}, "the recording's start")
    fields = {"domain": domain.name, "description": "", **start.model_dump(exclude_defaults=True, by_alias=True)}
    fields |= {"domain": domain.name, "traces": [traces_file(target).name]}
    if domain.has_screen:
        if not first.screen and not domain.first_screen(start):
            raise InputError(f"a world in the {domain.name} domain needs a first screen, and no recording has one.")
        fields["screen"] = first.screen or start.screen
        fields["suggestions"] = [turn.action.root for turn in first.turns[:3]]
    if domain.shows_screen(2) and first.task:
        fields["task"] = first.task
    if start.files is not None or (start.state is not None and sum(run.from_start for run in runs) == 1):
        fields["shared_start"] = True  # each was reset to these very files, or the start is the only one's own
    # Recordings that dreamenv made with a domain's own tools need no list, and SWE's file tools stay exact.
    if domain.calls_tools and not (domain.tools and all("start" in r.meta and not declared_tools(r) for r in runs)):
        fields |= {"atomic_errors": start.atomic_errors, **_tools(runs, domain)}
    world = validate(World, fields, "the recordings' world")
    slim = (run.model_copy(update={"meta": {k: v for k, v in run.meta.items() if k == "source"}}) for run in runs)
    write_world(target, world, TOOL_ADVICE if domain.calls_tools else ADVICE, slim)
    return world


def _without_drafts(runs: list[Trajectory], warn: Callable[[str], None]) -> list[Trajectory]:
    """A log of every request holds each conversation at every length, and its copies would confirm one another."""
    marks: list[Any] = [run.meta.get("conversation") or ("", 0) for run in runs]
    versions = defaultdict(list)
    for run, (opening, length) in sorted(zip(runs, marks, strict=True), key=lambda pair: -pair[1][1]):
        versions[opening].append((length, run.turns))
    kept = [
        run
        for run, (opening, length) in zip(runs, marks, strict=True)
        if not any(turns[: len(run.turns)] == run.turns for longer, turns in versions[opening][:50] if longer > length)
    ]
    if len(kept) < len(runs):
        warn(f"Left out, conversations that another record continues: {len(runs) - len(kept)}.")
    return kept


def _may_start_alike(run: Trajectory, first: Trajectory, domain: Domain) -> bool:
    """False where the recordings themselves show that the world, which starts as `first` did, is not this run's."""
    both_ours = "environment" in run.meta and "environment" in first.meta
    alike = all(run.meta.get(k) == first.meta.get(k) for k in ("start", *(("environment", "source") * both_ours)))
    return alike and (run.screen == first.screen or not domain.shows_screen(2))


def _one_domain(
    runs: list[Trajectory], wanted: Domain | None, warn: Callable[[str], None]
) -> tuple[Domain, list[Trajectory]]:
    steps: Counter[str] = Counter()
    for run in runs:
        steps[run.domain] += len(run.turns)
    name = wanted.name if wanted else steps.most_common(1)[0][0]
    if name not in NAMES:
        raise InputError(f"'{name}' is not a built-in domain. Write its world by hand, and list the `traces` in it.")
    if name not in steps:
        raise InputError(f"no recording is from the {name} domain. Pass --domain {' or '.join(steps)}.")
    domain = wanted or find_domain(name)
    # One agent's logs are judged a run at a time, so a run that called none of the telling tools lands elsewhere.
    tools = (
        {turn.action.name for run in runs if run.domain == name for turn in run.turns} if domain.calls_tools else set()
    )
    kept, others = [], Counter[str]()
    for run in runs:
        if run.domain == name or (run.domain in ("mcp", "search") and any(t.action.name in tools for t in run.turns)):
            kept.append(run.model_copy(update={"domain": name}))
        else:
            others[run.domain] += 1
    if others:
        left = ", ".join(f"{other} {count}" for other, count in others.most_common())
        why = "" if wanted else ", which has the most steps. Choose another with --domain"
        warn(f"A world has one domain. This one is {name}{why}. Trajectories left out: {left}.")
    return domain, kept


def _tools(runs: Sequence[Trajectory], domain: Domain) -> dict[str, Any]:
    """The world's `tools` and `inferred`."""
    calls: defaultdict[str, list[Turn]] = defaultdict(list)
    for turn in (turn for run in runs for turn in run.turns):
        calls[turn.action.name].append(turn)
    declared = {tool["name"]: tool for run in runs for tool in declared_tools(run)}
    complete = calls.keys() <= declared.keys() and all(map(declared_tools, runs))
    for tool in domain.tools:
        if tool.name == SHELL_TOOL and tool.name not in calls:  # a plain string is a call to it
            declared.setdefault(tool.name, {"name": tool.name, "inputSchema": tool.inputSchema})
    verdicts, unused = infer_reads(runs, domain), Verdict(False, "it was never called")
    tools = [
        _tool(name, declared.get(name), calls[name], verdicts.get(name, unused)) for name in sorted({*declared, *calls})
    ]
    inferred = {} if complete else {"tools": f"those called in {len(runs)} recordings; there may be others"}
    return {"tools": tools, "inferred": inferred}


def _tool(name: str, declared: dict[str, Any] | None, calls: list[Turn], verdict: Verdict) -> Tool:
    declared = declared or {}
    if isinstance(hints := declared.get("annotations"), dict) and hints.get("readOnlyHint") is not None:
        tool = validate(Tool, declared, f"the logs' tool '{name}'")
        if tool.reads and verdict.volatile and not tool.volatile:
            return tool.model_copy(update={"volatile": True, "inferred": {"volatile": verdict.volatile}})
        return tool
    fields: dict[str, Any] = {"name": name, "annotations": {"readOnlyHint": verdict.reads}}
    inferred = {"readOnlyHint": verdict.evidence}
    if declared.get("description"):
        fields["description"] = str(declared["description"]).encode(errors="replace").decode()
    if verdict.volatile:
        fields["volatile"], inferred["volatile"] = True, verdict.volatile
    accepted = [turn.action.arguments for turn in calls if not turn.observation.is_error]
    if (schema := tool_schema(declared)) and _is_schema(schema):
        fields["inputSchema"] = schema
        if any(violation(schema, arguments) for arguments in accepted):
            inferred["inputSchema"] = "given in the logs, but the tool accepted a call that breaks it"
    else:
        builder = SchemaBuilder(schema_uri=None)
        for arguments in accepted or [turn.action.arguments for turn in calls] or [{}]:
            builder.add_object(arguments)
        fields["inputSchema"], inferred["inputSchema"] = builder.to_schema(), f"calls seen: {len(accepted or calls)}"
    return validate(Tool, {**fields, "inferred": inferred}, f"the logs' tool '{name}'")


def _is_schema(schema: Any) -> bool:
    try:
        Tool(name="any", inputSchema=schema)
    except ValueError:
        return False
    return True
