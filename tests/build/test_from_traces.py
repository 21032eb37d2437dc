import json
from pathlib import Path

import helpdesk
import pytest
import sample_logs
from hypothesis import given, settings
from hypothesis import strategies as st
from support import call, counting_model, sources

import dreamenv
from dreamenv.build.from_traces import from_traces, from_trajectories
from dreamenv.build.reads import infer_reads
from dreamenv.domains import find_domain

MCP = find_domain("mcp")


def build(logs, folder=Path()):
    (folder / "logs.json").write_text(json.dumps(logs))
    from_traces([folder / "logs.json"], folder / "w.yaml", MCP, print)
    return dreamenv.load(folder / "w.yaml", counting_model())


def verdicts(*runs):
    turns = [
        [
            dreamenv.Turn(action=call(a) if isinstance(a, str) else a, observation=MCP.observation(text))
            for a, text in run
        ]
        for run in runs
    ]
    found = infer_reads([dreamenv.Trajectory(domain="mcp", turns=run) for run in turns], MCP)
    return {name: "volatile" if verdict.volatile else "read" for name, verdict in found.items() if verdict.reads}


def test_schemas_and_reads_are_written_with_their_evidence():
    world = build([helpdesk.chat_log(run) for run in helpdesk.RUNS])
    tools = {tool.name: tool for tool in world.tools}
    assert {name for name, tool in tools.items() if tool.reads} == {"get_ticket", "list_tickets"}
    assert tools["get_ticket"].inputSchema == {
        "type": "object",
        "properties": {"id": {"type": "string"}},
        "required": ["id"],
    }
    assert all(tool.inferred.keys() == {"readOnlyHint", "inputSchema"} for tool in tools.values())
    assert sources(world.episode(), call("get_ticket", id="T-2"), call("get_ticket"), call("new")) == [
        "known",
        "model",
        "model",
    ]


def test_a_conversation_logged_at_every_request_does_not_confirm_itself():
    messages = helpdesk.chat_log(helpdesk.RUNS[0])["messages"]
    world = build([{"messages": messages[:length]} for length in (2, 4, 6, 8)])
    assert len(world.pipeline.recordings.runs) == 1
    assert not any(tool.reads for tool in world.tools)


def test_tool_definitions_in_the_logs_are_declared():
    tools = [{"type": "function", "function": {"name": "get_ticket", "parameters": {"required": ["id"]}}}]
    world = build([{**helpdesk.chat_log([("get_ticket", {"id": "T-1"})]), "tools": tools}])
    assert sources(world.episode(), call("get_ticket"), call("new")) == ["contract", "contract"]


@pytest.mark.parametrize("name", ["get_user", "getUser", "crm.get_user", "mcp__crm__list_users"])
def test_a_read_needs_both_its_name_and_confirmation(name):
    assert verdicts([(name, "v")], [(name, "v")]) == {name: "read"}
    assert verdicts([(name, "v")]) == {}


@pytest.mark.parametrize("name", ["get_or_create_user", "fetch_next", "mark_read", "shuffle_list", "frobnicate"])
def test_a_write_that_hides_well_is_still_a_write(name):
    run = [("get_config", "c"), (name, "same"), ("get_config", "c"), (name, "same")]
    assert verdicts(run, run) == {"get_config": "read"}


@pytest.mark.parametrize("action", [call("query", sql="SELECT 1"), call("read_mail", mark_seen=True)])
def test_arguments_that_can_ask_for_a_change_make_a_write(action):
    assert verdicts([(action, "v")], [(action, "v")]) == {}


def test_one_counter_example_refuses_a_read():
    assert "get_message" not in verdicts([("get_message", "a"), ("get_message", "b")], [("get_message", "a")])
    opened = [("list_unread", "[1]"), ("read_mail", "hi"), ("list_unread", "[]")]
    assert "read_mail" not in verdicts(opened, opened)
    assert "read_mail" not in verdicts([("read_mail", "hi"), ("list_unread", "[]")], opened[:2])


def test_the_same_first_message_in_two_runs_does_not_show_that_it_stays_queued():
    assert verdicts([("read_message", "hi")], [("read_message", "hi")]) == {}
    assert verdicts([("read_message", "hi")] * 2) == {"read_message": "read"}


def test_a_pending_job_is_volatile_but_a_pending_order_is_not():
    run = [("get_job", '{"status": "pending"}'), ("get_order", '{"status": "pending"}')]
    assert verdicts(run, run) == {"get_job": "volatile", "get_order": "read"}


def test_clocks_and_jobs_are_volatile():
    run = [("get_job", '{"state": "running"}'), ("get_time", "9:00"), ("get_job", "done"), ("get_time", "9:01")]
    assert verdicts(run) == {"get_job": "volatile", "get_time": "volatile"}


IDS, TEAMS = st.sampled_from(["T-1", "T-4", "T-5"]), st.sampled_from(["billing", "nobody"])
CALLS = st.one_of(
    st.tuples(st.sampled_from(["get_ticket", "get_ticket", "close_ticket"]), st.fixed_dictionaries({"id": IDS})),
    st.tuples(st.just("list_tickets"), st.sampled_from([{}, {"status": "open"}])),
    st.tuples(st.just("assign_ticket"), st.fixed_dictionaries({"id": IDS, "team": TEAMS})),
    st.tuples(st.just("create_ticket"), st.fixed_dictionaries({"subject": st.just("s"), "team": TEAMS})),
)
RUN = st.lists(CALLS, min_size=1, max_size=8)


