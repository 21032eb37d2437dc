"""The truth and a prediction side by side with their differences marked, in bounded size and time."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice, zip_longest

CONTEXT = 2
"""Matching lines shown on each side of a difference."""
MAX_LINES = 300
"""Compared, from the first that differs. Matching takes up to cubic time."""
MAX_ROWS = 40
MAX_WIDTH = 300

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_WORD = re.compile(r"\w+| +|[^\w\s]+|.", re.DOTALL)
_SIGNS = str.maketrans({" ": "·", "\t": "→", "\n": "↵"})
_UNUSUAL = re.compile(r"[^\t\n -~]")

Pieces = list[tuple[str, bool]]
"""A line's text, and whether each part of it differs."""


@dataclass(frozen=True)
class Row:
    truth: Pieces | None = None
    prediction: Pieces | None = None
    """None where that side has no such line."""
    differs: bool = False
    note: str = ""
    """In place of lines that are left out."""


def legible(text: str) -> str:
    """What would be invisible or reorder the text around it, spelt out."""
    return _UNUSUAL.sub(lambda sign: sign[0] if sign[0].isprintable() else ascii(sign[0])[1:-1], text)


def side_by_side(truth: str, prediction: str) -> list[Row]:
    start = truth.rfind("\n", 0, _shared_start(truth, prediction)) + 1
    for _ in range(CONTEXT):
        start = truth.rfind("\n", 0, max(start - 1, 0)) + 1
    left, right = (
        [line[0] for line in islice(_LINE.finditer(text, start), MAX_LINES + 1)] for text in (truth, prediction)
    )
    rows = [_matching(truth.count("\n", 0, start))] if start else []
    rows += islice(_rows(left[:MAX_LINES], right[:MAX_LINES]), MAX_ROWS + 1)
    if len(rows) > MAX_ROWS or max(len(left), len(right)) > MAX_LINES:
        sizes = f"The truth has {len(truth):,} characters, and the prediction {len(prediction):,}."
        return [*rows[:MAX_ROWS], Row(note=f"The rest is not shown. {sizes}")]
    return rows


def _shared_start(one: str, other: str) -> int:
    return bisect_left(range(len(one)), True, key=lambda last: not other.startswith(one[: last + 1]))


def _rows(left: Sequence[str], right: Sequence[str]) -> Iterator[Row]:
    for kind, a, a_end, b, b_end in SequenceMatcher(None, left, right).get_opcodes():
        rows = (_row(*lines) for lines in zip_longest(left[a:a_end], right[b:b_end]))
        if kind == "equal" and a_end - a > 2 * CONTEXT + 1:
            yield from islice(rows, CONTEXT)
            yield _matching(a_end - a - 2 * CONTEXT)
            yield from (_row(line, line) for line in left[a_end - CONTEXT : a_end])
        else:
            yield from rows


def _matching(lines: int) -> Row:
    return Row(note=f"{lines:,} matching line{'s' * (lines != 1)}")


def _row(truth: str | None, prediction: str | None) -> Row:
    """A long line is shown from a little before its first difference."""
    lines = truth or "", prediction or ""
    is_cut = truth != prediction and max(map(len, lines)) > MAX_WIDTH
    start = max(_shared_start(*lines) - MAX_WIDTH // 4, 0) if is_cut else 0
    words = [_WORD.findall(line[start : start + MAX_WIDTH]) for line in lines]
    left, right = ([("…", False)] if start else [] for _ in lines)
    for kind, a, a_end, b, b_end in SequenceMatcher(None, words[0], words[1]).get_opcodes():
        for pieces, text in ((left, "".join(words[0][a:a_end])), (right, "".join(words[1][b:b_end]))):
            if shown := text.removesuffix("\n") if kind == "equal" else _with_signs(text):
                pieces.append((shown, kind != "equal"))
    for pieces, line in zip((left, right), lines, strict=True):
        pieces += [("…", False)] if len(line) > start + MAX_WIDTH else []
    return Row(None if truth is None else left, None if prediction is None else right, truth != prediction)


def _with_signs(text: str) -> str:
    """White space made visible, except for single spaces between words."""
    return re.sub(r"(?<!\S) | (?!\S)|[\t\n]", lambda space: space[0].translate(_SIGNS), text)
