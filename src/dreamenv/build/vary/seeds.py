"""What worlds are varied from: world files, bundled worlds and logs."""

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from dreamenv.build.from_traces import from_traces
from dreamenv.core.errors import InputError, NoUsableReply
from dreamenv.core.files import read_text
from dreamenv.core.protocols import Model
from dreamenv.core.trajectory import Action, Observation, Trajectory
from dreamenv.core.world import World, bundled_worlds, find_world
from dreamenv.domains import NAMES, Domain, find_domain
from dreamenv.models import ScriptedModel
from dreamenv.record.logs import find_files
from dreamenv.record.secrets import mask
from dreamenv.simulate.history import History
from dreamenv.simulate.pipeline import Pipeline
from dreamenv.simulate.simulator import Simulator, load
from dreamenv.simulate.store import Store


@dataclass(frozen=True)
class Seed:
    name: str
    text: str
    """The world and its recordings as one JSON document, so that a renaming reaches all of it alike."""
    folder: Path
    """Where its worlds will be written. Its paths are relative to that."""
    inputs: tuple[Path, ...] = ()

    def open(self, text: str, model: Model | None = None, store: Store | None = None) -> Simulator:
        """The world that `text`, its own or a renaming of it, describes."""
        data = json.loads(text)
        world, runs = World.model_validate(data["world"]), [Trajectory.model_validate(run) for run in data["runs"]]
        return simulate(world, find_domain(world.domain, self.folder), runs, self.folder, model, store)


class _Unaided(Pipeline):
    async def answer(self, history: History, action: Action, seed: int) -> Observation:
        if established := self.established(history, action):
            return established
        raise NoUsableReply("Only a model could answer.")


def simulate(
    world: World, domain: Domain, runs: Sequence[Trajectory], folder: Path, model: Model | None, store: Store | None
) -> Simulator:
    """With no model, a step that is not known raises `NoUsableReply`."""
    template, kind = folder / world.prompt if world.prompt else domain.prompt, Pipeline if model else _Unaided
    return Simulator(kind(world, domain, runs, template, model or ScriptedModel(), store or Store(None)))


def read_seeds(names: Sequence[str], folder: Path, domain: Domain | None, warn: Callable[[str], None]) -> list[Seed]:
    """Each world is a seed, and all the logs together are one. `domain` is the logs'."""
    names = [seed for name in names for seed in (_is_log(Path(name)) and _worlds_in(Path(name))) or [name]]
    logs = [Path(name) for name in names if _is_log(Path(name))]
    if domain and not logs:
        raise InputError("--domain chooses among recordings, and no log was given. Drop it.")
    seeds = [_from_world(name, folder) for name in names if not _is_log(Path(name))]
    seeds += _from_logs(logs, folder, domain, warn) if logs else []
    return list({seed.text: seed for seed in seeds}.values())


def _worlds_in(folder: Path) -> list[str]:
    """A folder of logs may hold other YAML."""
    return [str(path) for path in sorted(folder.glob("*.y*ml")) if re.search(r"(?m)^domain:", read_text(path))]


def _is_log(path: Path) -> bool:
    if path.is_dir():
        return str(path).lower() not in bundled_worlds()
    return path.exists() and path.suffix.lower() not in (".yaml", ".yml")


def _from_world(name: str, folder: Path) -> Seed:
    pipeline = load(path := find_world(name), ScriptedModel()).pipeline
    world = pipeline.world
    if world.database:
        raise InputError(f"{path}: a world with a database cannot be varied. `dreamenv world invent` makes more.")
    paths = {"prompt": world.prompt, "domain": None if world.domain.lower() in NAMES else world.domain}
    moved = {
        field: os.path.relpath((path.parent / to).resolve(), folder.resolve()) for field, to in paths.items() if to
    }
    inputs = (path, *(path.parent / traces for traces in world.traces))
    return Seed(name, _text(world.model_copy(update=moved), pipeline.recordings.runs), folder, inputs)


def _from_logs(logs: Sequence[Path], folder: Path, domain: Domain | None, warn: Callable[[str], None]) -> list[Seed]:
    with TemporaryDirectory() as scratch:
        from_traces(logs, target := Path(scratch, "world.yaml"), domain, warn)
        pipeline = load(target, ScriptedModel()).pipeline
    world, runs, inputs = pipeline.world, pipeline.recordings.runs, tuple(find_files(logs))
    if 2 * len(pipeline.recordings.trusted) > len(runs) or world.files is not None or world.state is not None:
        return [Seed(str(logs[0]), _text(world, runs), folder, inputs)]
    # Whatever state a run began in, it is a true account of a world that starts there.
    warn("Most recordings are not known to share a start, so each is a seed of its own.")
    seeds = []
    for number, run in enumerate(runs, 1):
        if run.screen or not pipeline.domain.shows_screen(2):
            own = world.model_copy(update={"screen": run.screen, "shared_start": True, "suggestions": []})
            text = _text(own, [run.model_copy(update={"from_start": True})])
            seeds.append(Seed(f"{logs[0]}, run {number}", text, folder, inputs))
    return seeds


def _text(world: World, runs: Sequence[Trajectory]) -> str:
    # A GUI world's goal is one task's, and its variants have others.
    fields = world.model_dump(exclude_defaults=True, by_alias=True, exclude={"traces", "task"})
    recorded = [run.model_dump(exclude_defaults=True, exclude={"meta"}) for run in runs]
    # All at once, so that a secret is masked alike in the state, the recordings and the tasks.
    whole, _ = mask(Trajectory(domain=world.domain, turns=[], meta={"world": fields, "runs": [*recorded]}))
    return json.dumps(whole.meta, ensure_ascii=False)
