import asyncio
import json
import sqlite3
from pathlib import Path

import pytest
from support import call, counting_model, last_prompt, read, simulate, sources

from dreamenv import InputError, Observation, Reply, ScriptedModel, SimulatorError, Turn
from dreamenv.simulate.store import Store

GET, OTHER, PUT = call("get", id="a"), call("get", id="b"), call("put", id="a")
TOOLS = [read("get"), {"name": "put"}]
ACTIONS = [GET, PUT, GET, OTHER]


def play(episode, actions=ACTIONS):
    return [episode.step(action).text for action in actions]


def test_one_world_a_seed():
    world = simulate(tools=TOOLS)
    assert len({tuple(play(world.episode(seed=7))) for _ in range(6)}) == 1
    assert len(world.model.calls) == 4
    assert play(world.episode(seed=8)) != play(world.episode(seed=7))


def test_a_new_answer_sees_the_reads_of_other_episodes_but_not_their_writes():
    world = simulate(ScriptedModel(["before", "written", "after", "x"]), tools=TOOLS)
    play(world.episode(), [GET, PUT, GET])
    world.episode().step(OTHER)
    assert "before" in last_prompt(world)
    assert "\nwritten" not in last_prompt(world) and "\nafter" not in last_prompt(world)


def test_answers_come_one_at_a_time_in_a_seed_and_together_across_seeds():
    running = peak = 0

    async def slow(messages):
        nonlocal running, peak
        running += 1
        peak = max(peak, running)
        await asyncio.sleep(0.01)
        running -= 1
        return f"answer {len(world.model.calls)}"

    async def together(seeds):
        return await asyncio.gather(*(world.async_episode(s).step(call("get", id=n % 2)) for n, s in enumerate(seeds)))

    world = simulate(ScriptedModel(slow), tools=TOOLS)
    assert [seen.text for seen in asyncio.run(together([0] * 4))] == ["answer 1", "answer 2"] * 2
    assert peak == 1 and "answer 1" in last_prompt(world)
    asyncio.run(together(range(1, 6)))
    assert peak == 5


def test_forks_are_independent_and_undo_restores_what_was_known():
    episode = simulate(tools=TOOLS).episode()
    first = episode.step(GET).text
    fork = episode.fork()
    assert play(fork, [PUT, GET])[-1] != first
    assert (episode.step(GET).text, episode.steps) == (first, 2)
    assert [fork.undo().action.name for _ in range(2)] == ["get", "put"]
    assert fork.step(GET).text == first
    fork.reset()
    with pytest.raises(InputError, match="no step"):
        fork.undo()


def test_an_episode_resumes_in_its_own_world_only():
    episode = simulate(tools=TOOLS).episode(seed=3)
    last = play(episode)[-1]
    episode.save("episode.jsonl")
    resumed = simulate(ScriptedModel(), tools=TOOLS).resume("episode.jsonl")
    assert (resumed.seed, resumed.turns, resumed.step(OTHER).text) == (3, episode.turns, last)
    with pytest.raises(InputError, match="another world"):
        simulate(tools=TOOLS, state="changed").resume("episode.jsonl")


def test_a_store_replays_with_no_model_passing_errors_included():
    script = ["Error: 429", "v", "ok", "w"]
    actions = [GET, GET, PUT, GET]
    assert play(simulate(ScriptedModel(script, name="m"), "s.db", tools=TOOLS).episode(), actions) == script
    assert play(simulate(ScriptedModel(name="m"), "s.db", tools=TOOLS).episode(), actions) == script


@pytest.mark.parametrize(
    "change", [{"state": "x"}, {"instructions": "x"}, {"prompt": "p.jinja"}, {"model": counting_model()}]
)
def test_a_store_never_answers_for_another_setup(change):
    Path("p.jinja").write_text("Another prompt.")
    setup = {"model": counting_model(name="m"), "store": "s.db", "tools": TOOLS}
    assert [simulate(**fields).episode().step(GET).source for fields in (setup, setup | change, setup)] == [
        "model",
        "model",
        "known",
    ]


def test_the_first_process_to_answer_wins():
    rival = simulate(ScriptedModel(["first"], name="m"), "s.db", tools=TOOLS)

    async def overtaken(messages):
        await rival.async_episode().step(GET)
        return "second"

    assert simulate(ScriptedModel(overtaken, name="m"), "s.db", tools=TOOLS).episode().step(GET).text == "first"


def test_someone_elses_file_is_not_made_a_store():
    Path("notes.txt").write_text("precious" * 50)
    sqlite3.connect("app.db").execute("CREATE TABLE users (name)").connection.close()
    for name in ("notes.txt", "app.db"):
        before = Path(name).read_bytes()
        with pytest.raises(InputError, match=name):
            simulate(store=name)
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    "bad",
    [
        Reply("", reasoning="still thinking", finished=False),
        "Let me look at the other tickets first.",
        '<tool_call>{"name": "get"}</tool_call>',
        "{}\n### Turn 2\n**Action:**\n```json",
        '{"count": "many"}',
    ],
)
def test_a_bad_reply_is_retried_and_never_enters_the_history(bad):
    schema = {"properties": {"count": {"type": "integer"}}} | ({"type": "object"} if "count" in str(bad) else {})
    world = simulate(ScriptedModel([bad] * 4 + ['{"count": 1}']), tools=[read("get", outputSchema=schema)])
    episode = world.episode()
    with pytest.raises(SimulatorError, match="3 attempts"):
        episode.step(GET)
    assert episode.turns == ()
    assert json.loads(episode.step(GET).text) == {"count": 1}
    assert world.model.calls[-1] == world.model.calls[0]


def test_text_that_sounds_like_an_agent_is_fine_if_the_world_holds_it():
    note = "Let me know when the parcel arrives."
    assert simulate(ScriptedModel([note]), state=note).episode().step(GET).text == note


def test_an_empty_observation_is_an_answer():
    episode = simulate(ScriptedModel([""]), tools=TOOLS).episode()
    assert sources(episode, GET, GET) == ["model", "known"]
    assert episode.turns[1].observation.text == ""


def test_the_blocking_api_works_inside_a_running_loop():
    async def notebook():
        return simulate().episode().step(GET).text

    assert asyncio.run(notebook()) == "guess 1"


def test_a_store_gives_back_the_actions_of_reads_in_the_first_state():
    store, turn = Store(), Turn(action=call("get"), observation=Observation(text="1"))
    store.put("scope", "key", turn, "")
    assert [found.action for _, found in store.reads("scope", [""])] == [turn.action]
