"""Every failure that dreamenv reports on purpose. Each message names the cause, the place and the fix."""

import shlex
import sys
from collections.abc import Iterable
from difflib import get_close_matches


class DreamenvError(Exception):
    """The base of all dreamenv's errors."""


class InputError(DreamenvError):
    """A file, action or setting that cannot be used."""


class SimulatorError(DreamenvError):
    """The simulator could not answer. The episode is unchanged, and the agent must not be shown this."""


class RealEnvironmentError(DreamenvError):
    """A real environment could not be started or has broken down. This is not one of its observations."""


class BadReply(SimulatorError):
    """One reply was unusable; another attempt may do better."""


class BrokenReply(BadReply):
    """The server failed part-way through one reply. That says nothing about the model."""


class NoUsableReply(SimulatorError):
    """Every attempt gave a bad reply."""


class ContextOverflow(SimulatorError):
    """The prompt does not fit the model's window."""


def near_miss(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error about `word`; empty when nothing is close."""
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[close[0]]}'?" if close else ""


def install_advice(extra: str) -> str:
    """A sentence to append to an error about a missing package.

    This interpreter's pip finds dreamenv installed, from a wheel, git or a folder, and adds only the extra.
    """
    return f"Run: {shlex.quote(sys.executable)} -m pip install 'dreamenv[{extra}]'"
