import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from fictions import Fiction
from hypothesis import given, settings
from hypothesis import strategies as st
from support import call, simulate

from dreamenv.core.errors import InputError, SimulatorError


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return Fiction(tmp_path_factory.mktemp("library") / "odd ?#% name")


@pytest.fixture(scope="module")
def simulator(original):
    return original.load()


@pytest.fixture
def copy(original, tmp_path):
    return Fiction(shutil.copytree(original.order.folder, tmp_path / "copy"))


def memory(operation, **arguments):
    return call("dict_memory", operation=operation, **arguments)


def notes(episode):
    return json.loads(episode.fork().step(memory("retrieve_all")).text)


def test_run_answers_all_three_tools_with_no_model(cli, copy):
    ((url, title, text),) = copy.sql("SELECT url, title, text FROM _pages LIMIT 1")
    actions = [title, url, f"{url}x", memory("add", dict={"a": 1}), memory("retrieve", key_list=["a"])]
    Path("actions.jsonl").write_text("\n".join(map(json.dumps, actions)))
    before = copy.order.database.read_bytes()
    rows = cli("run", copy.order.world, "actions.jsonl", "--json").rows
    assert {(row["source"], row["origin"]) for row in rows} == {("known", "derived")}
    assert f"{url}\nTitle: {title}\n" in rows[0]["observation"]
    assert [row["observation"] for row in rows[1:]] == [text, f"Error: 404 Not Found: {url}x", "Stored: a", '{"a": 1}']
    assert copy.order.database.read_bytes() == before


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["add", "remove", "undo", "fork"]), st.sampled_from("ab"), st.integers())))
def test_the_memory_follows_forks_and_undo(simulator, moves):
    episode, states, left_behind = simulator.episode(), [{}], []
    for move, key, note in moves:
        if move == "fork":
            left_behind.append((episode, states[-1]))
            episode = episode.fork()
        elif move == "undo" and episode.steps:
            episode.undo()
            states.pop()
        elif move != "undo":
            episode.step(memory(move, dict={key: note}, key_list=[key]))
            kept = {name: value for name, value in states[-1].items() if name != key}
            states.append(kept | {key: note} if move == "add" else kept)
    assert all(notes(each) == state for each, state in [*left_behind, (episode, states[-1])])


def test_the_memory_survives_saving_and_turns_from_elsewhere(simulator, copy):
    episode = simulator.episode()
    episode.step(memory("add", dict={"a": 1}))
    episode.observe(memory("add", dict={"b": 2}), "OK")
    episode.observe(memory("add", dict="malformed"), "OK")
    episode.save("saved.jsonl")
    assert notes(copy.load().resume("saved.jsonl")) == {"a": 1, "b": 2}


@pytest.mark.parametrize("text", ["", '"', "NEAR(", "\0", "https://%ff\0", "a " * 5000])
def test_any_text_gets_an_answer(simulator, text):
    episode = simulator.episode()
    assert episode.step(call("web_search", query=text)).source == "known"
    assert episode.step(call("web_extractor", url=text)).is_error


def test_worlds_hold_no_file_open_and_work_from_any_thread(original):
    pipelines = [original.load().pipeline for _ in range(3)]
    action = pipelines[0].domain.action("weather")
    with ThreadPoolExecutor(4) as pool:
        (text,) = set(pool.map(lambda pipeline: pipeline.library.answer(action).text, pipelines * 4))
    assert "Title: The week's weather" in text
    assert str(original.order.database) not in {os.path.realpath(link) for link in Path("/dev/fd").iterdir()}


def test_a_world_may_add_a_tool_and_loosen_a_schema(original):
    tools = [{"name": "web_extractor"}, {"name": "clock"}]
    episode = simulate(domain="search", database=str(original.order.database), tools=tools).episode()
    assert [episode.step(call(name)).source for name in ("clock", "web_extractor")] == ["model", "contract"]
    with pytest.raises(InputError, match="only a search world"):
        simulate(database=str(original.order.database))


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        (lambda world, path: path.unlink(), "no such file"),
        (lambda world, path: path.write_text("some text\n" * 50), "not a database"),
        (lambda world, path: path.write_bytes(b""), "not a database that"),
        (lambda world, path: path.write_bytes(path.read_bytes()[:300_000]), "malformed"),
        (lambda world, path: world.sql("PRAGMA user_version = 2"), "version 1, not 2"),
        (lambda world, path: world.sql("UPDATE _pages SET text = 'x' WHERE id = 9"), "pages were edited"),
    ],
)
def test_a_bad_database_is_refused_with_its_place(cli, copy, harm, said):
    harm(copy, copy.order.database)
    result = cli("world", "check", copy.order.world)
    assert result.code == 2 and said in result.err and "fiction-0000.yaml:" in result.err


def test_a_database_that_changes_under_an_episode_is_a_failure_and_no_observation(copy):
    episode = copy.load().episode()
    copy.sql("UPDATE _about SET value = 'other' WHERE name = 'content'")
    with pytest.raises(SimulatorError, match="was replaced"):
        episode.step("weather")
    copy.order.database.unlink()
    with pytest.raises(SimulatorError, match="cannot be read"):
        episode.step("weather")
    assert episode.steps == 0
