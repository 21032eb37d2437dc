"""Reading and writing users' files, with errors that name the place."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dreamenv.core.errors import InputError, near_miss

MAX_CHARACTERS = 256 * 2**20
"""Of one document or one line of JSON Lines."""

M = TypeVar("M", bound=BaseModel)
Location = Sequence[str | int]


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return _within_limit(file.read(MAX_CHARACTERS + 1), path)


def write_text(path: Path, pieces: Iterable[str]) -> None:
    with replacing(path) as file:
        file.writelines(pieces)


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` all at once, so that a failure leaves the old one whole."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Name a file.")
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", newline="\n") as file:
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None


def read_json_lines(path: Path, advice: str = "") -> Iterator[tuple[str, Any]]:
    """Each line's place and value."""
    with open_text(path) as file:
        for number, line in _lines(file, path):
            yield f"{path}:{number}", _parse(line.rstrip(), path, number, advice)


def read_records(path: Path) -> Iterator[tuple[str, Any]]:
    """Each value's place and the value, from JSON Lines or from one JSON document."""
    with open_text(path) as file:
        lines = _lines(file, path)
        for number, line in lines:
            if line.rstrip().endswith((",", "[", "{")):  # no whole value ends so
                document = line + file.read(MAX_CHARACTERS + 1)
                yield str(path), _parse(_within_limit(document, path), path, number)
            else:
                yield f"{path}:{number}", _parse(line.rstrip(), path, number)
            break
        for number, line in lines:
            yield f"{path}:{number}", _parse(line.rstrip(), path, number)


def _lines(file: TextIO, path: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_CHARACTERS + 1), ""), 1):
        if line.strip():
            yield number, _within_limit(line, path)


def _within_limit(text: str, path: Path) -> str:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path}: holds a document or line of over {MAX_CHARACTERS:,} characters. Split it.")
    return text


def _parse(text: str, path: Path, first_line: int, advice: str = "") -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"{path}:{first_line + error.lineno - 1}"
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        raise InputError(f"{place}: not valid JSON at column {error.colno}: {problem}. {advice}".strip()) from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}:{first_line}: the JSON is nested too deeply or holds a huge number.") from None


def json_or_none(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def validate(model: type[M], data: object, place: str | Callable[[Location], str]) -> M:
    """`data` as a `model`, or an error for each mistake. `place` may depend on where the mistake is."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt field is also a missing one, and the misspelling is the useful report.
        problems = [p for p in error.errors() if p["type"] == "extra_forbidden"] or error.errors()
        lines = [f"{place if isinstance(place, str) else place(p['loc'])}: {_explain(p, model)}" for p in problems[:5]]
        raise InputError("\n".join(lines)) from None


def _explain(problem: ErrorDetails, model: type[BaseModel]) -> str:
    field = ".".join(map(str, problem["loc"][:8]))
    match problem["type"]:
        case "extra_forbidden":
            schema = model.model_json_schema()
            known = [
                name for part in (schema, *schema.get("$defs", {}).values()) for name in part.get("properties", ())
            ]
            wrong = str(problem["loc"][-1])
            return f"unknown field '{field}'.{near_miss(wrong, set(known) - {wrong})}"
        case "missing":
            return f"the field '{field}' is missing."
        case "recursion_loop":
            return "the value is nested too deeply."
    message = re.sub(r"^Value error, | or instance of \w+", "", problem["msg"])
    return f"{field}: {message}." if field else f"{message}."
