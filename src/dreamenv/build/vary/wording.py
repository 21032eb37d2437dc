"""The sentences that tasks are put together from. Each step of a task is one, so that no instruction is ambiguous."""

import json
import re
from collections.abc import Mapping
from random import Random

from pydantic import JsonValue

SENTENCES = {
    "frame": (
        "{task}",
        "{task}",
        "I need a hand. {task}",
        "Here is a request. {task}",
        "Quick one. {task}",
        "A colleague left this note: {task}",
        "Next on the list: {task}",
        "Please see to the following. {task}",
    ),
    "call": ("Look up the {thing}.", "Get the {thing}.", "Start from the {thing}.", "Pull up the {thing}."),
    "run": ("Run {command}.", "See what {command} prints.", "Look at the output of {command}."),
    "open": ("Open {path}.", "Read {path}.", "Have a look at {path}.", "Start from the file {path}."),
    "search": ("Find the one file that has {text} in it.", "Just one file mentions {text}. Read it."),
    "enter": ("Go to its {field}.", "Consider its {field}.", "Look under {field}."),
    "pick": (
        "Take the entry whose {field} is {value}.",
        "Find the one with {value} as its {field}.",
        "One entry has the {field} {value}. Take that one.",
    ),
    "extreme": ("Take the entry with the {end} {field}.", "Find the one whose {field} is {end}."),
    "hop": ("Use its {field} to look up the {thing}.", "Then get the {thing} for its {field}."),
    "follow": ("Open the file that its {field} names.", "Its {field} is a path. Read that file."),
    "each": ("Look up the {thing} for each of its {field}.", "Go through all its {field}, and get the {thing}."),
    "value": ("What is its {field}?", "Tell me its {field}.", "I need its {field}.", "What does it give as {field}?"),
    "count": ("How many entries are there?", "Count the entries."),
    "count some": ("How many entries have {test}?", "Count the entries that have {test}."),
    "sum": ("What is the total of {field} over all entries?", "Add up {field} for all the entries."),
    "table": ("List every entry.", "Make a table of all the entries.", "I need all the entries."),
    "table some": ("List the entries that have {test}.", "Make a table of just those that have {test}."),
    "defined": ("Which file defines {name}?", "Find the file in which {name} is defined."),
    "line": ("On which line of {path} is {name} defined?", "Find the line of {path} where {name} is defined."),
    "write": ("{Verb}{details}.", "Please {verb}{details}.", "I need you to {verb}{details}."),
    "then": ("Then {verb}{details}.", "After that, {verb}{details}."),
    "set": ("In {path}, set {field} to {value}.", "Change {field} to {value} in {path}."),
    "append": ("Add the line {text} at the end of {path}.", "Make {text} the new last line of {path}."),
    "remove": ("Delete the line {text} from {path}.", "In {path}, remove the line that reads {text}."),
    "note": ("Write its {field}, and nothing else, to a new file {path}.", "Save just its {field} as the file {path}."),
    "reach": ("Get to a screen that shows {text}.", "Go on until you can see {text}, and stop there."),
    "as value": ("Answer with the value alone.", "Reply with just the value.", "Give only the value, as written."),
    "as number": ("Answer with the number alone.", "End your answer with the number.", "Reply with just the number."),
    "as table": ("Answer with a table whose columns are {columns}.", "Reply as CSV, under the heading {columns}."),
    "as path": ("Answer with its path from the project's root, and nothing else.",),
    "once": ("Do nothing twice.", "Make each change just once.", "Take care not to repeat a change."),
    "untyped": ("Do not type it in.", "Typing it yourself does not count."),
    "only": ("Change nothing else.", "Leave the rest of the file as it is."),
}
_IDS = {"id", "ids", "uuid", "number", "ref", "reference", "sku"}
_READING = {"get", "list", "search", "find", "fetch", "read", "show", "lookup", "query", "describe", "view", "retrieve"}


def say(random: Random, kind: str, **parts: str) -> str:
    return random.choice(SENTENCES[kind]).format(**parts)


def words(name: str) -> list[str]:
    """Of a name in snake case or camel case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_id(field: str) -> bool:
    return bool(_IDS.intersection(words(field)[-1:]))


def label(field: str) -> str:
    return field.replace("_", " ") if re.fullmatch("[a-z_]+", field) else literal(field)


def literal(value: JsonValue) -> str:
    return f"`{value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)}`"


def thing(tool: str) -> str:
    """What a read returns, going by its name."""
    first, *rest = words(tool) or [""]
    noun = " ".join(rest).removeprefix("all ")
    return noun if first in _READING and noun else f"result of {literal(tool)}"


def details(arguments: Mapping[str, str]) -> str:
    """The arguments are in words already."""
    *most, last = [f"{label(name)} {value}" for name, value in arguments.items()] or [""]
    return last and f" with {', '.join(most)}{' and ' * bool(most)}{last}"
