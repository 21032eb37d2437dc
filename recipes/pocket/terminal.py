"""How many terminal outputs a model gets exact: alone, free-running, averaged over programs.

python recipes/pocket/terminal.py EVAL.jsonl [--model M] [--store FILE] [--trajectories N] [--mistakes]

A command counts if it printed something, is not a bare `echo`, and prints the same when the episode is run again.
"""

import argparse
import asyncio
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

from dreamenv.agents.explorers.shell.workspaces import generate_workspace
from dreamenv.cli.display import show, working
from dreamenv.core.trajectory import read_trajectories
from dreamenv.core.yamlfile import read_yaml
from dreamenv.domains import Effect, shell
from dreamenv.evaluate.fidelity import Fidelity, Plan
from dreamenv.evaluate.statistics import Tally
from dreamenv.evaluate.trials import relive
from dreamenv.models import open_model
from dreamenv.record.sandbox import Sandbox
from dreamenv.record.splits import Split
from dreamenv.record.terminal import RealTerminal
from dreamenv.simulate.simulator import start_of
from dreamenv.simulate.store import Store

HELD_OUT = set(read_yaml(Split, Path(__file__).parent.parent / "split.yaml").held_out_programs)
BUILT_IN = subprocess.run(["bash", "-c", "compgen -b"], capture_output=True, text=True, check=True).stdout.split()


def output(screen):
    """Without the echoed command and the next prompt."""
    return re.sub(r"\Aroot@host:.*\n?(?:>.*\n)*|root@host:[^\n#]*#\Z", "", screen or "")


def programs(command):
    names = shell.programs(command)
    if names == {"echo"} and not re.search(r"[$*?{`]", command):
        return set()
    known = {name for name in names if name in BUILT_IN or ("/" not in name and shutil.which(name))}
    return (known - {"cd", "echo"} or known) | ({"(scripts, aliases, typos)"} if names - known else set())


async def countable(trial):
    """The turns that count, from 1."""
    run, domain = trial.run, trial.domain
    setup = generate_workspace(run.meta["seed"], "terminal").setup
    again = await relive(trial, RealTerminal(Sandbox(start_of(run), setup=setup)))
    screens = [run.screen, *(turn.observation.text for turn in run.turns)]
    return {
        number
        for number, (turn, twin) in enumerate(zip(run.turns, again.run.turns, strict=True), 1)
        if domain.opening(turn.action, screens[number - 1])
        and output(turn.observation.text).strip()
        and turn.observation.text == twin.observation.text
        and shell.effect(domain.label(turn.action)) is not Effect.VOLATILE
    }


async def main(options):
    runs = (run for run in read_trajectories(options.traces) if run.domain == "terminal")
    generated = [run for run in runs if str(run.meta.get("source")).startswith("workspace-")]
    plan = Plan(modes=("free",), model_alone=True, trajectories=options.trajectories)
    fidelity = Fidelity(
        open_model(options.model), generated[options.part :: options.parts], plan, store=Store(options.store)
    )
    outcomes, counted = [], {}
    with working("Running the episodes again") as progress:
        for trial in fidelity.trials:
            counted[trial.name] = await countable(trial)
        await fidelity.run(lambda _, outcome: (outcomes.append(outcome), progress(f"{len(outcomes)} steps")))

    tallies, by_program = defaultdict(Tally), defaultdict(list)
    for outcome in (outcome for outcome in outcomes if outcome.turn in counted[outcome.trajectory]):
        names, right = programs(outcome.action), output(outcome.prediction) == output(outcome.truth)
        side = "held-out" if names & HELD_OUT else "trained"
        for name in names & HELD_OUT or names:
            tallies[f"{side} programs, averaged over programs"].add(right, outcome.trajectory, name)
            by_program[name].append(right)
        if names:
            tallies[f"{side} programs, averaged over commands"].add(right, outcome.trajectory)
        if names and options.mistakes and not right:
            show(f"$ {outcome.action}\n{output(outcome.truth)}--- predicted\n{output(outcome.prediction)}\n")
    ranked = sorted(by_program.items(), key=lambda item: -len(item[1]))
    show(f"{len(ranked)} programs: " + ", ".join(f"{name} {sum(marks)}/{len(marks)}" for name, marks in ranked))
    for title, tally in sorted(tallies.items(), reverse=True):
        found = tally.estimate()
        show(f"{title}: {found.mean:.1%} ({found.low or 0:.0%} to {found.high or 1:.0%}) of {found.count}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("traces", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--store", type=Path, help="keeps the predictions, so that a run resumes")
    parser.add_argument("--trajectories", type=int)
    parser.add_argument("--mistakes", action="store_true", help="print them; not for the frozen evaluation set")
    parser.add_argument("--part", type=int, default=0, help="with --parts, for processes that fill one store")
    parser.add_argument("--parts", type=int, default=1)
    asyncio.run(main(parser.parse_args()))
