"""What `dreamenv bench` shows: progress, what a run cost, scores and agreement."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from dreamenv.cli.display import show, tell
from dreamenv.cli.judge_options import about_the_judge
from dreamenv.cli.tables import interval, show_summary, show_table
from dreamenv.core.errors import SimulatorError

if TYPE_CHECKING:
    from dreamenv.evaluate.bench.agreement import Agreements
    from dreamenv.evaluate.bench.scores import Scoreboard
    from dreamenv.evaluate.bench.stages import Stage


_COUNTS = {
    "failed": "generations failed, and score lowest",
    "unjudged": "rows have no valid verdict, and are left out of the judge's scores",
    "unanswered": "rows got no answer from the server, and score lowest until the run is resumed",
    "narrowed": "rows were narrowed to fit the model's window",
}
_SPENT_ON = {
    "done": "rows",
    "reused": "reused from the journal",
    "failed": "with no usable reply",
    "narrowed": "narrowed to fit the window",
    "unanswered": "unanswered",
}


def progress_line(stages: Mapping[str, "Stage"], rows: int) -> str:
    return "; ".join(
        f"{role} {stage.counts['done']:,} of {rows:,} rows, {stage.counts['output_tokens']:,} tokens out"
        for role, stage in stages.items()
    )


def tell_cost(role: str, stage: "Stage") -> None:
    counts = stage.counts
    parts = [f"{counts[name]:,} {words}" for name, words in _SPENT_ON.items() if counts[name]]
    tell(f"{role}: {', '.join(parts)}. Spent {_tokens(counts)}.")


def require_answers(stages: Mapping[str, "Stage"]) -> None:
    problems = []
    for role, stage in stages.items():
        if count := stage.counts["unanswered"]:
            cause = about_the_judge(stage.outage) if role == "Judge" else stage.outage
            problems.append(f"The {role.lower()} left {count:,} of the rows unanswered: {cause.rstrip('.')}.")
    if problems:
        raise SimulatorError(f"{' '.join(problems)} Run the same command again to do just those.")


def show_scores(board: "Scoreboard", as_json: bool, html: Path | None) -> None:
    if as_json:
        print(json.dumps(board.to_json()))
    else:
        show_summary(board.summary)
        for line in _closing_lines(board):
            show(line)
    if html:
        from dreamenv.evaluate.report import write_report

        facts = {f"{name} rows": count for name, count in board.totals.items() if count and name in _COUNTS}
        upstream = {"upstream's Overall (pooled)": _figure(board.upstream_overall)} if board.judged else {}
        write_report(html, "Benchmark scores", {**board.settings, **facts, **upstream}, board.summary)
        tell(f"Wrote {html}.")


def _closing_lines(board: "Scoreboard") -> Iterator[str]:
    totals = board.totals
    for name, meaning in _COUNTS.items():
        if totals[name]:
            where = ", ".join(f"{domain} {n[name]}" for domain, n in sorted(board.counts.items()) if n[name])
            yield f"{totals[name]:,} of {totals['rows']:,} {meaning} ({where})."
    for role, tokens in board.tokens.items():
        if tokens.total():
            yield f"The {role} used {_tokens(tokens)}."
    settings = ", ".join(f"{name} {str(value)[:80]}" for name, value in board.settings.items())
    yield f"Settings: {settings}."
    if board.judged:
        yield f"Overall: {_figure(board.overall)} (the judge's total, as the mean over domains)"
        yield f"Upstream's figure: {_figure(board.upstream_overall)} (all rows pooled, failed generations left out)"


def show_agreement(found: "Agreements") -> None:
    rows = [["", "same", "within one", "kappa", "B - A", "95% interval"]]
    for name, on in found.dimensions.items():
        gap = on.difference
        ends = interval(gap, "+.1f")
        kappa = "-" if on.kappa is None else f"{on.kappa:.2f}"
        rows.append([name, f"{on.same:.0%}", f"{on.within_one:.0%}", kappa, f"{100 * gap.mean:+.1f}", ends])
    show_table(rows)
    show(f"\nPredictions judged by both: {found.pairs}. Only by A: {found.only_a}. Only by B: {found.only_b}.")
    show("Kappa is Cohen's, with quadratic weights: 1 is full agreement and 0 is chance. B - A is in points of 100.")


def _tokens(counts: Mapping[str, int]) -> str:
    prompt, cached, output = (counts[f"{kind}_tokens"] for kind in ("prompt", "cached", "output"))
    return f"{prompt:,} prompt tokens ({cached:,} cached) and {output:,} output tokens"


def _figure(score: float | None) -> str:
    return "none" if score is None else f"{score:.2f}"
