"""The model being trained: where it starts, and how it is spoken to."""

from dataclasses import dataclass
from typing import Any, Self

import peft
import torch
import transformers

from dreamenv.core.errors import InputError
from dreamenv.models.attention import stack_query_heads
from dreamenv.models.embedded import cannot_load, locate
from dreamenv.models.settings import Settings
from dreamenv.models.tokens import Encoder
from dreamenv.models.weights import Weights, best_device
from dreamenv.simulate.prompt import room_in
from dreamenv.train.attention import attend_and_learn
from dreamenv.train.packs import can_branch
from dreamenv.train.recipe import Recipe, Training

USUAL_WINDOW = 8192


@dataclass(frozen=True)
class Student:
    recipe: Training
    weights: Weights
    encoder: Encoder
    window: int
    plain: bool
    branching: bool

    @classmethod
    def open(cls, recipe: Training, name: str | None, revision: str | None) -> Self:
        try:
            weights = Weights.find(*locate(name, revision))
            config = transformers.AutoConfig.from_pretrained(
                weights.base, revision=weights.revision, trust_remote_code=False
            )
            encoder = Encoder(weights.tokenizer())
        except (OSError, ValueError) as error:
            raise InputError(cannot_load(name, error)) from None
        longest = config.get_text_config().max_position_embeddings
        window = recipe.window or weights.settings.window or min(longest, USUAL_WINDOW)
        if window > longest:
            raise InputError(f"window: the model takes at most {longest} tokens, not {window}.")
        plain = not encoder.reasons if weights.settings.plain is None else weights.settings.plain
        plain = _is_plain(recipe, plain) if isinstance(recipe, Recipe) else plain
        return cls(recipe, weights, encoder, window, plain, can_branch(config))

    @property
    def room(self) -> int:
        return room_in(self.window)

    @property
    def end(self) -> int:
        return int(self.encoder.tokenizer.eos_token_id)

    @property
    def settings(self) -> Settings:
        """How the trained model is to be run."""
        own = {"window": self.window, "plain": self.plain, "temperature": self.recipe.temperature}
        return self.weights.settings.model_copy(update={name: v for name, v in own.items() if v is not None})

    def network(self, bfloat16: bool, compiled: bool = False) -> Any:
        """What learns is kept in float32, even where the rest is in bfloat16."""
        rank, device = self.recipe.lora_rank, best_device()
        transformers.set_seed(self.recipe.seed)
        network = self.weights.network("bfloat16" if rank and bfloat16 else "float32", merge=not rank)
        if not rank:
            network.requires_grad_()
        elif not self.weights.adapter:
            config = peft.LoraConfig(r=rank, lora_alpha=rank, target_modules="all-linear", task_type="CAUSAL_LM")
            network = peft.get_peft_model(network, config, revision=self.weights.revision)
        base = network.get_base_model() if rank else network
        if device == "cpu":
            stack_query_heads(base, "stacked-learning", attend_and_learn)
        for module in network.modules():
            if isinstance(module, peft.tuners.lora.LoraLayer):
                module.cast_input_dtype_enabled = False  # autocast would only cast it back
            if compiled and type(module).__name__ in base._no_split_modules:
                module.compile(dynamic=True)
        return network


def _is_plain(recipe: Recipe, by_default: bool) -> bool:
    teacher = recipe.sft and recipe.sft.teacher
    plain = by_default and not teacher if recipe.plain is None else recipe.plain
    if recipe.sft and plain == bool(teacher):
        raise InputError(
            "sft: a teacher's reasoning cannot be taught to a plain model. Drop one of the two."
            if plain
            else "sft: a model that reasons needs a teacher. Name one, or train it as a plain model."
        )
    return plain


def activation_dtype(network: Any) -> torch.dtype:
    dtype: torch.dtype = network.get_input_embeddings().weight.dtype
    return dtype
