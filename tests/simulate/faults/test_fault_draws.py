"""When faults fire."""

import asyncio
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import call, read, simulate

import dreamenv
from dreamenv.core.faults import schedule

TOOLS = [read("get"), {"name": "put"}, {"name": "log_in"}]
GET, PUT = call("get", id=1), call("put", id=1)
calls = st.builds(lambda name, id: call(name, id=id), st.sampled_from(["get", "put"]), st.integers(1, 3))
faults = st.fixed_dictionaries(
    {"kind": st.sampled_from(["error", "timeout", "lost_reply", "stale", "truncated"]), "rate": st.floats(0.1, 0.7)},
    optional={"burst": st.integers(1, 3), "arguments": st.just({"id": 1})},
)


def fired(episode, actions):
    return "".join("x" if episode.step(action).fault else "." for action in actions)


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"tool": "get"}, "x.xx.x"),
        ({"nth": 2}, ".x...."),
        ({"tool": "get", "nth": 2}, "..x..."),
        ({"tool": "get", "nth": 2, "burst": 2}, "..xx.."),
        ({"arguments": {"id": 2}}, "...x.."),
        ({"pattern": "^put"}, ".x...."),
        ({"rate": 0}, "......"),
        ({"rate": 1}, "xxxxxx"),
        ({"kind": "lost_reply", "nth": 1}, ".x...."),
        ({"kind": "expired", "nth": 3}, "..xxxx"),
        ({"kind": "expired", "nth": 2, "until": {"tool": "log_in"}}, ".xxx.."),
    ],
)
def test_selectors(fault, expected):
    episode = simulate(tools=TOOLS, faults=[{"kind": "error", **fault}]).episode()
    assert fired(episode, [GET, PUT, GET, call("get", id=2), call("log_in"), GET]) == expected


def test_a_remedy_that_itself_fails_ends_nothing():
    expiry = {"kind": "expired", "tool": "get", "nth": 1, "until": {"tool": "log_in"}}
    episode = simulate(tools=TOOLS).episode(faults=[expiry, {"kind": "error", "tool": "log_in", "nth": 1}])
    assert fired(episode, [GET, call("log_in"), GET, call("log_in"), GET]) == "xxx.."


@settings(max_examples=15)
@given(st.lists(faults, min_size=1, max_size=3), st.lists(calls, min_size=1, max_size=8), st.randoms())
def test_a_seed_gives_the_same_faults_at_any_concurrency(faults, actions, chance):
    async def answer(messages):
        for _ in range(chance.randrange(4)):
            await asyncio.sleep(0)
        return f"answer after {len(messages)} messages"

    async def run(at_once, seeds):
        world, slots = simulate(dreamenv.ScriptedModel(answer), tools=TOOLS, faults=faults), asyncio.Semaphore(at_once)

        async def one(seed):
            async with slots:
                episode = world.async_episode(seed)
                await asyncio.gather(*map(episode.step, actions))
                return seed, tuple((t.observation.text, str(schedule([t]))) for t in episode.turns)

        return set(await asyncio.gather(*map(one, seeds)))

    alone = asyncio.run(run(1, [0, 1, 2]))
    assert asyncio.run(run(9, [2, 0, 1] * 3)) == alone


@settings(max_examples=25)
@given(st.lists(calls, max_size=15), st.integers())
def test_other_calls_and_other_faults_change_no_draw(others, seed):
    world, fault, watched = simulate(tools=TOOLS), {"kind": "error", "rate": 0.5}, call("get", id=9)
    busy = world.episode(seed, faults=[{"kind": "timeout", "tool": "put", "rate": 0.5}, fault])
    mixed = [action for other in others for action in (other, watched)]
    assert fired(busy, mixed)[1::2] == fired(world.episode(seed, faults=[fault]), [watched] * len(others))


@settings(max_examples=6)
@given(st.floats(0.02, 0.98), st.integers(0, 2**31), st.booleans())
def test_rates_are_as_declared(rate, seed, across_seeds):
    world, count = simulate(domain="swe", files={"a": "1"}, faults=[{"kind": "error", "rate": rate}]), 1000

    async def run():
        one = world.async_episode(seed)
        episodes = (world.async_episode(seed + n) if across_seeds else one for n in range(count))
        return sum([bool((await episode.step(call("read_file", file_path="a"))).fault) for episode in episodes])

    assert abs(asyncio.run(run()) - rate * count) < 4 * math.sqrt(count * rate * (1 - rate))


@settings(max_examples=30)
@given(st.lists(faults, max_size=3), st.lists(calls, max_size=10), st.integers())
def test_a_schedule_replays_a_run_exactly(faults, actions, seed):
    world = simulate(tools=TOOLS)
    run = world.episode(seed, faults=[*faults, {"kind": "expired", "rate": 0.1}])
    texts = [run.step(action).text for action in actions]
    pins = schedule(run.turns)
    replay = world.episode(seed, faults=pins)
    assert [replay.step(action).text for action in actions] == texts
    assert schedule(replay.turns) == pins and all(pin.rate is None for pin in pins)


@settings(max_examples=25)
@given(st.lists(faults, min_size=1, max_size=3), st.lists(calls, max_size=6), st.lists(calls, min_size=1, max_size=5))
def test_fork_undo_reset_and_resume_meet_the_same_faults(tmp_path_factory, faults, before, after):
    world, path = simulate(tools=TOOLS), tmp_path_factory.mktemp("saved") / "episode.jsonl"
    episode = world.episode(3, faults=faults)

    def texts(episode, actions):
        return [episode.step(action).text for action in actions]

    first, fork = texts(episode, before), episode.fork()
    episode.save(path)
    rest = texts(episode, after)
    for _ in after:
        episode.undo()
    assert texts(fork, after) == texts(world.resume(path), after) == texts(episode, after) == rest
    episode.reset()
    assert texts(episode, before + after) == first + rest


def test_faults_can_be_switched_in_one_branch():
    world = simulate(tools=TOOLS, faults=[{"kind": "error", "tool": "get"}])
    episode, calm = world.episode(), world.episode(faults=[])
    fork = episode.fork()
    fork.faults = []
    assert [fired(each, [GET]) for each in (episode, fork, calm)] == ["x", ".", "."]
    calm.faults = [{"kind": "timeout", "nth": 3}]
    assert fired(calm, [GET] * 3) == ".x."
    with pytest.raises(dreamenv.InputError, match=r"fault 1: unknown tool 'got'. Did you mean 'get'"):
        calm.faults = [{"kind": "error", "tool": "got"}]
    assert [fault.kind for fault in calm.faults] == ["timeout"]


def test_a_simulator_failure_uses_up_no_draw():
    model = dreamenv.ScriptedModel([dreamenv.SimulatorError("down"), "saved"])
    episode = simulate(model, tools=TOOLS).episode(faults=[{"kind": "lost_reply", "nth": 1}])
    with pytest.raises(dreamenv.SimulatorError):
        episode.step(PUT)
    assert (episode.steps, episode.step(PUT).fault.truth.observation.text) == (0, "saved")
