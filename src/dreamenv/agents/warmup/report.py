"""Successes, give-ups and steps of both checkpoints, paired by task and seed as `compare` pairs them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from dreamenv.agents.warmup.contestant import Terms
from dreamenv.agents.warmup.journal import Journal, Result
from dreamenv.core.trajectory import Record, Version, digest
from dreamenv.evaluate.compare import MARGIN, Comparison, compare
from dreamenv.evaluate.runs import AGENT, Item, Run
from dreamenv.evaluate.statistics import Estimate

LEVELS = ("easy", "medium", "hard")


class Row(Record):
    a: Estimate
    b: Estimate
    difference: Estimate
    """B minus A."""
    p: float
    test: str


class Table(Record):
    tasks: int
    paired: int
    """Attempts that both finished."""
    rows: dict[str, Row]
    """Shares from 0 to 1, except `steps`, which is a mean. A difficulty's row is its success."""
    verdict: str
    replies: dict[str, dict[str, int]]
    """For A and B: `all`, those that `reasoned`, those `begun` for the model, and those `cut` at the token limit."""


class Report(Record):
    version: Version = 1
    terms: Terms
    seeds: list[int]
    suites: dict[str, Table]
    predictions: list[str]
    unscored: dict[str, int]
    """Attempts that this run could not finish, by cause."""
    warnings: list[str]


def tabulate(a: Journal, b: Journal) -> Table | None:
    """None if no attempt is in both."""
    tasks = {(problem.world, problem.task.name): problem.task for problem in a.suite.problems}
    if not (keys := sorted(a.results.keys() & b.results.keys())):
        return None

    def paired(score: Callable[[Result], float | None], level: str | None = None) -> Comparison | None:
        def run(journal: Journal) -> Run:
            values = {key: score(journal.results[key]) for key in keys if level in (None, tasks[key[:2]].difficulty)}
            items = [
                Item(digest(*k), digest(*k[:2]), {"score": float(v)}, False) for k, v in values.items() if v is not None
            ]
            return Run(journal.path, AGENT, items, {})

        first, second = run(a), run(b)
        return compare(first, second) if first.items else None

    # An interval needs to know the most that a value can be.
    most = max(task.max_steps for task in tasks.values())
    found = {
        "success": paired(lambda result: result.success),
        **{level: paired(lambda result: result.success, level) for level in LEVELS},
        "empty patches": paired(lambda result: result.empty_patch),
        "give-ups": paired(lambda result: result.ending != "done"),
        "steps": paired(lambda result: result.steps / most),
    }
    return Table(
        tasks=len({key[:2] for key in keys}),
        paired=len(keys),
        rows={name: _row(row, most if name == "steps" else 1) for name, row in found.items() if row},
        verdict=found["success"].verdict if found["success"] else "Only the SWE-bench harness can grade the patches.",
        replies={journal.side.upper(): _replies([journal.results[key] for key in keys]) for journal in (a, b)},
    )


def cautions(tables: dict[str, Table], journals: Sequence[Journal], terms: Terms) -> Iterator[str]:
    for name, table in tables.items():
        if success := table.rows.get("success"):
            if max(success.a.mean, success.b.mean) <= MARGIN:
                advice = " For tiny models, try --actions guided." * (terms.actions != "guided")
                yield f"Both sit at the floor of the {name} suite, so it cannot tell them apart.{advice}"
            if min(success.a.mean, success.b.mean) >= 1 - MARGIN:
                yield f"Both sit at the ceiling of the {name} suite, so it cannot tell them apart."
    for side in "AB":
        replies = sum((Counter(table.replies[side]) for table in tables.values()), Counter[str]())
        if terms.thinking == "on" and replies["all"] and not replies["reasoned"]:
            yield f"Thinking is on, but none of {side}'s replies reasoned. Check its server and chat template."
        if terms.thinking == "off" and replies["reasoned"]:
            yield f"Thinking is off, but {replies['reasoned']} of {side}'s replies reasoned. Check its chat template."
        if replies["cut"] > replies["all"] / 10:
            yield f"{replies['cut']} of {side}'s {replies['all']} replies were cut off. --max-tokens may be too low."
    if len(windows := {result.window for journal in journals for result in journal.results.values()}) > 1:
        yield f"The windows differ ({min(windows)} and {max(windows)} tokens). Set one for both with --window."


def _replies(results: Sequence[Result]) -> dict[str, int]:
    return {
        name: sum(result.replies.get(name, 0) for result in results) for name in ("all", "reasoned", "begun", "cut")
    }


def _row(found: Comparison, scale: int) -> Row:
    def scaled(estimate: Estimate) -> Estimate:
        values = estimate.model_dump(exclude={"count"}, exclude_none=True)
        return estimate.model_copy(update={name: value * scale for name, value in values.items()})

    a, b, difference = map(scaled, (found.a.score, found.b.score, found.difference))
    return Row(a=a, b=b, difference=difference, p=found.p, test=found.test)
