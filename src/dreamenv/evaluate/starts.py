"""Where a recording begins, for whoever steps through it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from dreamenv.core.protocols import Model
from dreamenv.core.trajectory import Trajectory
from dreamenv.core.world import Tool
from dreamenv.domains import NAMES, Domain, find_domain
from dreamenv.record.export import declared_tools, tool_schema
from dreamenv.simulate.history import History, Moment
from dreamenv.simulate.pipeline import Pipeline
from dreamenv.simulate.simulator import Simulator, load_start


def simulator_for(run: Trajectory, world: Simulator | Model) -> Simulator:
    """`world` itself or, given only a model, the world that the recording began in."""
    return world if isinstance(world, Simulator) else load_start(with_start(run), world)


def with_start(run: Trajectory) -> Trajectory:
    """An imported log tells the model of its tools, but is not trusted to refuse a call."""
    if "start" in run.meta:
        return run
    tools = list({tool["name"]: _tool(tool) for tool in declared_tools(run)}.values())
    start: Any = {"domain": run.domain, "tools": tools, "inferred": {"tools": "from a log"}}
    return run.model_copy(update={"meta": {**run.meta, "start": start}})


def domain_for(run: Trajectory, world: Simulator | Model) -> Domain | None:
    """None if the recording cannot be followed there."""
    if not isinstance(world, Simulator):
        return find_domain(run.domain) if run.domain in NAMES else None
    fits = run.domain.lower() == world.domain.name or (world.domain.calls_tools and run.domain == "mcp")
    return world.domain if fits else None


def begins_elsewhere(run: Trajectory, pipeline: Pipeline) -> bool:
    """Whether the recording itself shows that it did not begin at the world's start."""
    start, world = run.meta.get("start"), pipeline.world
    files = start.get("files") if isinstance(start, dict) else None
    other_files = None not in (files, world.files) and files != world.files
    other_screen = pipeline.domain.has_screen and run.screen.rstrip("\n") not in ("", pipeline.start.position.screen)
    return not run.from_start or other_files or other_screen


def history_for(run: Trajectory, pipeline: Pipeline) -> History:
    """Before its first step. If it began elsewhere, what the world knows of its own start answers nothing."""
    if not begins_elsewhere(run, pipeline):
        return History(pipeline.start)
    position, files = pipeline.start.position.changed("elsewhere"), pipeline.start.files
    position = replace(position, screen=run.screen or position.screen, trail=position.state)
    return History(Moment(position, files and files.doubted()))


def _tool(declared: dict[str, Any]) -> Tool:
    name, description = declared["name"], str(declared.get("description") or "") or None
    with suppress(ValidationError):
        schema = tool_schema(declared)
        return Tool(name=name, description=description, inputSchema=schema, inferred={"inputSchema": "from a log"})
    return Tool(name=name, description=description)
