"""A world from a real MCP server: its declared tools, and what its reads returned."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dreamenv.build.from_traces import traces_file
from dreamenv.build.reads import infer_reads
from dreamenv.build.writing import write_world
from dreamenv.core.files import validate
from dreamenv.core.outcomes import is_passing
from dreamenv.core.protocols import Environment
from dreamenv.core.schemas import misfit
from dreamenv.core.trajectory import Trajectory, Turn
from dreamenv.core.world import Annotations, Tool, World
from dreamenv.domains import find_domain
from dreamenv.record.secrets import mask

ADVICE = """\
Made from a server's own list of tools, and from calls to those that only read.
  - Set volatile to true on any other read whose answer moves by itself.
  - Set atomic_errors to true if a call that fails changes nothing.
  - An outputSchema is kept only where the recorded text fits it, since the text is what gets simulated."""

PAUSE_SECONDS = 1.1
"""Long enough for a clock in an answer to move."""


def as_read(tool: Tool) -> Tool:
    hints = (tool.annotations or Annotations()).model_copy(update={"readOnlyHint": True})
    return tool.model_copy(update={"annotations": hints})


async def ask_again(environment: Environment, run: Trajectory) -> Trajectory:
    """`run`, followed by the same reads once more, which shows the ones that move by themselves."""
    await asyncio.sleep(PAUSE_SECONDS if run.turns else 0)
    again = [Turn(action=turn.action, observation=await environment.step(turn.action)) for turn in run.turns]
    return run.model_copy(update={"turns": [*run.turns, *again]})


def from_mcp(description: str, tools: Sequence[Tool], run: Trajectory, target: Path) -> int:
    """Write the world to `target` and `run` beside it, and say how many secrets were masked."""
    guesses = infer_reads([run], find_domain("mcp"))
    entries = []
    for tool in tools:
        turns = [turn for turn in run.turns if turn.action.name == tool.name]
        entry = tool.model_dump(exclude_unset=True, by_alias=True)
        if evidence := turns and (_movement(turns) or guesses[tool.name].volatile):
            entry |= {"volatile": True, "inferred": {"volatile": evidence}}
        results = [turn.observation for turn in turns if not turn.observation.is_error]
        if not results or any(misfit(tool.outputSchema or {}, result.text) for result in results):
            entry.pop("outputSchema", None)
        entries.append(entry)
    fields: dict[str, Any] = {"domain": "mcp", "description": description, "atomic_errors": False, "tools": entries}
    if run.turns:
        fields |= {"shared_start": True, "traces": [traces_file(target).name]}
    masked, secrets = mask(run.model_copy(update={"meta": fields}))
    world = validate(World, masked.meta, "the server's tools")
    write_world(target, world, ADVICE, [masked.model_copy(update={"meta": {}})] if run.turns else ())
    return secrets


def _movement(turns: Sequence[Turn]) -> str:
    lasting = [turn for turn in turns if not is_passing(turn.observation.text, turn.observation.is_error)]
    moved = len({(turn.action.text, turn.observation.text) for turn in lasting}) > len({t.action.text for t in lasting})
    return "a repeated call got another answer" if moved else ""
