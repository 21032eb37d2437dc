"""Loading a world with its domain, recordings and model."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from dreamenv.core.errors import InputError
from dreamenv.core.files import validate
from dreamenv.core.protocols import Model
from dreamenv.core.trajectory import Trajectory, read_trajectories
from dreamenv.core.world import Tool, World, find_world
from dreamenv.core.yamlfile import place_in, read_yaml
from dreamenv.domains import NAMES, Domain, find_domain
from dreamenv.models import open_model
from dreamenv.simulate.blocking import Episode, wait
from dreamenv.simulate.episode import AsyncEpisode
from dreamenv.simulate.faults import Declared, check_fault, offered
from dreamenv.simulate.library import Library
from dreamenv.simulate.pipeline import Pipeline
from dreamenv.simulate.store import Store
from dreamenv.simulate.task_check import check_task


class Simulator:
    """A loaded world. Its episodes with the same seed get the same answers."""

    def __init__(self, pipeline: Pipeline, files: Sequence[Path] = ()) -> None:
        self.pipeline = pipeline
        self.files = files
        """Those that it was loaded from, the world's own first."""
        self.world, self.domain, self.model = pipeline.world, pipeline.domain, pipeline.model

    @property
    def tools(self) -> list[Tool]:
        """As an agent should be given them under the world's faults. An episode with other faults has its own."""
        return offered(self.domain, self.pipeline.setting.tools, self.world.faults)

    def episode(self, seed: int = 0, *, faults: Iterable[Declared] | None = None, instructions: str = "") -> Episode:
        """`faults` replace the world's, and `instructions` add to the world's."""
        return Episode(self.async_episode(seed, faults=faults, instructions=instructions))

    def async_episode(
        self, seed: int = 0, *, faults: Iterable[Declared] | None = None, instructions: str = ""
    ) -> AsyncEpisode:
        return AsyncEpisode(self.pipeline, seed, self.world.faults if faults is None else faults, instructions)

    def resume(self, path: str | Path) -> Episode:
        return Episode(self.async_resume(path))

    def async_resume(self, path: str | Path) -> AsyncEpisode:
        """The episode that `save` wrote, ready for its next step. The model is not asked."""
        saved = list(read_trajectories(Path(path)))
        if len(saved) != 1 or not isinstance(seed := saved[0].meta.get("seed"), int):
            raise InputError(f"{path}: is not one saved episode.")
        if saved[0].meta.get("world") != self.pipeline.content:
            raise InputError(f"{path}: was saved in another world, or before this one was edited. Load that world.")
        faults, instructions = saved[0].meta.get("faults", []), saved[0].meta.get("instructions", "")
        if not (isinstance(faults, list) and isinstance(instructions, str)):
            raise InputError(f"{path}: its 'faults' should be a list, and its 'instructions' text.")
        try:
            episode = self.async_episode(seed, faults=faults, instructions=instructions)
            for turn in saved[0].turns:
                episode.observe(turn.action, turn.observation)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return episode

    async def aclose(self) -> None:
        await self.model.aclose()
        self.pipeline.store.close()

    def close(self) -> None:
        wait(self.aclose())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load(
    world: str | Path | World,
    model: Model | str | None = None,
    *,
    base_url: str | None = None,
    store: Store | str | Path | None = None,
    domain: Domain | None = None,
) -> Simulator:
    """Open a world file, a bundled world or a `World`. Nothing is downloaded or contacted until a step needs it."""
    path = None
    if not isinstance(world, World):
        path = find_world(world)
        world = read_yaml(World, path)
    folder = path.parent if path else Path()
    with _blaming(path, "domain"):
        domain = domain or find_domain(world.domain, folder)
    if domain.shows_screen(1) and not domain.first_screen(world):
        with _blaming(path, "domain"):
            raise InputError(f"a world in the {domain.name} domain needs its first screen. Add 'screen:'.")
    actions = {"suggestions": world.suggestions, "demonstrations": [shown.action for shown in world.demonstrations]}
    for field, values in actions.items():
        for index, value in enumerate(values):
            with _blaming(path, field, index):
                domain.action(value)
    runs: list[Trajectory] = []
    for index, name in enumerate(world.traces):
        with _blaming(path, "traces", index):
            runs += read_runs(folder / name, domain)
    tools = {tool.name: tool for tool in world.tools or domain.tools}
    for index, fault in enumerate(world.faults):
        with _blaming(path, "faults", index):
            check_fault(fault, domain, tools)
    for index, task in enumerate(world.tasks):
        with _blaming(path, "tasks", index):
            check_task(task, world, domain, tools)
    with _blaming(path, "database"):
        library = Library(folder / world.database, world) if world.database else None
    if model is None or isinstance(model, str):
        model = open_model(model, base_url)
    template = folder / world.prompt if world.prompt else domain.prompt
    store = store if isinstance(store, Store) else Store(Path(store) if store else None)
    files = [path, *(folder / name for name in (*world.traces, world.prompt, world.database) if name)]
    if world.domain.lower() not in NAMES:
        files += [folder / world.domain, domain.prompt]
    return Simulator(Pipeline(world, domain, runs, template, model, store, library), [*filter(None, files)])


def start_of(run: Trajectory) -> World:
    """The world that a recording began in, as far as it says."""
    start = validate(World, run.meta.get("start") or {"domain": run.domain}, "the recording's start")
    return start.model_copy(update={"screen": run.screen, "task": run.task or start.task})


def load_start(run: Trajectory, model: Model, traces: Sequence[Trajectory] = (), same_start: bool = False) -> Simulator:
    """Without `same_start`, the `traces` serve the recording's world as examples only."""
    if run.domain not in NAMES:
        raise InputError(f"the recording is from a domain of its own, {run.domain}, so it needs its world file.")
    domain = find_domain(run.domain)
    world = start_of(run).model_copy(update={"shared_start": same_start})
    return Simulator(Pipeline(world, domain, traces, domain.prompt, model, Store(None)))


def read_runs(path: Path, domain: Domain) -> Iterator[Trajectory]:
    for number, run in enumerate(read_trajectories(path), 1):
        try:
            if run.domain.lower() != domain.name and not (domain.calls_tools and run.domain == "mcp"):
                raise InputError(f"it is from the {run.domain} domain, not {domain.name}.")
            turns = [
                turn.model_copy(update={"action": domain.action(turn.action)}) for turn in run.without_faults().turns
            ]
        except InputError as error:
            raise InputError(f"{path}: trajectory {number}: {error}") from None
        yield run.model_copy(update={"turns": turns})


@contextmanager
def _blaming(path: Path | None, *location: str | int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place_in(path, location) if path else location[0]}: {error}") from None
