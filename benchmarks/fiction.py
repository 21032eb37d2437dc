"""How fast `world invent` makes worlds, and whether the scripted searcher answers all their questions.

    python benchmarks/fiction.py [WORLDS] [FIRST_SEED]

The target is 1,000 worlds in under 90 seconds on two cores, with every question solved within its step limit.
"""

import asyncio
import hashlib
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import mean

import dreamenv
from dreamenv.agents.attempt import attempt
from dreamenv.agents.searcher import Solver
from dreamenv.domains.database import reading

solver = cache(Solver)


async def outcome(simulator, task):
    run = await attempt(solver(), simulator, task)
    assert all(turn.observation.source == "known" for turn in run.turns)
    is_solved = bool(run.meta.get("success")) and set(run.meta["scores"].values()) == {1}
    return task.name, task.instruction, is_solved, len(run.turns), task.max_steps


def solve(path):
    async def attempts():
        return [await outcome(simulator, task) for task in simulator.world.tasks]

    simulator = dreamenv.load(path, dreamenv.ScriptedModel())
    with reading(path.with_suffix(".sqlite")) as database:
        (pages,) = database.execute("SELECT count(*) FROM _pages").fetchone()
        schema = hashlib.sha256(repr(database.execute("SELECT sql FROM sqlite_schema").fetchall()).encode()).digest()
    return pages, schema, asyncio.run(attempts())


@contextmanager
def timed(what):
    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, used = time.perf_counter(), cpu()
    yield
    print(f"{what}: {time.perf_counter() - started:.1f} s ({cpu() - used:.1f} s of CPU)")


def main(count="1000", seed="0"):
    with tempfile.TemporaryDirectory() as folder:
        with timed(f"inventing {int(count):,} worlds"):
            command = [sys.executable, "-m", "dreamenv", "world", "invent", "-o", folder, "--count", count]
            subprocess.run([*command, "--seed", seed], check=True, stdout=subprocess.DEVNULL)
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        paths = sorted(Path(folder).glob("*.yaml"))
        with timed("solving"), ProcessPoolExecutor() as pool:
            pages, schemas, worlds = zip(*pool.map(solve, paths, chunksize=5), strict=True)
    print(
        f"a world: {mean(pages):.0f} pages, {size / len(paths) / 1e6:.2f} MB; distinct schemas: {len(set(schemas)):,}"
    )
    by_name, unsolved = defaultdict(list), 0
    for path, attempts in zip(paths, worlds, strict=True):
        for name, instruction, is_solved, steps, limit in attempts:
            by_name[name].append((is_solved, steps, limit))
            if not is_solved:
                unsolved += 1
                print(f"unsolved: {path.name} {name}: {instruction}")
    for name, attempts in by_name.items():
        solved, steps, limits = zip(*attempts, strict=True)
        print(f"{name:8} solved {sum(solved):,} of {len(solved):,}, in {mean(steps):.1f} steps of {mean(limits):.1f}")
    sys.exit(bool(unsolved))


if __name__ == "__main__":
    main(*sys.argv[1:])
