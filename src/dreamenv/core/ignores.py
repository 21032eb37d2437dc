"""What a coding agent's glob and grep pass over: a project's ignored folders and files."""

import re
from collections.abc import Callable, Collection
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def unignored(
    paths: list[str], prefix: str, pattern: str, always: Collection[str], text_of: Callable[[str], str], files: bool
) -> list[str]:
    """Of `paths`, which are under `prefix`, those in no ignored folder below it, unless `pattern` names the folder.

    `text_of` gives a .gitignore's text, or ''. `always` names folders, and with `files`, ignored files go too.
    """
    named = set(re.split(r"[/{},]", pattern))

    @cache
    def rules(folder: str) -> "list[tuple[str, GitIgnoreSpec]]":
        """The deepest first, since as in git it decides."""
        own = [(folder, _spec(text))] if (text := text_of(f"{folder}.gitignore")) else []
        return own + (rules(_above(folder)) if folder else [])

    def matches(path: str) -> bool:
        """By a rule for itself. One for a folder above it was set aside if that folder was asked for."""
        for base, spec in rules(_above(path)):
            verdict = spec.check_file(path.removeprefix(base))
            if verdict.include is not None:
                above = _above(path).removeprefix(base)
                return verdict.include and not (above and spec.check_file(above).index == verdict.index)
        return False

    @cache
    def is_closed(folder: str) -> bool:
        if len(folder) <= len(prefix):
            return False
        name = folder.removeprefix(_above(folder))[:-1]
        return is_closed(_above(folder)) or (name not in named and (name in always or matches(folder)))

    return [path for path in paths if not (is_closed(_above(path)) or (files and matches(path)))]


def _above(path: str) -> str:
    return path[: path.rfind("/", 0, -1) + 1]


@lru_cache(maxsize=256)
def _spec(text: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):  # git lets such a line match nothing
            return False
        return True

    return GitIgnoreSpec.from_lines(filter(is_valid, text.removeprefix("\ufeff").splitlines()))
