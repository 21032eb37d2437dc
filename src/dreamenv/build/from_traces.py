"""A world from recordings of a tool API."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from genson import SchemaBuilder

from dreamenv.build.reads import Verdict, infer_reads
from dreamenv.build.writing import write_world
from dreamenv.core.errors import InputError
from dreamenv.core.files import validate
from dreamenv.core.schemas import violation
from dreamenv.core.trajectory import Trajectory, Turn, write_trajectories
from dreamenv.core.world import Tool, World
from dreamenv.domains import Domain
from dreamenv.record.logs import read_log
from dreamenv.record.secrets import mask

ADVICE = """\
Made from recordings. Each `inferred` entry marks a guess and gives its evidence.
  - Set readOnlyHint to true on every tool that changes nothing, and volatile on those that move by themselves.
  - Set atomic_errors to true if a call that fails changes nothing.
  - Add `shared_start: true` if every recording began from the same data.
  - Delete an `inferred` entry for a schema or the tool list to have it enforced."""


def traces_file(world_file: Path) -> Path:
    return world_file.with_suffix(".traces.jsonl")


def from_traces(logs: Sequence[Path], target: Path, domain: Domain, warn: Callable[[str], None]) -> None:
    """Write the world to `target`, and its recordings beside it."""
    if not domain.calls_tools:
        raise InputError(f"Chat logs hold tool calls, so the domain is mcp, search or swe, not {domain.name}.")
    runs, masked = [], 0
    for log in dict.fromkeys(log.resolve() for log in logs):
        for run in read_log(log, domain, warn):
            run, secrets = mask(run)
            runs.append(run)
            masked += secrets
    if not any(run.turns for run in runs):
        raise InputError(f"{', '.join(map(str, logs))}: no tool call with a result was found.")
    if masked:
        warn(f"Secrets masked: {masked}.")

    calls: defaultdict[str, list[Turn]] = defaultdict(list)
    for turn in (turn for run in runs for turn in run.turns):
        calls[turn.action.name].append(turn)
    declared, verdicts = _declared_tools(runs), infer_reads(runs, domain)
    unused = Verdict(False, "it was never called")
    tools = [
        _tool(name, declared.get(name), calls[name], verdicts.get(name, unused)) for name in sorted({*declared, *calls})
    ]
    complete = verdicts.keys() <= declared.keys() and all("tools" in run.meta for run in runs)
    world = World(
        domain=domain.name,
        description="",
        atomic_errors=False,
        traces=[traces_file(target).name],
        tools=tools,
        inferred={} if complete else {"tools": f"those called in {len(runs)} recordings; there may be others"},
    )
    write_trajectories(traces_file(target), (run.model_copy(update={"meta": {}}) for run in runs))
    write_world(target, world, ADVICE)


def _declared_tools(runs: Sequence[Trajectory]) -> dict[str, dict[str, Any]]:
    """The definitions that were sent to the agent, where the logs kept them."""
    listed: list[Any] = [tools for run in runs if isinstance(tools := run.meta.get("tools"), list)]
    functions = [tool.get("function", tool) for tools in listed for tool in tools if isinstance(tool, dict)]
    return {f["name"]: f for f in functions if isinstance(f, dict) and isinstance(f.get("name"), str)}


def _tool(name: str, declared: dict[str, Any] | None, calls: list[Turn], verdict: Verdict) -> Tool:
    declared = declared or {}
    fields: dict[str, Any] = {"name": name, "annotations": {"readOnlyHint": verdict.reads}}
    inferred = {"readOnlyHint": verdict.evidence}
    if declared.get("description"):
        fields["description"] = declared["description"]
    if verdict.volatile:
        fields["volatile"], inferred["volatile"] = True, verdict.volatile
    accepted = [turn.action.arguments for turn in calls if not turn.observation.is_error]
    if schema := declared.get("parameters") or declared.get("inputSchema"):
        fields["inputSchema"] = validate(
            Tool, {"name": name, "inputSchema": schema}, f"the logs' tool '{name}'"
        ).inputSchema
        if any(violation(schema, arguments) for arguments in accepted):
            inferred["inputSchema"] = "given in the logs, but the tool accepted a call that breaks it"
    else:
        builder = SchemaBuilder(schema_uri=None)
        for arguments in accepted or [turn.action.arguments for turn in calls] or [{}]:
            builder.add_object(arguments)
        fields["inputSchema"], inferred["inputSchema"] = builder.to_schema(), f"calls seen: {len(accepted or calls)}"
    return Tool(**fields, inferred=inferred)  # type: ignore[arg-type]
