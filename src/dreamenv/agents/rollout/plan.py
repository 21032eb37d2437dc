"""What a run is to do. Each world is checked and let go, so that any number of them can be planned."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.protocols import Model
from dreamenv.core.trajectory import digest
from dreamenv.core.world import bundled_worlds, find_world
from dreamenv.evaluate.verify import require_judge
from dreamenv.simulate.pipeline import scope_of
from dreamenv.simulate.simulator import Simulator, load


@dataclass(frozen=True)
class Entry:
    """One world of the run."""

    name: str
    files: Sequence[Path]
    """Its own, and then those that it names."""
    setup: str
    """Names the world's content, its prompts and its model."""
    tasks: Mapping[str, str]
    """For each chosen task, a name for all that bears on its attempts, except the agent and the judge."""

    @property
    def path(self) -> Path:
        return self.files[0]


@dataclass(frozen=True)
class Scene:
    """A world and a seed. Its attempts share their answers, whatever their task."""

    world: Entry
    seed: int

    @property
    def key(self) -> tuple[str, int]:
        return self.world.name, self.seed

    @property
    def scope(self) -> str:
        return scope_of(self.world.setup, self.seed)


@dataclass(frozen=True)
class Job:
    scene: Scene
    task: str
    member: int
    tries: int = 0
    """That have failed so far."""


def name_worlds(given: Iterable[str | Path]) -> dict[str, Path]:
    """Each is named after its file, and after its folder too where files have the same name."""
    paths: dict[Path, Path] = {}
    for name in given:
        found = [path for path in sorted(Path(name).glob("[!.]*")) if path.suffix.lower() in (".yaml", ".yml")]
        if Path(name).is_dir() and not found and str(name).lower() not in bundled_worlds():
            raise InputError(f"{name}: holds no world files. They end in .yaml, and subfolders are not searched.")
        for path in found or [find_world(name)]:
            paths.setdefault(path.resolve(), path)
    stems = Counter(path.stem for path in paths.values())
    named: dict[str, Path] = {}
    for whole, path in paths.items():
        name = path.stem if stems[path.stem] == 1 else f"{whole.parent.name}/{path.stem}"
        if named.setdefault(name, path) != path:
            raise InputError(f"{named[name]} and {path} would both be called '{name}'. Rename one.")
    if not named:
        raise InputError("Name at least one world.")
    return named


def survey(name: str, path: Path, model: Model, judge: Model | None, wanted: Sequence[str]) -> tuple[Entry, set[str]]:
    """The world's entry, and the names of all its tasks."""
    world = load(path, model)
    world.pipeline.store.close()
    if not (world.world.tasks or wanted):
        raise InputError(f"{path}: has no tasks, so there is nothing to attempt. Add 'tasks:'.")
    setups = task_setups(world)
    chosen = [task for task in world.world.tasks if task.name in wanted or not wanted]
    for task in chosen:
        require_judge(task, judge)
    entry = Entry(name, world.files, world.pipeline.setup, {task.name: setups[task.name] for task in chosen})
    return entry, set(setups)


def task_setups(world: Simulator) -> dict[str, str]:
    shared = world.pipeline.setup, [fault.written() for fault in world.world.faults]
    return {
        task.name: digest(shared, task.model_dump(mode="json", exclude={"solution", "difficulty"}))
        for task in world.world.tasks
    }


def require_tasks(wanted: Sequence[str], entries: Sequence[Entry], examples: Iterable[str]) -> None:
    for name in wanted:
        if not any(name in entry.tasks for entry in entries):
            listed = f" The last world has: {', '.join(sorted(examples)[:10]) or 'none'}."
            raise InputError(f"No world has a task '{name}'.{near_miss(name, examples)}{listed}")
