import json
from datetime import date
from pathlib import Path
from random import Random

import helpdesk
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import call

from dreamenv.build.vary.renaming import Entities
from dreamenv.build.vary.seeds import read_seeds


def renamed(state, seed=0, runs=(), **world):
    entities = Entities(json.dumps({"world": {"domain": "mcp", "state": state, **world}, "runs": list(runs)}))
    return json.loads(entities.renamed(entities.draw(Random(seed))))["world"]


def test_the_real_service_gives_the_renamed_recordings(monkeypatch):
    (seed,) = read_seeds(["mcp"], Path(), None, print)
    entities = Entities(seed.text)
    new = entities.draw(Random(3))
    assert set(new) == {"T-1", "T-2", "T-3", "T-4", "T-5", "T-9"} and not set(new) & set(new.values())
    monkeypatch.setattr(helpdesk, "TICKETS", [ticket | {"id": new[ticket["id"]]} for ticket in helpdesk.TICKETS])
    for run in seed.open(entities.renamed(new)).pipeline.recordings.runs:
        desk = helpdesk.HelpDesk()
        for turn in run.turns:  # the service would still call its fifth ticket T-5
            assert desk.call(turn.action.name, turn.action.arguments).replace('"T-5"', f'"{new["T-5"]}"') == (
                turn.observation.text
            )


@given(
    st.sets(st.integers(0, 10**7), min_size=1, max_size=8),
    st.sampled_from(["T-", "order_", "INV", "#"]),
    st.sampled_from([0, 3, 8]),
    st.integers(),
)
def test_numbered_ids_keep_their_gaps_and_are_changed_in_prose_too(numbers, prefix, width, seed):
    ids = [f"{prefix}{number:0{width}}" for number in sorted(numbers)]
    world = renamed([{"id": id} for id in ids], seed, description="\n".join(ids))
    new = [row["id"] for row in world["state"]]
    assert world["description"].split("\n") == new
    assert len({int(id.removeprefix(prefix)) - old for id, old in zip(new, sorted(numbers), strict=True)}) == 1


@given(st.sets(st.from_regex(r"[0-9][A-Z][A-Z0-9]{4}", fullmatch=True), min_size=1, max_size=8), st.integers())
def test_codes_stay_distinct_and_in_order(codes, seed):
    new = [row["booking_id"] for row in renamed([{"booking_id": code} for code in sorted(codes)], seed)["state"]]
    assert new == sorted(set(new)) and {len(code) for code in new} == {6} and not codes & set(new)


def test_a_name_changes_in_ids_and_addresses_but_not_where_it_is_a_word():
    state = {"first_name": "Omar", "last_name": "Brown", "user_id": "omar_17", "email": "omar.b@x.example"}
    world = renamed(state, description="Omar has a brown bag.")
    name = world["state"]["first_name"]
    assert name != "Omar" and world["description"] == f"{name} has a brown bag."
    assert world["state"]["user_id"].startswith(f"{name.lower()}_")
    assert (world["state"]["email"], world["state"]["last_name"]) == (f"{name.lower()}.b@x.example", "Brown")


def test_dates_move_together_by_whole_weeks():
    first, last = renamed(["2024-02-28", "2024-03-01T10:00:00"])["state"]
    assert first != "2024-02-28" and last.endswith("T10:00:00")
    assert (date.fromisoformat(last[:10]) - date.fromisoformat(first)).days == 2
    assert date.fromisoformat(first).weekday() == date(2024, 2, 28).weekday()


def schema(**id):
    return {"tools": [{"name": "get", "inputSchema": {"properties": {"id": id}}}]}


@pytest.mark.parametrize(
    ("state", "world"),
    [
        ({"id": "T-1"}, schema(enum=["T-1"])),
        ({"id": "T-1"}, schema(pattern=r"^T-\d$")),
        ({"id": "s3"}, {"tools": [{"name": "list_s3"}]}),
        ({"id": "T-1"}, {"description": "Also known as t-1."}),
        ({"id": "T-1"}, {"tasks": [{"instruction": "Close ticket 1."}]}),
        ({"id": "SECRET_12345678", "card_id": "SECRET_ab12cd34", "other_id": "ab12cd34x"}, {}),
        ({"id": 7, "amount": 120, "hash": "sha256"}, {}),
        ({"due": "2024-05-20"}, {"description": "It is due on May 20th."}),
    ],
)
def test_what_cannot_be_changed_safely_is_left_alone(state, world):
    assert renamed(state, **world)["state"] == state


def test_a_data_file_is_renamed_only_if_it_is_always_named_in_full_and_nothing_was_recorded():
    files = {"orders.csv": "", "users.csv": "", "load.py": "open('orders.csv'); open('users' + '.csv')"}
    orders, users, _ = new = renamed(None, domain="swe", files=files)["files"]
    assert orders != "orders.csv" and f"open('{orders}')" in new["load.py"] and users == "users.csv"
    run = {"turns": [{"action": call("run_shell_command", command="ls"), "observation": {"text": "orders.csv"}}]}
    assert renamed(None, runs=[run], domain="swe", files=files)["files"] == files
