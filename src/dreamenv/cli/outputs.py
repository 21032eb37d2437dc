"""Options that name a file to write, and the checks that keep it from replacing something else."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Option

from dreamenv.core.errors import InputError

WorldOutput = Annotated[Path, Option("--output", "-o", metavar="W.yaml", help="The world file to write.")]
Force = Annotated[bool, Option("--force", help="Replace files that exist.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Write a self-contained report.")]


def require_new(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise InputError(f"{path}: exists already. Choose another name, or pass --force.")


def require_other_file(output: Path, inputs: Iterable[Path | None]) -> None:
    for path in filter(None, inputs):
        if output.resolve() == path.resolve():
            raise InputError(f"{output}: is also an input. Save to another file.")


def require_room_for_episode(path: Path, inputs: Iterable[Path | None]) -> None:
    """Saving may replace an earlier episode, but nothing else."""
    from dreamenv.core.files import require_file
    from dreamenv.core.trajectory import read_trajectories

    require_other_file(path, inputs)
    require_file(path)
    with suppress(InputError):
        runs = list(islice(read_trajectories(path), 2)) if path.exists() else []
        if len(runs) < 2 and all({"world", "seed"} <= run.meta.keys() and "ending" not in run.meta for run in runs):
            return
    raise InputError(f"{path}: exists already, and is not one saved episode. Save to another file.")
