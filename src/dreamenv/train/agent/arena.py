"""The worlds that an agent is trained in. Each is checked first, and then loaded only while it is in use."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from dreamenv.agents.rollout.plan import Entry, name_worlds, require_tasks, survey
from dreamenv.models import open_model
from dreamenv.simulate.simulator import Simulator, load
from dreamenv.simulate.store import Store
from dreamenv.train.agent.recipe import AgentRecipe
from dreamenv.train.rewards import open_judge

LOADED = 64


class Problem(NamedTuple):
    world: str
    task: str
    seed: int


class Arena:
    def __init__(self, recipe: AgentRecipe, report: Callable[[str], None]) -> None:
        settings = recipe.world_model.model_dump(exclude_unset=True)
        self.model = open_model(settings.pop("model", None), **settings)
        self.judge = open_judge(recipe.rl.judge).model if recipe.rl and recipe.rl.judge else None
        self.entries: dict[str, Entry] = {}
        paths = name_worlds(recipe.worlds)
        for name, path in paths.items():
            self.entries[name], declared = survey(name, path, self.model, self.judge, recipe.tasks)
            report(f"Checked {len(self.entries)} of {len(paths)} worlds")
        require_tasks(recipe.tasks, [*self.entries.values()], declared)
        self._store = Store()
        self.world = lru_cache(LOADED)(self._load)

    def keep_answers_in(self, store: Store) -> None:
        self._store.close()
        self._store = store
        self.world.cache_clear()

    def problems(self, seeds: range) -> Iterator[Problem]:
        for name, entry in self.entries.items():
            yield from (Problem(name, task, seed) for task in entry.tasks for seed in seeds)

    async def aclose(self) -> None:
        self._store.close()
        await self.model.aclose()
        if self.judge:
            await self.judge.aclose()

    def _load(self, name: str) -> Simulator:
        return load(self.entries[name].path, self.model, store=self._store)
