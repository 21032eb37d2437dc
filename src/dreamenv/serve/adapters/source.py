"""A world and its models as a framework's config file names them."""

from functools import cache

from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Model
from dreamenv.core.trajectory import Record
from dreamenv.evaluate.judge import judge_model
from dreamenv.serve.adapters.task_episode import TaskEpisode
from dreamenv.simulate.simulator import Simulator, load


class Source(Record):
    """The command line's options of the same names. They are opened once in a process, and its episodes share them."""

    world: str
    model: str | None = None
    base_url: str | None = None
    store: str | None = None
    judge_model: str | None = None
    judge_base_url: str | None = None

    def open(self) -> Simulator:
        return _world(self.world, self.model, self.base_url, self.store)

    def begin(self, task: str | None, seed: int) -> TaskEpisode:
        return TaskEpisode(self.open(), task, seed, _judge(self.judge_model, self.judge_base_url))


@cache
def _world(world: str, model: str | None, base_url: str | None, store: str | None) -> Simulator:
    return load(world, model, base_url=base_url, store=store)


@cache
def _judge(name: str | None, base_url: str | None) -> Model | None:
    if bool(name) != bool(base_url):
        raise InputError("A judge needs both judge_model and judge_base_url.")
    return judge_model(name, base_url, temperature=0) if name and base_url else None
