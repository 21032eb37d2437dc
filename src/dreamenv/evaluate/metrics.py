"""Scores that need no judge. Which of them apply depends on the truth alone, so a prediction cannot dodge one."""

import re
from collections import Counter
from functools import cached_property
from itertools import pairwise
from statistics import fmean

from dreamenv.core.outcomes import is_error
from dreamenv.core.protocols import Case
from dreamenv.evaluate.content import GUI_DOMAINS, leaves, lines, login, printed, same_masked, structured
from dreamenv.evaluate.outcome import Scores

METRICS = ("exact", "masked", "json_structure", "json_values", "outcome", "changed_lines")

_EXIT_CODE = re.compile(r"^(?:exit code:? |<returncode>)(-?\d{1,4})\b", re.I | re.M)
_COMPLAINT = re.compile(
    r"^(?:Traceback \(most recent call last\)|(?:fatal|error|usage):|\w{0,40}Error: |make: \*\*\*|-?(?:ba)?sh: )"
    r"|^[\w./-]{1,80}: .{0,300}?(?:No such file|not found|Permission denied|(?:Is|Not) a directory|File exists"
    r"|not empty|not permitted|cannot |can't |failed to |(?:invalid|unrecognized|unknown) option|missing operand)",
    re.I | re.M,
)


Bag = Counter[object]


def measure(case: Case, prediction: str | None) -> Scores:
    """Each metric that applies to the case, from 0 to 1. No prediction scores 0 on all of them."""
    return Yardstick(case).measure(prediction)


class Yardstick:
    """Measures several predictions for one case, and reads each text only once."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self._user = login(f"{case.before}\n{case.truth}") if case.domain == "terminal" else ""
        self._readings: dict[str, _Reading] = {}

    def measure(self, prediction: str | None) -> Scores:
        case, domain = self.case, self.case.domain
        if prediction is None:
            return dict.fromkeys(self.measure(""), 0.0)
        # The wire format cannot say how many newlines end an observation.
        scores = {
            "exact": float(prediction.rstrip("\n") == case.truth.rstrip("\n")),
            "masked": float(same_masked(prediction, case.truth, domain)),
        }
        before, truth, predicted = map(self._read, (case.before, case.truth, prediction))
        if truth.json:
            structure, values = map(_f1, truth.json, predicted.json) if predicted.json else (0.0, 0.0)
            scores |= {"json_structure": structure, "json_values": values}
        if domain not in GUI_DOMAINS:
            scores["outcome"] = float(truth.failed == predicted.failed)
        if (changed := _changed_lines(before, truth, predicted)) is not None:
            scores["changed_lines"] = changed
        return scores

    def _read(self, text: str) -> "_Reading":
        if text not in self._readings:
            domain = self.case.domain
            self._readings[text] = _Reading(printed(text, self._user) if domain == "terminal" else text, domain)
        return self._readings[text]


class _Reading:
    def __init__(self, text: str, domain: str) -> None:
        self.text, self.domain, self.lines = text, domain, lines(text, domain)
        self.line_bag = Bag(self.lines)
        self.word_pairs = Bag(pairwise(["", *" ".join(self.lines).split(), ""]))

    @cached_property
    def failed(self) -> bool:
        return failed(self.text, self.domain)

    @cached_property
    def json(self) -> tuple[Bag, Bag] | None:
        """Its paths with their types, and with their values. 1 and 1.0 are the same, but true is not."""
        if (body := structured(self.text)) is None:
            return None
        found = [(path, float if type(value) is int else type(value), value) for path, value in leaves(body)]
        values = ((path, kind, repr(_plain(value))) for path, kind, value in found)
        return Bag({(path, kind) for path, kind, _ in found}), Bag(values)


def failed(text: str, domain: str) -> bool:
    """Whether the text reports an error. A shell says so by its exit code or, where none is shown, in words."""
    if domain not in ("terminal", "swe"):
        return is_error(text)
    if codes := _EXIT_CODE.findall(text):
        return int(codes[-1]) != 0
    return is_error(text) or (domain == "terminal" and bool(_COMPLAINT.search(text)))


def _plain(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _f1(truth: Bag, prediction: Bag) -> float:
    return 2 * _shared(truth, prediction) / (truth.total() + prediction.total())


def _shared(first: Bag, *others: Bag) -> int:
    """The size of their intersection. Counter's own `&` takes several times as long."""
    items = set(first).intersection(*others)
    return sum(map(min, *(map(bag.__getitem__, items) for bag in (first, *others))))


def _changed_lines(before: _Reading, truth: _Reading, prediction: _Reading) -> float | None:
    """The mean of two views. Pairs of words give credit for a line that is nearly right, and see the lines' order."""
    is_gui = truth.domain in GUI_DOMAINS
    if truth.lines == before.lines or not (truth.lines or is_gui):
        return None
    if not is_gui and truth.line_bag <= before.line_bag:
        # `head` after `cat`: output is not a screen, so leaving lines out is not itself a prediction.
        before = _Reading("", truth.domain)
    views = [
        _change(before.line_bag, truth.line_bag, prediction.line_bag),
        _change(before.word_pairs, truth.word_pairs, prediction.word_pairs),
    ]
    found = [view for view in views if view is not None]
    return fmean(found) if found else None


def _change(old: Bag, true: Bag, predicted: Bag) -> float | None:
    """F1 in which only what is new counts as a hit, while anything wrong, missing or left over counts as a miss.

    Any nonsense makes the old screen go, so what went counts only when nothing came, and no more than what stayed.
    """
    if true == old:
        return None
    if predicted is old:
        return 0.0
    right = _shared(true, predicted)
    if true <= old:
        hits = min((old - (true | predicted)).total(), right if true else 1)
    else:
        hits = right - _shared(true, predicted, old)
    misses = true.total() + predicted.total() - 2 * right
    return 2 * hits / (2 * hits + misses)
