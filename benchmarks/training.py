"""Training beside stock TRL: the same model, adapter, data and precision.

python benchmarks/training.py [supervised] [gspo]

Each run's first step is left out, as warm-up. Nothing is compiled on either side.
"""

import asyncio
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import peft
import trl
from datasets import Dataset
from transformers import PrinterCallback, TrainerCallback

from dreamenv.agents.explorers.shell.terminal import TerminalExplorer
from dreamenv.agents.explorers.shell.workspaces import generate_workspace
from dreamenv.agents.recording import Take, record
from dreamenv.domains import find_domain
from dreamenv.models.embedded import STOCK_MODEL
from dreamenv.models.weights import best_device, has_bfloat16
from dreamenv.record.sandbox import Sandbox
from dreamenv.record.terminal import RealTerminal
from dreamenv.train.gspo import GSPO
from dreamenv.train.prepare import Rows, prepare
from dreamenv.train.recipe import Recipe
from dreamenv.train.run import make_trainer
from dreamenv.train.samples import Sampler
from dreamenv.train.student import Student

QUIET = {"report_to": "none", "save_strategy": "no", "disable_tqdm": True}
# TRL recomputes activations by default, which would slow it by a third.
STOCK = {**QUIET, "use_cpu": best_device() == "cpu", "bf16": has_bfloat16(best_device())}
STOCK |= {"activation_checkpointing": False, "dataloader_pin_memory": False}


class Clock(TrainerCallback):
    def __init__(self):
        self.ends = []

    def on_step_end(self, *_, **__):
        self.ends.append(time.perf_counter())


def seconds_after_the_first_step(trainer):
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(clock := Clock())
    trainer.train()
    return clock.ends[-1] - clock.ends[0]


def recorded(folder, seeds, steps):
    async def take(seed):
        workspace = generate_workspace(seed, "terminal")
        sandbox = Sandbox(workspace.world, setup=workspace.setup)
        return Take(RealTerminal(sandbox), TerminalExplorer(seed, sandbox.snapshot), workspace.name, workspace.world)

    asyncio.run(record(take, seeds, find_domain("terminal"), folder / "runs.jsonl", setup="", max_steps=steps))
    return [folder / "runs.jsonl"]


def ours(folder, **fields):
    recipe = Recipe(model=STOCK_MODEL, output=folder, **fields)
    [(name, stage)] = recipe.stages.items()
    student = Student.open(recipe, STOCK_MODEL, None)
    prepare(student, stage, folder, lambda text: None)
    return student, Rows(folder), make_trainer(student, name, stage, Rows(folder), folder)


def stock_model(student):
    network = student.weights.network("bfloat16" if STOCK["bf16"] else "float32")
    config = peft.LoraConfig(r=32, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM")
    return {"model": network, "peft_config": config, "processing_class": student.encoder.tokenizer}


def supervised(folder):
    """A row for each turn, eight to a step. TRL gets the better of padded batches and one row at a time."""
    stage = {"data": recorded(folder, range(20_000, 20_002), 20), "masking": False, "trainer": QUIET}
    student, rows, trainer = ours(folder, cpt=stage)
    sampler, cpt = Sampler(student), student.recipe.cpt
    samples = [
        q.sample for questions in sampler.trajectories(cpt.data[0], partial(sampler.whole, cpt)) for q in questions
    ]
    data = [
        {"input_ids": s.prompt + s.answer, "completion_mask": [0] * len(s.prompt) + [1] * len(s.answer)}
        for s in samples
    ]
    tokens = sum(len(row["input_ids"]) for row in data)
    sizes = [len(rows[index]["tokens"]) for index in trainer.train_dataset]
    rate = tokens * sum(sizes[1:]) / sum(sizes) / seconds_after_the_first_step(trainer)
    rates = []
    for batch in (1, 8):
        settings = {"per_device_train_batch_size": batch, "gradient_accumulation_steps": 8 // batch}
        settings |= {"num_train_epochs": 1, "train_sampling_strategy": "sequential", "completion_only_loss": True}
        config = trl.SFTConfig(str(folder), max_length=None, **settings, **STOCK)
        stock = trl.SFTTrainer(args=config, train_dataset=Dataset.from_list(data), **stock_model(student))
        rates.append(sum(len(row["input_ids"]) for row in data[8:]) / seconds_after_the_first_step(stock))
    print(f"{len(data)} terminal turns of {tokens // len(data)} tokens, tokens a second:", end=" ")
    print(f"{rate:.0f} against {rates[0]:.0f} singly and {rates[1]:.0f} padded, {rate / max(rates):.1f}x")


def gspo(folder):
    # As long as the limit, so that both sides do the same work whatever they sample.
    same = {**QUIET, "max_steps": 2, "shuffle_dataset": False, "generation_kwargs": {"min_new_tokens": 32}}
    stage = {"data": [{"world": "mcp", "turns": 2}], "updates": 1, "max_tokens": 32, "trainer": same}
    student, rows, trainer = ours(folder, rl=stage)
    prompts = [student.encoder.tokenizer.decode(rows[index]["prompt"]) for index in range(2)]
    settings = {"num_generations": 8, "per_device_train_batch_size": 8, "max_completion_length": 32}
    stock = trl.GRPOTrainer(
        reward_funcs=lambda completions, **_: [float(len(text)) for text in completions],
        args=trl.GRPOConfig(str(folder), **GSPO | STOCK | same | settings),
        train_dataset=Dataset.from_dict({"prompt": prompts}),
        **stock_model(student),
    )
    times = [seconds_after_the_first_step(each) for each in (trainer, stock)]
    print(f"A GSPO step, 8 samples of 32 tokens after a prompt of {len(rows[1]['prompt'])}:", end=" ")
    print(f"{times[0]:.1f} s against {times[1]:.1f} s, {times[1] / times[0]:.1f}x")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("supervised", "gspo"):
        with tempfile.TemporaryDirectory() as scratch:
            {"supervised": supervised, "gspo": gspo}[name](Path(scratch))
