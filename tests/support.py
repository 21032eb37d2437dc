import itertools
from pathlib import Path

import dreamenv

ROOT = Path(__file__).parent.parent


def call(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def read(name, **fields):
    return {"name": name, "annotations": {"readOnlyHint": True}, **fields}


def counting_model(**options):
    """Never says the same thing twice, so any repeat has come from what is known."""
    numbers = itertools.count(1)
    return dreamenv.ScriptedModel(lambda messages: f"guess {next(numbers)}", **options)


def simulate(model=None, store=None, **fields):
    return dreamenv.load(dreamenv.World(**{"domain": "mcp", **fields}), model or counting_model(), store=store)


def sources(episode, *actions):
    return [episode.step(action).source for action in actions]


def last_prompt(world):
    return world.model.calls[-1][-1]["content"]
