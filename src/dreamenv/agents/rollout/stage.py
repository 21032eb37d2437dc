"""Where attempts are made: in this process, or in each of Ray's workers."""

from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakValueDictionary

from pydantic import JsonValue

from dreamenv.agents.attempt import attempt
from dreamenv.agents.players import Briefing, Player
from dreamenv.agents.rollout.plan import Job, Scene, task_setups
from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Environment, Model
from dreamenv.core.trajectory import Trajectory, digest
from dreamenv.simulate.simulator import Simulator, load
from dreamenv.simulate.store import Store


@dataclass(frozen=True)
class Cast:
    agent: Player
    model: Model
    judge: Model | None

    async def aclose(self) -> None:
        await self.agent.aclose()
        await self.model.aclose()
        if self.judge:
            await self.judge.aclose()


class Stage:
    """A world stays loaded while one of its scenes is open."""

    def __init__(self, cast: Cast, store: Store) -> None:
        self._cast, self._store = cast, store
        self._open: dict[tuple[str, int], Simulator] = {}
        self._loaded: WeakValueDictionary[Path, Simulator] = WeakValueDictionary()

    def open(self, scene: Scene, path: Path) -> Simulator:
        if not (world := self._loaded.get(path)):
            world = load(path, self._cast.model, store=self._store)
            if not scene.world.tasks.items() <= task_setups(world).items():
                raise InputError(
                    f"{scene.world.path}: is not as it was when the run began. It was edited, or a Ray worker has"
                    " another dreamenv or other weights."
                )
        self._open[scene.key] = self._loaded[path] = world
        return world

    async def attempt(self, job: Job) -> Trajectory:
        scene, seed = job.scene, agent_seed(job.scene.seed, job.member)
        world = self._open.get(scene.key) or self.open(scene, scene.world.path)
        agent = _Reseeded(self._cast.agent, seed)
        run = await attempt(agent, world, job.task, scene.seed, judge=self._cast.judge, name=scene.world.name)
        group = digest(scene.world.name, job.task, scene.seed)
        own = {"group": group, "member": job.member, "agent_seed": seed, "setup": scene.world.tasks[job.task]}
        return run.model_copy(update={"meta": {**run.meta, **own}})

    async def leave(self, scene: Scene) -> None:
        self._open.pop(scene.key, None)


def agent_seed(seed: int, member: int) -> int:
    """The first member is the attempt that `stress` would make."""
    return int(digest(seed, member), 16) % 2**31 if member else seed


@dataclass(frozen=True)
class _Reseeded:
    player: Player
    seed: int

    def identity(self) -> JsonValue:
        return self.player.identity()

    async def play(self, briefing: Briefing, environment: Environment) -> str:
        return await self.player.play(replace(briefing, seed=self.seed), environment)

    async def aclose(self) -> None:
        pass
