"""A stage's `trainer` settings, which go to transformers or TRL."""

import copy
from dataclasses import fields
from typing import Any, get_args

import transformers
from pydantic import TypeAdapter, ValidationError

from dreamenv.core.errors import InputError, near_miss
from dreamenv.train.recipe import Gspo, Stage

_OURS = {"output_dir": "output", "per_device_train_batch_size": "batch"}
"""Resuming and packing depend on these. Each has its field in the recipe."""
_SCALARS = {bool, int, float, type(None)}


def overrides(name: str, stage: Stage) -> dict[str, Any]:
    """Checked before any stage runs, so that a slip in the last one does not show only days later."""
    types: dict[str, Any] = {field.name: field.type for field in fields(_kind(stage)) if field.init}
    given = copy.deepcopy(stage.trainer)  # transformers writes into the nested ones
    for key, value in given.items():
        if key not in types:
            raise InputError(f"{name}.trainer: {_kind(stage).__name__} has no '{key}'.{near_miss(key, types)}")
        if key in _OURS and (key == "output_dir" or not isinstance(stage, Gspo)):
            raise InputError(f"{name}.trainer: '{key}' cannot be set. Use the recipe's '{_OURS[key]}'.")
        if isinstance(value, str) and set(get_args(types[key]) or [types[key]]) <= _SCALARS:  # YAML reads 1e-8 as text
            try:
                given[key] = TypeAdapter(types[key]).validate_python(value)
            except ValidationError as error:
                raise InputError(f"{name}.trainer.{key}: {error.errors()[0]['msg']}.") from None
    return given


def settings_of(name: str, stage: Stage, defaults: dict[str, Any]) -> Any:
    try:
        return _kind(stage)(**defaults | overrides(name, stage))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}.trainer: {str(error).strip().rstrip('.')}.") from None


def _kind(stage: Stage) -> Any:
    if not isinstance(stage, Gspo):
        return transformers.TrainingArguments
    from trl.trainer.grpo_config import GRPOConfig

    return GRPOConfig
