"""Models beside the two baselines in all seven domains: alone, each step on the true history.

python recipes/pocket/table.py DATA NAME=MODEL... [--store FILE]
"""

import argparse
import asyncio
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from dreamenv.cli.display import progress, show
from dreamenv.core.trajectory import read_trajectories
from dreamenv.evaluate.fidelity import Fidelity, Plan
from dreamenv.evaluate.statistics import Tally
from dreamenv.models import open_model
from dreamenv.simulate.store import Store

# The first trajectories, their first turns, and the most tokens in a reply. They are as small as two cores need.
SIZES = {
    "terminal": (20, 4, 200),
    "swe": (16, 4, 200),
    "mcp": (4, 8, 300),
    "search": (5, 5, 300),
    "web": (3, 6, 600),
    "os": (2, 2, 2400),
    "android": (2, 2, 600),
}
METRICS = {"masked": "Right, with times and ids masked", "changed_lines": "Credit for the lines that changed"}


class Capped:
    """Each domain has its own limit, on one engine that batches them all."""

    def __init__(self, model, tokens):
        self.model, self.tokens = model, tokens

    def __getattr__(self, name):
        return getattr(self.model, name)

    async def complete(self, request):
        return await self.model.complete(replace(request, max_tokens=self.tokens))


async def measure(domain, model, pools, store, tell):
    trajectories, turns, tokens = SIZES[domain]
    runs, training = ([run for run in pool if run.domain == domain] for pool in pools)
    plan = Plan(modes=("stepwise",), model_alone=True, targets_only=True, trajectories=trajectories, turns=turns)
    fidelity, outcomes = Fidelity(Capped(model, tokens), runs, plan, replay=training, store=store), []
    await fidelity.run(lambda _, one: (outcomes.append(one), tell(f"{domain}, {len(outcomes)} of {fidelity.total}")))
    return outcomes


def cell(scores, metric):
    found = Tally((score[metric], trajectory) for score, trajectory in scores if metric in score).estimate()
    if not found:
        return ""
    return f"{100 * found.mean:.0f}" + ("" if found.low is None else f" ({100 * found.low:.0f}-{100 * found.high:.0f})")


async def main(options):
    store, rows = Store(options.store), defaultdict(dict)
    pools = [list(read_trajectories(options.data / name)) for name in ("eval.jsonl", "cpt.jsonl")]
    for name, folder in (named.split("=", 1) for named in options.models):
        model = open_model(folder, temperature=0.2, window=6144)
        with progress(name) as update:
            found = await asyncio.gather(*(measure(domain, model, pools, store, update) for domain in SIZES))
        for domain, outcomes in zip(SIZES, found, strict=True):
            for baseline in ("repeat", "replay"):
                rows[domain][baseline] = [(one.baselines[baseline], one.trajectory) for one in outcomes]
            rows[domain][name] = [(one.scores, one.trajectory) for one in outcomes]
    for metric, title in METRICS.items():
        names = list(rows["terminal"])
        show(f"\n| {title} | Steps | {' | '.join(names)} |\n|{'---|' * (len(names) + 2)}")
        for domain, columns in rows.items():
            steps = sum(metric in score for score, _ in columns["repeat"])
            show(f"| {domain} | {steps} | {' | '.join(cell(columns[name], metric) for name in names)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="+", metavar="NAME=MODEL")
    parser.add_argument("--store", type=Path, help="keeps the predictions, so that a run resumes")
    asyncio.run(main(parser.parse_args()))
