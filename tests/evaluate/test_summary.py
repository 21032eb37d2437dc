import json
import pickle

import pytest

from dreamenv.cli.tables import show_summary
from dreamenv.evaluate.outcome import Outcome
from dreamenv.evaluate.summary import WORST, Summary


def outcome(number, score, **fields):
    named = {"key": str(number), "trajectory": str(number), "domain": "mcp", "truth": "right", "prediction": "wrong"}
    return Outcome(**{**named, "scores": {"exact": score}, **fields})


@pytest.fixture
def summary():
    return Summary(
        [
            *(outcome(n, 1, source="known", baselines={"repeat": {"exact": 0.5}}) for n in range(3)),
            outcome(3, 0, domain="web", prediction=None, baselines={"repeat": {"exact": 0}}),
            outcome(4, 0, domain="web", scores={}),
        ]
    )


def test_domains_count_equally_and_unscored_items_are_in_no_mean(summary):
    found = json.loads(json.dumps(summary.to_json()))
    overall = found["overall"]
    assert (overall["items"], overall["failures"], overall["unscored"]) == (5, 1, 1)
    assert (overall["scores"]["exact"]["mean"], overall["scores"]["exact"]["count"]) == (0.5, 4)
    assert overall["baselines"]["repeat"]["exact"]["mean"] == 0.25
    assert {name: group["scores"]["exact"]["mean"] for name, group in found["sources"].items()} == {
        "known": 1,
        "model": 0,
    }


def test_figures_follow_later_outcomes(summary):
    assert summary.breakdown().overall.items == 5
    summary.add(outcome(5, 1))
    assert summary.breakdown().overall.items == 6


def test_the_worst_are_wrong_predictions_from_each_domain_in_any_order():
    outcomes = [outcome(n, n / 100) for n in range(50)] + [
        outcome("web", 0.9, domain="web"),
        outcome("failed", 0, prediction=None),
        outcome("right", 0, prediction="right"),
        outcome("perfect", 1, domain="os"),
    ]
    worst = Summary(outcomes).worst()
    assert [one.key for one in worst] == ["0", "web", *map(str, range(1, WORST - 1))]
    assert Summary(reversed(outcomes)).worst() == worst


def test_memory_does_not_grow_with_the_items():
    def size(count):
        summary = Summary(outcome(n, 0, trajectory=str(n % 9), truth=f"{n:500}") for n in range(count))
        return len(pickle.dumps(summary))

    assert size(1000) < 1.1 * size(50)


def test_the_table_shows_groups_intervals_and_baselines(summary, capsys):
    show_summary(summary)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:2] == ["items exact", "mcp 3 100.0"]
    assert lines[2].startswith("95% interval ") and lines[2].endswith("-100.0")
    assert {"baseline: repeat 25.0", "source: known 3 100.0", "Overall 5 50.0"} < set(lines)
    assert lines[-1] == "Items: 5. Failed, and scored lowest: 1. Not scored: 1."


def test_a_name_cannot_drive_the_terminal_or_forge_a_row(capsys):
    show_summary(Summary([outcome(0, 1, domain="\x1b[2J\nOverall"), outcome(1, 0)]))
    assert "\\x1b[2J\\nOverall" in capsys.readouterr().out
