"""Seeded names, values and sentences."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from random import Random

import yaml

from dreamenv.core.files import read_text

INVENTED = 0.08
"""The share of nouns that are made up, so that a model learns to copy words rather than to recall them."""

_SENTENCES = (
    "{verb} the {noun}",
    "{verb} the {adjective} {noun}",
    "{verb} {number} {nouns}",
    "{verb} {nouns} before the {noun}",
    "ask {user} to {verb} the {noun}",
    "the {noun} is {adjective}",
    "the {adjective} {noun} in {city} is {status}",
    "{user} will {verb} the {noun} on {date}",
    "do not {verb} a {noun} that is {status}",
    "each {noun} has {number} {nouns}",
    "{adjective} {nouns} go to the {noun}",
    "{verb} and {verb} every {noun}",
    "if the {noun} is {adjective}, {verb} it",
    "{noun} {number} moved to {city}",
    "we {verb} the {noun} with a {adjective} {noun}",
    "no {noun} without a {noun}",
)


@cache
def _lists() -> dict[str, list[str]]:
    return {kind: text.split() for kind, text in yaml.safe_load(read_text(Path(__file__).with_suffix(".yaml"))).items()}


class Words(Random):
    """A random generator that also draws words: `words["noun"]`, or `words.fill("{verb}_{noun}")`."""

    def __getitem__(self, kind: str) -> str:
        if kind == "noun" and self.chance(INVENTED):
            return "".join(self.choice("bdfghklmnprstvz") + self.choice("aeiou") for _ in range(3)) + self.choice(
                "nrxl"
            )
        if kind in _lists():
            return self.choice(_lists()[kind]).replace("_", " " if kind == "problem" else "_")
        makers: dict[str, Callable[[], object]] = {
            "digit": lambda: self.randint(1, 9),
            "number": lambda: self.randint(1, self.choice((9, 30, 100, 999))),
            "price": lambda: f"{self.uniform(0, self.choice((10, 100, 1000))):.2f}",
            "date": lambda: self.moment().date(),
            "version": lambda: f"{self.randint(0, 4)}.{self.randint(0, 19)}.{self.randint(0, 9)}",
            "ip": lambda: f"10.{self.randint(0, 3)}.{self.randint(0, 20)}.{self.randint(2, 254)}",
            "hex": lambda: f"{self.getrandbits(24):06x}",
            "nouns": lambda: re.sub(r"([sx]|[cs]h)s$", r"\1es", re.sub(r"([^aeiou])ys$", r"\1ies", self["noun"] + "s")),
            "Noun": lambda: self["noun"].capitalize(),
            "NOUN": lambda: self["noun"].upper(),
            "phrase": lambda: self.fill(self.choice(_SENTENCES)),
            "Phrase": lambda: (phrase := self["phrase"])[0].upper() + phrase[1:],
            "stem": lambda: self.one(
                "{noun}|{noun}|{nouns}|{nouns}|{adjective}_{noun}|{noun}-{noun}|{verb}_{nouns}|{noun}{digit}"
                "|{noun}_{date}|{adjective}|{verb}|{user}|{Noun}|{noun}_v{digit}|{status}-{nouns}"
            ),
        }
        return str(makers[kind]())

    def fill(self, template: str) -> str:
        return template.format_map(self)

    def one(self, templates: str) -> str:
        """One of the templates between the bars, filled."""
        return self.fill(self.choice(templates.split("|")))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def few(self, least: int = 2, most: int = 8) -> range:
        """Mostly a small count, and now and then several times as many."""
        return range(self.randint(least, most * (4 if self.chance(0.05) else 1)))

    def distinct(self, templates: str, least: int = 2, most: int = 6) -> list[str]:
        return list(dict.fromkeys(self.one(templates) for _ in self.few(least, most)))

    def moment(self) -> datetime:
        return datetime(2021, 1, 1) + timedelta(seconds=self.randrange(95_000_000))
