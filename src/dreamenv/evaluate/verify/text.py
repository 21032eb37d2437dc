"""Whether a text is as a check says it must be."""

import json
import math
import unicodedata
from collections.abc import Iterator

import regex
from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.files import json_or_none
from dreamenv.core.tasks import Match

PATTERN_SECONDS = 2
NUMBER = regex.compile(r"(?<![\w.]|\w-)-?\p{Sc}?(?:\d{1,3}(?:,\d{3})++(?!\d)|\d++|(?=\.\d))(?:\.\d++)?(?:e[-+]?\d++)?")
_IN_A_WORD = regex.compile(r"[\d\p{Latin}\p{Greek}\p{Cyrillic}]")  # other scripts may put no space between words
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----")
_FENCED = regex.compile(r"^```\w*+[ \r]*+\n(.*?)^```", regex.DOTALL | regex.MULTILINE)


def plain(text: str) -> str:
    """Without what does not change an answer: letter case, spacing, emphasis and typography."""
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).casefold()
    return " ".join(text.replace("**", "").replace("`", "").replace("\ufeff", "").split())


def bare(text: str) -> str:
    """Also without quotes around it or a full stop after it."""
    return plain(text).lstrip("\"'*_ ").rstrip("\"'*_. ") or plain(text)


def to_number(written: str) -> float:
    return float(regex.sub(r"[,\p{Sc}]", "", written))


def fenced(text: str) -> list[str]:
    """What each code fence holds."""
    return stretches(text)[1::2]


def stretches(text: str) -> list[str]:
    """What each code fence holds, and the text around them, in order."""
    end = text.rfind("\n```") + 4
    *parts, last = _FENCED.split(text[:end])
    return [*parts, last + text[end:]]


def quoted(text: str, length: int = 120) -> str:
    text = " ".join(text.split())
    return f"'{text[:length]}{'...' if len(text) > length else ''}'"


def occurrences(pattern: str, text: str) -> int:
    try:
        return sum(1 for _ in regex.finditer(pattern, text, regex.MULTILINE, timeout=PATTERN_SECONDS))
    except TimeoutError:
        raise InputError(f"the pattern {quoted(pattern)} took over {PATTERN_SECONDS} seconds. Simplify it.") from None


def includes(value: JsonValue, wanted: JsonValue) -> bool:
    """Equal, except that objects may have further fields."""
    if isinstance(wanted, dict) and isinstance(value, dict):
        return all(name in value and includes(value[name], part) for name, part in wanted.items())
    if isinstance(wanted, list) and isinstance(value, list):
        return len(value) == len(wanted) and all(map(includes, value, wanted))
    return value == wanted and isinstance(value, bool) == isinstance(wanted, bool)


def mismatches(match: Match, text: str, *, loosely: bool) -> Iterator[str]:
    """Each way in which `text` falls short, as the end of a sentence. A person's words are compared `loosely`."""

    def tidy(text: str) -> str:
        return plain(text) if loosely else " ".join(text.split())

    tidied, whole = tidy(text), bare if loosely else tidy
    if match.equals is not None and whole(text) != whole(match.equals):
        yield f"is not {quoted(match.equals)}"
    counts = {quoted(phrase): _mentions(tidy(phrase), tidied, loosely) for phrase in match.contains}
    counts |= {f"the pattern {quoted(match.pattern)}": occurrences(match.pattern, text)} if match.pattern else {}
    for what, count in counts.items():
        if not count and match.times != 0:
            yield f"lacks {what}"
        elif match.times not in (None, count):
            yield f"has {what} {times(count)}, not {times(match.times or 0)}"
    for phrase in match.excludes:
        if _mentions(tidy(phrase), tidied, loosely):
            yield f"has {quoted(phrase)}"
    if match.number is not None:
        # The last alone, or an answer could list every number.
        last = [to_number(written) for written in NUMBER.findall(plain(text))[-1:]]
        if not (last and math.isclose(last[0], match.number, rel_tol=1e-12, abs_tol=match.tolerance * (1 + 1e-9))):
            yield f"does not have {match.number:.15g} as its last number"
    if match.fields and not any(includes(json_or_none(part), match.fields) for part in (text, *fenced(text)[-1:])):
        yield f"is not JSON with {json.dumps(match.fields, ensure_ascii=False)}"


def times(count: float) -> str:
    return {1: "once", 2: "twice"}.get(int(count), f"{count} times")


def _mentions(phrase: str, text: str, is_prose: bool) -> int:
    """As whole words and whole numbers, so that T-2 is not found in T-20, nor 41 in 41.5 or, in prose, in 41,000."""
    before = rf"(?<!{_IN_A_WORD.pattern})" if _IN_A_WORD.match(phrase[:1]) else ""
    after = rf"(?!{_IN_A_WORD.pattern})" if _IN_A_WORD.match(phrase[-1:]) else ""
    if phrase[:1].isdigit():
        before += r"(?<!\d\.)" + r"(?!(?<=\d,)\d{3}(?!\d))" * is_prose
    if phrase[-1:].isdigit():
        after += r"(?!\.\d)" + r"(?!,\d{3}(?!\d))" * is_prose
    return len(regex.findall(before + regex.escape(phrase) + after, text))
