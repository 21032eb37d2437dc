"""A trained model in Hugging Face's layout, with its card and the settings that it was trained for."""

import shutil
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from dreamenv.core.files import write_text
from dreamenv.core.yamlfile import dump_yaml
from dreamenv.models.settings import DEFAULTS_FILE
from dreamenv.models.weights import Weights
from dreamenv.train.student import Student

ADAPTER = "adapter_model.safetensors"
MODEL_FILES = (
    ADAPTER,
    "adapter_config.json",
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "model.safetensors.index.json",
    "model-?????-of-?????.safetensors",
)
"""Those of an earlier result that would be loaded along with a new one of another kind."""


def save_stage(trainer: Any, student: Student, folder: Path) -> None:
    """Every process calls this, since each may hold a part of the weights."""
    trainer.save_model(str(folder))
    if trainer.is_world_process_zero():
        (folder / "training_args.bin").unlink(missing_ok=True)  # a pickle, and it holds this machine's paths
        student.encoder.tokenizer.save_pretrained(folder)


def publish(student: Student, stage: Path, folder: Path) -> None:
    """The last stage's model as the recipe's result. An adapter is halved in size, by keeping it in bfloat16."""
    for old in [path for pattern in MODEL_FILES for path in folder.glob(pattern)]:
        old.unlink()
    weights = Weights.find(str(stage), None)
    if weights.adapter and student.recipe.merge:
        weights.network("auto").save_pretrained(folder)
    for file in stage.iterdir():
        if file.is_file() and not (student.recipe.merge and file.name.startswith("adapter_")):
            shutil.copyfile(file, folder / file.name)
    if weights.adapter and not student.recipe.merge:
        tensors = {
            name: tensor.to(torch.bfloat16) for name, tensor in safetensors.torch.load_file(stage / ADAPTER).items()
        }
        safetensors.torch.save_file(tensors, folder / ADAPTER, {"format": "pt"})


def write_card(student: Student, kind: str, title: str, story: list[str], folder: Path) -> None:
    """`student` is the model that the run started from, and `story` goes on from its name."""
    base = student.weights.base
    is_folder = Path(base).is_dir()
    facts = {"pipeline_tag": "text-generation", "tags": ["dreamenv", kind]}
    head = f"---\n{dump_yaml(facts if is_folder else {'base_model': base, **facts})}---\n\n# {title}\n\n"
    name = f"`{Path(base).name if is_folder else base}`, "
    write_text(folder / "README.md", [head, name, *(f"{line}\n" for line in story)])
    settings = student.settings.model_dump_json(exclude_unset=True)
    write_text(folder / DEFAULTS_FILE, [f'{{"version": 1, "settings": {settings}}}\n'])


def describe(student: Student, stages: dict[str, Any], folder: Path) -> None:
    """A world model's card. `stages` holds the counts of each stage so far."""
    rows = [
        f"| {name} | {', '.join(f'{domain} {turns:,}' for domain, turns in sorted(counts['turns'].items()))}"
        f" | {counts['tokens']:,} |"
        for name, counts in stages.items()
    ]
    story = [
        "trained with dreamenv to predict what an environment returns for an agent's action."
        " It may repeat anything in the recordings that it was trained on.\n",
        "    dreamenv play WORLD --model FOLDER\n",
        f"It answers {'directly, with no reasoning or tags' if student.plain else 'with reasoning, then in tags'},"
        f" in a window of {student.window:,} tokens. Measure it on your own environment with `dreamenv fidelity`.\n",
        "| Stage | Turns | Tokens an epoch |\n|---|---|---|",
        *rows,
    ]
    write_card(student, "world-model", "A language world model", story, folder)
