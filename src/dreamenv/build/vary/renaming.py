"""One substitution of ids, people's names, dates and file names. What cannot be changed safely is left alone."""

import json
import re
import string
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from pathlib import PurePosixPath
from random import Random
from typing import Any

from dreamenv.build.fiction.names import Names
from dreamenv.build.vary.wording import is_id, words
from dreamenv.core.files import json_or_none

MAX_PEOPLE = 2_000
"""Well below the number of words that `Names` can make."""
# The text is JSON, often within JSON, so a word may begin straight after an escape.
_START, _END = r"(?:(?<![^\W_])(?<!\\)(?<!SECRET_)|(?<=\\[bnrt])|(?<=\\\\))", r"(?![^\W_])"
_PERSON = re.compile(r"(?:first|last|given|family|middle|full|customer|user|author|owner|contact) name|surname")
_NUMBERED = re.compile(r"([A-Za-z][A-Za-z_-]{0,60}|#[A-Za-z]{0,9})([0-9]{1,18})")
_ALPHABETS = {
    r"(?=.*[a-f])(?=.*[0-9])[0-9a-f][0-9a-f-]{7,63}": string.digits + "abcdef",
    r"(?=.*[A-Z])[A-Z0-9]{5,64}": string.digits + string.ascii_uppercase,
}
_DATE = re.compile(rf"{_START}(?:19|20)\d\d-\d\d-\d\d(?!\d)", re.ASCII)
_OTHER_DATE = re.compile(
    r"\b(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?|Q[1-4]|\d\d?/\d\d?|(?:19|20)\d\d(?:[01]\d[0-3]\d)?|1\d{9}(?:\d{3})?)\b|[Mm]onth|[Yy]ear"
)
_CONSTRAINTS = {"enum", "const", "pattern", "maxLength", "minLength"}


class Entities:
    """What may be renamed in a seed. Ids and names are found only in structured data, by the field that holds them."""

    def __init__(self, text: str) -> None:
        data = json.loads(text)
        world, tools = data["world"], data["world"].get("tools", [])
        fields: defaultdict[str, set[str]] = defaultdict(set)
        for field, value in _strings([world.get("state"), [run["turns"] for run in data["runs"]]]):
            fields[field].add(value)
        fixed = {value for field in _constrained(tools) for value in fields.get(field, ())}
        fixed |= {value for field, value in _strings(tools) if field in ("name", "enum", "const", "default")}
        fixed |= set(re.findall(r"[^\W_]+", " ".join([*fields, *(tool["name"] for tool in tools)])))
        # A file's size or hash may have been recorded, and any change to its text would belie that.
        is_free = not (data["runs"] and (world.get("files") or world["domain"].lower() in ("terminal", "swe")))
        self._families, self._codes = _ids(fields, fixed, text) if is_free else ({}, {})
        # "Close ticket 2" would not follow T-2 to its new number.
        told = " ".join(task["instruction"] for task in world.get("tasks", ()))
        bare = set(re.findall(r"(?<![\w-])\d+", told))
        self._families = {p: ns for p, ns in self._families.items() if p.startswith("#") or bare.isdisjoint(ns)}
        self._people = _people(fields, fixed, text) if is_free else []
        self._emails = sorted(
            {v for values in fields.values() for v in values if re.fullmatch(r"[\w.]{1,64}@[\w.-]{1,99}", v)} - fixed
        )
        self._dates = _dates(text, fixed) if is_free else {}
        self._files = [] if data["runs"] else _file_names(world.get("files") or (), text)
        self._taken = set(re.findall(r"[^\W_]+", text))
        others = self.draw(Random(0)).keys() - self._dates.keys()
        self._pattern = re.compile(rf"{_START}({_any_of(others)}{_END}|{_any_of(self._dates)}(?!\d))")
        self._pieces = self._pattern.split(text)

    def draw(self, random: Random) -> dict[str, str]:
        """New for old. No two become the same, and those of one kind keep their order."""
        names = Names(random)
        fresh = (word for word in iter(names.word, None) if word not in self._taken)
        new = dict(zip(self._people, sorted(next(fresh) for _ in self._people), strict=True))
        lower = {old.lower(): word.lower() for old, word in new.items()}

        def personal(text: str) -> str:
            return re.sub(r"[a-z]+", lambda word: lower.get(word[0], word[0]), text)

        for email in self._emails if lower else ():
            user, _, host = email.partition("@")
            new[email] = f"{personal(user)}@{host}"
        for prefix, numbers in self._families.items():
            shift = _shift(numbers, random)
            new |= {prefix + n: personal(prefix) + str(int(n) + shift).zfill(len(n)) for n in numbers}
        for (alphabet, form), codes in self._codes.items():
            drawn: set[str] = set()
            while len(drawn) < len(codes):
                code = "".join(mark if mark == "-" else random.choice(alphabet) for mark in form)
                drawn |= set() if code in self._taken or code.isdigit() else {code}
            new |= dict(zip(codes, sorted(drawn), strict=True))
        weeks = timedelta(weeks=random.randint(-150, 150))
        new |= {text: (day + weeks).isoformat() for text, day in self._dates.items()}
        return new | {name: name.replace(".", f"_{next(fresh).lower()}.") for name in self._files}

    def renamed(self, new: Mapping[str, str], text: str | None = None) -> str:
        """By default, the seed's own text."""
        pieces = list(self._pieces) if text is None else self._pattern.split(text)
        pieces[1::2] = [new[old] for old in pieces[1::2]]
        return "".join(pieces)


