import asyncio
import json
import os
import sys
from pathlib import Path

import notes_server
import pytest
import yaml
from notes_server import NOTES, TOKEN
from sandboxes import observe
from support import call, counting_model

import dreamenv
from dreamenv.core.errors import InputError, RealEnvironmentError
from dreamenv.core.trajectory import read_trajectories
from dreamenv.record.mcp_client import McpEnvironment
from dreamenv.record.mcp_server import MAX_CHARACTERS, McpServer, observed, result_text

HEADERS = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def notes(tmp_path):
    return tmp_path / "notes.json"


@pytest.fixture
def url(notes):
    with notes_server.serve_http(notes) as address:
        yield address


@pytest.fixture
def remote(url):
    return ["--url", url, "--header", f"Authorization: Bearer {TOKEN}"]


def recorded(name="out.jsonl"):
    return list(read_trajectories(Path(name)))


def called(runs):
    return {turn.action.name for run in runs for turn in run.turns if turn.observation.source == "real"}


def test_on_a_copy_it_conforms_and_leaves_the_original_alone(tmp_path):
    (data := tmp_path / "data").mkdir()
    server = McpServer([*notes_server.command(data / "notes.json")[:2], "{data}/notes.json"])
    environment = McpEnvironment(server, "all", copy=(data, tmp_path / "copy"))
    actions = [call("list_notes"), call("save_note", note_id="n-1", text="New."), call("list_notes")]
    asyncio.run(dreamenv.check_environment(environment, "mcp", actions))
    assert json.loads((data / "notes.json").read_text()) == NOTES
    assert not (tmp_path / "copy").exists() and not environment.wrote


def test_over_http_it_conforms_and_lists_every_page_of_tools(url):
    environment = McpEnvironment(McpServer(url=url, headers=HEADERS))
    asyncio.run(dreamenv.check_environment(environment, "mcp", [call("get_note", note_id="n-17")]))
    assert [tool.name for tool in environment.tools] == [tool["name"] for tool in notes_server.TOOLS]
    assert environment.start.description == "The MCP server notes. Keeps notes."


def test_results_errors_and_settings_over_stdio(notes):
    server = McpServer(notes_server.command(notes), env={"DOOR": "plain-looking words"})
    actions = call("get_note", note_id="x"), call("nope"), call("picture"), call("setting", name="DOOR"), call("pid")
    missing, unknown, picture, setting, pid = observe(McpEnvironment(server, "all"), *actions)
    assert (missing.text, missing.is_error) == ("No such note.", True)
    assert (unknown.text, unknown.is_error) == ("MCP error -32602: Unknown tool: nope", True)
    assert (picture.text, picture.is_error) == ("A pump:\n[image not shown: image/png, 4 bytes]", False)
    assert setting.text.startswith("It is SECRET_")
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.text), 0)


def test_other_content_and_long_results():
    link, inline = {"type": "resource_link", "uri": "memo://a"}, {"type": "resource", "resource": {"text": "Inline."}}
    assert result_text({"content": [link, inline]}) == "[resource_link not shown: memo://a]\nInline."
    assert result_text({"content": [], "structuredContent": {"n": 1}}) == '{"n": 1}'
    assert observed("x" * (MAX_CHARACTERS + 5), False).text.endswith("x\n[5 more characters not recorded]")


def test_a_dead_server_is_not_an_observation(notes):
    with pytest.raises(RealEnvironmentError, match=r"(?s)call was to 'die'.*out of paper"):
        observe(McpEnvironment(McpServer(notes_server.command(notes)), "all"), call("die"))


def test_a_hung_call_is_not_an_observation(url):
    with pytest.raises(RealEnvironmentError, match=r"no answer in 1\.5 s.*'slow'"):
        observe(McpEnvironment(McpServer(url=url, headers=HEADERS), "all", timeout=1.5), call("slow", seconds=60))


def test_a_server_that_never_starts_is_ended():
    with pytest.raises(RealEnvironmentError, match="no answer") as failure:
        observe(McpEnvironment(McpServer(["sh", "-c", "echo $$ >&2; exec sleep 60"]), timeout=0.3))
    with pytest.raises(ProcessLookupError):
        os.kill(int(str(failure.value).split()[-1]), 0)


def test_a_refused_token_is_explained_and_not_repeated(url):
    with pytest.raises(RealEnvironmentError, match="HTTP 401") as failure:
        observe(McpEnvironment(McpServer(url=f"{url}?key=in-the-query", headers={"Authorization": "Bearer wrong-one"})))
    assert "wrong-one" not in str(failure.value) and "in-the-query" not in str(failure.value)


def test_the_guard_trusts_no_name(url, notes):
    environment = McpEnvironment(McpServer(url=url, headers=HEADERS), ["save_note"])
    refused, unlisted = observe(environment, call("get_oldest"), call("picture"))
    assert (refused.source, refused.is_error, unlisted.source) == ("contract", True, "contract")
    assert json.loads(notes.read_text()) == NOTES and not environment.wrote
    with pytest.raises(InputError, match="Did you mean 'save_note'"):
        observe(McpEnvironment(McpServer(url=url, headers=HEADERS), ["save_notes"]))


