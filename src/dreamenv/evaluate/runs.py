"""The four kinds of run that can be compared, each read as scored items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, Field, JsonValue, field_validator, model_validator

from dreamenv.core.errors import InputError
from dreamenv.core.files import read_records, require_file, validate
from dreamenv.core.trajectory import Trajectory, digest
from dreamenv.evaluate.bench.results import UNKNOWN
from dreamenv.evaluate.bench.scores import read_outcomes
from dreamenv.evaluate.outcome import Outcome, Scores, SeenSettings
from dreamenv.evaluate.results import Mode, begins_results, read_results

_THE_MODEL = ("model", "endpoint", "embedded", "scripted", "revision")
"""The settings that name what is under test."""


class Kind(NamedTuple):
    name: str
    described: str
    metrics: tuple[str, ...]
    """The first that both runs have is the default."""
    paired_by: str
    units: str
    """What is taken to be independent."""
    give_up: str


BENCHMARK = Kind(
    "benchmark", "a benchmark run", ("total", "rules", "masked"), "content", "trajectories", "no prediction"
)
FIDELITY = Kind("fidelity", "a fidelity run", ("masked",), "recording and turn", "trajectories", "no prediction")
AGENT = Kind("agent", "an agent run", ("success", "reward"), "world, task and seed", "tasks", "cut off")
SWE_BENCH = Kind("swe-bench", "a SWE-bench report", ("resolved",), "instance id", "instances", "empty patch")


class Item(NamedTuple):
    key: str
    trajectory: str
    """Items that share this are not independent."""
    scores: Scores
    gave_up: bool
    domain: str = ""


@dataclass(frozen=True)
class Run:
    path: Path
    kind: Kind
    items: Sequence[Item]
    settings: Mapping[str, JsonValue]
    """Other than the model under test."""
    model: str = ""
    records_settings: bool = True
    """False when some may be missing, as in upstream's files."""
    cautions: Sequence[str] = ()


def read_run(path: Path, mode: Mode = "stepwise") -> Run:
    """Of whichever kind its content shows. `mode` says which steps of a fidelity run to take."""
    if path.is_dir():
        return _benchmark(path)
    require_file(path)  # it is read twice
    place, first = next(read_records(path), (None, None))
    if place is None:
        raise InputError(f"{path}: is empty.")
    fields = first.keys() if isinstance(first, dict) else set()
    if begins_results(first):
        return _fidelity(path, mode)
    if fields & {"resolved_ids", "resolved_instances"}:
        return _swe_bench(path, validate(_Report, first, place))
    if fields & {"gen", "failed", "turn_idx"}:
        return _benchmark(path)
    if "turns" in fields:
        return _agent(path)
    raise InputError(
        f"{place}: is not a run. Give a benchmark run's folder, judged.jsonl or predictions.jsonl, a file from"
        " `dreamenv fidelity -o`, agent rollouts as JSON Lines, or the SWE-bench harness's MODEL.RUN_ID.json."
    )


def _run(path: Path, kind: Kind, items: Sequence[Item], settings: Mapping[str, JsonValue]) -> Run:
    """A model's identity holds its sampling too, which is a setting like any other."""
    identity = settings.get("model")
    flat = {**settings, "model": None, **identity} if isinstance(identity, dict) else settings
    known = {name: value for name, value in flat.items() if value not in (None, UNKNOWN)}
    model = "@".join(str(known.pop(name)) for name in _THE_MODEL if name in known)
    return Run(path, kind, items, known, model, records_settings=bool(known) and UNKNOWN not in flat.values())


def _item(outcome: Outcome) -> Item:
    return Item(outcome.key, outcome.trajectory, outcome.scores, outcome.prediction is None, outcome.domain)


def _benchmark(path: Path) -> Run:
    items, settings, unanswered = [], SeenSettings(), 0
    for outcome, result in read_outcomes(path):
        items.append(_item(outcome))
        settings.add(result.settings)
        unanswered += result.unanswered
    cautions = [f"rows that the server left unanswered score lowest until the run is resumed: {unanswered}"]
    return replace(_run(path, BENCHMARK, items, settings.merged()), cautions=cautions if unanswered else [])


def _fidelity(path: Path, mode: Mode) -> Run:
    settings, outcomes = read_results(path)
    items = [_item(outcome) for its_mode, outcome in outcomes if its_mode == mode]
    if not items:
        raise InputError(
            f"{path}: has no steps measured with --{mode}. Pass whichever of --stepwise and --free it had."
        )
    return _run(path, FIDELITY, items, {**settings, "modes": None})


class _Rollout(BaseModel):
    """A trajectory's `meta`."""

    world: JsonValue = None
    task: JsonValue = None
    seed: int | None = None
    reward: float | None = Field(default=None, ge=0, le=1)
    success: bool | None = None
    ending: Literal["done", "cut off"] = "done"
    model: JsonValue = None
    settings: dict[str, JsonValue] = {}

    @field_validator("ending", mode="before")
    @classmethod
    def _in_any_case(cls, ending: object) -> object:
        return ending.strip().lower() if isinstance(ending, str) else ending


def _agent(path: Path) -> Run:
    items, settings = [], SeenSettings()
    for place, record in read_records(path):
        run = validate(Trajectory, record, place)
        meta = validate(_Rollout, run.meta, f"{place}: in meta")
        task = run.task if meta.task is None else meta.task
        if (meta.world, task, meta.seed) == (None, "", None):
            raise InputError(f"{place}: its meta has no world, task or seed, so it cannot be paired.")
        scores = {name: float(score) for name, score in meta if name in AGENT.metrics and score is not None}
        items.append(Item(digest(meta.world, task, meta.seed), digest(meta.world, task), scores, meta.ending != "done"))
        settings.add({"model": meta.model, **meta.settings})
    if not any(item.scores for item in items):
        raise InputError(
            f"{path}: no trajectory has 'success' or 'reward' in its meta, so there is nothing to compare."
        )
    return _run(path, AGENT, items, settings.merged())


class _Report(BaseModel):
    """What `make_run_report` writes. `submitted_ids` may name instances outside the data set, so it is not used."""

    total_instances: int | None = None
    resolved_ids: set[str]
    unresolved_ids: set[str]
    empty_patch_ids: set[str] = set()
    error_ids: set[str] = set()
    incomplete_ids: set[str] = set()
    infra_failure_ids: set[str] = set()

    @property
    def failed_ids(self) -> set[str]:
        return self.unresolved_ids | self.empty_patch_ids | self.error_ids

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if both := self.resolved_ids & self.failed_ids:
            raise ValueError(f"'{min(both)}' is listed both as resolved and as not resolved")
        return self


def _swe_bench(path: Path, report: _Report) -> Run:
    items = [
        Item(name, name, {"resolved": float(name in report.resolved_ids)}, name in report.empty_patch_ids)
        for name in sorted(report.resolved_ids | report.failed_ids)
    ]
    doubts = {
        "harness errors (a patch that does not apply, a time-out, a stopped run) count as unresolved": report.error_ids,
        "likely failures of the test environment count as unresolved": report.infra_failure_ids,
    }
    unsubmitted = [Item(name, name, {}, False) for name in sorted(report.incomplete_ids)]
    run = _run(path, SWE_BENCH, items + unsubmitted, {"total_instances": report.total_instances})
    return replace(run, cautions=[f"{doubt}: {len(names)}" for doubt, names in doubts.items() if names])
