"""One invented world, from its seed to its two files."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from random import Random

from dreamenv.build.fiction.names import Names
from dreamenv.build.fiction.pages import Web
from dreamenv.build.fiction.questions import ask
from dreamenv.build.fiction.rows import draw_rows, store_rows
from dreamenv.build.fiction.spec import Spec
from dreamenv.build.fiction.themes import draw_spec
from dreamenv.build.writing import write_world
from dreamenv.core.errors import InputError
from dreamenv.core.files import replacing, writing
from dreamenv.core.world import World
from dreamenv.domains.database import read_about, seal
from dreamenv.domains.search import index_pages

ADVICE = """Made by `dreamenv world invent`. Everything in it is fictional.
Keep the database beside this file. The tasks below hold their answers, so do not show this file to an agent."""


@dataclass(frozen=True)
class Order:
    """A world to be made."""

    folder: Path
    seed: int
    brief: str = ""

    @property
    def world(self) -> Path:
        return self.folder / f"fiction-{self.seed:04}.yaml"

    @property
    def database(self) -> Path:
        return self.world.with_suffix(".sqlite")

    @property
    def recipe(self) -> str:
        return json.dumps({"seed": self.seed, "brief": self.brief})

    def is_done(self) -> bool:
        """Raises `InputError` if making the world would replace something else."""
        if not (self.world.exists() or self.database.exists()):
            return False
        try:
            is_ours = read_about(self.database).get("recipe") == self.recipe
        except InputError:
            is_ours = False
        if not is_ours:
            raise InputError(
                f"{self.world if self.world.exists() else self.database}: exists already, and is not a sound world"
                " from this seed and brief. Choose another folder or --seed, or pass --force."
            )
        return self.world.exists()


def invent(order: Order, spec: Spec | None = None) -> World:
    """Write the world's files. Without a `spec`, one is drawn from the seed."""
    random = Random(f"fiction {order.seed}")
    spec = spec or draw_spec(random)
    names = Names(random)
    region = names.name(spec.regions, names.word())
    rows = draw_rows(spec, names, random)
    pages = list(Web(spec, rows, region, names, random).pages())
    with closing(sqlite3.connect(":memory:")) as database:
        store_rows(database, spec, rows)
        index_pages(database, pages)
        tasks = ask(database, spec, rows, random)
        seal(database, {"recipe": order.recipe, "spec": spec.model_dump_json(exclude_defaults=True)})
        database.commit()
        content = database.serialize()
    *plurals, last = (table.plural for table in spec.tables)
    world = World(
        domain="search",
        description=f"A search engine over the fictional {region}: {spec.subject}. "
        f"Its {len(pages)} pages cover {', '.join(plurals)} and {last}.",
        database=order.database.name,
        suggestions=[spec.subject, rows[spec.tables[-1].noun][0].name, pages[0].url],
        tasks=tasks,
    )
    _write(order, content)
    write_world(order.world, world, ADVICE)
    return world


def _write(order: Order, content: bytes) -> None:
    """An old world file goes first and the new one comes last, so one never stands beside another's database."""
    with writing(order.world):
        order.world.unlink(missing_ok=True)
    with replacing(order.database) as file:
        file.buffer.write(content)
