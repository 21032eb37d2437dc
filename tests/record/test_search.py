import asyncio
import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import call

import dreamenv
from dreamenv.core.trajectory import read_trajectories
from dreamenv.record.pages import read_pages
from dreamenv.record.search import MAX_STATE_CHARACTERS, Index, SearchEnvironment

FILES = {
    "pumps.md": "---\ntitle: 'Pump care'\ndate: 2024-05-01\n---\nGrease the pump bearings every month.\n",
    "old notes/kiln.txt": "Firing the kiln\r\n\r\nThe kiln needs nine hours, and no pump.\r\n",
    "gate.html": '<title>The gate</title><meta name="date" content="2023-01-09"><script>tracker()</script>'
    '<h1>Hours</h1><p>Shut at <a href="dusk.html">dusk</a> &amp; on holidays.</p>',
    "tool.py": "pump = 1\n",
}
INDEX = Index(read_pages("Yard Docs", FILES))


def play(*actions):
    environment = SearchEnvironment(INDEX)
    return [asyncio.run(environment.step(action)).text for action in actions]


def memory(operation, **arguments):
    return call("dict_memory", operation=operation, **arguments)


def test_it_conforms():
    actions = [memory("retrieve_all"), memory("add", dict={"a": 1}), memory("retrieve_all"), "pump"]
    asyncio.run(dreamenv.check_environment(SearchEnvironment(INDEX), "search", actions))


def test_results_are_ranked_and_in_the_domains_format():
    assert play("greasing pumps", "zebra") == [
        "[1] https://yard-docs.example/pumps.md\nTitle: Pump care\n"
        "Snippet: Grease the pump bearings every month.\nDate: 2024-05-01\n\n"
        "[2] https://yard-docs.example/old%20notes/kiln.txt\nTitle: Firing the kiln\n"
        "Snippet: Firing the kiln The kiln needs nine hours, and no pump.\nDate: N/A",
        "No results found.",
    ]
    (both,) = play(call("web_search", queries=["dusk", "tracker"]))
    assert both.endswith('Date: 2023-01-09\n\nResults for "tracker":\n\nNo results found.')


def test_pages_open_as_markdown_and_nothing_else_opens():
    assert play("https://yard-docs.example/gate.html#top", "https://yard-docs.example/tool.py") == [
        "# Hours\n\nShut at [dusk](dusk.html) & on holidays.",
        "Error: 404 Not Found: https://yard-docs.example/tool.py",
    ]


@given(st.lists(st.text() | st.sampled_from(['"', "NOT", "AND", "NEAR(", "title:", "*", "-", "^", "\0"]), max_size=8))
def test_no_query_is_read_as_syntax(parts):
    assert "pumps.md" in play(call("web_search", query=" ".join([*parts, "bearings"])))[0]


@given(st.lists(st.tuples(st.sampled_from(["add", "update", "remove"]), st.sampled_from("abc"), st.text())))
def test_the_memory_is_a_dict(changes):
    expected = {}
    for operation, key, note in changes:
        expected.pop(key, None) if operation == "remove" else expected.update({key: note})
    actions = [memory(operation, dict={key: note}, key_list=[key]) for operation, key, note in changes]
    assert json.loads(play(*actions, memory("retrieve_all"))[-1]) == expected


@pytest.mark.parametrize(
    "action", [call("web_search"), call("web_search", queries=[]), call("fetch"), memory("add"), memory("forget")]
)
def test_mistakes_are_observations(action):
    assert play(action)[0].startswith("Error: ")


def test_the_command_records_a_folder_without_its_secrets(cli, tmp_path):
    files = {f"log{n}.md": f"# Week {n}\n" + f"The crew repainted boat number{n} in harbour.\n" * 90 for n in range(30)}
    files |= {".gitignore": "draft.md\n", "draft.md": "unfinished", "login.txt": "password=kettle4921x"}
    (folder := tmp_path / "logs").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    result = cli("record", "search", folder, "-o", "a.jsonl", "--episodes", 4)
    assert result.code == 0 and "draft.md (ignored), login.txt (secret)" in result.err
    cli("record", "search", folder, "-o", "b.jsonl", "--episodes", 4)
    assert Path("a.jsonl").read_text() == Path("b.jsonl").read_text()
    assert not re.search("unfinished|login", Path("a.jsonl").read_text())
    runs = list(read_trajectories(Path("a.jsonl")))
    turns = [turn for run in runs for turn in run.turns]
    assert {turn.action.name for turn in turns} == {"web_search", "web_extractor", "dict_memory"}
    assert 0 < sum(turn.observation.is_error for turn in turns) < len(turns) / 5
    assert max(turn.observation.text.count("\nTitle: ") for turn in turns if "query" in turn.action.arguments) == 10
    for start in (dreamenv.World(**run.meta["start"]) for run in runs):
        assert 0 < sum(len(page["text"]) for page in start.state.values()) <= MAX_STATE_CHARACTERS
        assert f"{30 - len(start.state)} pages besides" in start.description


def test_a_folder_without_documents_is_refused(cli, tmp_path):
    result = cli("record", "search", tmp_path, "-o", "a.jsonl")
    assert result.code == 2 and "holds no documents" in result.err
