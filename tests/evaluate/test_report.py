"""The marked differences, and the page in real Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from dreamenv.evaluate.outcome import Outcome
from dreamenv.evaluate.report import write_report
from dreamenv.evaluate.report.differences import MAX_ROWS, side_by_side
from dreamenv.evaluate.summary import Summary
from dreamenv.record.web import PROGRAMS

CHROMIUM = next(filter(None, map(shutil.which, PROGRAMS)), None)
MARKUP = """"'></title></td><img src="x.png"><script>document.title = 1</script>{{ 7 * 7 }}&amp;"""


def pieces(rows, side):
    return [piece for row in rows for piece in getattr(row, side) or ()]


def marks(truth, prediction):
    rows = side_by_side(truth, prediction)
    return ["".join(text for text, differs in pieces(rows, side) if differs) for side in ("truth", "prediction")]


@pytest.mark.parametrize(
    ("truth", "prediction", "expected"),
    [
        ("3 files open", "4 files open", ["3", "4"]),
        (" M a.py", "M a.py", ["·", ""]),
        ("a\tb", "a  b", ["→", "··"]),
        ("done\n", "done", ["↵", ""]),
        ("", "no such file", ["", "no such file"]),
        (
            "same\n" * 50_000 + "old\n" + "same\n" * 50_000,
            "same\n" * 50_000 + "new\n" + "same\n" * 50_000,
            ["old", "new"],
        ),
        ("x," * 50_000 + "old", "x," * 50_000 + "new", ["old", "new"]),
    ],
    ids=["word", "indent", "tab", "line end", "empty", "far down", "far along"],
)
def test_only_the_difference_is_marked(truth, prediction, expected):
    assert marks(truth, prediction) == expected


@given(*[st.text("ab \t\n", max_size=5)] * 2)
def test_each_side_keeps_its_text_and_a_difference_always_shows(truth, prediction):
    rows = side_by_side(truth + "!", prediction + "!")
    assert any(marks(truth + "!", prediction + "!")) == (truth != prediction)
    if not any(row.note for row in rows):
        shown = "".join(text for text, _ in pieces(rows, "truth")).translate(str.maketrans("·→", " \t", "↵"))
        assert shown == truth.replace("\n", "") + "!"


def outcome(number, **fields):
    named = {"key": str(number), "trajectory": str(number), "domain": "mcp", "truth": "a", "prediction": "b"}
    return Outcome(
        **{**named, "scores": {"exact": number % 4 == 0}, "baselines": {"repeat": {"exact": 0.75}}, **fields}
    )


def test_huge_observations_give_a_small_page():
    truth, prediction = ((f"{word} " * 2_000 + "\n") * 1_000 for word in "ab")
    write_report(Path("r.html"), "t", {"long": truth}, Summary([outcome(1, truth=truth, prediction=prediction)]))
    assert len(side_by_side(truth, prediction)) == MAX_ROWS + 1
    assert Path("r.html").stat().st_size < 200_000
    assert "The truth has 4,001,000 characters" in Path("r.html").read_text("utf-8")


def test_an_empty_run_says_so():
    write_report(Path("r.html"), "t", {}, Summary())
    assert "Nothing was scored" in Path("r.html").read_text("utf-8")


@pytest.fixture
def page():
    if not (CHROMIUM or os.environ.get("CI")):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        yield browser.new_page(bypass_csp=True)  # escaping alone must be enough
        browser.close()


def test_text_stays_text_nothing_is_fetched_and_it_fits_a_phone(page, tmp_path):
    texts = dict.fromkeys(("domain", "source", "action", "trajectory", "truth"), MARKUP)
    odd = outcome(
        1, **texts, prediction=f"{MARKUP}\r\u202e\ud800\xa0", scores={MARKUP: 0}, baselines={MARKUP: {MARKUP: 1}}
    )
    write_report(tmp_path / "r.html", MARKUP, {MARKUP: MARKUP, "long": "x" * 500}, Summary([odd, outcome(2)]))
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto((tmp_path / "r.html").as_uri())
    assert requests == [page.url]
    assert page.locator("script, img").count() == 0
    assert page.title() == page.locator("td.truth").first.text_content() == MARKUP
    assert page.locator("td.prediction ins").first.text_content() == r"\r\u202e\ud800\xa0"
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_the_chart_draws_the_figures_in_light_and_dark(page, tmp_path):
    summary = Summary(map(outcome, range(20)))
    write_report(tmp_path / "r.html", "t", {}, summary)
    page.goto((tmp_path / "r.html").as_uri())
    plot = page.locator("#overall .plot")
    frame, exact = plot.bounding_box(), summary.breakdown().overall.scores["exact"]

    def middle(selector):
        box = plot.locator(selector).bounding_box()
        return (box["x"] + box["width"] / 2 - frame["x"]) / frame["width"]

    drawn = [middle(selector) for selector in (".mean", ".baseline", ".interval")]
    assert drawn == pytest.approx([0.25, 0.75, (exact.low + exact.high) / 2], abs=0.005)
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
