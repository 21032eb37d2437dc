from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, call

from dreamenv import Trajectory, Turn
from dreamenv.core.trajectory import read_trajectories, write_trajectories
from dreamenv.core.yamlfile import read_yaml
from dreamenv.domains import find_domain
from dreamenv.record.splits import Counts, Split, assign, content


def run(steps, domain="mcp", screen="", **meta):
    rules = find_domain(domain)
    turns = [Turn(action=rules.action(action), observation=rules.observation(text)) for action, text in steps]
    return Trajectory(domain=domain, screen=screen, turns=turns, meta=meta)


def numbered(number, source):
    return run([(call("f"), "a"), (call("g"), str(number))], source=source)


def prepared(runs, **split):
    counts = Counts()
    return list(assign(lambda: runs, Split(**split), counts)), counts


@pytest.mark.parametrize(
    ("dropped", "reason"),
    [
        (run([(call("f"), "a")]), "under two turns"),
        (run([(call("f"), "a"), (call("g"), "b")], start={"tools": [{"name": "f"}]}), "calls an undeclared tool"),
        (run([("a()", "S1"), ("b()", " ")], "web", "S0"), "broken GUI run"),
        (run([("a()", "S0")] * 5, "web", "S0"), "broken GUI run"),
    ],
)
def test_a_dropped_trajectory_is_counted_with_its_reason(dropped, reason):
    kept, counts = prepared([dropped, numbered(1, "s")])
    assert (len(kept), counts.dropped) == (1, {reason: 1})


@pytest.mark.parametrize(
    ("whole", "targets"),
    [
        (run([("ls", "a"), ("", "b"), ("\n", "c"), ([], "d")], "terminal"), [1, 0, 1, 0]),
        (run([(call("f", n=n), "Error: no") for n in range(3)] + [(call("f"), "ok")]), [1, 0, 0, 1]),
        (run([(call("f"), "Error: no")] * 2 + [(call("f"), "ok")] * 3), [1] * 5),
        (run([("a()", "S0"), ("b()", "S1"), ("c()", "S1")], "os", "S0"), [0, 1, 0]),
    ],
)
def test_some_turns_stay_only_as_context(whole, targets):
    [(_, kept)], counts = prepared([whole])
    assert [turn.target for turn in kept.turns] == targets
    assert counts.skipped.total() == targets.count(0)


def test_a_held_out_program_is_seen_only_in_evaluation():
    commands = ["ls", "cat a | tac", "echo tac", "pwd", "tac a > b", "cat b"]
    whole = run([(command, f"screen {n}") for n, command in enumerate(commands)], "terminal")
    for share, shown in ((0, [0, 2, 3]), (1, range(6))):
        [(_, kept)], _ = prepared([whole], eval_share=share, held_out_programs=["tac"])
        assert [turn.observation.text for turn in kept.turns] == [f"screen {n}" for n in shown]


@given(st.lists(st.builds(numbered, st.integers(0, 15), st.sampled_from("abcdef")), max_size=30))
def test_splits_share_no_trajectory_and_evaluation_shares_no_source(runs):
    kept, counts = prepared(runs, eval_share=0.4)
    assert len({content(one) for _, one in kept}) == len(kept) == len(runs) - counts.dropped.total()
    held_out = {one.meta["source"] for part, one in kept if part == "eval"}
    assert held_out.isdisjoint(one.meta["source"] for part, one in kept if part != "eval")
    again, _ = prepared(runs[::-1], eval_share=0.4)
    assert {(part, content(one)) for part, one in again} == {(part, content(one)) for part, one in kept}


def test_the_split_is_frozen():
    held_out = [n for n in range(50) if Split().holds_out(numbered(0, f"source-{n}"))]
    assert held_out == [7, 11, 15, 20, 42]


@pytest.mark.parametrize(
    ("name", "held_out"),
    [
        ("mcp/tau-airline", True),
        ("web/shop.com:7770", True),
        ("android/org.totschnig.myexpenses", True),
        ("android/a", False),
    ],
)
def test_our_own_split_keeps_evaluation_only_data_out_of_training(name, held_out):
    domain, source = name.split("/")
    assert read_yaml(Split, ROOT / "recipes/split.yaml").holds_out(run([], domain, source=source)) == held_out


def test_prepare_writes_four_files_and_says_what_it_dropped(cli):
    write_trajectories(Path("t.jsonl"), [numbered(n % 40, f"app-{n % 4}") for n in range(42)])
    Path("split.yaml").write_text("eval: [MCP/app-1]\ntrain: ['*']\n")
    command = ("prepare", "t.jsonl", "-o", "data", "--split", "split.yaml")
    assert "Trajectories dropped, duplicate: 2" in cli(*command).out
    parts = {path.stem: list(read_trajectories(path)) for path in Path("data").iterdir()}
    assert [one.meta["source"] for one in parts["eval"]] == ["app-1"] * 10
    assert sum(len(parts[pool]) for pool in ("cpt", "sft", "rl")) == 30
    assert cli(*command).code == 2


def test_a_split_is_named_in_any_case():
    assert Split.model_validate({"by": "Trajectory"}).by == "trajectory"
