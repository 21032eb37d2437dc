"""The contract stage: calls that the world's declared tools rule out. What was only inferred rejects nothing."""

from collections.abc import Mapping

from dreamenv.core.errors import near_miss
from dreamenv.core.files import json_or_none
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


def broken_promise(tool: Tool | None, observation: Observation) -> str | None:
    """How a predicted result breaks the tool's declared output schema, if it does."""
    if tool is None or tool.outputSchema is None or observation.is_error:
        return None
    value = json_or_none(observation.text)
    problem = violation(tool.outputSchema, value)
    # Servers whose tools return a bare value declare it as {"result": ...} and send the value alone as text.
    wrapped = [{"result": bare} for bare in (value, observation.text)]
    if list(tool.outputSchema.get("properties", ())) == ["result"] and not all(
        violation(tool.outputSchema, w) for w in wrapped
    ):
        return None
    return problem and f"the result breaks the tool's output schema ({problem[:200]})"