def _any_of(texts: Collection[str]) -> str:
    """A pattern that prefers the longest. It is a trie, since `re` would try thousands of alternatives one by one."""
    rests = defaultdict(list)
    for text in sorted(filter(None, texts)):
        rests[text[0]].append(text[1:])
    ways = [
        re.escape(first + rest[0]) if len(rest) == 1 else re.escape(first) + _any_of(rest)
        for first, rest in rests.items()
    ]
    return f"(?:{'|'.join(ways) or '(?!)'}){'?' * ('' in texts)}"


def _strings(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """Each string with its field's name, looking inside text that is JSON or JSON Lines."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _strings(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, field)
    elif isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        yield from _strings(json_or_none(value) or [json_or_none(line) for line in value.split("\n")])
    elif isinstance(value, str):
        yield field, value


def _constrained(schema: Any, field: str = "") -> Iterator[str]:
    """The fields whose values a schema restricts."""
    if isinstance(schema, dict):
        yield from [field] if _CONSTRAINTS & schema.keys() else []
        for word, inner in schema.items():
            for name, part in inner.items() if word == "properties" and isinstance(inner, dict) else [(field, inner)]:
                yield from _constrained(part, name)
    elif isinstance(schema, list):
        for inner in schema:
            yield from _constrained(inner, field)


def _ids(
    fields: Mapping[str, set[str]], fixed: set[str], text: str
) -> tuple[dict[str, list[str]], dict[tuple[str, str], list[str]]]:
    """The numbers after each prefix, as in T-2; and random codes, by their alphabet and form."""
    prefixes: set[str] = set()
    codes: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for field, values in fields.items():
        if not is_id(field) or not any(map(str.isdigit, "".join(values))):
            continue
        numbered = {value: found[1] for value in values if (found := _NUMBERED.fullmatch(value))}
        for value in values:
            alphabet = _alphabet(value)
            # A code may end in digits by chance, so it has a prefix only if its whole field does.
            if value in numbered and (not alphabet or len(numbered) == len(values)):
                prefixes.add(numbered[value])
            elif alphabet and value not in fixed:
                codes[alphabet, re.sub(r"\w", "x", value)].add(value)
    for value in set[str]().union(*fields.values()) - fixed:  # codes in a list, whose field is named otherwise
        if (kind := (_alphabet(value), re.sub(r"\w", "x", value))) in codes and not value.isalpha():
            codes[kind].add(value)
    families: defaultdict[str, set[str]] = defaultdict(set)
    for prefix, number in re.findall(rf"(?i){_START}({_any_of(prefixes)})([0-9]{{1,18}}){_END}", text):
        families[prefix].add(number)
    taken = {prefix + number for prefix, numbers in families.items() for number in numbers}
    spellings = Counter(prefix.lower() for prefix in families)

    def is_safe(prefix: str, numbers: set[str]) -> bool:
        is_spelt_alike = spellings[prefix.lower()] == 1 and len(set(map(int, numbers))) == len(numbers)
        return is_spelt_alike and "SECRET_" not in prefix and fixed.isdisjoint(prefix + number for number in numbers)

    return (
        {prefix: sorted(numbers) for prefix, numbers in sorted(families.items()) if is_safe(prefix, numbers)},
        {kind: sorted(codes[kind] - taken) for kind in sorted(codes)},
    )


def _alphabet(code: str) -> str:
    return next((letters for form, letters in _ALPHABETS.items() if re.fullmatch(form, code)), "")


def _shift(numbers: Sequence[str], random: Random) -> int:
    """What to add to each. Numbers of three digits or more keep their width."""
    values, widths = [int(number) for number in numbers], set(map(len, numbers))
    if len(widths) > 1 or (width := min(widths)) < 3:
        return random.randint(100, 8_999)
    least = 0 if numbers[0].startswith("0") else 10 ** (width - 1)
    return random.randint(least - min(values), 10**width - 1 - max(values))


def _people(fields: Mapping[str, set[str]], fixed: set[str], text: str) -> list[str]:
    """Not a name that is also a word, a month or something else's value."""
    names: set[str] = set()
    others = {word for value in fixed for word in re.findall(r"\w+", value.title())} | set(fields)
    for field, values in fields.items():
        if _PERSON.fullmatch(" ".join(words(field))):
            names.update(word for value in values for word in value.split() if re.fullmatch("[A-Z][a-z]{2,}", word))
        else:
            others |= values
    others |= {word.title() for word in re.findall(r"(?<= )[a-z]+(?![\w@]|\.\w)", text)}
    return sorted(name for name in names - others if not _OTHER_DATE.match(name))[:MAX_PEOPLE]


def _dates(text: str, fixed: set[str]) -> dict[str, date]:
    """None at all if a date is also written some other way, which would not move with them."""
    found, dates = set(_DATE.findall(text)), {}
    if not (found & fixed or _OTHER_DATE.search(_DATE.sub("", text))):
        for written in sorted(found):
            with suppress(ValueError):
                dates[written] = date.fromisoformat(written)
    return dates


def _file_names(paths: Collection[str], text: str) -> list[str]:
    """Data files that are only ever named in full, so that no program can be piecing the name together."""
    names = sorted({PurePosixPath(path).name for path in paths if re.search(r"(?:^|/)[a-z]+\.(?:csv|tsv|log)$", path)})
    return [name for name in names[:100] if text.count(name.partition(".")[0]) == text.count(name)]
