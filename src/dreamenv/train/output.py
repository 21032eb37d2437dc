"""The output folder: whose it is, and which of the work in it still counts."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dreamenv.core.errors import InputError
from dreamenv.core.files import json_or_none, read_text, write_text
from dreamenv.train.recipe import STAGES

WORK = "training"
RUN, DONE, LOCK = "run.json", "done", "lock"


def check_apart(output: Path, inputs: Iterable[Path]) -> None:
    for path in inputs:
        if path.exists() and path.resolve().is_relative_to(output.resolve()):
            what = "the model to start from" if path.is_dir() else f"the input {path}"
            raise InputError(f"{output}: holds {what}. Choose another output folder.")


@contextmanager
def claimed(output: Path, setups: Mapping[str, str], force: bool) -> Iterator[None]:
    """Hold the folder for one run. Whatever is left in each stage's working folder was made with that stage's setup."""
    _check_is_a_run(output)
    with ExitStack() as held:
        try:
            (output / WORK).mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(output / WORK / LOCK, timeout=0))
        except Timeout:
            raise InputError(f"{output}: another run is training into it. Wait for that one, or stop it.") from None
        except OSError as error:
            raise InputError(f"{output}: cannot be written: {error.strerror}.") from None
        for name in STAGES:
            if name not in setups and (output / name).exists():
                raise InputError(
                    f"{output}: holds the model of a {name} stage, which this run does not have. To train that further,"
                    f" pass --model {output} with another output folder. To drop it, move {output / name} away."
                )
        changed = [name for name, setup in setups.items() if _setup_in(output / WORK / name) != setup]
        for name in changed:
            # Until training has saved something, there is nothing to lose.
            if not force and (is_done(output, name) or last_checkpoint(output / WORK / name)):
                raise InputError(
                    f"{output}: its {name} stage was begun with other settings, data or processes."
                    " Choose another output folder, or pass --force to do the stage again."
                )
        for name in changed:
            _begin_afresh(output / WORK / name, setups[name])
        yield


def is_done(output: Path, name: str) -> bool:
    return (output / WORK / name / DONE).exists() and (output / name).is_dir()


def last_checkpoint(work: Path) -> str | None:
    """The trainer's state is written last, so a checkpoint without it is torn."""
    whole = [path.parent for path in work.glob("checkpoint-*/trainer_state.json") if json_or_none(read_text(path))]
    return str(max(whole, key=lambda path: int(path.name.rpartition("-")[2]))) if whole else None


def _check_is_a_run(output: Path) -> None:
    """Many a project has a folder named `training`, so only a stage's own mark counts."""
    if any(_setup_in(output / WORK / name) is not None for name in STAGES):
        return
    if output.is_file() or any(not path.is_dir() and path != output / WORK / LOCK for path in output.rglob("*")):
        raise InputError(f"{output}: is not empty, and is not a training run. Choose another output folder.")


def _setup_in(work: Path) -> str | None:
    match json_or_none(read_text(work / RUN)) if (work / RUN).is_file() else None:
        case {"version": 1, "setup": str(setup)}:
            return setup
        case {"version": int(later)} if later > 1:
            raise InputError(f"{work / RUN}: this dreamenv reads version 1, not {later}. Upgrade dreamenv.")
    return None


def _begin_afresh(work: Path, setup: str) -> None:
    """While it is half cleared the folder is marked with no setup, so that after a kill none of it is used."""
    write_text(work / RUN, [json.dumps({"version": 1, "setup": ""})])
    for path in work.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name != RUN:
            path.unlink()
    write_text(work / RUN, [json.dumps({"version": 1, "setup": setup})])
