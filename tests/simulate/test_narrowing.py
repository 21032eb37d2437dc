from itertools import pairwise

import pytest
from support import call, counting_model, last_prompt, simulate

from dreamenv import ScriptedModel
from dreamenv.simulate.ranking import Ranking

WINDOW = 4_096


def size(messages):
    return sum(len(message["content"]) for message in messages)


def test_what_fits_is_shown_whole():
    world = simulate(state={"rows": list(range(300))})
    assert world.episode().step(call("f")).narrowed == ()
    assert "    299\n" in world.model.calls[0][0]["content"]


@pytest.mark.parametrize(
    ("fields", "action"),
    [
        ({"state": {f"order-{n}": f"parcel {n * 7} " + "x" * 50 for n in range(2_000)}}, call("get", id="order-1234")),
        ({"state": "\n".join(f"order-{n} is parcel {n * 7}" for n in range(2_000))}, call("get", id="order-1234")),
        (
            {"domain": "terminal", "files": {f"d{n % 9}/f{n}.txt": f"parcel {n * 7}\n" * 9 for n in range(2_000)}},
            "cat d1/f1234.txt",
        ),
    ],
)
def test_a_large_state_is_narrowed_to_what_bears_on_the_action(fields, action):
    world = simulate(counting_model(window=WINDOW), **fields)
    assert "state" in world.episode().step(action).narrowed[0]
    assert "parcel 8638" in last_prompt(world)
    assert size(world.model.calls[0]) < WINDOW * 2.1


def test_many_tools_are_narrowed_to_the_one_called():
    tools = [{"name": f"tool_{n}", "description": f"Does thing {n}. " * 9} for n in range(200)]
    world = simulate(counting_model(window=WINDOW), tools=tools)
    assert "tools" in world.episode().step(call("tool_150")).narrowed[-1]
    assert "Does thing 150." in last_prompt(world)


def test_a_long_history_keeps_a_stable_prefix_and_recalls_what_matters():
    world = simulate(ScriptedModel(lambda messages: "filler " * 20, window=WINDOW))
    episode = world.episode()
    episode.observe(call("put", key="heron"), "stored 4471")
    for n in range(120):
        episode.step(call("put", key=n))
    assert "history" in episode.step(call("get", key="heron")).narrowed[0]
    assert "stored 4471" in last_prompt(world)
    calls = world.model.calls
    assert max(map(size, calls)) < WINDOW * 2.1
    assert sum(later[: len(earlier) - 1] != earlier[:-1] for earlier, later in pairwise(calls)) <= 12


def test_a_screen_larger_than_the_window_is_clipped_and_that_is_said():
    world = simulate(counting_model(window=WINDOW), domain="os", screen="row\n" * 50_000)
    assert "middle" in world.episode().step("pass").narrowed[0]
    assert size(world.model.calls[0]) < WINDOW * 2.1


def test_the_nearest_recorded_examples_come_first(recorded_world):
    runs = [
        [(call(tool, city=city), f"{tool} in {city}")] for tool in ("rain", "wind") for city in ("Oslo", "Lima", "Pune")
    ]
    world = recorded_world(runs)
    world.episode().step(call("wind", city="Lima", day=2))
    assert last_prompt(world).split("Result:\n")[1].startswith("wind in Lima")
    assert "rain in" not in last_prompt(world)


def test_a_common_word_still_counts_among_thousands_of_texts():
    ranking = Ranking([f"{tool} order {n}" for n in range(2_000) for tool in ("get", "cancel")])
    assert ranking.best("get order 7", 2) == [14, 15]
    assert ranking.best("cancel order 7", 2) == [15, 14]
