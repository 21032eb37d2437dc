"""When an answer counts as established, and above all when it does not."""

import pytest
from support import call, last_prompt, read, simulate, sources

from dreamenv import ScriptedModel

GET, OTHER, PUT, POLL = call("get", id="a"), call("get", id="b"), call("put", id="a"), call("poll", job="j7")
TOOLS = [read("get"), {"name": "put"}, read("poll", volatile=True)]
PROMPT = "root@host:/workspace#"


def texts(episode, *actions):
    return [episode.step(action).text for action in actions]


def test_a_read_holds_until_a_write():
    assert texts(simulate(tools=TOOLS).episode(), GET, OTHER, GET, PUT, GET) == [f"guess {n}" for n in (1, 2, 1, 3, 4)]


def test_a_repeated_guess_never_passes_for_a_recording():
    episode = simulate(tools=TOOLS).episode()
    seen = [episode.step(GET) for _ in range(2)]
    assert [(s.source, s.origin) for s in seen] == [("model", "generated"), ("known", "generated")]


def test_an_undeclared_action_is_a_write():
    assert sources(simulate().episode(), GET, GET) == ["model", "model"]


def test_arguments_match_in_any_order_but_not_across_types():
    episode = simulate(tools=TOOLS).episode()
    assert sources(episode, call("get", a=1, b=2), call("get", b=2, a=1), call("get", a=True, b=2)) == [
        "model",
        "known",
        "model",
    ]


def test_recordings_answer_only_after_the_same_writes(recorded_world):
    world = recorded_world([[(GET, "old"), (PUT, "ok"), (GET, "new")]], tools=TOOLS)
    assert texts(world.episode(), PUT, GET) == ["ok", "new"]
    assert texts(world.episode(), GET, call("put", id="b"), GET) == ["old", "guess 1", "guess 2"]
    assert '[True in this world before later writes]\nAction: get {"id": "a"}\nResult:\nold' in last_prompt(world)


@pytest.mark.parametrize(
    ("atomic", "error", "source"),
    [(False, "Error: too big", "model"), (True, "Error: too big", "known"), (True, "Error: timed out", "model")],
)
def test_a_failed_write_changes_nothing_only_if_errors_are_atomic(atomic, error, source):
    world = simulate(ScriptedModel(["v", error, "w"]), tools=TOOLS, atomic_errors=atomic)
    assert sources(world.episode(), GET, PUT, GET)[-1] == source


def test_volatile_reads_replay_in_order_then_go_to_the_model(recorded_world):
    world = recorded_world([[(GET, "v"), (POLL, "queued"), (POLL, "queued"), (POLL, "done")]], tools=TOOLS)
    assert texts(world.episode(), POLL, GET, POLL, POLL, POLL, GET) == ["queued", "v", "queued", "done", "guess 1", "v"]


def test_a_read_seen_to_move_is_volatile_whatever_the_world_says(recorded_world):
    world = recorded_world([[(GET, "1"), (GET, "2")]], tools=TOOLS)
    assert texts(world.episode(), GET, GET, GET) == ["1", "2", "guess 1"]


def test_what_mentions_a_job_is_forgotten_when_the_job_moves():
    world = simulate(ScriptedModel(["j7 is running", "unrelated", "running", "done", "j7 is done"]), tools=TOOLS)
    assert texts(world.episode(), GET, OTHER, POLL, POLL, OTHER, GET)[-2:] == ["unrelated", "j7 is done"]


@pytest.mark.parametrize("polls", [["running", "done"], ["done"]])
def test_nothing_read_earlier_holds_once_work_begun_by_a_write_has_ended(polls):
    world = simulate(ScriptedModel(["started", "no files", *polls, "one file"]), tools=TOOLS)
    assert texts(world.episode(), PUT, GET, *[call("poll")] * len(polls), GET, GET)[-2:] == ["one file"] * 2


def test_a_result_recorded_after_a_job_ended_is_not_given_before(recorded_world):
    result = call("get", job="j7")
    world = recorded_world([[(POLL, "running"), (POLL, "done"), (result, "42")]], tools=TOOLS)
    assert texts(world.episode(), POLL, POLL, result)[-1] == "42"
    assert sources(world.episode(), POLL, result) == ["known", "model"]


def test_a_passing_error_is_never_kept_as_the_answer(recorded_world):
    world = recorded_world([[(GET, "Error: 429"), (GET, "v"), (OTHER, "Error: 503")]], tools=TOOLS)
    assert texts(world.episode(), GET, OTHER) == ["v", "guess 1"]

    world = simulate(ScriptedModel(["Error: rate limit", "v", "w"]), tools=TOOLS)
    assert texts(world.episode(), GET, GET, GET) == ["Error: rate limit", "v", "v"]
    assert texts(world.episode(), OTHER, GET) == ["w", "v"]


