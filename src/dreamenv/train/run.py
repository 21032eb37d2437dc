"""Running a recipe's stages in turn. Run again, it goes on from where it stopped."""

import hashlib
import math
import shutil
import time
from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Any

from accelerate import PartialState  # type: ignore[import-untyped]
from torch.distributed.tensor import DTensor
from transformers import PrinterCallback, TrainerCallback

from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import digest
from dreamenv.models import ScriptedModel
from dreamenv.models.embedded import fingerprint, locate
from dreamenv.models.weights import best_device, has_bfloat16
from dreamenv.simulate.simulator import load
from dreamenv.train.output import DONE, WORK, check_apart, claimed, is_done, last_checkpoint
from dreamenv.train.overrides import overrides
from dreamenv.train.prepare import Rows, prepare
from dreamenv.train.recipe import Cpt, Recipe, Rl, Stage
from dreamenv.train.saving import describe, publish, save_stage
from dreamenv.train.student import Student
from dreamenv.train.supervised import supervised_trainer

LEARNING_RATES = {"cpt": 5e-4, "sft": 5e-4, "rl": 5e-5}
"""For an adapter. Whole weights get a twentieth of these."""

Report = Callable[[str], None]


def train(recipe: Recipe, report: Report = lambda text: None, force: bool = False) -> dict[str, Any]:
    """Returns each stage's counts. `force` starts a stage afresh if its settings or data have changed."""
    # The other processes wait while the first prepares the data, which with a teacher can take days.
    state = PartialState(cpu=best_device() == "cpu", timeout=timedelta(days=7))
    report = report if state.is_main_process else lambda text: None
    first = student = Student.open(recipe, recipe.model, recipe.revision)
    place = locate(recipe.model, recipe.revision)
    files = [path for stage in recipe.stages.values() for path in _files(stage)]
    worlds = [data.world for stage in recipe.stages.values() for data in stage.data if data.world]
    check_apart(recipe.output, [Path(place[0]), Path(first.weights.base), *files, *worlds])
    setup, setups = digest(fingerprint(*place), state.num_processes), {}
    for name, stage in recipe.stages.items():
        overrides(name, stage)
        setups[name] = setup = _setup(setup, recipe, stage)
    counts: dict[str, Any] = {}
    with claimed(recipe.output, setups, force) if state.is_main_process else nullcontext():
        for name, stage in recipe.stages.items():
            folder, work = recipe.output / name, recipe.output / WORK / name

            def tell(text: str, name: str = name) -> None:
                report(f"{name}: {text}")

            with state.main_process_first():
                prepare(student, stage, work, tell)
            rows = Rows(work)
            counts[name] = {key: value for key, value in rows.counts.items() if key != "sizes"}
            if not is_done(recipe.output, name):
                trainer = make_trainer(student, name, stage, rows, work)
                trainer.remove_callback(PrinterCallback)
                trainer.add_callback(_Progress(name, tell))
                trainer.train(resume_from_checkpoint=last_checkpoint(work))
                if state.is_main_process:
                    (work / DONE).unlink(missing_ok=True)
                    shutil.rmtree(folder, ignore_errors=True)
                state.wait_for_everyone()
                save_stage(trainer, student, folder)
                if state.is_main_process:
                    describe(first, counts, folder)
                    (work / DONE).touch()
                    for checkpoint in work.glob("checkpoint-*"):
                        shutil.rmtree(checkpoint)
                del trainer
                state.wait_for_everyone()
            student = Student.open(recipe, str(folder.resolve()), None)
        if state.is_main_process:
            publish(student, folder, recipe.output)
            describe(first, counts, recipe.output)  # anew, since the default temperature may have been changed
    return counts


def _files(stage: Stage) -> list[Path]:
    return [data.traces for data in stage.data if data.traces] + (stage.documents if isinstance(stage, Cpt) else [])


def _setup(before: str, recipe: Recipe, stage: Stage) -> str:
    """Names all that decides a stage's result, by content rather than by place."""
    files = _files(stage)
    pipelines = [load(data.world, ScriptedModel()).pipeline for data in stage.data if data.world]
    worlds = [(pipeline.content, pipeline.prompter.templates) for pipeline in pipelines]
    own = stage.model_dump(exclude={"data": {"__all__": {"traces", "world"}}, "documents": True})
    return digest(
        before, recipe.model_dump(include={"lora_rank", "window", "plain", "seed"}), own, worlds, [*map(_hash, files)]
    )


def _hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "blake2b").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def make_trainer(student: Student, name: str, stage: Stage, rows: Rows, work: Path) -> Any:
    device, recipe = best_device(), student.recipe
    arguments = {
        "output_dir": str(work),
        "learning_rate": stage.learning_rate or LEARNING_RATES[name] / (1 if recipe.lora_rank else 20),
        "warmup_steps": 0.03,
        "seed": recipe.seed,
        "use_cpu": device == "cpu",
        "bf16": has_bfloat16(device),
        "activation_checkpointing": False,
        "ddp_find_unused_parameters": False,
        "dataloader_pin_memory": False,
        "save_steps": 20,
        "save_total_limit": 2,
        "logging_steps": 1,
        "report_to": "tensorboard",
        "disable_tqdm": True,
        "logging_nan_inf_filter": False,
    }
    if not isinstance(stage, Rl):
        return supervised_trainer(student, name, stage, rows, arguments)
    from dreamenv.train.gspo import gspo_trainer

    return gspo_trainer(student, stage, rows, arguments)


class _Progress(TrainerCallback):
    def __init__(self, stage: str, tell: Report) -> None:
        self._stage, self._tell, self._mean = stage, tell, 0.0
        self._figure, self._seen = "reward" if stage == "rl" else "loss", 0

    def on_train_begin(self, args: Any, state: Any, control: Any, model: Any = None, **_: Any) -> None:
        self._began, self._first = time.monotonic(), state.global_step
        how = "sharded over" if any(isinstance(weight, DTensor) for weight in model.parameters()) else "on"
        processes = f", {how} {args.world_size} processes" if args.world_size > 1 else ""
        self._tell(f"from step {state.global_step} of {state.max_steps}{processes}")

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        if not math.isfinite(logs.get("loss", 0)):
            raise InputError(
                f"{self._stage}: the loss is {logs['loss']} at step {state.global_step}. Lower the learning rate."
            )
        done = state.global_step - self._first
        if done and logs.get(self._figure) is not None:  # only a step that draws graded samples has a reward
            self._seen += 1
            self._mean += (logs[self._figure] - self._mean) / min(self._seen, 20)
            minutes = (time.monotonic() - self._began) / done * (state.max_steps - state.global_step) / 60
            step = f"step {state.global_step} of {state.max_steps}"
            self._tell(f"{step}, {self._figure} {self._mean:.3f}, {minutes:.0f} min left")
