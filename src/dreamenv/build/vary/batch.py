"""Variants in rounds, until there are enough tasks or every seed has run dry.

A round's worlds follow from the rounds before it and are accepted in order, so more processes change nothing.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from math import ceil
from pathlib import Path

from dreamenv.build.from_traces import traces_file
from dreamenv.build.vary.ledger import DUPLICATE, Entry, Ledger
from dreamenv.build.vary.seeds import Seed
from dreamenv.build.vary.variant import Settings, Variant, make
from dreamenv.build.workers import workers
from dreamenv.build.writing import write_world
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import digest
from dreamenv.simulate.blocking import wait

PATIENCE = 12
"""A seed has run dry after this many worlds in a row with no new task."""
WORLDS_FOR_A_PROCESS = 20
AT_ONCE = 8
"""Worlds, with a model."""
ADVICE = """Made by `dreamenv world vary`. Its recordings may have been renamed, so they are no record of real events.
The tasks below hold their answers, so do not show this file to an agent."""


def vary(
    seeds: Sequence[Seed],
    folder: Path,
    count: int,
    settings: Settings,
    on_progress: Callable[[int], None] = lambda tasks: None,
    jobs: int | None = None,
    force: bool = False,
) -> list[Entry]:
    """Write worlds with `count` tasks in all, or as many as the seeds give. A batch that was stopped goes on."""
    model = settings.model.identity() if settings.model else None
    choices = count, settings.seed, settings.tasks, settings.faulty, settings.rewords, model
    recipe = digest([seed.text for seed in seeds], choices)
    ledger = Ledger(folder, recipe, [path for seed in seeds for path in seed.inputs], force)
    entries: list[Entry] = []
    contents: set[str] = set()
    barren: Counter[Seed] = Counter()
    with workers(jobs, 1 if settings.model else count // settings.tasks // WORLDS_FOR_A_PROCESS) as each:
        while len(contents) < count and (live := [seed for seed in seeds if barren[seed] < PATIENCE]):
            size = min(ceil((count - len(contents)) / settings.tasks), PATIENCE * len(live))
            orders = {number: live[number % len(live)] for number in range(len(entries), len(entries) + size)}
            left = {number: seed for number, seed in orders.items() if not ledger.is_done(number)}
            made = (
                _with_model(settings, left) if settings.model else each(partial(_make, settings), left.values(), left)
            )
            for number, seed in orders.items():
                if number in left:
                    _accept(next(made), number, seed, contents, count, ledger)
                entries.append(entry := ledger.entries[number])
                contents.update(mark.content for mark in entry.tasks)
                barren[seed] = 0 if entry.tasks else barren[seed] + 1
                on_progress(len(contents))
    ledger.tidy()
    return entries


def _make(settings: Settings, seed: Seed, number: int) -> Variant:
    return asyncio.run(make(settings, seed, number))


def _with_model(settings: Settings, orders: dict[int, Seed]) -> Iterator[Variant]:
    async def together(some: list[tuple[int, Seed]]) -> list[Variant | BaseException]:
        return await asyncio.gather(*(make(settings, seed, number) for number, seed in some), return_exceptions=True)

    waiting = iter(orders.items())
    while some := list(islice(waiting, AT_ONCE)):
        for result in wait(together(some)):
            if isinstance(result, BaseException):
                raise result
            yield result


def _accept(variant: Variant, number: int, seed: Seed, contents: set[str], count: int, ledger: Ledger) -> None:
    new = {mark.content: (task, mark) for task, mark in variant.tasks if mark.content not in contents}
    dropped = variant.dropped + Counter({DUPLICATE: len(variant.tasks) - len(new)})
    tasks, marks, path = list[Task](), [], ledger.world(number)
    for place, (task, mark) in enumerate(islice(new.values(), max(count - len(contents), 0)), 1):
        name = {"name": f"{place}-{task.name.replace(' ', '-')}"}
        tasks.append(Task.model_validate(task.model_dump(exclude_defaults=True) | name))
        marks.append(mark.model_copy(update=name))
    ledger.add(Entry(number=number, seed=seed.name, file=path.name if tasks else None, tasks=marks, dropped=dropped))
    if tasks:
        world = variant.world.model_copy(
            update={"tasks": tasks, "traces": [traces_file(path).name] * bool(variant.runs)}
        )
        write_world(path, world, ADVICE, variant.runs)
