"""Writing a world as a file that its user will edit."""

from pathlib import Path

from dreamenv.core.files import write_text
from dreamenv.core.world import World
from dreamenv.core.yamlfile import dump_yaml


def write_world(path: Path, world: World, advice: str) -> None:
    fields = world.model_dump(exclude_unset=True, by_alias=True)
    write_text(
        path, [*(f"# {line}\n" for line in advice.splitlines()), dump_yaml({"version": world.version, **fields})]
    )
