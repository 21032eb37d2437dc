"""JSON Schema checks. References are resolved inside the schema only, never over the network."""

import re
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from dreamenv.core.errors import InputError


def check_schema(schema: dict[str, Any]) -> None:
    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("'$schema' should be a URL")
    try:
        # Without formats: servers write patterns in JavaScript's dialect, which `re` may not read.
        validator_for(schema, Draft202012Validator).check_schema(schema, format_checker=None)  # type: ignore[call-arg]
    except SchemaError as error:
        raise ValueError(f"not a valid JSON Schema at {error.json_path}: {error.message}") from None


def violation(schema: dict[str, Any], value: Any) -> str | None:
    """How `value` breaks `schema`, if it does."""
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        error = best_match(validator.iter_errors(value))
    except Unresolvable as unresolved:
        raise InputError(f"A tool's schema refers to '{unresolved.ref}', which is not inside it. Inline it.") from None
    except (re.error, RecursionError):
        return None  # a pattern or a cycle that we cannot follow is no ground for rejecting a call
    if error is None:
        return None
    return f"{'.'.join(map(str, error.absolute_path))}: {error.message}" if error.absolute_path else error.message
