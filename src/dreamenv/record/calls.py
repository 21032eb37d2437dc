"""Reading a GUI action that is written as Python. It is parsed and looked up in a fixed table, and never run."""

import ast
import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from dreamenv.core.errors import InputError, near_miss

MAX_CHARACTERS = 20_000
MODULES = ("pyautogui", "time")

T = TypeVar("T")


@dataclass(frozen=True)
class Call:
    name: str
    positional: tuple[Any, ...] = ()
    named: Mapping[str, Any] = field(default_factory=dict)

    def bind(self, functions: Mapping[str, Callable[..., T]], *first: object) -> Callable[[], T]:
        """The function that this names, with checked arguments. `first` goes before them."""
        if self.name not in functions:
            hint = near_miss(self.name, functions)
            raise InputError(f"'{self.name}' is not a supported action.{hint} Supported: {', '.join(functions)}.")
        function = partial(functions[self.name], *first)
        signature = inspect.signature(function)
        try:
            bound = signature.bind(*self.positional, **self.named)
        except TypeError as error:
            raise InputError(f"{self.name}: {error}. It takes: {', '.join(signature.parameters)}.") from None
        for name, value in bound.arguments.items():
            parameter = signature.parameters[name]
            check = _adapter(parameter.annotation).validate_python
            try:
                many = parameter.kind is parameter.VAR_POSITIONAL
                bound.arguments[name] = tuple(map(check, value)) if many else check(value)
            except ValidationError as error:
                raise InputError(f"{self.name}: {name}: {error.errors()[0]['msg']}.") from None
        return partial(function, *bound.args, **bound.kwargs)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


def parse_calls(code: str) -> list[Call]:
    """The calls in `code`, without their module's name. Importing those modules is allowed, and does nothing."""
    if len(code) > MAX_CHARACTERS:
        raise InputError(f"an action holds at most {MAX_CHARACTERS:,} characters.")
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes such as "\d"
            statements = ast.parse(code.strip()).body
    except SyntaxError as error:
        raise InputError(f"line {error.lineno or 1} of the action is not valid Python: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise InputError("the action is nested too deeply, or holds a NUL character.") from None
    calls = [_call(statement) for statement in statements if not _is_import(statement)]
    if not calls:
        raise InputError("the action holds no call.")
    return calls


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import) and all(a.name in MODULES and not a.asname for a in statement.names)


def _call(statement: ast.stmt) -> Call:
    place = f"line {statement.lineno} of the action"
    match statement:
        case ast.Expr(ast.Call(ast.Name(name)) as call):
            pass
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(module), name)) as call) if module in MODULES:
            pass
        case _:
            raise InputError(f"{place} is not a plain call. Actions are not run as Python, so write only calls.")
    try:
        positional = tuple(map(ast.literal_eval, call.args))
        named = {word.arg: ast.literal_eval(word.value) for word in call.keywords if word.arg}
    except (ValueError, TypeError, RecursionError, OverflowError):
        raise InputError(f"{place}: the arguments of {name} must be literal numbers, strings or lists.") from None
    if len(named) < len(call.keywords):
        raise InputError(f"{place}: name each argument of {name} once, without **.")
    return Call(name, positional, named)
