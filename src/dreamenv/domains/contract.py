"""The contract stage: calls that the world's declared tools rule out. What was only inferred rejects nothing."""

from collections.abc import Mapping

from dreamenv.core.errors import near_miss
from dreamenv.core.schemas import violation
from dreamenv.core.trajectory import Action, Observation
from dreamenv.core.world import Tool


def refusal(action: Action, tools: Mapping[str, Tool], complete: bool) -> Observation | None:
    """The environment's error for a call that breaks the contract. `complete` says that no other tool exists."""
    tool = tools.get(action.name)
    if tool is None:
        if not (action.name and tools and complete):
            return None
        text = f"Error: unknown tool '{action.name}'.{near_miss(action.name, tools)}"
    elif "inputSchema" not in tool.inferred and (problem := violation(tool.inputSchema, action.arguments)):
        text = f"Error: invalid arguments for '{action.name}': {problem}"
    else:
        return None
    return Observation(text=text, is_error=True, source="contract", origin="derived")
