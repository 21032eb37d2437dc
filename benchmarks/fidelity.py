"""What measuring costs: the metrics against the size of the text, and `fidelity` with a slow scripted model.

python benchmarks/fidelity.py
"""

import asyncio
import json
import time
from collections.abc import Callable, Sequence

from dreamenv import Observation, ScriptedModel, Trajectory, Turn, World, load
from dreamenv.core.protocols import Case, Message
from dreamenv.evaluate.fidelity import Fidelity
from dreamenv.evaluate.metrics import measure

TEXTS: dict[str, tuple[str, Callable[[range], str]]] = {
    "web tree": ("web", lambda rows: "\n".join(f'- link "Item {n}" [ref=e{n}]' for n in rows)),
    "JSON": ("mcp", lambda rows: json.dumps([{"id": n, "name": f"item {n}"} for n in rows])),
    "terminal": ("terminal", lambda rows: "root@host:/# seq\n" + "\n".join(f"line {n}" for n in rows)),
    "one word": ("terminal", lambda rows: "a" * 30 * len(rows) + str(rows.start)),
    "spaces": ("web", lambda rows: " " * 30 * len(rows) + str(rows.start)),
    "prompts": ("terminal", lambda rows: "root@host:" * 3 * len(rows) + str(rows.start)),
}
TRAJECTORIES, TURNS, REPLY_SECONDS = 128, 10, 0.25


def metrics() -> None:
    print("Milliseconds for each thousand characters of truth, at 500, 5,000 and 20,000 rows")
    for name, (domain, text) in TEXTS.items():
        costs = []
        for size in (500, 5_000, 20_000):
            before, truth, prediction = (text(range(first, first + size)) for first in (0, 10, 5))
            began = time.process_time()
            measure(Case(domain, (), truth, before), prediction)
            costs.append(1e6 * (time.process_time() - began) / len(truth))
        print(f"  {name:10}" + "".join(f"{cost:8.2f}" for cost in costs))


async def throughput() -> None:
    async def slowly(messages: Sequence[Message]) -> str:
        await asyncio.sleep(REPLY_SECONDS)
        return "ok"

    def turn(run: int, index: int) -> Turn:
        action = {"name": "get", "arguments": {"key": f"{run} {index}"}}
        return Turn.model_validate({"action": action, "observation": Observation(text=f"value {run} {index}")})

    runs = [Trajectory(domain="mcp", turns=[turn(run, i) for i in range(TURNS)]) for run in range(TRAJECTORIES)]
    check, began = Fidelity(load(World(domain="mcp"), ScriptedModel(slowly)), runs), time.perf_counter()
    await check.run()
    rate = check.total / (time.perf_counter() - began)
    print(f"{rate:.0f} steps a second with {REPLY_SECONDS} s replies; one at a time would give {1 / REPLY_SECONDS:.0f}")


if __name__ == "__main__":
    metrics()
    asyncio.run(throughput())
