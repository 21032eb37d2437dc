"""Reading and writing users' files, with errors that name the place."""

import json
import os
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dreamenv.core.errors import InputError, near_miss

MAX_CHARACTERS = 256 * 2**20
"""Of one document or one line of JSON Lines."""

M = TypeVar("M", bound=BaseModel)
Location = Sequence[str | int]

NOT_UTF8 = "is not UTF-8 text. Save it as UTF-8."
BAD_BYTE = re.compile("[\udc80-\udcff]")
"""In text read with `surrogateescape`."""

_DRAFT = re.compile(r"\.(.+)\.\d+-\d+\.tmp")
_BEGAN = time.time()


class Damage(str):
    """Stands for a value that could not be read, and says why."""


@contextmanager
def open_text(path: Path, errors: str = "strict") -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", errors=errors) as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: {NOT_UTF8}") from None


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return read_rest(file, path)


def read_rest(file: TextIO, path: Path, begun: str = "") -> str:
    if len(text := begun + file.read(MAX_CHARACTERS + 1)) > MAX_CHARACTERS:
        raise InputError(f"{path}: is a document of over {MAX_CHARACTERS:,} characters. Split it.")
    return text


def require_file(path: Path) -> None:
    """For what is read twice, added to or replaced. It need not exist."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is {'a folder' if path.is_dir() else 'a pipe or a device'}. Name a file.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report the system's errors as this file's."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None


def write_text(path: Path, pieces: Iterable[str]) -> None:
    with replacing(path) as file:
        file.writelines(pieces)


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` all at once, so that a failure leaves the old one whole."""
    with writing(path):
        require_file(path)
        # JSON can carry half a surrogate pair; files cannot.
        with drafting(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
            with suppress(OSError):  # there is no old file, or its file system has no modes
                shutil.copymode(path, draft)
            yield file


@contextmanager
def replacing_together() -> Iterator[Callable[[Path], TextIO]]:
    """Call what it yields to open each file. None changes until all are written, and new never stands beside old."""
    files: dict[Path, TextIO] = {}

    def open_one(path: Path) -> TextIO:
        if path not in files:
            files[path] = stack.enter_context(replacing(path))
        return files[path]

    with ExitStack() as stack:
        yield open_one
        for file in files.values():
            file.close()  # a full disk may show only now
        for path in list(files)[:-1]:  # the last is replaced first
            path.resolve().unlink(missing_ok=True)


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A hidden name for a file or folder, which takes the place of `path`, or of what it links to, if all goes well."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    for abandoned in _old_drafts(target.parent).pop(target.name, ()):
        _remove(abandoned)
    draft = target.with_name(f".{target.name}.{os.getpid()}-{threading.get_native_id()}.tmp")
    try:
        yield draft
        draft.replace(target)
    finally:
        _remove(draft)


@lru_cache(maxsize=16)
def _old_drafts(folder: Path) -> dict[str, list[Path]]:
    """What killed runs left, by the name it was for. Listed once, since a batch writes many files to one folder."""
    found: dict[str, list[Path]] = {}
    for path in folder.glob(".*.tmp"):
        with suppress(OSError):
            if (name := _DRAFT.fullmatch(path.name)) and path.stat().st_mtime < _BEGAN:
                found.setdefault(name[1], []).append(path)
    return found


def _remove(draft: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


def read_json_lines(path: Path, advice: str = "") -> Iterator[tuple[str, Any]]:
    """Each line's place and value."""
    with open_text(path) as file:
        for number, line in numbered_lines(file):
            yield f"{path}:{number}", _sound(line, path, number, advice)


def read_json(path: Path) -> Any:
    return _sound(read_text(path), path, 1)


def read_records(path: Path) -> Iterator[tuple[str, Any]]:
    """Each value's place and the value, from JSON Lines or from one JSON document."""
    with open_text(path) as file:
        for index, (number, line) in enumerate(numbered_lines(file)):
            if index == 0 and line.rstrip().endswith((",", "[", "{")):  # no whole value ends so
                yield str(path), _sound(read_rest(file, path, line), path, number)
            else:
                yield f"{path}:{number}", _sound(line, path, number)


def numbered_lines(file: TextIO) -> Iterator[tuple[int, str]]:
    """Those that are not blank. One that is too long comes as `Damage`, and is never held whole."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_CHARACTERS:
            yield number, Damage(f"is a line of over {MAX_CHARACTERS:,} characters. Split it.")
            while line and not line.endswith("\n"):
                line = file.readline(2**20)
        elif not line.isspace():
            yield number, line


def parse_json(text: str) -> tuple[Any, int]:
    """The value, or else `Damage` and how many lines come before it."""
    if isinstance(text, Damage):
        return text, 0
    try:
        return Damage(NOT_UTF8) if not text.isascii() and BAD_BYTE.search(text) else json.loads(text.rstrip()), 0
    except (ValueError, RecursionError) as error:
        return damage_from(error)


def damage_from(error: Exception) -> tuple[Damage, int]:
    if not isinstance(error, json.JSONDecodeError):
        return Damage("the JSON is nested too deeply or holds a huge number."), 0
    problem = error.msg.removesuffix(" at").removesuffix(" starting")
    return Damage(f"not valid JSON at column {error.colno}: {problem}."), error.lineno - 1


def _sound(text: str, path: Path, first_line: int, advice: str = "") -> Any:
    value, lines_before = parse_json(text)
    if isinstance(value, Damage):
        raise InputError(f"{path}:{first_line + lines_before}: {value} {advice}".strip())
    return value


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
        # Another version explains all the rest. A misspelt field is also a missing one, and is the useful report.
        problems = (
            [p for p in error.errors() if p["loc"][-1:] == ("version",) and p["type"] == "value_error"]
            or [p for p in error.errors() if p["type"] == "extra_forbidden"]
            or error.errors()
        )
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
