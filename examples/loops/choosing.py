"""Does trying commands on forks pick the one that really does the job?

    python examples/loops/choosing.py

Each task has four commands in a shuffled order, of which one is right. Lookahead simulates each and a `cat` of the
file, and takes the one whose file looks most like what is wanted. The choice is then run in a real shell, and counts
only if the whole folder is as it should be. Needs bubblewrap.
"""

import argparse
import asyncio
import sys
from collections import Counter
from difflib import SequenceMatcher
from random import Random
from typing import NamedTuple

from short_files import short_files

import dreamenv
from dreamenv.cli.tables import interval, show_table
from dreamenv.evaluate.content import login, printed
from dreamenv.evaluate.statistics import Tally, mcnemar
from dreamenv.models import open_model
from dreamenv.record.sandbox import Sandbox

FIRST_SEED, AT_ONCE = 9_000_000, 4
"""Far from the seeds that the pocket model was trained on."""


class Job(NamedTuple):
    kind: str
    commands: list[str]
    file: str
    wanted: dict[str, str]
    """Every file, afterwards."""


def make_job(files, seed):
    chance = Random(seed)
    (one, text), (other, _), (third, _) = files.items()
    line, new = chance.choice(["reviewed by ada", "status ok", "last checked in may"]), "saved.txt"
    first, *rest = text.splitlines(keepends=True)
    jobs = {
        "append": (
            [f"echo {line} >> {one}", f"echo {line} > {one}", f"echo {line} >> {other}", f"echo {line} {one}"],
            {one: f"{text}{line}\n"},
        ),
        "copy": ([f"cp {one} {new}", f"cp {other} {new}", f"cp {new} {one}", f"echo {one} > {new}"], {new: text}),
        "restore": (
            [f"cp {one} {other}", f"cp {other} {one}", f"cp {third} {other}", f"cat {one} >> {other}"],
            {other: text},
        ),
        "drop a line": (
            [f"sed -i 1d {one}", f"sed 1d {one}", f"sed -i '$d' {one}", f"sed -i 1d {other}"],
            {one: "".join(rest)},
        ),
        "keep a line": (
            [
                f"head -n 1 {one} > {new}",
                f"tail -n 1 {one} > {new}",
                f"cat {one} > {new}",
                f"head -n 1 {other} > {new}",
            ],
            {new: first},
        ),
    }
    kind = list(jobs)[seed % len(jobs)]
    commands, changed = jobs[kind]
    return Job(kind, chance.sample(commands, len(commands)), next(iter(changed)), files | changed)


def likeness(one, other):
    return SequenceMatcher(None, one.split(), other.split()).ratio()


async def choose(model, world, job, seed):
    def scorer(branch):
        screen = branch.observations[-1].text
        return likeness(printed(screen, login(screen)), job.wanted[job.file])

    with dreamenv.load(world, model) as simulator:
        plans = [(command, f"cat {job.file}") for command in job.commands]
        branches = await dreamenv.async_lookahead(simulator.async_episode(seed), plans, scorer)
    return branches[0].candidate[0], [seen.source for branch in branches for seen in branch.observations]


async def really_works(world, job, command):
    async with Sandbox(world) as sandbox:
        await sandbox.run(command)
        return {path: entry.content for path, entry in (await sandbox.snapshot()).items()} == job.wanted


async def play(model, seed):
    world = short_files(seed)
    job = make_job(world.files, seed)
    chosen, sources = await choose(model, world, job, seed)
    choices = {
        "first command": job.commands[0],
        # With no model: the command with the most of the file's name and its wanted words.
        "shared words": max(job.commands, key=lambda c: len({*c.split()} & {job.file, *job.wanted[job.file].split()})),
        "lookahead": chosen,
    }
    works = {command: await really_works(world, job, command) for command in set(choices.values())}
    return job.kind, {name: works[command] for name, command in choices.items()}, sources


def rate(results, name):
    found = Tally((worked[name], str(number)) for number, worked in enumerate(results)).estimate()
    return f"{100 * found.mean:.0f}% ({interval(found, '.0f')})"


async def main(model, tasks):
    groups, sources = {"all": []}, Counter()
    for start in range(0, tasks, AT_ONCE):
        seeds = range(FIRST_SEED + start, FIRST_SEED + min(start + AT_ONCE, tasks))
        for kind, worked, answered in await asyncio.gather(*(play(model, seed) for seed in seeds)):
            groups["all"].append(worked)
            groups.setdefault(f"  {kind}", []).append(worked)
            sources.update(answered)
        print(f"Done {len(groups['all'])} of {tasks} tasks.", file=sys.stderr)
    *baselines, _ = names = list(groups["all"][0])
    rows = [[kind, str(len(group)), *(rate(group, name) for name in names)] for kind, group in groups.items()]
    show_table([["really right", "tasks", *names], *rows])
    print()
    for name in baselines:
        pairs = Counter((worked[name], worked["lookahead"]) for worked in groups["all"])
        won, lost = pairs[False, True], pairs[True, False]
        print(f"Against '{name}', lookahead won {won} and lost {lost}: p = {mcnemar(won, lost):.2g} (exact McNemar).")
    print(f"Simulated steps by source: {dict(sources)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", type=int, default=100)
    asyncio.run(main(open_model(), parser.parse_args().tasks))
