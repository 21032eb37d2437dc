"""What the pocket model learns from besides recipes/record.py. Each kind is split by the same rule.

python recipes/pocket/record_more.py FOLDER [--scale 1.0]
"""

import argparse
import asyncio
import math
import re
import subprocess
import sys
import sysconfig
from dataclasses import replace
from itertools import islice
from pathlib import Path

from drills import Drill, drill_world
from instructions import with_instruction
from services import Caller, Service

from dreamenv.agents.explorers.shell.terminal import TerminalExplorer
from dreamenv.agents.explorers.shell.words import Words
from dreamenv.agents.explorers.shell.workspaces import generate_workspace
from dreamenv.agents.recording import Take, record
from dreamenv.build.from_dir import from_dir
from dreamenv.core.trajectory import digest, read_trajectories, write_trajectories
from dreamenv.domains import find_domain
from dreamenv.record.sandbox import Sandbox
from dreamenv.record.terminal import RealTerminal

FIRST_SEED = 10_000
"""Past the workspaces of recipes/record.py."""
UNGUESSABLE = r"\b(?:date|dd|od|xxd|hexdump|base64|\w*sum|ls -\w*l|git (?:commit|log|show)|zip)\b"
MOVES = r"(?:cd|pushd|popd|pwd)\b|ls$"
ROOTS = "/workspace|/app|/srv/{noun}|/home/{user}/{noun}|/opt/{noun}|/srv/{noun}/{folder}"


def moved(seed, world):
    return world.model_copy(update={"root": Words(f"root {seed}").one(ROOTS)})


def in_terminal(seed, world, source, setup="", rare=False):
    world = moved(seed, world)
    sandbox = Sandbox(world, setup=setup)
    return Take(RealTerminal(sandbox), TerminalExplorer(seed, sandbox.snapshot, world.root, rare), source, world)


async def rare_programs(seed):
    workspace = generate_workspace(seed, "terminal")
    return in_terminal(seed, workspace.world, workspace.name, workspace.setup, rare=True)


async def drill(seed):
    world, subjects = drill_world(seed := seed + FIRST_SEED)
    sandbox = Sandbox(world := moved(seed, world) if seed % 4 == 0 else world)
    return Take(RealTerminal(sandbox), Drill(seed, sandbox.snapshot, world.root, subjects), f"workspace-{seed}", world)


async def more_service(seed):
    """Some state nothing of their start, like a world made from logs."""
    take = await service(seed + FIRST_SEED)
    return replace(take, start=take.start.model_copy(update={"state": None})) if seed // 3 % 8 == 0 else take


