"""One varied world. Tasks are drafted in the seed's own terms, renamed along with it, and proven in the result."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random

from dreamenv.build.fiction.names import Names
from dreamenv.build.vary import files as file_tasks
from dreamenv.build.vary.drafts import Draft, Dropped, Prover
from dreamenv.build.vary.extras import extra_files
from dreamenv.build.vary.faults import allowance, draw_faults, fired
from dreamenv.build.vary.ledger import DUPLICATE, Mark
from dreamenv.build.vary.questions import question
from dreamenv.build.vary.renaming import Entities
from dreamenv.build.vary.replays import change, reach, recorded_routes, recorded_writes
from dreamenv.build.vary.rewording import reword
from dreamenv.build.vary.seeds import Seed, simulate
from dreamenv.build.vary.sources import Sources, in_files, recorded
from dreamenv.build.vary.trails import Trail, begin, wander
from dreamenv.build.vary.wording import say
from dreamenv.core.protocols import Model
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import Trajectory, digest
from dreamenv.core.world import World
from dreamenv.domains.terminal import Terminal
from dreamenv.simulate.simulator import Simulator
from dreamenv.simulate.store import Store

DRAWS_FOR_A_TASK = 6
WITH_EXTRAS = 0.85


@dataclass(frozen=True)
class Settings:
    prove: Prover
    seed: int = 0
    tasks: int = 10
    """In one world, at most."""
    faulty: float = 0.6
    """The chance that a task is given faults."""
    model: Model | None = None
    store: Store | None = None
    rewords: bool = False


@dataclass
class Variant:
    world: World
    runs: list[Trajectory]
    tasks: list[tuple[Task, Mark]] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)


class _Stock:
    """What all of a seed's variants draw on."""

    def __init__(self, seed: Seed) -> None:
        self.pipeline = pipeline = seed.open(seed.text).pipeline
        self.entities = Entities(seed.text)
        self.sources = [*recorded(pipeline), *in_files(pipeline, pipeline.world.files or {})]
        self.writes, self.routes = list(recorded_writes(pipeline)), list(recorded_routes(pipeline))
        has_folder = pipeline.start.files or (isinstance(pipeline.domain, Terminal) and pipeline.world.files)
        self.takes_extras = bool(has_folder) and not pipeline.recordings.trusted
        """A new file would belie a recorded listing or search."""


_stock = lru_cache(maxsize=64)(_Stock)


async def make(settings: Settings, seed: Seed, number: int) -> Variant:
    random, stock = Random(f"vary {settings.seed} {number}"), _stock(seed)
    new, names, extras = stock.entities.draw(random), Names(random), {}
    renamed = seed.open(stock.entities.renamed(new)).pipeline
    world, runs = renamed.world.model_copy(update={"tasks": []}), list(renamed.recordings.runs)
    if stock.takes_extras and random.random() < WITH_EXTRAS:
        extras = extra_files([*(world.files or ()), *world.left_out], names, random)
        added = {stock.entities.renamed(new, path): stock.entities.renamed(new, text) for path, text in extras.items()}
        world = world.model_copy(update={"files": {**(world.files or {}), **added}})
    simulator = simulate(world, renamed.domain, runs, seed.folder, settings.model, settings.store)
    variant, problems = Variant(world, runs), dict[str, bool]()
    for draft in _drafts(stock, extras, names, random, settings.tasks * DRAWS_FOR_A_TASK):
        problem = digest(draft.task.model_dump(include={"checks", "solution"}), draft.evidence)
        if problem in problems:
            variant.dropped.update([DUPLICATE] * problems[problem])  # one that was dropped is counted already
            continue
        problems[problem] = False
        try:
            draft = Draft.model_validate_json(stock.entities.renamed(new, draft.model_dump_json(exclude_defaults=True)))
            variant.tasks.append(await _finish(draft, problem, simulator, settings, random))
            problems[problem] = True
        except Dropped as reason:
            variant.dropped[str(reason)] += 1
        if len(variant.tasks) == settings.tasks:
            break
    return variant


def _drafts(stock: _Stock, extras: dict[str, str], names: Names, random: Random, draws: int) -> Iterator[Draft]:
    pipeline = stock.pipeline
    sources, files = Sources([*stock.sources, *in_files(pipeline, extras)]), {**(pipeline.world.files or {}), **extras}
    is_exact = bool(pipeline.start.files and files)

    def trail() -> Trail:
        source = random.choice(sources.all)
        found = (
            file_tasks.searched(source, files, random) if is_exact and source.path and random.random() < 0.3 else None
        )
        return wander(found or begin(source, random), sources, random)

    # Each with its weight, and what it needs. A new file could change the answer to one of the seed's own tasks.
    kinds: list[tuple[int, object, Callable[[], Draft | None]]] = [
        (12, sources.all, lambda: question(trail(), random)),
        (5, stock.writes, lambda: change(stock.writes, sources, random)),
        (5, stock.routes, lambda: reach(random.choice(stock.routes), random)),
        (5, is_exact, lambda: file_tasks.edit(files, names, random)),
        (3, is_exact and sources.all, lambda: file_tasks.note(trail(), names, random)),
        (2, is_exact, lambda: file_tasks.definition(files, random)),
        (2, not extras and pipeline.world.tasks, lambda: _own(random.choice(pipeline.world.tasks))),
    ]
    if makers := [maker for weight, needed, maker in kinds if needed for _ in range(weight)]:
        yield from filter(None, (random.choice(makers)() for _ in range(draws)))


def _own(task: Task) -> Draft:
    actions = task.solution.actions if task.solution else []
    tools = [str(action.get("name", "act")) if isinstance(action, dict) else "act" for action in actions]
    return Draft(task=task, shape=" > ".join([*tools, " and ".join(sorted({check.kind for check in task.checks}))]))


async def _finish(
    draft: Draft, problem: str, simulator: Simulator, settings: Settings, random: Random
) -> tuple[Task, Mark]:
    task, request = draft.task, draft.task.instruction
    steps = len(task.solution.actions) if task.solution else 0
    drawn = draw_faults(draft, simulator.pipeline, random) if random.random() < settings.faulty else []
    # A seed's own task has a limit that allows for the seed's own faults.
    allowed = [*drawn, *(simulator.world.faults if draft.evidence is not None else ())]
    draft = draft.with_task(faults=[*task.faults, *drawn], max_steps=task.max_steps + allowance(allowed, steps))

    def worded(text: str) -> Draft:
        return draft.with_task(instruction=f"{text} {draft.form}".strip())

    final, is_reworded = worded(say(random, "frame", task=request.strip())), False
    proof = await settings.prove(simulator, final)
    if settings.model and settings.rewords and (said := await reword(settings.model, request, random.getrandbits(30))):
        with suppress(Dropped):  # it gave the answer away
            await settings.prove(simulator, worded(said))
            final, is_reworded = worded(said), True
    faults = [*task.faults, *fired(drawn, proof)]
    effort = max(steps, draft.shape.count(">")) + len(faults)
    difficulty = "easy" if effort < 2 else "medium" if effort < 4 else "hard"
    difficulty = task.difficulty if task.difficulty and faults == task.faults else difficulty
    kept = final.with_task(faults=faults, difficulty=difficulty).task
    seen = [turn.observation.text for turn in proof.clean]
    mark = Mark(
        name=task.name,
        shape=draft.shape,
        problem=problem,
        content=digest(kept.model_dump(include={"checks", "solution", "faults"}), seen),
        difficulty=difficulty,
        faults=[fault.kind for fault in faults],
        used_model=proof.used_model,
        reworded=is_reworded,
    )
    return kept, mark
