"""JSON Schema checks. References are resolved inside the schema only, never over the network."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from dreamenv.core.errors import InputError
from dreamenv.core.written import compilable

PATTERN_SECONDS = 2

_WRAPPERS = (["result"], ["content"])
"""The MCP SDK declares a bare value as {"result": ...}, and the filesystem server its text as {"content": ...}."""
_SPACE = re.compile(r"[ \t\r\n]*")


def check_schema(schema: dict[str, Any]) -> None:
    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("'$schema' should be a URL")
    try:
        # Without formats: servers write patterns in JavaScript's dialect, which `re` may not read.
        validator_for(schema, Draft202012Validator).check_schema(schema, format_checker=None)  # type: ignore[call-arg]
    except SchemaError as error:
        raise ValueError(f"not a valid JSON Schema at {error.json_path}: {error.message}") from None
    except RecursionError:
        raise ValueError("the schema is nested too deeply") from None


def violation(schema: dict[str, Any], value: Any) -> str | None:
    """How `value` breaks `schema`, if it does."""
    validator = _timed(validator_for(schema, Draft202012Validator))(schema, registry=Registry())
    try:
        error = best_match(validator.iter_errors(value))
    except Unresolvable as unresolved:
        raise InputError(f"A tool's schema refers to '{unresolved.ref}', which is not inside it. Inline it.") from None
    except (re.error, TimeoutError, RecursionError):
        return None  # a pattern or a cycle that we cannot follow is no ground for rejecting a call
    if error is None:
        return None
    return f"{'.'.join(map(str, error.absolute_path))}: {error.message}" if error.absolute_path else error.message


@cache
def _timed(dialect: type[Validator]) -> Any:
    """`re` has no time limit, and a careless pattern can take years over one argument."""

    def pattern(validator: Validator, wanted: str, value: Any, schema: object) -> Iterator[ValidationError]:
        try:
            fits = not isinstance(value, str) or regex.search(compilable(wanted), value, timeout=PATTERN_SECONDS)
        except ValueError as error:
            raise re.error(str(error)) from None
        if not fits:
            yield ValidationError(f"{value!r} does not match {wanted!r}")

    return extend(dialect, {"pattern": pattern})  # type: ignore[no-untyped-call]


def structured_content(schema: dict[str, Any], text: str) -> Any:
    """What a tool with this output schema sends beside `text`, or None if nothing valid can be made of the text."""
    return next((value for value in _readings(schema, text) if violation(schema, value) is None), None)


def misfit(schema: dict[str, Any], text: str) -> str | None:
    """Why `text` gives no structured content, if it gives none."""
    if structured_content(schema, text) is not None:
        return None
    return next((violation(schema, value) for value in _readings(schema, text)), "it is not JSON of that kind")


def wrapped_schema(schema: dict[str, Any]) -> dict[str, Any] | None:
    """The schema of the value that the text holds bare, where `schema` is only a wrapper."""
    properties = schema.get("properties", {})
    inner = next(iter(properties.values())) if list(properties) in _WRAPPERS else None
    return inner if isinstance(inner, dict) else None


def _readings(schema: dict[str, Any], text: str) -> Iterator[Any]:
    values = json_values(text)
    alone = values if len(values) == 1 else []
    yield from (value for value in alone if isinstance(value, dict) or (value is not None and "type" in schema))
    if wrapped_schema(schema) is not None:
        [name] = schema["properties"]
        # The SDK sends a string unquoted, and a list as one block of text for each item.
        single = [text, *alone] if text.startswith('"') else [*alone, text]
        lists = [values, text.split("\n")] if values else [text.split("\n") if text else []]
        yield from ({name: bare} for bare in (*single, *lists))


def json_values(text: str) -> list[Any]:
    """Those that make up the whole text, one after another, and can be sent as JSON again."""
    values, decoder, end = [], json.JSONDecoder(), 0
    with suppress(ValueError, RecursionError):
        while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            value, end = decoder.raw_decode(text, start)
            values.append(value)
        json.dumps(values, allow_nan=False, ensure_ascii=False).encode()
        return values
    return []
