"""The state follows `applied`, in simulated and real environments, and no fault is kept as a truth."""

import asyncio
import json
import re
from pathlib import Path

import helpdesk
import notes_server
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sandboxes import needs_sandbox, observe, sandbox
from support import call, counting_model, read, simulate

import dreamenv
from dreamenv.core.trajectory import write_trajectories
from dreamenv.domains import find_domain
from dreamenv.record.mcp_client import McpEnvironment
from dreamenv.record.mcp_server import McpServer
from dreamenv.record.swe import RealSwe
from dreamenv.record.terminal import RealTerminal
from dreamenv.simulate.faults import Faulty, kinds_for
from dreamenv.train.steps import walk

SWE, MCP = find_domain("swe"), find_domain("mcp")
names = st.sampled_from(["a", "b"])


def any_faults(domain):
    fault = st.fixed_dictionaries({"kind": st.sampled_from(kinds_for(domain)), "rate": st.floats(0.2, 0.8)})
    return st.lists(fault, min_size=1, max_size=4)


class Desk:
    """The example help desk, with a batch call."""

    tools = [
        dreamenv.Tool(**read("list_tickets")),
        *(dreamenv.Tool(name=name) for name in ("create_ticket", "close_ticket", "close_tickets")),
    ]

    async def reset(self):
        self.desk = helpdesk.HelpDesk()
        return ""

    async def step(self, action):
        action = MCP.action(action)
        if action.name == "close_tickets":
            self.desk.tickets |= {id: {**self.desk.tickets[id], "status": "closed"} for id in action.arguments["ids"]}
            return MCP.observation(json.dumps({"closed": action.arguments["ids"]}))
        return MCP.observation(self.desk.call(action.name, action.arguments))

    async def close(self):
        pass


@settings(max_examples=40)
@given(any_faults(SWE), st.lists(st.tuples(names, st.none() | st.text("xy\n", min_size=1, max_size=6)), max_size=12))
def test_files_hold_exactly_the_applied_writes(faults, steps):
    files = {"a": "1\n2\n", "b": "3\n4\n"}
    world = simulate(dreamenv.ScriptedModel(), domain="swe", files=files, faults=faults)
    episode = world.episode()
    for name, content in steps:
        writing = call("write_file", file_path=name, content=content)
        seen = episode.step(writing if content else call("read_file", file_path=name))
        if content and (not seen.fault or seen.fault.applied):
            files = {**files, name: content}
        assert content or seen.fault or seen.text == files[name]
    episode.faults = []
    assert {name: episode.step(call("read_file", file_path=name)).text for name in files} == files


desk_calls = st.sampled_from(
    [
        call("list_tickets"),
        call("create_ticket", subject="Slow", team="platform"),
        call("close_ticket", id="T-1"),
        call("close_tickets", ids=["T-1", "T-2", "T-3"]),
    ]
)


@settings(max_examples=60)
@given(any_faults(MCP), st.lists(desk_calls, max_size=10), st.integers())
def test_a_real_service_ends_as_if_only_what_was_applied_had_been_called(faults, actions, seed):
    faulty, plain, applied = Faulty(Desk(), "mcp", Desk.tools, faults, seed), Desk(), []
    for action, seen in zip(actions, observe(faulty, *actions), strict=True):
        if seen.fault and seen.fault.kind == "partial":
            failed = [failure["item"] for failure in json.loads(seen.text)["failed"]]
            action = call("close_tickets", ids=[id for id in action["arguments"]["ids"] if id not in failed])
            assert failed and json.loads(seen.text)["closed"] == action["arguments"]["ids"]
        applied += [action] if not seen.fault or seen.fault.applied else []
    observe(plain, *applied)
    assert faulty.inner.desk.tickets == plain.desk.tickets


@settings(max_examples=25)
@given(any_faults(MCP), st.lists(desk_calls, max_size=8))
def test_the_model_and_the_store_see_only_the_truth(faults, actions):
    def make():
        model = dreamenv.ScriptedModel(lambda messages: json.dumps([len(messages), 1, 2]), name="same")
        return simulate(model, tools=Desk.tools)

    world, calm = make(), make()
    episode, twin, later = world.episode(faults=faults), calm.episode(), world.episode()
    for action in actions:
        episode.step(action)
    truths = episode.trajectory.without_faults().turns
    assert [twin.step(turn.action) for turn in truths] == [turn.observation for turn in truths]
    assert [later.step(turn.action).text for turn in truths] == [turn.observation.text for turn in truths]
    assert world.model.calls == calm.model.calls


