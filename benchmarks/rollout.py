"""Three checks of `dreamenv rollout`, each of which asserts its bar and prints its figures.

    python benchmarks/rollout.py scale [EPISODES]      1,000 at once: clean, with failing requests, and replayed
    python benchmarks/rollout.py busy [SEEDS]          a 64-slot endpoint, against a bare async client
    python benchmarks/rollout.py sharing FOLDER        model calls saved on tau-bench's airline runs

The endpoint is a stand-in on loopback, so these measure scheduling and sharing, not any model. FOLDER holds JSON files,
each a list of runs with a `task_id` and a `traj`.
"""

import asyncio
import json
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import openai

from dreamenv import EndpointModel, ScriptedModel
from dreamenv.agents.rollout import rollout
from dreamenv.agents.rollout.stage import agent_seed
from dreamenv.core.trajectory import read_trajectories

SLOTS, STEPS, GROUP = 64, 20, 4
AGENT_STEPS = 4
TOKEN = re.compile(r"note-\w+-\d+-\d+")
AIRLINE_READS = ("get_", "search_", "list_", "calculate", "think")


class Endpoint:
    """`answer` turns a request's body into a message. Each takes `seconds` in one of the slots."""

    def __init__(self, answer, seconds=0.0, failing=0.0):
        self.answer, self.seconds, self.failing = answer, seconds, failing
        self.requests = self.failed = 0
        self.first = self.last = None
        self._chance, self._slots = random.Random(0), asyncio.Semaphore(SLOTS)

    @property
    def busy(self):
        """The share of the slots' time in use, from the first request to the last reply."""
        return self.requests * self.seconds / SLOTS / (self.last - self.first)

    @contextmanager
    def serving(self):
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._converse, "127.0.0.1", 0, backlog=1024))
        threading.Thread(target=loop.run_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        loop.call_soon_threadsafe(server.close)

    async def _converse(self, reader, writer):
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                status, reply = 200, {"data": [{"id": "m"}]}
                if length := re.search(rb"content-length: *([1-9]\d*)", head, re.I):
                    status, reply = await self._reply((await reader.readexactly(int(length[1]))).decode())
                body = json.dumps(reply).encode()
                headers = f"Content-Type: application/json\r\nRetry-After: 0.01\r\nContent-Length: {len(body)}"
                writer.write(f"HTTP/1.1 {status} -\r\n{headers}\r\n\r\n".encode() + body)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def _reply(self, body):
        self.requests += 1
        self.first = self.first or time.perf_counter()
        if self._chance.random() < self.failing:
            self.failed += 1
            return 503, {"error": {"message": "overloaded"}}
        async with self._slots:
            await asyncio.sleep(self.seconds)
        self.last = time.perf_counter()
        return 200, {"choices": [{"index": 0, "finish_reason": "stop", "message": self.answer(body)}]}


def write_world(path, reads, writes, max_steps):
    tools = [{"name": name, "annotations": {"readOnlyHint": name in reads}} for name in (*reads, *writes)]
    task = {"name": "task", "instruction": path.stem, "max_steps": max_steps, "checks": [{"answer": {"equals": "ok"}}]}
    path.write_text(json.dumps({"domain": "mcp", "description": path.stem, "tools": tools, "tasks": [task]}))


def lists_the_notes(body):
    """Every note that the prompt mentions, and a number that is never given twice."""
    notes = " ".join(sorted(set(TOKEN.findall(body))))
    return {"content": f"<predicted_observation>{random.getrandbits(64)}: {notes}</predicted_observation>"}


def scale(folder, episodes=1000):
    episodes = int(episodes)
    for name in "ab":
        write_world(folder / f"{name}.yaml", ["list"], ["add"], STEPS)

    def run(name, store, failing=0.0):
        begun, all_begun = count(1), asyncio.Event()

        async def agent(instruction, tools, step, seed):
            if next(begun) == episodes:
                all_begun.set()
            await all_begun.wait()
            for number in range(STEPS // 2):
                await step("list", {})
                await step("add", {"note": f"note-{instruction}-{seed}-{number}"})
            return "ok"

        endpoint, output, began = Endpoint(lists_the_notes, failing=failing), folder / name, time.perf_counter()
        with endpoint.serving() as url:
            size = {"seeds": range(episodes // GROUP // 2), "group": GROUP, "jobs": episodes}
            summary = rollout(agent, folder, output, model=EndpointModel("m", url), store=folder / store, **size)
        texts, starts = {}, defaultdict(set)
        for attempt in read_trajectories(output):
            meta, own = attempt.meta, set()
            assert len(attempt.turns) == STEPS and (meta["group"], meta["member"]) not in texts
            for turn in attempt.turns:
                own.update(turn.action.arguments.values())
                assert set(TOKEN.findall(turn.observation.text)) == own, "state was lost or crossed"
            texts[meta["group"], meta["member"]] = [turn.observation.text for turn in attempt.turns]
            starts[meta["group"]].add(attempt.turns[0].observation.text)
        assert len(texts) == episodes and summary.success.mean == 1
        assert {len(seen) for seen in starts.values()} == {1}, "a group met different worlds"
        assert len(set.union(*starts.values())) == len(starts), "groups met the same world"
        print(
            f"{name:9}{episodes} episodes, {sum(summary.steps.values())} steps, {endpoint.requests} requests,"
            f" {endpoint.failed} failed, {next(begun) - 1 - episodes} attempts redone,"
            f" {time.perf_counter() - began:.0f} s"
        )
        return texts, endpoint

    run("clean", "first.store")
    texts, failing = run("failing", "second.store", 0.1)
    again, idle = run("replayed", "second.store")
    assert failing.failed and again == texts and not idle.requests


def plays_both_parts(body):
    """As the agent, it makes one read that its group shares, then reads of its own."""
    if "tools" not in (request := json.loads(body)):
        return lists_the_notes(body)
    steps = sum(message["role"] == "tool" for message in request["messages"])
    call = {"id": "1", "function": {"name": "list", "arguments": json.dumps({"page": steps and request["seed"]})}}
    return {"content": "ok"} if steps == AGENT_STEPS else {"tool_calls": [call]}


def busy(folder, seeds=80):
    """The agent and the world share the endpoint. The command runs with its default --jobs."""
    write_world(folder / "world.yaml", ["list"], [], AGENT_STEPS)
    ours, bare = (Endpoint(plays_both_parts, seconds=1.0) for _ in range(2))
    with ours.serving() as url:
        models = "--model", "m", "--base-url", url, "--agent-model", "m", "--agent-base-url", url
        size = "--seeds", str(seeds), "--group", str(GROUP)
        subprocess.run([sys.executable, "-m", "dreamenv", "rollout", ".", *size, *models], cwd=folder, check=True)

    async def ask_plainly(url):
        async def work():
            for _ in waiting:
                await client.chat.completions.create(model="m", messages=[{"role": "user", "content": "list"}])

        waiting = iter(range(ours.requests))
        async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:
            await asyncio.gather(*(work() for _ in range(SLOTS)))

    with bare.serving() as url:
        asyncio.run(ask_plainly(url))
    share = ours.busy / bare.busy
    print(f"{ours.requests} requests. Busy: rollout {ours.busy:.1%}, bare client {bare.busy:.1%}. Ratio: {share:.1%}")
    assert share >= 0.9


def sharing(folder, logs):
    """Each task has a world of its own, so nothing is shared between tasks. Its runs are the members of one group."""
    scripts = defaultdict(list)
    for path in sorted(Path(logs).glob("*.json")):
        for run in json.loads(path.read_text()):
            calls = [call["function"] for message in run["traj"] for call in message.get("tool_calls") or ()]
            scripts[f"task-{run['task_id']}"].append(calls)
    calls = [call for runs in scripts.values() for run in runs for call in run]
    reads = sorted({call["name"] for call in calls if call["name"].startswith(AIRLINE_READS)})
    for name in scripts:
        write_world(folder / f"{name}.yaml", reads, sorted({call["name"] for call in calls} - {*reads}), len(calls))
    group = max(map(len, scripts.values()))

    async def agent(instruction, tools, step, seed):
        own = {agent_seed(0, member): run for member, run in enumerate(scripts[instruction])}
        for call in own.get(seed, ()):
            await step(call)
        return "ok"

    numbers = count()
    model = ScriptedModel(lambda messages: f"answer {next(numbers)}")
    summary = rollout(agent, folder, folder / "rollouts.jsonl", model=model, seeds=[0], group=group, jobs=SLOTS)
    assert sum(summary.steps.values()) == len(calls) and set(summary.steps) <= {"known", "model"}
    saved = 1 - len(model.calls) / len(calls)
    print(
        f"{sum(map(len, scripts.values()))} runs in {len(scripts)} groups: {len(calls)} steps,"
        f" {len(model.calls)} model calls, {saved:.1%} saved"
    )
    assert saved >= 0.3
    return saved


if __name__ == "__main__":
    checks = {"scale": scale, "busy": busy, "sharing": sharing}
    if len(sys.argv) < 2 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        checks[sys.argv[1]](Path(scratch), *sys.argv[2:])
