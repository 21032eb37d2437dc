"""The desktops that are recorded by default, made from a seed: a calculator, and an editor with some notes."""

from random import Random
from typing import NamedTuple

from dreamenv.record.sites.generated import DAYS, themes


class Desktop(NamedTuple):
    source: str
    command: list[str]
    files: dict[str, str]
    description: str


def generate(seed: int) -> Desktop:
    random = Random(f"desktop {seed}")
    return _editor(random) if seed % 2 else _calculator(random)


def _calculator(random: Random) -> Desktop:
    mode = random.choice(("basic", "basic", "scientific"))
    settings = {".config/galculator/galculator.conf": f"[general]\nmode={int(mode == 'scientific')}\n"}
    description = f"A Linux desktop with galculator open in {mode} mode."
    return Desktop(f"galculator-{mode}", ["galculator"], settings, description)


def _editor(random: Random) -> Desktop:
    theme = random.choice(list(themes()))
    things = random.sample([name for names in themes()[theme].values() for name in names], 6)
    files = {
        f"{theme}-list.txt": "".join(f"{name}\n" for name in things[: random.randint(1, 4)]),
        "notes.txt": f"Order the {things[4].lower()} before {random.choice(DAYS)}.\n",
        "stock.csv": "item,count\n" + "".join(f"{name},{random.randint(0, 99)}\n" for name in things[3:]),
    }
    opened = random.choice(list(files))
    description = f"A Linux desktop with the Mousepad editor open on {opened}, in the home folder."
    return Desktop(f"mousepad-{theme}", ["mousepad", opened], files, description)
