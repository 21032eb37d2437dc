"""GSPO on TRL, with each prompt computed once for all of its samples."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from datasets import Dataset  # type: ignore[import-untyped]
from transformers import DynamicCache
from trl.models.utils import unwrap_model_for_generation
from trl.trainer.grpo_trainer import GRPOTrainer

from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Case, Reply, Request
from dreamenv.simulate.blocking import wait
from dreamenv.train.overrides import settings_of
from dreamenv.train.packs import Pack, Sample, can_branch, logits, pack
from dreamenv.train.prepare import Rows
from dreamenv.train.recipe import Gspo, Rl
from dreamenv.train.rewards import Reward
from dreamenv.train.sharding import ShardingTrainer
from dreamenv.train.student import Student, activation_dtype

GSPO = {
    "importance_sampling_level": "sequence",
    "loss_type": "grpo",
    "beta": 0.0,
    "epsilon": 3e-4,
    "epsilon_high": 4e-4,
}


class PackedTrainer(GRPOTrainer, ShardingTrainer):
    model: Any

    def _send_telemetry(self) -> None:
        """TRL would report each run to Hugging Face."""

    def read(self, model: Any, packed: Pack) -> tuple[torch.Tensor, torch.Tensor]:
        """Each label's log-probability, and the entropy where it was drawn."""
        with self.accelerator.autocast():
            rows = logits(model, packed, self.accelerator.device, activation_dtype(self.model))
        rows = (rows / self.temperature).log_softmax(-1)
        chosen = rows.gather(1, torch.tensor(packed.labels, device=rows.device)[:, None])[:, 0]
        return chosen, torch.special.entr(rows.detach().exp()).sum(-1)


class SharedPromptTrainer(PackedTrainer):
    """A prompt in its data set is the number of a row, whose tokens are already those of simulation."""

    rows: Rows

    def _tokenize_prompts(self, prompts: list[str]) -> tuple[list[list[int]], None]:
        return [self.rows[int(number)]["prompt"] for number in prompts], None

    def _generate_single_turn(self, prompt_ids: list[list[int]], images: Any, num_generations: int) -> Any:
        if self.use_vllm or self.is_fsdp_enabled or self.is_deepspeed_enabled:  # these keep their processes in step
            with self.accelerator.autocast():
                return super()._generate_single_turn(prompt_ids, images, num_generations)  # type: ignore[no-untyped-call]
        options: dict[str, Any] = {"generation_kwargs": self.generation_kwargs}
        with unwrap_model_for_generation(self.model_wrapped, self.accelerator, **options) as network, torch.no_grad():
            groups = [self._sample(network, prompt, len(list(same))) for prompt, same in groupby(prompt_ids)]
        return [completion for group in groups for completion in group], None, None

    def _sample(self, network: Any, prompt: list[int], count: int) -> list[list[int]]:
        tokens, cache = torch.tensor([prompt], device=self.accelerator.device), DynamicCache(config=network.config)
        with self.accelerator.autocast():
            network(input_ids=tokens[:, :-1], cache=cache, logits_to_keep=1)
            cache.reorder_cache(tokens.new_zeros(count))  # type: ignore[arg-type]
            tokens = tokens.repeat(count, 1)
            inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens), "cache": cache}
            written = network.generate(**inputs, generation_config=self.generation_config)[:, len(prompt) :].tolist()
        ends = [next((at + 1 for at, token in enumerate(row) if token in self.eos_token_ids), None) for row in written]
        return [row[:end] for row, end in zip(written, ends, strict=True)]

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: Any, attention_mask: Any, logits_to_keep: int, *more: Any, **options: Any
    ) -> Any:
        if not can_branch(self.model.config) or options.get("compute_aux_loss"):
            return super()._get_per_token_logps_and_entropies(
                model, input_ids, attention_mask, logits_to_keep, *more, **options
            )
        shown, cut = attention_mask.bool(), input_ids.shape[1] - logits_to_keep
        samples = [
            Sample(row[:cut][mask[:cut]].tolist(), row[cut:][mask[cut:]].tolist())
            for row, mask in zip(input_ids, shown, strict=True)
        ]
        order = sorted(range(len(samples)), key=lambda index: (samples[index].prompt, samples[index].answer))
        # One pass for the whole batch, since DDP and FSDP count the passes of each process.
        [packed] = pack(
            (samples[index] for index in order if samples[index].answer), 2**62, branching=True, least_shared=0
        )
        chosen, entropies = self.read(model, packed)
        back = torch.tensor(order).argsort()

        def as_batch(values: torch.Tensor) -> torch.Tensor:
            return values.new_zeros(len(order), logits_to_keep).masked_scatter(shown[order, cut:], values)[back]

        return as_batch(chosen), as_batch(entropies), None


def gspo_settings(student: Student, stage: Gspo, arguments: dict[str, Any]) -> Any:
    own = {
        "num_generations": stage.samples,
        "per_device_train_batch_size": stage.samples * stage.batch,
        "gradient_accumulation_steps": 1,
        "num_iterations": stage.updates,
        "num_train_epochs": stage.epochs,
        "max_completion_length": stage.max_tokens or student.window // 3,
        "temperature": stage.temperature,
        "save_steps": 5 * stage.updates,  # between generations, so that a resumed run samples the same
    }
    return settings_of("rl", stage, GSPO | arguments | own)


def numbered(count: int) -> Dataset:
    return Dataset.from_dict({"prompt": [str(number) for number in range(count)]})


def gspo_trainer(student: Student, stage: Rl, rows: Rows, arguments: dict[str, Any]) -> Any:
    reward, tokenizer = Reward(stage.judge), student.encoder.tokenizer

    def read(number: str, tokens: list[int]) -> tuple[Case, Reply]:
        case, finished = Case(**rows[int(number)]["case"]), tokens[-1] in trainer.eos_token_ids
        text = tokenizer.decode(tokens[:-1] if finished else tokens, clean_up_tokenization_spaces=False)
        return case, Reply(Request(case.messages).begun + text, finished=finished)

    def total(prompts: Sequence[str], completion_ids: Sequence[list[int]], **_: Any) -> list[float | None]:
        """One function, since TRL would add a missing rubric as 0, where it leaves out a missing total."""
        return wait(reward.of_batch(map(read, prompts, completion_ids)))

    settings = gspo_settings(student, stage, arguments)
    if len(rows) < (needed := settings.generation_batch_size // settings.num_generations):
        raise InputError(
            f"rl: a batch takes {needed} prompts, one from each trajectory, and the data gives {len(rows)}."
            " Add trajectories, or use a smaller 'batch' or fewer processes."
        )
    trainer = SharedPromptTrainer(
        model=student.network(settings.bf16),
        reward_funcs=total,
        args=settings,
        train_dataset=numbered(len(rows)),
        processing_class=tokenizer,
    )
    trainer.rows = rows
    return trainer