def test_exploring_only_reads_and_uses_what_it_saw(cli, remote, notes):
    assert cli("record", "mcp", "-o", "out.jsonl", "--episodes", 2, *remote).code == 0
    runs = recorded()
    assert called(runs) == {"list_notes", "get_note", "ticks"} and json.loads(notes.read_text()) == NOTES
    assert set(NOTES.values()) <= {turn.observation.text for run in runs for turn in run.turns}
    assert [(run.from_start, run.meta["source"], len(run.meta["start"]["tools"])) for run in runs] == [
        (True, "notes", 5)
    ] * 2
    assert TOKEN not in Path("out.jsonl").read_text()


def test_after_a_write_no_episode_claims_the_start(cli, remote):
    cli("record", "mcp", "-o", "out.jsonl", "--episodes", 2, "--allow", "save_note", *remote)
    cli("record", "mcp", "-o", "out.jsonl", "--max-steps", 2, *remote)
    assert [run.from_start for run in recorded()] == [True, False, False]
    assert "save_note" in called(recorded()[:1]) and "get_oldest" not in called(recorded())


def test_a_killed_run_may_have_written(cli, remote):
    Path("out.jsonl").touch()
    cli("record", "mcp", "-o", "out.jsonl", "--max-steps", 1, "--allow-writes", *remote)
    assert [run.from_start for run in recorded()] == [False]


def test_a_language_model_is_held_to_the_same_guard(cli, remote, notes, monkeypatch):
    replies = [f"```json\n{json.dumps(call(name))}\n```" for name in ("get_oldest", "list_notes")] + ["DONE"]
    model = dreamenv.ScriptedModel(map(dreamenv.Reply, replies))
    monkeypatch.setattr("dreamenv.models.open_model", lambda *names: model)
    assert cli("record", "mcp", "-o", "out.jsonl", "--goal", "Tidy up.", *remote).code == 0
    assert [turn.observation.source for turn in recorded()[0].turns] == ["contract", "real"]
    assert json.loads(notes.read_text()) == NOTES


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ([], 2, "Name one server"),
        (["--url", "notes"], 2, "should look like"),
        (["--env", "NOT_SET_ANYWHERE", "--", "true"], 2, "no such variable"),
        (["--copy", ".", "--", "true"], 2, "go together"),
        (["--", "no-such-server"], 1, "no-such-server: cannot be started"),
        (["--", sys.executable, "-c", "print('hello'); exit('no licence')"], 1, "It said: no licence"),
    ],
)
def test_bad_setups_get_one_clear_error(cli, arguments, code, message):
    result = cli("record", "mcp", "-o", "out.jsonl", *arguments)
    assert result.code == code and message in result.err and "Traceback" not in result.err
    assert not Path("out.jsonl").exists()


def test_a_world_from_a_server_replays_it_and_enforces_its_schemas(cli, remote, notes):
    assert cli("world", "from-mcp", "-o", "w.yaml", *remote).code == 0
    assert json.loads(notes.read_text()) == NOTES
    tools = {tool["name"]: tool for tool in yaml.safe_load(Path("w.yaml").read_text())["tools"]}
    assert [tool["inputSchema"] for tool in tools.values()] == [tool["inputSchema"] for tool in notes_server.TOOLS]
    assert [name for name in tools if tools[name].get("volatile")] == ["ticks"]
    assert [name for name in tools if "outputSchema" in tools[name]] == ["list_notes"]
    world = dreamenv.load("w.yaml", counting_model())
    with world.episode() as episode:
        for turn in recorded("w.traces.jsonl")[0].turns:
            seen = episode.step(turn.action)
            assert (seen.source, seen.text) == ("known", turn.observation.text)
    with world.episode() as episode:
        assert episode.step(call("get_note", note_id="n-42")).text == NOTES["n-42"]
        assert episode.step(call("get_note", note_id=42)).source == "contract"
        episode.step(call("get_oldest"))
        assert episode.step(call("get_note", note_id="n-42")).source == "model"
    assert "--force" in cli("world", "from-mcp", "-o", "w.yaml", *remote).err


@pytest.mark.parametrize(
    "server",
    [
        {"command": ["serve", "/srv/documents", "--api-key", "opensesame"]},
        {"command": ["serve", "/srv/documents", "--token=opensesame"]},
        {"command": ["serve", "--header", "Authorization: Bearer opensesame"]},
        {"command": ["serve", "postgres://me:opensesame@db/shop"]},
        {"command": ["serve"], "env": {"DATABASE": "postgres://me:opensesame@db/shop"}},
        {"url": "http://localhost/srv/documents?apiKey=opensesame"},
        {"url": "http://localhost/srv/documents/opensesame0123456789/mcp"},
        {"url": "http://localhost/mcp", "headers": {"Cookie": "id=opensesame; theme=dark"}},
    ],
)
def test_a_credential_that_the_server_was_given_is_hidden_however_it_was_given(server):
    hidden = McpServer(**server).hide("In /srv/documents: opensesame0123456789 is wrong")
    assert hidden.startswith("In /srv/documents: SECRET_") and "sesame" not in hidden