records = st.lists(st.dictionaries(st.text(max_size=2), st.integers(), max_size=2), min_size=2, max_size=9)
sizes = st.none() | st.integers(1, 4)


def pages(result, size, cursor_of):
    """Through errors, and with a write between any two pages."""
    model = dreamenv.ScriptedModel(lambda messages: result)
    schema = {"type": "object", "properties": {"q": {}}, "additionalProperties": False}
    faults = [{"kind": "paginate", "tool": "find", "size": size}, {"kind": "error", "tool": "find", "rate": 0.3}]
    episode = simulate(model, tools=[read("find", inputSchema=schema), {"name": "put"}]).episode(faults=faults)
    cursor, found = None, []
    while cursor or not found:
        if not (seen := episode.step(call("find", q=1, cursor=cursor))).is_error:
            found.append(seen.text)
            cursor = seen.fault and cursor_of(seen.text)
            episode.step(call("put"))
    return found


@settings(max_examples=30)
@given(records, sizes, st.booleans())
def test_json_pages_join_to_the_whole(items, size, in_an_object):
    whole = {"total": len(items), "items": items} if in_an_object else items
    found = list(map(json.loads, pages(json.dumps(whole), size, lambda text: json.loads(text)["next_cursor"])))
    if size and size >= len(items):
        assert found == [whole]
    else:
        assert [item for page in found for item in page["items"]] == items
        assert all(len(page["items"]) <= (size or 3) and page.get("total", len(items)) == len(items) for page in found)


@settings(max_examples=30)
@given(st.lists(st.text("ab \n", max_size=4), min_size=2, max_size=8), sizes, st.booleans())
def test_text_pages_join_to_the_whole(lines, size, numbered):
    whole = "\n".join(f"[{n}] {line}\nmore" if numbered else f"a{line}b" for n, line in enumerate(lines, 1))
    footer = re.compile(r'\n\[More results: call again with cursor="(\w+)"\]\Z')
    found = pages(whole, size, lambda text: (more := footer.search(text)) and more[1])
    assert "".join(footer.sub("", page) for page in found) == whole
    assert not numbered or all(page.startswith("[") for page in found)


def test_cursors_are_offered_checked_and_outlast_the_fault():
    schema = {"type": "object", "properties": {"cursor": {}, "q": {}}}
    tools = [read("find", inputSchema=schema, outputSchema={"type": "array"}), read("get")]
    world = simulate(dreamenv.ScriptedModel(["[1, 2, 3]"]), tools=tools, faults=[{"kind": "paginate", "tool": "find"}])
    assert (list(world.tools[0].inputSchema["properties"])[-1], world.tools[0].outputSchema) == ("page_cursor", None)
    assert world.episode(faults=[]).tools == world.world.tools and world.tools[1] == world.world.tools[1]
    episode = world.episode()
    cursor = json.loads(episode.step(call("find", q=1)).text)["next_page_cursor"]
    assert episode.step(call("find", q=2, page_cursor=cursor)).is_error
    assert episode.step(call("find", q=1, page_cursor="made up")).is_error
    episode.save("saved.jsonl")
    resumed = world.resume("saved.jsonl")
    resumed.faults = []
    assert json.loads(resumed.step(call("find", page_cursor=cursor)).text)["items"] == [2]


def test_adding_faults_keeps_a_store(tmp_path):
    first = simulate(counting_model(name="m"), tmp_path / "s.db", tools=[read("get")]).episode().step(call("get"))
    faults = [{"kind": "error", "nth": 1}]
    episode = simulate(
        dreamenv.ScriptedModel(name="m"), tmp_path / "s.db", tools=[read("get")], faults=faults
    ).episode()
    assert [episode.step(call("get")).text == first.text for _ in range(2)] == [False, True]


