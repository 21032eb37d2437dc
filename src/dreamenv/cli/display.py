"""Results go to standard output, and everything else to standard error."""

import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.core.trajectory import Observation

SECONDS_BETWEEN_LOG_LINES = 10
CAUSES_SHOWN = 5
INCOMPLETE = 3
"""The exit code of a run that ended with part of its work undone."""
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {"known": "green", "contract": "yellow", "model": "magenta", "fault": "red"}


def inert(text: str) -> str:
    """Control characters spelt out, so that no file or model can drive the user's terminal."""
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text.replace("\r\n", "\n"))


def show(text: str = "", colour: str | None = None, bold: bool | None = None) -> None:
    typer.secho(inert(text), fg=colour, bold=bold)


def tell(text: str) -> None:
    typer.echo(inert(text), err=True)


def warn(text: str) -> None:
    tell(f"warning: {text}")


def warn_of_each(what: str, counts: Mapping[str, int], reword: Callable[[str], str] = str) -> None:
    for cause, count in list(counts.items())[:CAUSES_SHOWN]:
        warn(f"{what}: {count}. {reword(cause)}")


def tell_error(error: Exception) -> int:
    """Returns the exit code for it."""
    if not isinstance(error, BrokenPipeError):  # as under `| head`
        tell(f"error: {'Out of memory.' if isinstance(error, MemoryError) else error}")
    return 2 if isinstance(error, InputError) else 1


def first_few(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f", and {len(names) - most:,} more" if len(names) > most else "")


@contextmanager
def working(what: str) -> Iterator[Callable[[str], None]]:
    """A spinner with the time so far, if someone is watching. Work that can be counted uses `progress`."""
    if not sys.stderr.isatty():
        yield lambda what: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(inert(what))
        yield lambda what: progress.update(task, description=inert(what))


@contextmanager
def progress(what: str) -> Iterator[Callable[[str], None]]:
    """A live line in a terminal, and a line now and then in a log. Call what it yields to change its words."""
    logged = time.monotonic()

    def update(line: str) -> None:
        nonlocal logged
        describe(line)
        if not sys.stderr.isatty() and time.monotonic() > logged + SECONDS_BETWEEN_LOG_LINES:
            logged = time.monotonic()
            tell(line)

    with working(what) as describe:
        yield update


def show_step(turn: int, action: str, observation: "Observation", seconds: float) -> None:
    facts: list[str] = [observation.source, observation.origin]
    if fault := observation.fault:
        facts += [fault.kind, "applied" if fault.applied else "not applied"]
    facts += ["instructed"] if observation.instruction else []
    facts += ["narrowed"] if observation.narrowed else []
    if usage := observation.usage:
        facts += [f"{seconds:.1f} s", f"{usage.output_tokens} tokens"]
        facts += [f"{usage.cached_tokens} of {usage.prompt_tokens} prompt tokens cached"] if usage.prompt_tokens else []
    show(f"{turn}> {action}", bold=True)
    show(f"[{', '.join(facts)}]", _COLOURS.get(observation.source))
    show(f"{observation.text.removesuffix(chr(10)) or '(no output)'}\n")
