"""The experiment's rooms and tasks, the worlds recorded from the server, and the scripted teacher."""

import json
import re
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from dreamenv.agents.explorers.shell.words import Words
from dreamenv.agents.loop import Script, run_agent
from dreamenv.core.files import write_text
from dreamenv.core.trajectory import write_trajectories
from dreamenv.core.yamlfile import dump_yaml
from dreamenv.record.mcp_client import McpEnvironment
from dreamenv.record.mcp_server import McpServer

SPLITS = {"train": range(0, 320), "dev": range(320, 360), "test": range(360, 460)}
MAX_STEPS = 8
FAULTS = {
    "plain": [],
    "controlled": [
        {"kind": "paginate", "tool": "list_loans", "size": 2, "rate": 0.8},
        *({"kind": kind, "rate": 0.09} for kind in ("error", "rate_limit", "timeout")),
    ],
}
"""In the injector's stock words. The recordings are of the calm server, so they lend it none of the real ones."""


def rooms(split):
    """No room is in two splits."""
    numbers, made = Words("rooms").sample(range(100, 1000), 900), {}
    for number in (numbers[index] for index in SPLITS[split]):
        words, loans = Words(f"room {number}"), {}
        size = words.randint(3, 5)
        while len(loans) < size:
            if (person := words["user"]) not in loans.values():
                loans[words["noun"]] = person
        made[number] = loans
    return made


def wanted(room, loans):
    return Words(f"task {room}").choice(list(loans))


def tasks(split):
    """One a room: a question, or a reminder that must be sent to the right person and to no other."""
    for index, (room, loans) in enumerate(rooms(split).items()):
        item = wanted(room, loans)
        instruction, checks = f"Who has the {item} from room {room}?", [{"answer": {"equals": loans[item]}}]
        if index % 2:
            instruction = f"Remind whoever has the {item} from room {room}."
            right = {"tool": "remind", "arguments": {"room": room, "person": loans[item]}}
            checks = [{"call": right}, {"call": {"tool": "remind", "at_most": 1}, "weight": 0}]
        yield {"name": f"room-{room}", "instruction": instruction, "max_steps": MAX_STEPS, "checks": checks}


def teacher(instruction, tools, step):
    """It knows only what an agent is shown. It retries after an error, and reads every page."""
    item, room = re.search(r"the (\w+) from room (\d+)", instruction).groups()

    def call(name, **arguments):
        while (seen := step(name, {"room": int(room), **arguments})).is_error:
            pass
        return seen.text

    pages = [json.loads(call("list_loans"))]
    while cursor := pages[-1].get("next_cursor") or pages[-1].get("nextCursor"):
        pages.append(json.loads(call("list_loans", cursor=cursor)))
    [person] = (loan["person"] for page in pages for loan in page["loans"] if loan["item"] == item)
    if instruction.startswith("Remind"):
        call("remind", person=person)
    return person


class Connected:
    """One server process serves many attempts. Each has a room of its own, and rooms share nothing."""

    def __init__(self, environment):
        self.step, self.tools = environment.step, environment.tools

    async def reset(self):
        return ""

    async def close(self):
        pass


@asynccontextmanager
async def serving(folder, split, *flags):
    write_text(data := folder / f"{split}.rooms.json", [json.dumps(rooms(split))])
    command = [sys.executable, str(Path(__file__).with_name("server.py")), str(data), *flags]
    environment = McpEnvironment(McpServer(command), allow="all")
    await environment.reset()
    try:
        yield Connected(environment)
    finally:
        await environment.close()


def world(server, split, **fields):
    tools = [tool.model_dump(exclude_defaults=True, by_alias=True) for tool in server.tools]
    described = {"version": 1, "domain": "mcp", "description": "A desk that lends equipment from numbered rooms."}
    return {**described, "tools": tools, **fields, "tasks": list(tasks(split))}


async def record_worlds(folder):
    """Both worlds have the same recordings and tasks: each training room listed, and each of its people reminded."""
    runs = []
    async with serving(folder, "train", "--calm") as server:
        for room, loans in rooms("train").items():
            calls = [{"name": "remind", "arguments": {"room": room, "person": person}} for person in loans.values()]
            for call in [{"name": "list_loans", "arguments": {"room": room}}, *calls]:
                runs.append(await run_agent(Script([call]), server, "mcp"))
    write_trajectories(folder / "recordings.jsonl", runs)
    for name, faults in FAULTS.items():
        fields = {"traces": ["recordings.jsonl"], "shared_start": True, "atomic_errors": True, "faults": faults}
        write_text(folder / f"{name}.yaml", [dump_yaml(world(server, "train", **fields))])