@settings(max_examples=60)
@given(st.lists(RUN, min_size=1, max_size=8), st.lists(RUN, min_size=1, max_size=4), st.booleans())
def test_a_known_answer_is_always_what_the_real_service_says(tmp_path_factory, recorded, unseen, atomic):
    folder = tmp_path_factory.mktemp("world")
    build([helpdesk.chat_log(run) for run in recorded], folder)
    path = folder / "w.yaml"
    path.write_text(path.read_text().replace("atomic_errors: false", f"atomic_errors: {atomic}"))
    truth = None
    world = dreamenv.load(path, dreamenv.ScriptedModel(lambda messages: truth))
    for run in unseen + recorded:
        desk, episode = helpdesk.HelpDesk(), world.episode()
        for name, arguments in run:
            truth = desk.call(name, arguments)
            assert episode.step(call(name, **arguments)).text == truth


def from_records(records, domain=None, warn=print):
    Path("logs.jsonl").write_text("\n".join(map(json.dumps, records)))
    world = from_traces([Path("logs.jsonl")], Path("w.yaml"), domain and find_domain(domain), warn)
    return dreamenv.load("w.yaml", dreamenv.ScriptedModel(lambda messages: world.screen or "a guess"))


@pytest.mark.parametrize("name", sample_logs.SAMPLES)
def test_every_format_makes_a_world_that_replays_its_recording_and_goes_on(name):
    world = from_records(sample_logs.SAMPLES[name])
    [run], episode = world.pipeline.recordings.runs, world.episode()
    seen = [episode.step(turn.action) for turn in run.turns]
    assert [(step.source, step.text) for step in seen] == [("known", turn.observation.text) for turn in run.turns]
    assert world.world.screen == run.screen
    assert sources(episode, call("new") if run.domain == "mcp" else "make") == ["model"]


def test_a_swe_world_with_declared_tools_takes_a_plain_command_too():
    world = from_records([{**sample_logs.chat(("bash", "a.py")), "tools": [{"name": "bash", "input_schema": {}}]}])
    assert sources(world.episode(), call("bash"), "ls", call("other")) == ["known", "model", "contract"]


def test_mixed_domains_give_the_largest_and_say_so():
    records, warnings = [*sample_logs.SAMPLES["chat"], *sample_logs.SAMPLES["droidbot"]], []
    assert from_records(records, warn=warnings.append).domain.name == "android"
    assert "This one is android" in warnings[0] and "left out: mcp 1" in warnings[0]
    assert from_records(records, "mcp").domain.name == "mcp"
    with pytest.raises(dreamenv.InputError, match="Pass --domain mcp or android"):
        from_records(records, "web")


def test_one_agents_runs_stay_together_whichever_tools_each_called():
    world = from_records([sample_logs.chat(("bash", "1"), ("notes", "2")), sample_logs.chat(("notes", "2"))])
    assert (world.domain.name, len(world.pipeline.recordings.runs)) == ("swe", 2)


def recorded(domain, action, text, **fields):
    turn = dreamenv.Turn(action=find_domain(domain).action(action), observation=dreamenv.Observation(text=text))
    return dreamenv.Trajectory(domain=domain, turns=[turn], **fields)


def world_of(*runs):
    from_trajectories(runs, Path("w.yaml"), find_domain(runs[0].domain))
    return dreamenv.load("w.yaml", counting_model())


def test_only_the_recording_that_gave_the_first_screen_answers():
    here, there = recorded("os", "a()", "one", screen="here"), recorded("os", "b()", "two", screen="there")
    world = world_of(here, there)
    assert sources(world.episode(), "a()") + sources(world.episode(), "b()") == ["known", "model"]
    # The same screen is no proof of the same data.
    assert sources(world_of(here, there.model_copy(update={"screen": "here"})).episode(), "a()") == ["model"]
    blind = there.model_copy(update={"screen": ""})
    assert sources(world_of(blind, here.model_copy(update={"from_start": False})).episode(), "b()") == ["model"]


def test_recordings_of_other_repositories_never_answer():
    assert sources(world_of(recorded("swe", "ls", "a"), recorded("swe", "pwd", "/b")).episode(), "ls") == ["model"]


def test_a_recorded_start_becomes_the_worlds():
    one, other = ({"start": {"domain": "swe", "files": {"a.txt": text}}} for text in ("one", "other"))
    world = world_of(recorded("swe", "ls", "a.txt", meta=one), recorded("swe", "cat a.txt", "other", meta=other))
    assert sources(world.episode(), "ls", call("read_file", file_path="a.txt")) == ["known", "known"]
    assert world.episode().step("cat a.txt").text != "other"


@pytest.mark.parametrize(("other", "sharing"), [("one", 2), ("another", 1)])
def test_our_recordings_share_a_start_only_in_the_same_environment(other, sharing):
    turns = [dreamenv.Turn(action=call("ls"), observation=MCP.observation("a"))]
    start = {"domain": "swe", "files": {"a": ""}}
    runs = [
        dreamenv.Trajectory(domain="swe", turns=turns, meta={"environment": e, "start": start}) for e in ("one", other)
    ]
    from_trajectories(runs, Path("w.yaml"), find_domain("swe"))
    assert len(dreamenv.load("w.yaml").pipeline.recordings.trusted) == sharing
