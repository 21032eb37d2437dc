"""Summaries as plain tables, the same in a terminal and in a pipe."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from dreamenv.cli.display import inert, show

if TYPE_CHECKING:
    from dreamenv.evaluate.statistics import Estimate
    from dreamenv.evaluate.summary import Figures, Summary

METRICS_ACROSS = 6


def show_table(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the heading, and the first column names each row."""
    cells = [[inert(cell).replace("\n", "\\n").replace("\t", "\\t") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, (name, *values) in enumerate(cells):
        aligned = [value.rjust(width) for value, width in zip(values, widths[1:], strict=True)]
        show("  ".join([name.ljust(widths[0]), *aligned]).rstrip(), bold=number == 0 or None)


def show_summary(summary: "Summary") -> None:
    """Each domain, each source unless the model gave every answer, and overall."""
    whole = summary.breakdown()
    groups = list(whole.domains.items()) if len(whole.domains) > 1 else []
    if set(whole.sources) - {"model"}:
        groups += [(f"source: {name}", figures) for name, figures in whole.sources.items()]
    groups.append(("Overall", whole.overall))
    for start in range(0, len(whole.metrics), METRICS_ACROSS):
        metrics = whole.metrics[start : start + METRICS_ACROSS]
        show_table([["", "items", *metrics], *(row for group in groups for row in _rows(*group, metrics))])
        show()
    if whole.metrics:
        averaged = " Overall is the mean over domains." if len(whole.domains) > 1 else ""
        show(f"Scores run from 0 to 100. Intervals resample trajectories, so they need two or more.{averaged}")
    overall = whole.overall
    show(f"Items: {overall.items}. Failed, and scored lowest: {overall.failures}. Not scored: {overall.unscored}.")


def interval(estimate: "Estimate", form: str = ".1f", between: str = " to ", absent: str = "none") -> str:
    """In points of 100."""
    if estimate.low is None or estimate.high is None:
        return absent
    return f"{100 * estimate.low:{form}}{between}{100 * estimate.high:{form}}"


def _rows(name: str, figures: "Figures", metrics: Sequence[str]) -> Iterator[list[str]]:
    estimates = [figures.scores.get(metric) for metric in metrics]
    yield [name, str(figures.items), *map(_mean, estimates)]
    if any(intervals := [interval(found, between="-", absent="") if found else "" for found in estimates]):
        yield ["  95% interval", "", *intervals]
    for baseline, scores in figures.baselines.items():
        if scores.keys() & metrics:
            yield [f"  baseline: {baseline}", "", *(_mean(scores.get(metric)) for metric in metrics)]


def _mean(estimate: "Estimate | None") -> str:
    return f"{100 * estimate.mean:.1f}" if estimate else "-"
