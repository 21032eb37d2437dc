"""CPT and SFT: next-token loss on packs, with transformers' Trainer."""

import math
import random
from collections.abc import Sequence
from typing import Any

import torch
from transformers import Trainer

from dreamenv.train.overrides import settings_of
from dreamenv.train.packs import Pack, logits
from dreamenv.train.prepare import Rows
from dreamenv.train.recipe import Stage
from dreamenv.train.sharding import ShardingTrainer
from dreamenv.train.student import Student, activation_dtype

SORTED_TOGETHER = 32
"""Rounds whose packs are matched by length, so that no process waits long for another."""


class PackTrainer(ShardingTrainer):
    loss_is_scaled_for_ga = True

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        """The mean over all the labels of an update, across its packs and processes."""
        labels = inputs["shift_labels"]
        rows = logits(model, inputs["pack"], labels.device, activation_dtype(self.model))
        total = torch.nn.functional.cross_entropy(rows, labels, reduction="sum")
        return total * self.accelerator.num_processes / num_items_in_batch


def supervised_trainer(student: Student, name: str, stage: Stage, rows: Rows, arguments: dict[str, Any]) -> Trainer:
    own = {
        "per_device_train_batch_size": 1,
        "gradient_accumulation_steps": stage.batch,
        "num_train_epochs": 1,
        "train_sampling_strategy": "sequential",
        "remove_unused_columns": False,
    }
    settings = settings_of(name, stage, arguments | own)

    def collate(indexes: list[int]) -> dict[str, Any]:
        [packed] = (Pack(**rows[index]) for index in indexes)
        labels = torch.tensor(packed.labels)
        return {"pack": packed, "labels": labels, "shift_labels": labels}  # Trainer counts these, unshifted

    order = schedule(rows.counts["sizes"], stage.epochs, settings.world_size, student.recipe.seed)
    if len(order) <= settings.world_size * settings.gradient_accumulation_steps:
        settings.warmup_steps = 0  # warming up begins at a rate of 0, so the only update would teach nothing
    trainer = PackTrainer(student.network(settings.bf16, student.recipe.compile), settings, collate, order)
    trainer.model_accepts_loss_kwargs = True
    return trainer


def schedule(sizes: Sequence[int], epochs: float, processes: int, seed: int) -> list[int]:
    """The order of the packs in the whole run."""
    chance = random.Random(seed)
    order = [index for _ in range(math.ceil(epochs)) for index in chance.sample(range(len(sizes)), len(sizes))]
    del order[math.ceil(epochs * len(sizes)) :]
    matched = []
    for start in range(0, len(order), SORTED_TOGETHER * processes):
        span = sorted(order[start : start + SORTED_TOGETHER * processes], key=sizes.__getitem__)
        rounds = [span[first : first + processes] for first in range(0, len(span), processes)]
        matched += [index for packs in chance.sample(rounds, len(rounds)) for index in packs]
    return matched