async def service(seed):
    """Three episodes of each service, so that they can be one another's examples."""
    environment = Service(seed // 3)
    world = environment.world()
    return Take(environment, Caller(environment, seed), f"service-{seed // 3}", world)


def real_folders():
    """Small folders of Python's standard library and of the installed packages."""
    for root in (Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib")):
        for folder in sorted((path for path in root.glob("*/**/") if path.name != "__pycache__"), key=name_of):
            files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
            sizes = [path.stat().st_size for path in islice(files, 21)]
            if 3 <= len(sizes) <= 20 and 500 < sum(sizes) < 9_000:
                yield folder


def name_of(folder):
    return f"folder-{digest(folder.parts[-3:])[:8]}"


def in_pairs(run):
    """Desktop screens are long and say all there is to know, so two steps at a time are far cheaper to learn from."""
    for first in range(0, len(run.turns), 2):
        screen = run.turns[first - 1].observation.text if first else run.screen
        yield run.model_copy(update={"screen": screen, "turns": run.turns[first : first + 2]})


def thinned(run):
    """Fewer targets of the kinds that teach least for their cost: silent, long, or beyond any model's guess."""
    terminal, words, turns = find_domain("terminal"), Words(f"thinning {run.to_line()}"), []
    for turn in run.turns:
        output = "".join(turn.observation.text.split("\n")[1:-1])
        share = min(1, 160 / len(output)) if output else 0.3
        share *= 0.25 if re.search(UNGUESSABLE, terminal.label(turn.action)) else 1
        turns.append(turn.model_copy(update={"target": turn.target and words.chance(share)}))
    return run.model_copy(update={"turns": turns})


def moves(run):
    """Only the turns that change folder or look around."""
    terminal = find_domain("terminal")
    wanted = (turn.target and re.match(MOVES, terminal.label(turn.action)) is not None for turn in run.turns)
    turns = [turn.model_copy(update={"target": target}) for turn, target in zip(run.turns, wanted, strict=True)]
    return run.model_copy(update={"turns": turns})


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1.0, help="a multiple of the usual number of episodes")
    options = parser.parse_args()
    folders = list(islice(real_folders(), math.ceil(80 * options.scale)))

    async def real_folder(seed):
        folder = folders[seed - FIRST_SEED]
        world = from_dir(folder, "terminal").model_copy(update={"left_out": {}})
        return in_terminal(seed, world, name_of(folder))

    kinds = {
        "rare": ("terminal", rare_programs, math.ceil(700 * options.scale), 26),
        "folders": ("terminal", real_folder, len(folders), 12),
        "services": ("mcp", service, math.ceil(240 * options.scale), 12),
        "drills": ("terminal", drill, math.ceil(900 * options.scale), 70),
        "more-services": ("mcp", more_service, math.ceil(240 * options.scale), 12),
    }
    for name, (domain, prepare, count, steps) in kinds.items():
        output, seeds = options.folder / name / "raw.jsonl", range(FIRST_SEED, FIRST_SEED + count)
        print(f"Recording {count} episodes into {output}", file=sys.stderr)
        asyncio.run(record(prepare, seeds, find_domain(domain), output, setup=name, max_steps=steps, concurrency=4))
        split = ["--split", Path(__file__).parent.parent / "split.yaml", "--force"]
        subprocess.run([sys.executable, "-m", "dreamenv", "prepare", output, "-o", output.parent, *split], check=True)

    for pool in ("cpt", "sft"):
        files = (options.folder / kind / f"{pool}.jsonl" for kind in ("", "rare", "folders"))
        runs = (run for file in files for run in read_trajectories(file) if run.domain == "terminal")
        write_trajectories(options.folder / f"terminal-{pool}.jsonl", (thinned(r) for r in runs if "start" in r.meta))
    files = (options.folder / kind / f"{pool}.jsonl" for kind in ("", "rare") for pool in ("cpt", "sft"))
    runs = (run for file in files for run in read_trajectories(file) if run.domain == "terminal")
    write_trajectories(options.folder / "moves.jsonl", (moves(run) for run in runs if "start" in run.meta))
    for kind, thin in (("drills", thinned), ("more-services", lambda run: run)):
        runs = (run for pool in ("cpt", "sft") for run in read_trajectories(options.folder / kind / f"{pool}.jsonl"))
        write_trajectories(options.folder / f"{kind}.jsonl", map(thin, runs))
    desktops = (run for run in read_trajectories(options.folder / "cpt.jsonl") if run.domain == "os")
    write_trajectories(options.folder / "desktop.jsonl", (pair for run in desktops for pair in in_pairs(run)))

    # The RL pools have far more trajectories than RL has time for, so every other one is used here instead.
    for pool in (options.folder, options.folder / "services", options.folder / "rare"):
        runs = [run for run in read_trajectories(pool / "rl.jsonl") if "start" in run.meta]
        edited = (with_instruction(run) for run in runs[::2] if run.domain in ("terminal", "mcp", "swe"))
        write_trajectories(pool / "instructed.jsonl", filter(None, edited))
        write_trajectories(pool / "rl-rest.jsonl", runs[1::2])


if __name__ == "__main__":
    main()
