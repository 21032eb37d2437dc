"""Writing a world as a file that its user will edit."""

from collections.abc import Iterable
from pathlib import Path

from dreamenv.core.files import replacing_together
from dreamenv.core.trajectory import Trajectory
from dreamenv.core.world import World
from dreamenv.core.yamlfile import dump_yaml


def write_world(path: Path, world: World, advice: str, runs: Iterable[Trajectory] = ()) -> None:
    """`runs` go in the world's first file of traces. The world appears last, and never beside another's."""
    fields = world.model_dump(exclude_unset=True, by_alias=True)
    with replacing_together() as opened:
        opened(path).writelines(f"# {line}\n" for line in advice.splitlines())
        opened(path).write(dump_yaml({"version": world.version, **fields}))
        for run in runs:
            opened(path.parent / world.traces[0]).write(run.to_line())
