"""What a program does with its arguments, and how those are split into options and operands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

SOME_TEXT = "\0"
"""In an argument, stands for text that is known only when the command runs. No real argument can hold it."""


class Unclear(Exception):
    """Something is not understood, so nothing may be assumed of it. The message says what."""


@dataclass(frozen=True)
class Search:
    """The files at and below a path."""

    root: str
    names: tuple[str, ...] = ()
    """If any are given, only files whose name matches one."""
    skips: tuple[str, ...] = ()
    """Names of files and folders that are left out."""
    needles: tuple[str, ...] = ()
    """If any are given, nothing is printed of a file that holds none."""
    follows_links: bool = False


@dataclass(frozen=True)
class Use:
    reads: Sequence[str] = ()
    """Whatever may be a file whose content is shown."""
    searches: Sequence[Search] = ()
    lists: Sequence[Search] = ()
    """If all that it prints is paths, where they come from."""
    writes: Sequence[str] = ()
    edits: Sequence[str] = ()
    backup: str = ""
    """The suffix under which an edited file is kept."""
    deletes: Sequence[Search] = ()
    repeats: bool = True
    """False if it waits, or draws on chance or the clock."""

    @property
    def only_reads(self) -> bool:
        return not (self.writes or self.edits or self.deletes)


class Arguments:
    """GNU's rules: options may be bundled and may follow operands. One not listed in full is `Unclear`.

    In `known`, `o=` takes a value, `i?` takes one only if it is attached, and `o|output=` has two spellings.
    """

    def __init__(self, arguments: Sequence[str], known: str, stop_at_operand: bool = False) -> None:
        self.operands: list[str] = []
        self._given: list[tuple[str, str]] = []
        self._known = {
            ("-" if len(name) == 1 else "--") + name: (entry.rstrip("=?").split("|")[0], entry[-1])
            for entry in known.split()
            for name in entry.rstrip("=?").split("|")
        }
        self._rest = iter(arguments)
        for argument in self._rest:
            if argument.startswith(SOME_TEXT):
                raise Unclear("an argument is known only when it runs")
            if argument == "--":
                self.operands += self._rest
            elif argument.startswith("--"):
                name, equals, value = argument.partition("=")
                if not self._take(name, value if equals else None) and equals:
                    raise Unclear(f"{name} takes no value")
            elif argument.startswith("-") and argument != "-":
                for index, letter in enumerate(argument[1:], 2):
                    if self._take(f"-{letter}", argument[index:] or None):
                        break
            else:
                self.operands += [argument, *self._rest] if stop_at_operand else [argument]

    def has(self, names: str) -> bool:
        return any(name in names.split() for name, _ in self._given)

    def values(self, names: str) -> list[str]:
        return [value for name, value in self._given if name in names.split()]

    def _take(self, spelling: str, attached: str | None) -> bool:
        """Note one option, and say whether it takes a value."""
        if spelling not in self._known:
            raise Unclear(f"the option {spelling} is not one that is known to be harmless")
        name, form = self._known[spelling]
        value = next(self._rest, None) if form == "=" and attached is None else attached or ""
        if value is None:
            raise Unclear(f"{spelling} lacks its value")
        self._given.append((name, value))
        return form in "=?"


def possible_files(arguments: Sequence[str]) -> list[str]:
    """Every argument, and every value that may be attached to an option."""
    bundles = [argument for argument in arguments if re.match(r"-\w", argument)]
    attached = [argument.partition("=")[2] for argument in arguments if argument.startswith("-")]
    return [*filter(None, [*arguments, *attached, *(bundle[n:] for bundle in bundles for n in range(2, 10))])]
