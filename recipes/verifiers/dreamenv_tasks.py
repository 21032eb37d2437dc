"""A verifiers taskset for a world under `dreamenv serve`. It needs no dreamenv beside it. See docs/trainers.md.

verifiers gives a remote MCP server one URL for all rollouts. So a toolset in between adds each rollout's episode,
task and seed to it, and keeps the server's failures from the agent.
"""

import os
from collections.abc import Iterator

import httpx
import verifiers.v1 as vf
from mcp import MCPError
from mcp.types import CallToolResult, TextContent
from verifiers.v1.harnesses.utils.mcp import mcp_client

__all__ = ["WorldTaskset"]

REFUSED = -32000
"""The server's code for a step that it will not take, such as one beyond the task's limit."""
TIMEOUT = 3600


def headers() -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if (token := os.environ.get("DREAMENV_TOKEN")) else {}


def read(response: httpx.Response) -> dict:
    if response.is_error:
        raise RuntimeError(f"{response.url}: {response.status_code}: {response.text}")
    return response.json()


class WorldConfig(vf.TasksetConfig):
    server: str = "http://127.0.0.1:8765"
    world: str = "mcp"
    seeds: int = 1
    """Each task is given once for each seed. The rollouts of one group share the seed, and so the world."""


class WorldData(vf.TaskData):
    url: str
    task: str
    seed: int


class WorldState(vf.State):
    url: str = ""
    query: dict[str, str | int] = {}
    problem: str = ""
    refused: bool = False

    def at(self, path: str) -> str:
        return str(httpx.URL(f"{self.url}/{path}", params=self.query))


class WorldToolset(vf.Toolset[vf.SharedToolsetConfig, WorldState]):
    TOOL_PREFIX = None

    def register(self, mcp) -> None:
        mcp.list_tools, mcp.call_tool = self._with_state(self.list_tools), self._with_state(self.call_tool)

    def connect(self):
        return mcp_client({"url": self.state.at("mcp"), "headers": headers(), "timeout": TIMEOUT})

    async def list_tools(self):
        async with self.connect() as client:
            return (await client.list_tools()).tools

    async def call_tool(self, name, arguments, context=None):
        if not self.state.problem:
            try:
                async with self.connect() as client:
                    return await client.call_tool(name, arguments)
            except Exception as error:  # raised, it would be shown to the agent as the tool's result
                self.state.problem = repr(error)
                self.state.refused = isinstance(error, MCPError) and error.code == REFUSED
        return CallToolResult(content=[TextContent(type="text", text="No more steps can be taken.")], is_error=True)


class WorldTask(vf.Task[WorldData, WorldState, vf.TaskConfig]):
    async def setup(self, trace: vf.Trace, runtime) -> None:
        trace.state.url = self.data.url
        trace.state.query = {"episode": trace.id, "task": self.data.task, "seed": self.data.seed}

    @vf.stop
    async def episode_over(self, trace: vf.Trace) -> bool:
        return bool(trace.state.problem)

    @vf.reward
    async def task_reward(self, trace: vf.Trace) -> float:
        """Raises if the simulator failed, so that the rollout is an error and has no reward."""
        state, stopped = trace.state, trace.is_truncated or bool(trace.state.problem)
        async with httpx.AsyncClient(headers=headers(), timeout=TIMEOUT) as client:
            if state.problem and not state.refused:
                await client.post(state.at("close"))
                raise RuntimeError(f"The environment failed: {state.problem}")
            score = read(await client.post(state.at("finish"), json={"answer": "" if stopped else trace.last_reply}))
        if state.refused and score["ending"] != "cut off":
            raise RuntimeError(f"The environment refused a step: {state.problem}")
        trace.record_metrics({"success": score["success"] and not stopped, "cut_off": stopped})
        return score["reward"]


class WorldTaskset(vf.Taskset[WorldTask, WorldConfig]):
    @classmethod
    def toolsets(cls, config: WorldConfig) -> list[vf.Toolset]:
        return [WorldToolset(vf.SharedToolsetConfig())]

    def load(self) -> Iterator[WorldTask]:
        worlds, world = f"{self.config.server.rstrip('/')}/worlds", self.config.world
        served = {each["name"]: each["tasks"] for each in read(httpx.get(worlds, headers=headers()))["worlds"]}
        if not served.get(world):
            raise ValueError(f"{worlds} has no world '{world}' with tasks. It serves: {', '.join(served)}.")
        for seed in range(self.config.seeds):
            for task in served[world]:
                place = {"url": f"{worlds}/{world}", "task": task["name"], "seed": seed}
                data = WorldData(name=f"{task['name']}:{seed}", prompt=task["instruction"], **place)
                yield WorldTask(data, self.config.task)


if __name__ == "__main__":
    WorldToolset.run()
