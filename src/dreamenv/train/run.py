"""Running a recipe's stages in turn. Run again, it goes on from where it stopped."""

import hashlib
import math
import shutil
import time
from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Any, Protocol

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
from dreamenv.train.prepare import Rows, counts_in, prepare
from dreamenv.train.recipe import Cpt, Recipe, Recorded, Rl, Stage, Training
from dreamenv.train.saving import describe, publish, save_stage
from dreamenv.train.student import Student
from dreamenv.train.supervised import supervised_trainer

LEARNING_RATES = {"cpt": 5e-4, "sft": 5e-4, "rl": 5e-5}
"""For an adapter. Whole weights get a twentieth of these."""

Report = Callable[[str], None]


class Course(Protocol):
    """What differs between training a world model and training an agent. `work` is a stage's own folder."""

    def inputs(self) -> list[Path]: ...

    def content(self, stage: Any) -> list[object]:
        """All of the stage that decides its result, by content rather than by place."""

    def prepare(self, student: Student, stage: Any, work: Path, tell: Report) -> None: ...

    def trainer(self, student: Student, name: str, stage: Any, work: Path) -> Any: ...

    def counts(self, stage: Any, work: Path) -> dict[str, Any]: ...

    def describe(self, student: Student, stages: dict[str, Any], folder: Path) -> None: ...


def train(recipe: Recipe, report: Report = lambda text: None, force: bool = False) -> dict[str, Any]:
    """Returns each stage's counts. `force` starts a stage afresh if its settings or data have changed."""
    return run_stages(recipe, _WorldModel(recipe), report, force)


def run_stages(recipe: Training, course: Course, report: Report, force: bool) -> dict[str, Any]:
    # The other processes wait while the first prepares the data, which with a teacher can take days.
    state = PartialState(cpu=best_device() == "cpu", timeout=timedelta(days=7))
    report = report if state.is_main_process else lambda text: None
    first = student = Student.open(recipe, recipe.model, recipe.revision)
    place = locate(recipe.model, recipe.revision)
    check_apart(recipe.output, [Path(place[0]), Path(first.weights.base), *course.inputs()])
    setup, setups = digest(fingerprint(*place), state.num_processes), {}
    shared = recipe.model_dump(include={"lora_rank", "window", "plain", "seed"})
    for name, stage in recipe.stages.items():
        overrides(name, stage)
        setups[name] = setup = digest(setup, shared, *course.content(stage))
    counts: dict[str, Any] = {}
    with claimed(recipe.output, setups, force) if state.is_main_process else nullcontext():
        for name, stage in recipe.stages.items():
            folder, work = recipe.output / name, recipe.output / WORK / name

            def tell(text: str, name: str = name) -> None:
                report(f"{name}: {text}")

            with state.main_process_first():
                course.prepare(student, stage, work, tell)
            if not is_done(recipe.output, name):
                trainer = course.trainer(student, name, stage, work)
                trainer.remove_callback(PrinterCallback)
                trainer.add_callback(_Progress(name, tell))
                trainer.train(resume_from_checkpoint=last_checkpoint(work))
                if state.is_main_process:
                    (work / DONE).unlink(missing_ok=True)
                    shutil.rmtree(folder, ignore_errors=True)
                state.wait_for_everyone()
                save_stage(trainer, student, folder)
                if state.is_main_process:
                    course.describe(first, counts | {name: course.counts(stage, work)}, folder)
                    (work / DONE).touch()
                    for checkpoint in work.glob("checkpoint-*"):
                        shutil.rmtree(checkpoint)
                del trainer
                state.wait_for_everyone()
            counts[name] = course.counts(stage, work)
            student = Student.open(recipe, str(folder.resolve()), None)
        if state.is_main_process:
            publish(student, folder, recipe.output)
            course.describe(first, counts, recipe.output)  # anew, since the default temperature may have changed
    return counts


class _WorldModel:
    prepare, describe = staticmethod(prepare), staticmethod(describe)

    def __init__(self, recipe: Recipe) -> None:
        self._stages = recipe.stages.values()

    def inputs(self) -> list[Path]:
        worlds = [data.world for stage in self._stages for data in stage.data if data.world]
        return [path for stage in self._stages for path in _files(stage)] + worlds

    def content(self, stage: Recorded) -> list[object]:
        pipelines = [load(data.world, ScriptedModel()).pipeline for data in stage.data if data.world]
        worlds = [(pipeline.content, pipeline.prompter.templates) for pipeline in pipelines]
        own = stage.model_dump(exclude={"data": {"__all__": {"traces", "world"}}, "documents": True})
        return [own, worlds, [*map(file_hash, _files(stage))]]

    def trainer(self, student: Student, name: str, stage: Recorded, work: Path) -> Any:
        return make_trainer(student, name, stage, Rows(work), work)

    def counts(self, stage: Recorded, work: Path) -> dict[str, Any]:
        return counts_in(work)


def _files(stage: Recorded) -> list[Path]:
    return [data.traces for data in stage.data if data.traces] + (stage.documents if isinstance(stage, Cpt) else [])


def file_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "blake2b").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def trainer_arguments(recipe: Training, name: str, stage: Stage, work: Path) -> dict[str, Any]:
    device = best_device()
    return {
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


def make_trainer(student: Student, name: str, stage: Stage, rows: Rows, work: Path) -> Any:
    arguments = trainer_arguments(student.recipe, name, stage, work)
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