def test_a_faulty_run_is_a_recording_of_what_really_happened(cli):
    listing, closing = call("list_tickets"), call("close_ticket", id="T-1")
    faults = [{"kind": "error", "nth": 1, "message": "Error: injected"}, {"kind": "lost_reply", "nth": 1}]
    actions = [listing, listing, closing, listing]
    seen = observe(Faulty(Desk(), "mcp", Desk.tools, faults), *actions)
    turns = [dreamenv.Turn(action=action, observation=each) for action, each in zip(actions, seen, strict=True)]
    write_trajectories(Path("run.jsonl"), [dreamenv.Trajectory(domain="mcp", turns=turns)])
    world = simulate(tools=Desk.tools, traces=["run.jsonl"])
    episode, truths = world.episode(), [each.text for each in observe(Desk(), *actions)]
    assert [episode.step(action).text for action in actions] == truths
    episode.step(call("create_ticket"))
    assert not re.search("injected|timed out", str(world.model.calls))
    targets = walk(world.pipeline, dreamenv.Trajectory(domain="mcp", turns=turns))
    assert [(step.turn.observation.text, len(step.history.turns)) for step in targets] == [
        (truths[1], 0),
        (truths[3], 2),
    ]
    assert cli("world", "from-traces", "run.jsonl", "-o", "w.yaml").code == 0
    assert not re.search("injected|timed out", Path("w.traces.jsonl").read_text())


def test_the_wrapper_conforms():
    faulty = Faulty(Desk(), "mcp", Desk.tools, [{"kind": "error", "rate": 0.5}, {"kind": "paginate", "rate": 0.5}])
    asyncio.run(dreamenv.check_environment(faulty, "mcp", [call("list_tickets")] * 8))


def test_a_real_mcp_server(tmp_path):
    server = McpEnvironment(McpServer(notes_server.command(tmp_path / "notes.json")), "all")
    faults = [
        {"kind": "timeout", "tool": "save_note", "nth": 1},
        {"kind": "lost_reply", "tool": "save_note", "nth": 2},
        {"kind": "paginate", "tool": "list_notes", "size": 2},
    ]

    async def run():
        faulty = Faulty(server, "mcp", [dreamenv.Tool(**tool) for tool in notes_server.TOOLS], faults)
        try:
            await faulty.reset()
            saves = [await faulty.step(call("save_note", note_id=name, text="x")) for name in ("lost", "kept")]
            first = json.loads((await faulty.step(call("list_notes"))).text)
            return saves, first, json.loads((await faulty.step(call("list_notes", cursor=first["next_cursor"]))).text)
        finally:
            await faulty.close()

    saves, first, last = asyncio.run(run())
    assert saves[0].is_error and saves[0].text == saves[1].text
    assert [note["id"] for note in first["notes"] + last["notes"]] == ["n-17", "n-42", "kept"]
    assert list(json.loads((tmp_path / "notes.json").read_text())) == ["n-17", "n-42", "kept"]


@needs_sandbox
@pytest.mark.parametrize(("real", "domain"), [(RealTerminal, "terminal"), (RealSwe, "swe")])
def test_a_real_shell(real, domain):
    faults = [
        {"kind": "disk_full", "pattern": "> lost"},
        {"kind": "lost_reply", "pattern": "> kept"},
        {"kind": "partial", "pattern": "^rm"},
        {"kind": "stale", "pattern": "^ls", "nth": 2},
    ]
    faulty = Faulty(real(sandbox({"a": "", "b": "", "c": ""})), domain, faults=faults)
    before, full, lost, partial, stale, after = observe(
        faulty, "ls", "echo 1 > lost", "echo 1 > kept", "rm a b c", "ls", "ls"
    )
    assert "No space left" in full.text and "timed out" in lost.text and stale.text == before.text
    left = re.findall(r"cannot remove '(\w)'", partial.text)
    assert len(left) == 1 and re.findall(r"\b(?:[abc]|kept|lost)\b", after.text) == [*left, "kept"]
    if domain == "terminal":
        prompt = before.text.splitlines()[-1]
        assert partial.text == f"{prompt} rm a b c\nrm: cannot remove '{left[0]}': Device or resource busy\n{prompt}"
