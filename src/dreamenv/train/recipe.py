"""The recipe: which model, which data, and which stages."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import Record, Version
from dreamenv.core.world import bundled_worlds
from dreamenv.core.yamlfile import read_yaml
from dreamenv.models import EndpointModel
from dreamenv.models.embedded import POCKET

STAGES = ("cpt", "sft", "rl")


class Data(Record):
    traces: Path | None = None
    """By default the world's own."""
    world: Path | None = None
    """By default each recording's own start."""
    domain: str | None = None
    """Take only this domain's recordings from the file."""
    examples: int = Field(default=0, ge=0)
    """Without a world, how many other recordings of the same environment serve as examples."""
    turns: int | None = Field(default=None, gt=0)
    """Stop after this many turns to predict. Trajectories are taken in a seeded order."""

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_path(cls, data: Any) -> Any:
        return {"traces": data} if isinstance(data, str | Path) else data

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.traces or self.world):
            raise ValueError("should name 'traces', a 'world', or both")
        return self


class Endpoint(Record):
    """A teacher or a judge. Its key comes from the environment, never from the recipe."""

    model: str
    base_url: str

    @field_validator("base_url")
    @classmethod
    def _is_a_url(cls, base_url: str) -> str:
        try:
            EndpointModel("", base_url)
        except InputError as error:
            raise ValueError(str(error).rstrip(".")) from None
        return base_url


class Stage(Record):
    learning_rate: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    epochs: float = Field(default=1, gt=0, allow_inf_nan=False)
    batch: int = Field(default=1, gt=0)
    """For each update and process: packs of up to a window of tokens, or prompts in RL."""
    trainer: dict[str, JsonValue] = {}
    """Passed to transformers' TrainingArguments, or TRL's GRPOConfig, over the recipe's own."""


class Recorded(Stage):
    """A world model's stage, which learns from recordings."""

    data: list[Data] = Field(min_length=1)


class Cpt(Recorded):
    masking: bool = True
    documents: list[Path] = []


class Sft(Recorded):
    vary_templates: bool = True
    teacher: Endpoint | None = None
    judge: Endpoint | None = None
    candidates: int = Field(default=3, gt=0)
    threshold: float = Field(default=0.6, ge=0, le=1)

    @model_validator(mode="after")
    def _judges_a_teacher(self) -> Self:
        if self.judge and not self.teacher:
            raise ValueError("a judge grades a teacher's predictions, so name a teacher too")
        return self


class Gspo(Stage):
    judge: Endpoint | None = None
    samples: int = Field(default=8, ge=2)
    updates: int = Field(default=2, gt=0)
    """On each batch of samples. With one, GSPO and GRPO are the same."""
    max_tokens: int | None = Field(default=None, gt=0)
    """Of a sample. By default a third of the window."""
    temperature: float = Field(default=1.0, gt=0, allow_inf_nan=False)


class Rl(Gspo, Recorded):
    pass


class Training(Record):
    """What a world model's recipe and an agent's have in common."""

    version: Version = 1
    model: str | None = None
    """By default the embedded one."""
    revision: str | None = None
    output: Path
    lora_rank: int = Field(default=32, ge=0)
    """0 trains all the weights. An adapter that is trained further keeps its rank."""
    merge: bool = False
    """Write whole weights rather than an adapter, for servers that need them."""
    window: int | None = Field(default=None, ge=512)
    temperature: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """The trained model's default."""
    compile: bool = False
    seed: int = Field(default=0, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _has_a_stage(self) -> Self:
        if not self.stages:
            names = [name for name in STAGES if name in type(self).model_fields]
            raise ValueError(f"should have at least one of {', '.join(names)}")
        return self

    @property
    def stages(self) -> dict[str, Any]:
        return {name: stage for name in STAGES if (stage := getattr(self, name, None))}

    def placed_in(self, folder: Path) -> Self:
        """With its paths taken as relative to `folder`."""
        model = model_beside(folder, self.model)
        return self.model_copy(update={"output": beside(folder, self.output), "model": model})


class Recipe(Training):
    plain: bool | None = None
    cpt: Cpt | None = None
    sft: Sft | None = None
    rl: Rl | None = None

    def placed_in(self, folder: Path) -> Self:
        def placed(data: Data) -> Data:
            traces, world = data.traces and beside(folder, data.traces), data.world and world_beside(folder, data.world)
            return data.model_copy(update={"traces": traces, "world": world})

        changes = {}
        for name, stage in self.stages.items():
            documents = {"documents": [beside(folder, p) for p in stage.documents]} if isinstance(stage, Cpt) else {}
            changes[name] = stage.model_copy(update={"data": [placed(data) for data in stage.data], **documents})
        return super().placed_in(folder).model_copy(update=changes)


def read_recipe(path: Path) -> Recipe:
    """Its paths are relative to the file."""
    return read_yaml(Recipe, path).placed_in(path.parent)


def beside(folder: Path, name: Path) -> Path:
    return folder / os.path.expanduser(name)  # noqa: PTH111 (pathlib's raises for an unknown user)


def world_beside(folder: Path, world: Path) -> Path:
    is_bundled = str(world).lower() in bundled_worlds() and not beside(folder, world).is_file()
    return world if is_bundled else beside(folder, world)


def model_beside(folder: Path, name: str | None) -> str | None:
    is_folder = name and name != POCKET and beside(folder, Path(name)).is_dir()
    return str(beside(folder, Path(name)).resolve()) if name and is_folder else name
