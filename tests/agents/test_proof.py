import asyncio
from pathlib import Path

import pytest
from support import call

from dreamenv.agents.proof import prove
from dreamenv.build.vary.drafts import Draft, Dropped
from dreamenv.build.vary.seeds import read_seeds

GET, CLOSE = call("get_ticket", id="T-2"), call("close_ticket", id="T-2")
CLOSING = {"checks": [{"call": {"tool": "close_ticket", "times": 1}}], "solution": {"actions": [CLOSE]}}
LOST = {"faults": [{"kind": "lost_reply", "nth": 1}]}


@pytest.fixture(scope="module")
def world():
    (seed,) = read_seeds(["mcp"], Path(), None, print)
    return seed.open(seed.text)


def proven(world, evidence=None, confirmations=None, **fields):
    task = {
        "name": "team",
        "instruction": "Which team has T-2?",
        "checks": [{"answer": {"equals": "billing"}}],
        "solution": {"actions": [GET], "answer": "billing"},
    }
    draft = Draft(task=task | fields, shape="", evidence=evidence, confirmations=confirmations or {})
    return asyncio.run(prove(world, draft))


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"solution": None}, "no solution"),
        ({"rubric": "Polite."}, "a rubric"),
        ({"solution": {"actions": [call("get_ticket")]}}, "does not fit"),
        ({"instruction": "Is T-2 with Billing?"}, "gives the answer away"),
        ({"solution": {"actions": [call("get_ticket", id="T-3")], "answer": "billing"}}, "from the model"),
        ({"checks": [{"state": {"read": call("get_ticket", id="T-3"), "contains": "x"}}]}, "from the model"),
        ({"checks": [{"state": {"read": GET, "fields": {"status": "open"}}}]}, "doing nothing passes"),
        ({"solution": {"actions": [GET], "answer": "accounts"}}, "its solution fails"),
        ({"evidence": ["platform"]}, "not shown"),
        ({"faults": [{"kind": "expired", "nth": 1}]}, "under its faults"),
        ({"faults": [{"kind": "error", "nth": 1, "burst": 3}], "max_steps": 3}, "under its faults"),
        (CLOSING | LOST, "from the model"),  # with no read to tell, it closes the ticket again
    ],
)
def test_what_is_not_proven_is_dropped_with_its_reason(world, fields, reason):
    with pytest.raises(Dropped, match=reason):
        proven(world, **fields)


def test_retries_count_against_the_limit(world):
    proof = proven(world, faults=[{"kind": "error", "nth": 1, "burst": 3}], max_steps=4)
    assert [turn.observation.is_error for turn in proof.faulty] == [True, True, True, False]
    assert len(proof.clean) == 1 and not proof.used_model


def test_a_failed_write_is_repeated_only_if_a_read_shows_that_it_did_nothing(world):
    def actions(**fields):
        return [turn.action.root for turn in proven(world, confirmations={0: GET}, **CLOSING, **fields).faulty]

    assert actions(**LOST) == [CLOSE, GET]
    assert actions(faults=[{"kind": "timeout", "nth": 1}]) == [CLOSE, GET, CLOSE]


def test_every_page_is_fetched(world):
    solution = {"actions": [call("list_tickets", status="open")], "answer": "billing"}
    faults = [{"kind": "paginate", "tool": "list_tickets"}, {"kind": "error", "nth": 2}]
    texts = [turn.observation.text for turn in proven(world, solution=solution, faults=faults).faulty]
    assert len(texts) == 4 and "T-1" in texts[0] and "T-2" in texts[2] and "T-3" in texts[3]
