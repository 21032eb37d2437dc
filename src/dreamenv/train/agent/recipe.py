"""An agent's recipe: which policy, which worlds, and which stages."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from dreamenv.models import Settings
from dreamenv.models.embedded import STOCK_MODEL
from dreamenv.train.recipe import Gspo, Stage, Training, beside, model_beside, world_beside


class WorldModel(Settings):
    """What answers the steps that a world does not know. Its key comes from the environment."""

    model: str | None = None
    base_url: str | None = None


class Start(Stage):
    rollouts: list[Path] = []
    """Files of attempts at the worlds' tasks. Only the successes are learnt."""
    solutions: bool = False

    @model_validator(mode="after")
    def _has_something_to_learn(self) -> Self:
        if not (self.rollouts or self.solutions):
            raise ValueError("should name 'rollouts', say 'solutions: true', or both")
        return self


class Practice(Gspo):
    seeds: int = Field(default=1, gt=0)
    """For each task. A task and a seed make one group of `samples` attempts."""
    observation_weight: float = Field(default=0, ge=0, allow_inf_nan=False)


class AgentRecipe(Training):
    model: str = STOCK_MODEL
    worlds: list[Path] = Field(min_length=1)
    tasks: list[str] = []
    """By default all."""
    world_model: WorldModel = WorldModel()
    calls: Literal["text", "native"] = "text"
    """As the agent will be run: here it writes its actions as text, and at an endpoint it calls tools natively."""
    sft: Start | None = None
    rl: Practice | None = None

    def placed_in(self, folder: Path) -> Self:
        model = self.world_model.model if self.world_model.base_url else model_beside(folder, self.world_model.model)
        changes: dict[str, object] = {
            "worlds": [world_beside(folder, world) for world in self.worlds],
            "world_model": self.world_model.model_copy(update={"model": model}),
        }
        if self.sft:
            changes["sft"] = self.sft.model_copy(update={"rollouts": [beside(folder, p) for p in self.sft.rollouts]})
        return super().placed_in(folder).model_copy(update=changes)
