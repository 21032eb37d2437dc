"""How fast `world vary` makes proven tasks with no model, and whether the written files bear the proofs out.

    python benchmarks/vary.py [TASKS]

The target is 4,000 tasks in under 90 seconds on two cores. Every task is then loaded from its file and attempted by
its solution and by doing nothing. One with faults is also attempted by following its solution blindly through them.
"""

import asyncio
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from fiction import timed

import dreamenv
from dreamenv.agents.attempt import attempt
from dreamenv.agents.loop import Script

EXAMPLES = Path(__file__).parent.parent / "examples"


async def outcomes(world):
    counts = Counter()
    for task in world.world.tasks:
        solution = Script(task.solution.actions, task.solution.answer)
        counts["tasks"] += 1
        counts["solved"] += bool((await attempt(solution, world, task, faults=[])).meta.get("success"))
        counts["idle"] += (await attempt(Script([]), world, task)).meta.get("success") is not False
        if task.faults:
            run = await attempt(solution, world, task, seed=7, faults=task.faults)
            counts["faulty"] += 1
            counts["struck"] += any(turn.observation.fault for turn in run.turns)
    return counts


def check(path):
    return asyncio.run(outcomes(dreamenv.load(path, dreamenv.ScriptedModel())))


def main(count="4000"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "helpdesk.jsonl").write_bytes(subprocess.check_output([sys.executable, EXAMPLES / "helpdesk.py"]))
        seeds = ["mcp", "swe", "helpdesk.jsonl", (EXAMPLES / "stress" / "world.yaml").resolve()]
        with timed(f"varying {int(count):,} tasks"):
            command = [sys.executable, "-m", "dreamenv", "world", "vary", *seeds, "-o", "out", "--count", count]
            subprocess.run(command, check=True, cwd=folder)
        with timed("checking"), ProcessPoolExecutor() as pool:
            counts = sum(pool.map(check, Path(folder, "out").glob("*.yaml"), chunksize=5), Counter())
    print(
        f"passed by their solution: {counts['solved']:,} of {counts['tasks']:,}; by doing nothing: {counts['idle']:,}"
    )
    print(f"struck by a fault on another seed: {counts['struck']:,} of {counts['faulty']:,} that declare one")
    sys.exit(not (counts["solved"] == int(count) and counts["struck"] == counts["faulty"] and not counts["idle"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
