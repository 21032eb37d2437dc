"""The CPU time that faults add to a step, in a short episode and in one ten times as long.

python benchmarks/faults.py [STEPS]
"""

import asyncio
import sys
import time

import dreamenv

WORLD = dreamenv.World(domain="swe", files={f"{number}.txt": "a line\n" * 30 for number in range(50)})
KINDS = ("error", "lost_reply", "stale", "truncated", "paginate")
CASES = {
    "none": [],
    "five that never fire": [{"kind": kind, "rate": 0} for kind in KINDS],
    "five at 10% each": [{"kind": kind, "rate": 0.1} for kind in KINDS],
}


def action(number):
    path = {"file_path": f"{number % 50}.txt"}
    if number % 7:
        return {"name": "read_file", "arguments": path}
    return {"name": "write_file", "arguments": {**path, "content": f"line {number}\n" * 30}}


async def microseconds(faults, steps):
    episode = dreamenv.load(WORLD, dreamenv.ScriptedModel()).async_episode(faults=faults)
    began = time.process_time()
    for number in range(steps):
        await episode.step(action(number))
    return (time.process_time() - began) / steps * 1e6


if __name__ == "__main__":
    short = int(sys.argv[1]) if sys.argv[1:] else 2_000
    print(f"| Faults | µs a step, over {short:,} steps | over {short * 10:,} |\n|---|---|---|")
    for name, faults in CASES.items():
        times = [asyncio.run(microseconds(faults, steps)) for steps in (short, short * 10)]
        print(f"| {name} | {times[0]:.0f} | {times[1]:.0f} |", flush=True)
