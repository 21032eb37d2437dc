"""The seconds that one episode takes through one interface. features.py calls it, in OpenEnv's environment too.

    python benchmarks/interfaces.py INTERFACE WORLD ACTIONS.jsonl ENDPOINT [STORE]

Loading the world and starting a server are left out, except for `run`, which is timed as a whole command.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import dreamenv

COMMAND = [sys.executable, "-m", "dreamenv"]


class Episode:
    def __init__(self, world, actions, endpoint, store=None):
        self.world, self.file, self.endpoint, self.store = world, actions, endpoint, store
        self.actions = [json.loads(line) for line in Path(actions).read_text().splitlines()]
        self.flags = ["--model", "m", "--base-url", endpoint, *(["--store", store] if store else [])]
        self.served = [world, *self.flags, "--max-steps", str(len(self.actions))]

    async def timed(self, step):
        began = time.perf_counter()
        for action in self.actions:
            await step(action)
        return time.perf_counter() - began

    @contextmanager
    def serving(self):
        """The world's address."""
        clean = {name: value for name, value in os.environ.items() if name != "DREAMENV_TOKEN"}
        command = [*COMMAND, "serve", *self.served, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=clean) as server:
            try:
                yield server.stdout.readline().split()[-1].rpartition("/")[0]
            finally:
                server.terminate()

    async def python(self):
        with dreamenv.load(self.world, "m", base_url=self.endpoint, store=self.store) as world:
            episode, began = world.episode(), time.perf_counter()
            for action in self.actions:
                episode.step(action)
            return time.perf_counter() - began

    async def run(self):
        began = time.perf_counter()
        subprocess.check_output([*COMMAND, "run", self.world, self.file, "--json", *self.flags])
        return time.perf_counter() - began

    async def _mcp(self, server):
        from mcp import Client

        async with Client(server) as client:
            return await self.timed(lambda action: client.call_tool(action["name"], action["arguments"]))

    async def stdio(self):
        from mcp import StdioServerParameters

        return await self._mcp(StdioServerParameters(command=sys.executable, args=[*COMMAND[1:], "mcp", *self.served]))

    async def http(self):
        with self.serving() as address:
            return await self._mcp(f"{address}/mcp")

    async def openenv(self):
        from openenv.core import GenericEnvClient

        with self.serving() as address:
            async with GenericEnvClient(f"{address}/openenv", connect_timeout_s=60) as client:
                await client.reset()
                return await self.timed(lambda action: client.step({"action": action}))


if __name__ == "__main__":
    print(asyncio.run(getattr(Episode(*sys.argv[2:]), sys.argv[1])()))
