import asyncio

from support import call, counting_model, last_prompt, read, simulate, sources

import dreamenv

GET, OTHER, PUT = call("get", id=1), call("get", id=2), call("put")
TOOLS = [read("get"), {"name": "put"}]


def test_an_episodes_go_in_the_system_prompt_and_a_steps_go_last():
    world = simulate(tools=TOOLS, instructions="WORLD")
    episode = world.episode(instructions="EPISODE")
    seen = [episode.step(GET), episode.step(PUT, "STEP"), episode.step(GET)]
    first, second, third = world.model.calls
    assert first[0] == second[0] == third[0] and first[0]["content"].endswith("WORLD\nEPISODE")
    assert ["STEP" in message["content"] for message in second] == [False, False, False, True]
    assert "STEP" not in str(third) and [each.instruction for each in seen] == ["EPISODE", "EPISODE\nSTEP", "EPISODE"]


def test_a_plain_model_gets_them_as_it_would_a_worlds_own():
    def prompt(step="", **fields):
        world = simulate(domain="terminal", files={}, **fields)
        world.model.plain = True
        world.episode().step("ls", step)
        return world.model.calls[0]

    assert prompt("ls fails.") == prompt(instructions="ls fails.") != prompt()


def test_what_is_known_is_only_a_note_to_an_instructed_step(recorded_world):
    world = recorded_world([[(GET, "recorded")]], tools=TOOLS)
    episode = world.episode()
    assert episode.step(GET, "It fails.").text == "guess 1" and "recorded" in last_prompt(world)
    assert episode.step(GET).text == "guess 2"
    assert sources(world.episode(instructions="It fails twice."), GET, GET, call("nope")) == [
        "model",
        "model",
        "contract",
    ]
    episode.undo(), episode.undo()
    assert episode.step(GET).text == "recorded"


def test_nothing_instructed_or_built_on_it_reaches_another_episode():
    world = simulate(tools=TOOLS)
    instructed, other = world.episode(), world.episode()
    texts = {instructed.step(GET, "Invent a twin.").text, instructed.step(OTHER).text}
    assert sources(other, GET, OTHER) == ["model", "model"]
    assert not any(text in str(world.model.calls[2:]) for text in texts)


def test_the_same_instructions_replay_from_a_store_and_others_do_not(tmp_path):
    def run(model, instructions):
        episode = simulate(model, tmp_path / "s.db", tools=TOOLS).episode(instructions=instructions)
        return [episode.step(GET).text, episode.step(PUT, "once").text, episode.step(GET).text]

    model = counting_model(name="m")
    assert run(model, "a") == run(dreamenv.ScriptedModel(name="m"), "a") != run(model, "b")


def test_concurrent_episodes_with_one_instruction_ask_once():
    world = simulate(tools=TOOLS)

    async def run():
        return await asyncio.gather(*(world.async_episode(instructions="a").step(GET) for _ in range(4)))

    assert {seen.text for seen in asyncio.run(run())} == {"guess 1"} and len(world.model.calls) == 1


def test_files_stay_exact_where_the_instruction_changed_nothing():
    episode = simulate(dreamenv.ScriptedModel(["Wrote /workspace/a"]), domain="swe", files={"b": "2"}).episode()
    episode.step(call("write_file", file_path="a", content="1"), "Reads are slow.")
    assert [episode.step(call("read_file", file_path=name)).text for name in "ab"] == ["1", "2"]


def test_they_survive_a_fork_and_a_resume():
    world = simulate(tools=TOOLS)
    episode = world.episode(instructions="EPISODE")
    episode.step(GET, "STEP")
    episode.save("saved.jsonl")
    twins = [episode, episode.fork(), world.resume("saved.jsonl")]
    assert {twin.instructions for twin in twins} == {"EPISODE"}
    for twin in twins:
        twin.instructions = ""
    assert {twin.step(GET).text for twin in twins} == {"guess 2"}
