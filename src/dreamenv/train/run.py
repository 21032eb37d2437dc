"""Running a recipe's stages in turn. Run again, it goes on from where it stopped."""

import copy
import hashlib
import json
import shutil
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from accelerate import PartialState
from torch.distributed.tensor import DTensor
from transformers import PrinterCallback, TrainerCallback

from dreamenv.core.errors import InputError
from dreamenv.core.files import json_or_none, read_text, write_text
from dreamenv.core.trajectory import digest
from dreamenv.models import ScriptedModel
from dreamenv.models.embedded import fingerprint, locate
from dreamenv.models.weights import best_device, has_bfloat16
from dreamenv.simulate.simulator import load
from dreamenv.train.prepare import Rows, prepare
from dreamenv.train.recipe import Cpt, Recipe, Rl, Stage
from dreamenv.train.saving import describe, publish, save_stage
from dreamenv.train.student import Student
from dreamenv.train.supervised import supervised_trainer

LEARNING_RATES = {"cpt": 1e-3, "sft": 5e-4, "rl": 5e-5}
"""For an adapter. Whole weights get a twentieth of these."""
WORK = "training"
RUN, DONE = "run.json", "done"

Report = Callable[[str], None]


def train(recipe: Recipe, report: Report = lambda text: None, force: bool = False) -> dict[str, Any]:
    """Returns each stage's counts. `force` starts a stage afresh if its settings or data have changed."""
    # The other processes wait while the first prepares the data, which with a teacher can take days.
    state = PartialState(cpu=best_device() == "cpu", timeout=timedelta(days=7))
    report = report if state.is_main_process else lambda text: None
    _check_output(recipe)
    student = Student.open(recipe, recipe.model, recipe.revision)
    setup = digest(fingerprint(*locate(recipe.model, recipe.revision)), state.num_processes)
    counts: dict[str, Any] = {}
    setups = {name: (setup := _setup(setup, recipe, stage)) for name, stage in recipe.stages.items()}
    for name, stage in recipe.stages.items():
        folder, work = recipe.output / name, recipe.output / WORK / name

        def tell(text: str, name: str = name) -> None:
            report(f"{name}: {text}")

        with state.main_process_first():
            _claim(work, setups[name], force and state.is_main_process)
            prepare(student, stage, work, tell)
        rows = Rows(work)
        counts[name] = {key: value for key, value in rows.counts.items() if key != "sizes"}
        if not ((work / DONE).exists() and folder.is_dir()):
            trainer = make_trainer(student, name, stage, rows, work)
            trainer.remove_callback(PrinterCallback)
            trainer.add_callback(_Progress(tell))
            trainer.train(resume_from_checkpoint=_last_checkpoint(work))
            if state.is_main_process:
                shutil.rmtree(folder, ignore_errors=True)
            state.wait_for_everyone()
            save_stage(trainer, student, folder)
            if state.is_main_process:
                describe(student, counts, folder)
                (work / DONE).touch()
                for checkpoint in work.glob("checkpoint-*"):
                    shutil.rmtree(checkpoint)
            del trainer
            state.wait_for_everyone()
        student = Student.open(recipe, str(folder), None)
    if state.is_main_process:
        publish(student, folder, recipe.output)
    return counts


def is_leader() -> bool:
    """Whether this is the one process, of those that train together, that should speak."""
    return bool(PartialState().is_main_process)


def _check_output(recipe: Recipe) -> None:
    output = recipe.output.resolve()
    if recipe.model and Path(recipe.model).resolve().is_relative_to(output):
        raise InputError(f"{recipe.output}: holds the model to start from. Choose another output folder.")
    if output.exists() and not (output / WORK).is_dir() and (output.is_file() or any(output.iterdir())):
        raise InputError(f"{recipe.output}: is not empty, and is not a training run. Choose another output folder.")


def _setup(before: str, recipe: Recipe, stage: Stage) -> str:
    """Names all that decides a stage's result, by content rather than by place."""
    files = [data.traces for data in stage.data if data.traces] + (stage.documents if isinstance(stage, Cpt) else [])
    worlds = [load(data.world, ScriptedModel()).pipeline.content for data in stage.data if data.world]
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


def _claim(work: Path, setup: str, force: bool) -> None:
    mark = json.dumps({"version": 1, "setup": setup})
    if (work / RUN).exists() and read_text(work / RUN) != mark:
        # Until training has saved something, there is nothing to lose.
        if not force and ((work / DONE).exists() or _last_checkpoint(work)):
            raise InputError(
                f"{work.parent.parent}: its {work.name} stage was begun with other settings, data or processes."
                " Choose another output folder, or pass --force to do the stage again."
            )
        shutil.rmtree(work)
    if not (work / RUN).exists():
        write_text(work / RUN, [mark])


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
        **copy.deepcopy(stage.trainer),  # transformers writes into the nested ones
    }
    if not isinstance(stage, Rl):
        return supervised_trainer(student, stage, rows, arguments)
    from dreamenv.train.gspo import gspo_trainer

    return gspo_trainer(student, stage, rows, arguments)


def _last_checkpoint(work: Path) -> str | None:
    """The trainer's state is written last, so a checkpoint without it is torn."""
    whole = [path.parent for path in work.glob("checkpoint-*/trainer_state.json") if json_or_none(read_text(path))]
    return str(max(whole, key=lambda path: int(path.name.rpartition("-")[2]))) if whole else None


class _Progress(TrainerCallback):
    def __init__(self, tell: Report) -> None:
        self._tell, self._smoothed = tell, dict[str, float]()

    def on_train_begin(self, args: Any, state: Any, control: Any, model: Any = None, **_: Any) -> None:
        self._began, self._first = time.monotonic(), state.global_step
        how = "sharded over" if any(isinstance(weight, DTensor) for weight in model.parameters()) else "on"
        processes = f", {how} {args.world_size} processes" if args.world_size > 1 else ""
        self._tell(f"from step {state.global_step} of {state.max_steps}{processes}")

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        name, done = (
            "reward" if "reward" in logs or "reward" in self._smoothed else "loss",
            state.global_step - self._first,
        )
        if name in logs and done and logs[name] == logs[name]:  # a reward is NaN when the judge failed throughout
            old = self._smoothed.get(name, logs[name])
            self._smoothed[name] = mean = old + (logs[name] - old) / min(done, 20)
            minutes = (time.monotonic() - self._began) / done * (state.max_steps - state.global_step) / 60
            self._tell(f"step {state.global_step} of {state.max_steps}, {name} {mean:.3f}, {minutes:.0f} min left")
