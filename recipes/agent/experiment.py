"""Agents trained in plain and in controlled simulation, measured on a real MCP server that pages and fails.

OMP_NUM_THREADS=1 python recipes/agent/experiment.py FOLDER      Run it again to resume.
"""

import argparse
import asyncio
import json
from pathlib import Path

import loans
from server import PAGE

from dreamenv.agents.attempt import attempt
from dreamenv.agents.chat import ChatAgent
from dreamenv.agents.players import as_player
from dreamenv.agents.rollout import rollout
from dreamenv.cli.display import progress, show
from dreamenv.core.concurrency import run_workers
from dreamenv.core.errors import RealEnvironmentError
from dreamenv.core.files import write_text
from dreamenv.core.trajectory import read_trajectories, write_trajectories
from dreamenv.core.world import World
from dreamenv.core.yamlfile import read_yaml
from dreamenv.evaluate.compare import compare
from dreamenv.evaluate.runs import read_run
from dreamenv.models import EmbeddedModel, Settings
from dreamenv.simulate.simulator import load
from dreamenv.train.agent.recipe import AgentRecipe
from dreamenv.train.agent.run import train_agent
from dreamenv.train.prepare import summary

LESSONS = 128
ARMS = {"plain": "plain", "controlled": "controlled", "crossed": "controlled"}
"""The world of each. `crossed` takes the plain arm's supervised start, so it meets faults only in GSPO."""
ROWS = {
    "untrained": "Untrained",
    "plain/sft": "Plain: supervised start",
    "plain/rl": "Plain: start, then GSPO",
    "controlled/sft": "Controlled: supervised start",
    "controlled/rl": "Controlled: start, then GSPO",
    "crossed/rl": "Plain start, then controlled GSPO",
    "teacher": "The scripted teacher",
}
PAIRS = [
    ("untrained", "controlled/rl"),
    ("plain/rl", "controlled/rl"),
    ("plain/sft", "controlled/sft"),
    ("plain/sft", "plain/rl"),
    ("controlled/sft", "controlled/rl"),
    ("plain/rl", "crossed/rl"),
]


def train(arm, recipe, folder, tell):
    world, start = folder / f"{ARMS[arm]}.yaml", {"model": str(folder / "plain/sft"), "sft": None}
    if arm != "crossed":
        lessons, tasks = folder / f"{arm}.teacher.jsonl", [task["name"] for task in loans.tasks("train")][:LESSONS]
        rollout(loans.teacher, world, lessons, tasks=tasks, seeds=[0], on_progress=tell)
        start = {"sft": recipe.sft.model_copy(update={"rollouts": [lessons]})}
    return train_agent(recipe.model_copy(update={"worlds": [world], "output": folder / arm, **start}), tell)


async def evaluate(row, recipe, folder, split, tell):
    """Every model decodes greedily, within the limits that it was trained under."""
    settings = Settings(temperature=0, top_p=1, top_k=0, max_tokens=recipe.rl.max_tokens, window=recipe.window)
    name = recipe.model if row == "untrained" else str(folder / row)
    agent = as_player(loans.teacher if row == "teacher" else ChatAgent(EmbeddedModel(name, settings)))
    path, runs = folder / split / f"{row.replace('/', '-')}.jsonl", []
    if path.exists() and next(read_trajectories(path)).meta["model"] == agent.identity():
        return path
    async with loans.serving(folder, split) as server:
        world = load(World(**loans.world(server, split)))  # it lends the server's tool list, and answers nothing
        pending = iter(world.world.tasks)

        async def work():
            for task in pending:
                runs.append(run := await attempt(agent, world, task, real=lambda: server, name="loans"))
                if "failure" in run.meta:
                    raise RealEnvironmentError(run.meta["failure"])
                tell(f"{len(runs)} of {len(world.world.tasks)} tasks")

        await run_workers(work, 24)
    write_trajectories(path, sorted(runs, key=lambda run: run.meta["task"]))
    return path


def tables(paths, split):
    def points(estimate, sign=""):
        return f"{100 * estimate.mean:{sign}.1f} ({100 * estimate.low:{sign}.1f} to {100 * estimate.high:{sign}.1f})"

    rooms, results = loans.rooms(split), {row: read_run(path) for row, path in paths.items()}
    later = {f"room-{room}" for room, items in rooms.items() if list(items).index(loans.wanted(room, items)) >= PAGE}
    yield "| Agent | Tasks | Success (95% interval) | Item on page 1 | On a later page | Steps a task |"
    yield "|---" * 6 + "|"
    for row, path in paths.items():
        runs = list(read_trajectories(path))
        parts = [[run.meta["success"] for run in runs if (run.meta["task"] in later) == side] for side in (False, True)]
        cells = [points(compare(results[row], results[row]).a.score), *(f"{sum(p)} of {len(p)}" for p in parts)]
        steps = sum(len(run.turns) for run in runs) / len(runs)
        yield f"| {ROWS[row]} | {len(runs)} | {' | '.join(cells)} | {steps:.1f} |"
    yield "\n| A | B | B - A (95% interval) | Only A | Only B | p |\n" + "|---" * 6 + "|"
    for a, b in (pair for pair in PAIRS if {*pair} <= results.keys()):
        found = compare(results[a], results[b])
        cells = [ROWS[a], ROWS[b], points(found.difference, "+"), found.only_a, found.only_b, f"{found.p:.2g}"]
        yield f"| {' | '.join(map(str, cells))} |"


def main(options):
    folder, recipe = options.folder.resolve(), read_yaml(AgentRecipe, options.recipe)
    rows, counts, paths = options.row or list(ROWS), {}, {}
    arms = {row.partition("/")[0] for row in rows} | ({"plain"} if "crossed/rl" in rows else set())
    if not (folder / "controlled.yaml").exists():
        asyncio.run(loans.record_worlds(folder))
    with progress("Training") as update:
        for arm in (arm for arm in ARMS if arm in arms):
            counts[arm] = train(arm, recipe, folder, lambda text, arm=arm: update(f"{arm}: {text}"))
        for row in rows:
            work = evaluate(row, recipe, folder, options.split, lambda text, row=row: update(f"{row}: {text}"))
            paths[row] = asyncio.run(work)
    lines = [*tables(paths, options.split), ""]
    for arm, stages in counts.items():
        lines += [f"- {arm}, {name}: {summary(c)}. Left out: {json.dumps(c['left_out'])}" for name, c in stages.items()]
    write_text(folder / options.split / "table.md", [f"{line}\n" for line in lines])
    show("\n".join(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--recipe", type=Path, default=Path(__file__).with_name("recipe.yaml"))
    parser.add_argument("--split", choices=("dev", "test"), default="test", help="tune on dev only")
    parser.add_argument("--row", action="append", choices=ROWS, help="only this row; can be repeated")
    main(parser.parse_args())
