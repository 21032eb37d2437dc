"""Generated code: small programs in several languages, and Python packages whose tests may fail."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from textwrap import indent
from typing import Any, NamedTuple

import yaml

from dreamenv.agents.explorers.shell.documents import File
from dreamenv.agents.explorers.shell.words import Words
from dreamenv.core.files import read_text

BUG_RATE = 0.3


class Bug(NamedTuple):
    path: str
    function: str
    wrong: str
    right: str


class _Recipe(NamedTuple):
    """A function of one argument. K stands for a small number."""

    prefix: str
    parameter: str
    body: str
    right: str
    wrong: str
    answer: Callable[[Any, int], object]


_RECIPES = (
    _Recipe("total", "values", "return sum(values) + K", "sum(", "max(", lambda v, k: sum(v) + k),
    _Recipe("largest", "values", "return max(values)", "max(", "min(", lambda v, k: max(v)),
    _Recipe(
        "mean",
        "values",
        "count = len(values)\nreturn sum(values) // count",
        "len(values)",
        "len(values) - 1",
        lambda v, k: sum(v) // len(v),
    ),
    _Recipe("last", "values", "return values[-1]", "[-1]", "[len(values)]", lambda v, k: v[-1]),
    _Recipe(
        "scale",
        "values",
        "return [value * K for value in values]",
        "value *",
        "value +",
        lambda v, k: [x * k for x in v],
    ),
    _Recipe("rank", "values", "return sorted(values, reverse=True)", "True", "False", lambda v, k: sorted(v)[::-1]),
    _Recipe(
        "count_even",
        "values",
        "count = 0\nfor value in values:\n    if value % 2 == 0:\n        count += 1\nreturn count",
        "== 0",
        "== 1",
        lambda v, k: sum(x % 2 == 0 for x in v),
    ),
    _Recipe(
        "spread",
        "values",
        "low, high = min(values), max(values)\nreturn high - low",
        "high - low",
        "high - lo",
        lambda v, k: max(v) - min(v),
    ),
    _Recipe(
        "slug", "text", 'return text.lower().replace(" ", "-")', '"-"', '"_"', lambda t, k: t.lower().replace(" ", "-")
    ),
    _Recipe("shout", "text", 'return text.upper() + "!"', "upper()", "uppercase()", lambda t, k: t.upper() + "!"),
    _Recipe(
        "initials",
        "text",
        'return "".join(word[0] for word in text.split())',
        "[0]",
        "[1]",
        lambda t, k: "".join(w[0] for w in t.split()),
    ),
    _Recipe("shorten", "text", "return text[:K]", "[:K]", "[K:]", lambda t, k: t[:k]),
    _Recipe("count_words", "text", "return len(text.split())", "text.split()", "text", lambda t, k: len(t.split())),
    _Recipe("price", "amount", "fee = K\nreturn amount + fee", "+ fee", "- fee", lambda n, k: n + k),
    _Recipe("label", "amount", 'return "#" + str(amount)', "str(amount)", "amount", lambda n, k: f"#{n}"),
    _Recipe("pages", "amount", "return (amount + K - 1) // K", "// K", "% K", lambda n, k: -(-n // k)),
    _Recipe("sum_to", "amount", "return sum(range(amount + 1))", "amount + 1", "amount", lambda n, k: n * (n + 1) // 2),
    _Recipe(
        "clamp", "amount", "if amount > K:\n    return K\nreturn amount", "amount >", "amount <", lambda n, k: min(n, k)
    ),
)


@cache
def _programs() -> dict[str, list[str]]:
    return dict(yaml.safe_load(read_text(Path(__file__).with_name("programs.yaml"))))


def program(words: Words, suffix: str = "") -> File:
    suffix = suffix or words.choices(list(_programs()), [len(texts) for texts in _programs().values()])[0]
    drawn: dict[str, str] = {}
    text = re.sub(
        r"«(\D+?)\d?»", lambda blank: drawn.setdefault(blank[0], words[blank[1]]), words.choice(_programs()[suffix])
    )
    return words.one("{verb}|{verb}_{noun}|{noun}_{verb}|{nouns}|main|run|utils") + f".{suffix}", text


def package(words: Words) -> tuple[dict[str, str], list[Bug]]:
    """Modules with unittest tests, and the bugs put in them."""
    name, tests = words.one("{nouns}|{noun}lib|{adjective}_{noun}|app|src"), words.one("tests/|tests/|test/|")
    files = {f"{name}/__init__.py": words.one('|__version__ = "{version}"\n')}
    if tests:
        files[f"{tests}__init__.py"] = ""
    bugs = []
    for module in words.distinct("{nouns}|{verb}_{noun}|core|utils|helpers", 1, 2)[:2]:
        path, texts, checks = f"{name}/{module}.py", [], {}
        for recipe in words.sample(_RECIPES, words.randint(1, 3)):
            function, k = f"{recipe.prefix}_{words['noun']}", words.randint(2, 9)
            body, right, wrong = (part.replace("K", str(k)) for part in (recipe.body, recipe.right, recipe.wrong))
            if words.chance(BUG_RATE):
                line = next(line for line in body.split("\n") if right in line).strip()
                bugs.append(Bug(path, function, line.replace(right, wrong), line))
                body = body.replace(right, wrong)
            head = f"def {function}({recipe.parameter}):\n" + words.one('||    """{Phrase}."""\n')
            texts.append(head + indent(body, "    ") + "\n")
            argument = _argument(words, recipe.parameter)
            checks[function] = f"self.assertEqual({function}({argument!r}), {recipe.answer(argument, k)!r})"
        files[path] = "\n\n".join(texts)
        files[f"{tests}test_{module}.py"] = (
            f"import unittest\n\nfrom {name}.{module} import {', '.join(checks)}\n\n\n"
            f"class Test{module.title().replace('_', '')}(unittest.TestCase):\n"
        ) + "\n".join(f"    def test_{function}(self):\n        {check}\n" for function, check in checks.items())
    return files, bugs


def _argument(words: Words, parameter: str) -> object:
    if parameter == "values":
        return words.sample(range(1, 40), words.choice((3, 5)))
    return words.fill("{adjective} {Noun}") if parameter == "text" else words.randint(10, 60)
