"""`dreamenv world vary`."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from dreamenv.cli.display import INCOMPLETE, progress, show, tell
from dreamenv.cli.options import Json, ModelOptions, StoreFile, with_shared_options
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.build.vary.ledger import Entry

MAX_COUNT = 1_000_000
SEEDS_SHOWN = 20


@with_shared_options
def vary(
    options: ModelOptions,
    seeds: Annotated[list[str], Argument(metavar="SEED...", help="World files, bundled names, or logs to import.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write to.")],
    count: Annotated[int, Option(min=1, max=MAX_COUNT, metavar="N", help="How many tasks in all.")] = 100,
    per_world: Annotated[int, Option(min=1, max=1_000, metavar="N", help="Tasks in one world, at most.")] = 10,
    faulty: Annotated[float, Option(min=0, max=1, help="The chance that a task is given faults.")] = 0.6,
    seed: Annotated[int, Option(min=0, help="The same one gives the same worlds.")] = 0,
    domain: Annotated[str | None, Option(help="Of the logs. By default, the one with the most steps.")] = None,
    use_model: Annotated[bool, Option("--use-model", help="Run steps that are not known on the model.")] = False,
    reword: Annotated[bool, Option("--reword", help="Have an endpoint's model reword the instructions.")] = False,
    store: StoreFile = None,
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Processes. By default, one for each core.")] = None,
    force: Annotated[bool, Option("--force", help="Delete the folder's earlier batch, and start again.")] = False,
    as_json: Json = False,
) -> None:
    """Make many worlds with proven tasks from a few. Run it again to finish a batch that was stopped."""
    from dreamenv.agents.proof import prove
    from dreamenv.build.vary.batch import vary
    from dreamenv.build.vary.seeds import read_seeds
    from dreamenv.build.vary.variant import Settings
    from dreamenv.domains import find_domain
    from dreamenv.models import EndpointModel
    from dreamenv.simulate.blocking import wait
    from dreamenv.simulate.store import Store

    model = options.open() if use_model or reword or options != ModelOptions() else None
    if reword and not isinstance(model, EndpointModel):
        raise InputError("--reword needs a capable model on an endpoint. Pass --model NAME --base-url URL.")
    if store and not model:
        raise InputError("--store keeps a model's answers, and none is used. Add --use-model or --model, or drop it.")
    with progress("Reading the seeds") as update:
        found = read_seeds(seeds, output, find_domain(domain) if domain else None, tell)
        answers = Store(store) if model else None
        settings = Settings(prove, seed, per_world, faulty, model, answers, reword)
        try:
            entries = vary(found, output, count, settings, lambda n: update(f"Tasks: {n:,} of {count:,}"), jobs, force)
        finally:
            if model and answers:
                wait(model.aclose())
                answers.close()

    whole = _account(entries)
    tried = defaultdict(list)
    for entry in entries:
        tried[entry.seed].append(entry)
    by_seed = {name: _account(own) for name, own in tried.items()}
    if as_json:
        print(json.dumps({"version": 1, "asked": count, **whole, "seeds": by_seed}))
    else:
        _describe(whole, by_seed, reword)
        if first := next((entry.file for entry in entries if entry.file), None):
            show(f"Each task is listed in {output / 'vary.jsonl'}. Try: dreamenv play {output / first}")
    if whole["tasks"] < count:
        hint = "" if model else ", or pass --use-model or --model to run the steps that are not known"
        tell(
            f"The seeds ran dry at {whole['tasks']:,} of {count:,} tasks."
            f" Add seeds with recordings that share their start, or with files or solved tasks{hint}."
        )
        raise Exit(INCOMPLETE)


def _account(entries: Sequence["Entry"]) -> dict[str, Any]:
    marks = [mark for entry in entries for mark in entry.tasks]
    dropped: Counter[str] = Counter()
    for entry in entries:
        dropped.update(entry.dropped)
    return {
        "tasks": len(marks),
        "worlds": sum(bool(entry.file) for entry in entries),
        "problems": len({mark.problem for mark in marks}),
        "shapes": len({mark.shape for mark in marks}),
        "difficulty": {level: sum(mark.difficulty == level for mark in marks) for level in ("easy", "medium", "hard")},
        "with_faults": sum(bool(mark.faults) for mark in marks),
        "faults": dict(Counter(kind for mark in marks for kind in mark.faults).most_common()),
        "used_model": sum(mark.used_model for mark in marks),
        "reworded": sum(mark.reworded for mark in marks),
        "dropped": dict(dropped.most_common()),
    }


def _describe(whole: dict[str, Any], by_seed: dict[str, dict[str, Any]], reword: bool) -> None:
    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in counts.items())

    def sizes(account: dict[str, Any]) -> str:
        return listed({name: account[name] for name in ("tasks", "worlds", "problems", "shapes")})

    show(f"Kept: {sizes(whole)}.")
    if whole["tasks"]:
        show("A problem is a task apart from its renaming, wording and faults. A shape is its steps alone.")
        show(f"Difficulty: {listed(whole['difficulty'])}.")
    if whole["with_faults"]:
        show(f"With faults: {whole['with_faults']:,} ({listed(whole['faults'])}).")
    if whole["used_model"]:
        show(f"Proven only on the model's answers: {whole['used_model']:,}.")
    if reword:
        show(f"Reworded: {whole['reworded']:,}. Left as they were: {whole['tasks'] - whole['reworded']:,}.")
    for reason, count in whole["dropped"].items():
        show(f"Dropped, {reason}: {count:,}.")
    for name, account in sorted(by_seed.items(), key=lambda pair: -pair[1]["tasks"])[:SEEDS_SHOWN]:
        if not account["tasks"]:
            why = next(iter(account["dropped"]), "it has no task, and nothing known to make one from")
            show(f"From {name}: nothing ({why}).")
        elif len(by_seed) > 1:
            show(f"From {name}: {sizes(account)}.")
    if len(by_seed) > SEEDS_SHOWN:
        show(f"--json lists the other seeds: {len(by_seed) - SEEDS_SHOWN:,}.")
