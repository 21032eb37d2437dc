"""Scores that need no judge. Which of them apply depends on the truth alone, so a prediction cannot dodge one."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from statistics import fmean

from dreamenv.core.outcomes import is_error
from dreamenv.core.protocols import Case
from dreamenv.evaluate.content import GUI_DOMAINS, leaves, lines, login, printed, steady, structured
from dreamenv.evaluate.outcome import Scores

METRICS = ("exact", "masked", "json_structure", "json_values", "outcome", "changed_lines")

_EXIT_CODE = re.compile(r"^(?:exit code:? |<returncode>)(-?\d{1,4})\b", re.I | re.M)
_COMPLAINT = re.compile(
    r"^(?:Traceback \(most recent call last\)|(?:fatal|error|usage):|\w{0,40}Error: |make: \*\*\*|-?(?:ba)?sh: )"
    r"|^[\w./-]{1,80}: .{0,300}?(?:No such file|not found|Permission denied|(?:Is|Not) a directory|File exists"
    r"|not empty|not permitted|cannot |can't |failed to |(?:invalid|unrecognized|unknown) option|missing operand)",
    re.I | re.M,
)


def measure(case: Case, prediction: str | None) -> Scores:
    """Each metric that applies to the case, from 0 to 1. No prediction scores 0 on all of them."""
    if prediction is None:
        return dict.fromkeys(measure(case, ""), 0.0)
    domain, texts = case.domain, (case.before, case.truth, prediction)
    # The wire format cannot say how many newlines end an observation.
    scores = {
        "exact": float(prediction.rstrip("\n") == case.truth.rstrip("\n")),
        "masked": float(steady(prediction, domain) == steady(case.truth, domain)),
    }
    if domain == "terminal":
        user = login(f"{case.before}\n{case.truth}")
        texts = (printed(case.before, user), printed(case.truth, user), printed(prediction, user))
    _, truth, prediction = texts
    if (body := structured(truth)) is not None:
        scores |= _json_scores(body, structured(prediction))
    if domain not in GUI_DOMAINS:
        scores["outcome"] = float(failed(truth, domain) == failed(prediction, domain))
    if (changed := _changed_lines(domain, *(lines(text, domain) for text in texts))) is not None:
        scores["changed_lines"] = changed
    return scores


def failed(text: str, domain: str) -> bool:
    """Whether the text reports an error. A shell says so by its exit code or, where none is shown, in words."""
    if domain not in ("terminal", "swe"):
        return is_error(text)
    if codes := _EXIT_CODE.findall(text):
        return int(codes[-1]) != 0
    return is_error(text) or (domain == "terminal" and bool(_COMPLAINT.search(text)))


def _json_scores(truth: object, prediction: object) -> Scores:
    if prediction is None:
        return {"json_structure": 0.0, "json_values": 0.0}
    both = [list(leaves(body)) for body in (truth, prediction)]
    shapes = [{(path, _kind(value)) for path, value in found} for found in both]
    values = [[(path, json.dumps(_plain(value))) for path, value in found] for found in both]
    return {"json_structure": _overlap(*shapes), "json_values": _overlap(*values)}


def _kind(value: object) -> type:
    return float if type(value) is int else type(value)


def _plain(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _overlap(truth: Iterable[Hashable], prediction: Iterable[Hashable]) -> float:
    """F1."""
    true, predicted = Counter(truth), Counter(prediction)
    return 2 * (true & predicted).total() / (true.total() + predicted.total())


def _changed_lines(domain: str, before: list[str], truth: list[str], prediction: list[str]) -> float | None:
    """The mean of two views. Pairs of words give credit for a line that is nearly right, and see the lines' order."""
    if truth == before or not (truth or domain in GUI_DOMAINS):
        return None
    if domain not in GUI_DOMAINS and Counter(truth) <= Counter(before):
        before = []  # `head` after `cat`: output is not a screen, so leaving lines out is not itself a prediction
    views = [_change(before, truth, prediction), _change(*map(_word_pairs, (before, truth, prediction)))]
    found = [view for view in views if view is not None]
    return fmean(found) if found else None


def _word_pairs(text: Sequence[str]) -> list[tuple[str, str]]:
    return list(pairwise(["", *(word for line in text for word in line.split()), ""]))


def _change(before: Iterable[Hashable], truth: Iterable[Hashable], prediction: Iterable[Hashable]) -> float | None:
    """F1 in which only what is new counts as a hit, while anything wrong, missing or left over counts as a miss.

    Any nonsense makes the old screen go, so what went counts only when nothing came, and no more than what stayed.
    """
    old, true, predicted = Counter(before), Counter(truth), Counter(prediction)
    if true == old:
        return None
    if new := true - old:
        hits = (new & (predicted - old)).total()
    else:
        stayed = (true & predicted).total() if true else 1
        hits = min(((old - true) & (old - predicted)).total(), stayed)
    misses = (true - predicted).total() + (predicted - true).total()
    return 2 * hits / (2 * hits + misses)
