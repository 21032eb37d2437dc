"""From a file of predictions or verdicts, ours or upstream's, to outcomes and scores."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.files import require_file, validate
from dreamenv.core.trajectory import digest
from dreamenv.evaluate.baselines import Baselines, Step
from dreamenv.evaluate.bench.results import JUDGED, NO_GENERATION, PREDICTIONS, Fields, Result
from dreamenv.evaluate.bench.rows import Row, domain_of
from dreamenv.evaluate.bench.suite import check
from dreamenv.evaluate.bench.worklist import Selection, read_result
from dreamenv.evaluate.judge import DIMENSIONS
from dreamenv.evaluate.metrics import Yardstick
from dreamenv.evaluate.outcome import Outcome, Scores, SeenSettings
from dreamenv.evaluate.summary import Summary

REPLAYABLE = 500
"""Rows of a domain that the `replay` baseline chooses among. AgentWorldBench's largest domain has 472."""
COUNTS = ("rows", "failed", "unjudged", "unanswered", "narrowed")


def results_file(path: Path) -> Path:
    """A run's folder stands for its judged.jsonl or, without one, its predictions.jsonl."""
    if not path.is_dir():
        require_file(path)  # it is read twice
        return path
    for name in (JUDGED, PREDICTIONS):
        if (path / name).exists():
            return path / name
    raise InputError(f"{path}: holds neither {JUDGED} nor {PREDICTIONS}. A stopped run writes them when it is resumed.")


def read_outcomes(path: Path) -> Iterator[tuple[Outcome, Result]]:
    """Of a file or a run's folder, without baselines. Rows with the same content get keys of their own."""
    copies: Counter[str] = Counter()
    for place, fields in Selection().read(results_file(path)):
        result = read_result(place, fields)
        outcome = outcome_of(place, fields, result)
        copies[outcome.key] += 1
        yield outcome.model_copy(update={"key": f"{outcome.key}-{copies[outcome.key]}"}), result


def read_settings(path: Path) -> dict[str, JsonValue]:
    """The model, the judge, the prompts and their settings, of a file or a run's folder."""
    settings = SeenSettings()
    for place, fields in Selection().read(results_file(path)):
        settings.add(read_result(place, fields).settings)
    return settings.merged()


def score_file(path: Path, selection: Selection | None = None) -> "Scoreboard":
    path, selection = results_file(path), selection or Selection()
    replayable = Selection(selection.domains).read(path)
    board = Scoreboard(validate(Row, fields, place) for place, fields in replayable if "prompt" in fields)
    for place, fields in selection.read(path):
        board.add(fields, place)
    return board


def outcome_of(place: str, fields: Fields, result: Result, baselines: Baselines | None = None) -> Outcome:
    if "prompt" not in fields and result.failed is not None:
        return _bare_outcome(fields, result)
    row = validate(Row, fields, place)
    case, prediction, action, trajectory = row.case, result.prediction, row.action, row.trajectory
    yardstick = Yardstick(case)

    def measure(guess: str | None) -> Scores:
        return {**check(fields, guess, place), **yardstick.measure(guess)}

    guesses = baselines.guesses(case, action, trajectory) if baselines else {}
    return Outcome(
        key=row.key,
        trajectory=trajectory,
        domain=row.domain,
        turn=row.turn_idx,
        action=action,
        truth=case.truth,
        prediction=prediction,
        scores={**_judged(result, prediction is None), **measure(prediction)},
        baselines={name: measure(guess) for name, guess in guesses.items()},
    )


def _bare_outcome(fields: Fields, result: Result) -> Outcome:
    """Of a judged row whose bulky text has been taken out."""
    domain, row_id = domain_of(result.task), fields.get("id")
    failed = result.error_message == NO_GENERATION or ("gen" in fields and result.prediction is None)
    return Outcome(
        key=digest(domain, row_id, fields.get("turn_idx")),
        trajectory=digest(domain, fields.get("trajectory", row_id)),
        domain=domain,
        prediction=None if failed else "",
        scores=_judged(result, failed),
    )


def _judged(result: Result, failed: bool) -> Scores:
    grades = dict.fromkeys(DIMENSIONS, 1.0) if failed and result.failed is not None else result.grades
    if not grades:
        return {}
    return {name: (grade - 1) / 4 for name, grade in {**grades, "total": fmean(grades.values())}.items()}


class Scoreboard:
    """Takes rows one at a time, in any order."""

    def __init__(self, rows: Iterable[Row]) -> None:
        """`rows` are what the `replay` baseline may replay."""
        self.summary, self.judged = Summary(), False
        self.counts: defaultdict[str, Counter[str]] = defaultdict(lambda: Counter(dict.fromkeys(COUNTS, 0)))
        self.tokens: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._baselines, self._settings = _replaying(rows), SeenSettings()
        self._pooled, self._pooled_rows = Fraction(), 0

    def add(self, fields: Fields, place: str = "") -> None:
        result = read_result(place, fields)
        outcome = outcome_of(place, fields, result, self._baselines)
        self.summary.add(outcome)
        self._settings.add(result.settings)
        self.judged |= result.failed is not None
        self.counts[outcome.domain].update(
            rows=1,
            failed=outcome.prediction is None and not result.unanswered,
            unjudged=result.failed is not None and "total" not in outcome.scores,
            unanswered=result.unanswered,
            narrowed=bool(result.inferring and result.inferring.narrowed),
        )
        for role, note in (("model", result.inferring), ("judge", result.judging)):
            if note:
                self.tokens[role].update(note.usage.model_dump())
        if result.failed == 0 and result.total_score:
            self._pooled += Fraction(result.total_score)  # exact, as upstream's mean is
            self._pooled_rows += 1

    @property
    def settings(self) -> dict[str, JsonValue]:
        return self._settings.merged()

    @property
    def totals(self) -> dict[str, int]:
        return {name: sum(counts[name] for counts in self.counts.values()) for name in COUNTS}

    @property
    def overall(self) -> float | None:
        """The judge's total from 0 to 100, as the mean over domains."""
        total = self.summary.breakdown().overall.scores.get("total")
        return 100 * total.mean if total else None

    @property
    def upstream_overall(self) -> float | None:
        """What upstream's script prints: all rows pooled, and the failed ones left out."""
        return (float(self._pooled / self._pooled_rows) - 1) / 4 * 100 if self._pooled_rows else None

    def to_json(self) -> dict[str, Any]:
        return {
            **self.summary.to_json(),
            "headline": {"overall": self.overall, "upstream_overall": self.upstream_overall},
            "counts": {**self.totals, "domains": dict(sorted(self.counts.items()))},
            "tokens": self.tokens,
            "settings": self.settings,
        }


def _replaying(rows: Iterable[Row]) -> Baselines:
    """A sample by content, so that it is bounded and the rows' order changes nothing."""
    samples: defaultdict[str, dict[str, Step]] = defaultdict(dict)
    for row in rows:
        sample, case, action, trajectory = samples[row.domain], row.case, row.action, row.trajectory
        sample[digest(trajectory, row.turn_idx, action, case.truth)] = Step.of(case, action, trajectory)
        if len(sample) > REPLAYABLE:
            del sample[max(sample)]
    baselines = Baselines()
    for sample in samples.values():
        for name in sorted(sample):
            baselines.add(sample[name])
    return baselines