AGREEING = [[(GET, "v"), (OTHER, "w")], [(GET, "v")]]


@pytest.mark.parametrize(
    ("runs", "fields", "source"),
    [
        (AGREEING, {}, "known"),
        (AGREEING, {"shared_start": False}, "model"),
        (AGREEING, {"domain": "swe"}, "model"),
        (AGREEING, {"domain": "swe", "shared_start": True}, "known"),
        ([*AGREEING, [(GET, "another tenant")]], {}, "model"),
        ([[(GET, "v")], [(GET, "v")], [(OTHER, "w")]], {}, "model"),
        ([[(GET, "[]"), (OTHER, "w")], [(GET, "[]")]], {}, "model"),
        ([[(GET, "v"), (OTHER, "w"), (PUT, "ok")], [(GET, "v"), (PUT, "Error: locked")]], {}, "model"),
        ([[(GET, "v"), (OTHER, "w"), (PUT, "total 105")], [(GET, "v"), (PUT, "total 12")]], {}, "model"),
        ([[(GET, "v"), (OTHER, "w"), (PUT, "9f3ab21c at 9:00")], [(GET, "v"), (PUT, "77e0c1d4 at 9:05")]], {}, "known"),
        ([[(GET, "v"), (OTHER, "w"), (POLL, "running")], [(GET, "v"), (POLL, "queued")]], {}, "known"),
        ([[(OTHER, "w")]], {}, "known"),
        ([[(OTHER, "w")]], {"state": "Something else."}, "model"),
    ],
)
def test_recordings_answer_only_if_they_share_the_start(recorded_world, runs, fields, source):
    world = recorded_world(runs, tools=TOOLS, **fields)
    assert world.episode().step(OTHER).source == source
    assert source == "known" or "Result:\nw" in last_prompt(world)


def test_a_write_that_answers_differently_each_time_is_not_replayed(recorded_world):
    runs = [[(PUT, "id 81f")], [(PUT, "id 2c9")], [(call("put", id="b"), "id 77e")]]
    world = recorded_world(runs, tools=TOOLS, shared_start=True)
    assert [world.episode().step(run[0][0]).source for run in runs[1:]] == ["model", "model"]


def test_a_real_answer_that_contradicts_the_recordings_ends_their_say(recorded_world):
    world = recorded_world(AGREEING, tools=TOOLS)
    episode = world.episode()
    episode.observe(GET, "different")
    assert texts(episode, GET, OTHER) == ["different", "guess 1"]


def test_the_contract_rejects_only_what_is_declared():
    schema = {"type": "object", "required": ["id"]}
    declared = simulate(tools=[read("get", inputSchema=schema)]).episode()
    assert sources(declared, GET, call("get"), call("gett"), GET) == ["model", "contract", "contract", "known"]
    assert declared.step(call("gett")).text == "Error: unknown tool 'gett'. Did you mean 'get'?"

    guessed = [read("get", inputSchema=schema, inferred={"inputSchema": "seen"})]
    assert (
        sources(simulate(tools=guessed, inferred={"tools": "seen"}).episode(), call("get"), call("gett"))
        == ["model"] * 2
    )


def test_a_tool_recorded_as_json_is_not_given_broken_json(recorded_world):
    model = ScriptedModel(['{"n": 2', '{"n": 2}', "Nothing matches."])
    assert texts(recorded_world([[(GET, '{"n": 1}')]], model, tools=TOOLS).episode(), OTHER, call("get")) == [
        '{"n": 2}',
        "Nothing matches.",
    ]


def terminal(ending=PROMPT):
    return simulate(ScriptedModel(lambda messages: f"screen {len(messages)}\n{ending}"), domain="terminal")


def test_plain_shell_reads_hold_until_a_write():
    slow_ls = [{"keystrokes": "ls\n", "duration": 9}]
    assert sources(terminal().episode(), "ls", "pwd", slow_ls, "cd a", "ls") == [
        "model",
        "model",
        "known",
        "model",
        "model",
    ]


@pytest.mark.parametrize("actions", [["date", "date"], ["", ""], ["./job &", "cat log", "cat log"]])
def test_a_terminal_that_moves_by_itself_is_asked_again(actions):
    assert "known" not in sources(terminal().episode(), *actions)


def test_away_from_a_shell_prompt_nothing_is_a_read():
    assert "known" not in sources(terminal(">>>").episode(), "python", "ls", "ls")


def test_an_exit_status_depends_on_the_read_before_it():
    world = terminal()
    assert (
        sources(world.episode(), "cat here", "echo $?")
        == sources(world.episode(), "cat gone", "echo $?")
        == ["model"] * 2
    )
