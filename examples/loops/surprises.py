"""Does the surprise flag notice that someone changed a file behind the agent's back?

    python examples/loops/surprises.py

A scripted agent does routine file work in a real shell, twice: once undisturbed, and once while one file is changed.
A step is disturbed if its real output differs between the two, and the episode ends there. The threshold is chosen
on undisturbed episodes with other seeds. Needs bubblewrap and tmux.
"""

import argparse
import asyncio
import sys
from collections import Counter
from random import Random
from typing import NamedTuple

from short_files import short_files

import dreamenv
from dreamenv.cli.tables import interval, show_table
from dreamenv.evaluate.statistics import Tally, sign_flip
from dreamenv.models import open_model
from dreamenv.record.sandbox import Sandbox
from dreamenv.record.terminal import RealTerminal

CALIBRATION, TEST = 7_000_000, 8_000_000
"""First seeds, far from those that the pocket model was trained on."""
STEPS, AT_ONCE, FALSE_ALARMS = 5, 8, 0.05
READS = ("cat {0}", "cat {0}", "head -n 2 {0}", "tail -n 2 {0}", "wc -l {0}", "grep {1} {0}", "sort {0}", "ls")
WRITES = ("echo done >> {0}", "cp {0} {0}.bak", "mkdir -p archive")
MEDDLING = {
    "deleted": "rm {0}",
    "emptied": ": > {0}",
    "replaced": "cp {1} {0}",
    "a line added": "sed -i '1i temporary entry' {0}",
}


class Step(NamedTuple):
    seed: int
    meddling: str
    """Empty for an undisturbed step."""
    found: dreamenv.Surprise
    is_error: bool


def routine(world, chance):
    for _ in range(STEPS):
        name = chance.choice(list(world.files)[:2])
        word = chance.choice([word for word in world.files[name].split() if word.isalpha()] or ["a"])
        yield chance.choice(WRITES if chance.random() < 0.2 else READS).format(name, word)


async def really(world, commands, meddling="", before_step=0):
    sandbox = Sandbox(world)
    terminal, seen = RealTerminal(sandbox), []
    try:
        await terminal.reset()
        for number, command in enumerate(commands):
            if meddling and number == before_step:
                await sandbox.run(meddling)
            seen.append(await terminal.step([{"keystrokes": f"{command}\n", "duration": 30}]))
    finally:
        await terminal.close()
    return seen


async def watch(model, seed, disturb):
    world, chance = short_files(seed), Random(seed)
    commands, kind = list(routine(world, chance)), list(MEDDLING)[seed % len(MEDDLING)]
    seen = usual = await really(world, commands)
    if disturb:
        names = list(world.files)
        seen = await really(world, commands, MEDDLING[kind].format(names[0], names[2]), chance.randint(1, 2))
    steps = []
    with dreamenv.load(world, model) as simulator:
        episode = simulator.async_episode(seed)
        for command, real, undisturbed in zip(commands, seen, usual, strict=True):
            found = await dreamenv.async_surprise(episode, command, real)
            is_error = "No such file" in real.text  # the only error that can happen here
            steps.append(Step(seed, kind if real.text != undisturbed.text else "", found, is_error))
            if steps[-1].meddling:
                break
    return steps


async def watch_all(model, first, count, disturb):
    steps = []
    for start in range(first, first + count, AT_ONCE):
        seeds = range(start, min(start + AT_ONCE, first + count))
        for episode in await asyncio.gather(*(watch(model, seed, disturb) for seed in seeds)):
            steps += episode
        print(f"Followed {seeds[-1] + 1 - first} of {count} episodes.", file=sys.stderr)
    return steps


def source(step):
    return step.found.predicted.source if step.found.predicted else "no prediction"


def rate(flag, steps):
    found = Tally((flag(step), str(step.seed)) for step in steps).estimate()
    return f"{100 * found.mean:.0f}% ({interval(found, '.0f')})" if found else "-"


def report(steps, threshold):
    flags = {
        "any error": lambda step: step.is_error,
        "error, or known": lambda step: step.is_error or (source(step) == "known" and step.found.score == 1),
        "surprise": lambda step: (step.found.score or 0) > threshold,
    }
    disturbed = [step for step in steps if step.meddling]
    groups = {"false alarms": [step for step in steps if not step.meddling], "detected": disturbed}
    groups |= {f"  {kind}": [step for step in disturbed if step.meddling == kind] for kind in MEDDLING}
    rows = [[name, str(len(group)), *(rate(flag, group) for flag in flags.values())] for name, group in groups.items()]
    show_table([["", "steps", *flags], *rows])
    p, _ = sign_flip([flags["surprise"](step) - flags["error, or known"](step) for step in disturbed])
    print(f"\nDetection, surprise against 'error, or known', which needs no model: p = {p:.2g}.")
    print(f"Steps by source: {dict(Counter(map(source, steps)))}.")


async def main(model, episodes, calibration):
    calm = await watch_all(model, CALIBRATION, calibration, disturb=False)
    threshold = sorted(step.found.score or 0 for step in calm)[-1 - int(FALSE_ALARMS * len(calm))]
    print(f"Threshold: {threshold:.2f}, for {FALSE_ALARMS:.0%} false alarms on {len(calm)} other steps.\n")
    report(await watch_all(model, TEST, episodes, disturb=True), threshold)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--episodes", type=int, default=120)
    parser.add_argument("--calibration", type=int, default=40)
    given = parser.parse_args()
    asyncio.run(main(open_model(), given.episodes, given.calibration))
