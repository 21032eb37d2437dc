"""A world's tasks for verl: its tools, and the agent loop that gives each rollout its own.

verl creates and releases a tool on every call, never tells it that the rollout has ended, and shows its exceptions
to the agent. So the episode belongs to the loop, which verl makes anew for each rollout.
"""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from verl.experimental.agent_loop.tool_agent_loop import AgentState, ToolAgentLoop
from verl.tools.base_tool import BaseTool
from verl.tools.schemas import OpenAIFunctionToolSchema, ToolResponse

from dreamenv.core.errors import InputError
from dreamenv.core.files import validate
from dreamenv.core.wire import END_THINK
from dreamenv.core.world import Tool
from dreamenv.serve.adapters.source import Source
from dreamenv.serve.adapters.task_episode import TaskEpisode, as_function, chosen_tasks, opening
from dreamenv.simulate.simulator import Simulator

_TYPES = {bool: "boolean", int: "integer", float: "number", type(None): "null"}


def rows(
    world: Simulator, seeds: Iterable[int], tasks: Iterable[str] | None = None, agent_name: str = "dreamenv"
) -> list[dict[str, Any]]:
    """A data set's row for each task and seed. verl repeats a row to make a group, so a group lives in one world."""
    made: list[dict[str, Any]] = []
    seeds = list(seeds)
    for task in chosen_tasks(world, tasks):
        prompt = opening(world, task)
        shared: dict[str, Any] = {"data_source": agent_name, "agent_name": agent_name, "prompt": prompt}
        shared |= {"reward_model": {"style": "rule", "ground_truth": ""}}
        for seed in seeds:
            made.append({**shared, "extra_info": {"index": len(made), "task": task.name, "seed": seed}})
    return made


class WorldTool(BaseTool):  # type: ignore[misc]
    """One tool of one episode."""

    def __init__(self, episode: TaskEpisode, tool: Tool) -> None:
        # BaseTool's own would print the schema, in every rollout.
        self.config: dict[str, Any] = {}
        self._episode, self.name = episode, tool.name
        # verl's class holds only flat, typed properties. Its parsers read the types from it.
        properties = {name: {"type": _type(part)} for name, part in tool.inputSchema.get("properties", {}).items()}
        flat = tool.model_copy(update={"inputSchema": {"type": "object", "properties": properties}})
        self.tool_schema = OpenAIFunctionToolSchema.model_validate(as_function(flat))

    async def execute(self, instance_id: str, parameters: Any, **_: Any) -> tuple[Any, float, dict[str, Any]]:
        return ToolResponse(text=(await self._episode.call(self.name, parameters)).text), 0.0, {}


class WorldLoop(ToolAgentLoop):  # type: ignore[misc]
    def __init__(self, *args: Any, settings: Mapping[str, Any], **others: Any) -> None:
        self._source = validate(Source, dict(settings), "The agent loop's settings")
        super().__init__(*args, **others)
        self.max_tool_response_length = sys.maxsize  # the default would cut each result to 256 characters
        self._answer: str | None = None

    async def run(self, sampling_params: dict[str, Any], *args: Any, **row: Any) -> Any:
        given = row.get("extra_info") or {}
        if given.get("task") is None or given.get("seed") is None:
            raise InputError("A row needs extra_info.task and extra_info.seed. Make the data set with rows().")
        self._episode = episode = self._source.begin(given["task"], int(given["seed"]))
        for tool in episode.tools:
            if tool.name in self.tools:
                raise InputError(f"Both the world and verl's tool config have a tool '{tool.name}'. Keep one.")
            self.tools[tool.name] = WorldTool(episode, tool)
            self.tool_schemas.append(as_function(tool))
        output = await super().run(sampling_params, *args, **row)
        score = await episode.score(self._answer)
        output.reward_score = score.reward
        cut_off = episode.cut_off or self._answer is None
        output.extra_fields["reward_extra_info"] = {"acc": float(bool(score.success)), "cut_off": float(cut_off)}
        return output

    async def _handle_generating_state(self, agent_data: Any, *args: Any, **options: Any) -> Any:
        before = len(agent_data.messages)
        state = await super()._handle_generating_state(agent_data, *args, **options)
        if state is AgentState.TERMINATED and len(agent_data.messages) > before:  # its own limits add no message
            self._answer = agent_data.messages[-1]["content"].rpartition(END_THINK)[2].strip()
        return state

    async def _handle_processing_tools_state(self, agent_data: Any) -> Any:
        tokens = {
            name: list(getattr(agent_data, name)) for name in ("prompt_ids", "response_mask", "response_logprobs")
        }
        state = await super()._handle_processing_tools_state(agent_data)
        self._episode.raise_failure()
        if not self._episode.cut_off:
            return state
        vars(agent_data).update(tokens)  # verl puts the reward on the last token, which has to be the agent's
        return AgentState.TERMINATED


def _type(schema: Any) -> str:
    """The first type that a property may have, other than null."""
    if not isinstance(schema, dict):
        return "string"
    listed = [_TYPES.get(type(value), "string") for value in schema.get("enum", ())]
    given = schema.get("type", "object" if "$ref" in schema else listed)
    kinds = [given] if isinstance(given, str) else [*given, *map(_type, schema.get("anyOf") or schema.get("oneOf", ()))]
    return next((kind for kind in kinds if kind != "null"), "null" if kinds else "string")
