import asyncio
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sandboxes import needs_sandbox
from support import ROOT, call, counting_model, read, simulate

import dreamenv
from dreamenv import InputError, Observation, Reply, ScriptedModel, SimulatorError, lookahead, summarize, surprise
from dreamenv.agents.surprise import departure
from dreamenv.domains import find_domain

TOOLS = [read("get"), {"name": "put"}, {"name": "clock", "volatile": True}]
GET, PUT = call("get"), call("put")


def coding(**fields):
    return simulate(domain="swe", files={"a.txt": "one\n"}, **fields).episode()


def editing(old, new):
    return call("edit", file_path="a.txt", old_string=old, new_string=new)


def test_lookahead_ranks_forks_and_leaves_the_episode():
    episode, look = coding(), call("read_file", file_path="a.txt")
    edits = [editing("none", "two"), editing("one", "six"), editing("one", "two"), editing("ne", "two")]
    branches = lookahead(episode, edits, lambda branch: "two" in branch.episode.step(look).text)
    assert [branch.candidate for branch in branches] == [edits[2], edits[3], edits[0], edits[1]]
    assert episode.steps == 0 and "one" in episode.step(look).text
    (plan,) = lookahead(episode, [(edits[2], look)], lambda branch: 0)
    assert "two" in plan.observations[1].text


def test_candidates_are_asked_at_once_and_share_no_guess():
    async def run():
        together = asyncio.Barrier(3)

        async def answer(messages):
            await asyncio.wait_for(together.wait(), 30)
            return re.findall(r'"n": (\d)', messages[-1]["content"])[-1]

        async def scorer(branch):
            return int(branch.observations[0].text)

        episode = simulate(ScriptedModel(answer), tools=TOOLS).async_episode()
        return await dreamenv.async_lookahead(episode, [call("get", n=n) for n in (1, 3, 2)], scorer)

    assert [branch.score for branch in asyncio.run(run())] == [3, 2, 1]


@pytest.mark.parametrize("same_world", [False, True])
def test_a_forks_guess_binds_the_episode_only_on_request(same_world):
    episode = simulate(tools=TOOLS).episode()
    (branch,) = lookahead(episode, [GET], lambda branch: 0, same_world=same_world)
    assert (episode.step(GET).text == branch.observations[0].text) == same_world


def test_a_failed_branch_comes_last_but_an_outage_is_raised():
    model = ScriptedModel(lambda messages: Reply("") if "bad" in messages[-1]["content"] else "fine")
    episode, bad = simulate(model, tools=TOOLS).episode(), call("get", n="bad")
    assert [branch.score for branch in lookahead(episode, [bad, GET], lambda branch: -5)] == [-5, None]
    with pytest.raises(SimulatorError, match="No candidate"):
        lookahead(episode, [bad], lambda branch: 0)
    with pytest.raises(SimulatorError, match="no reply for call"):
        lookahead(simulate(ScriptedModel(["fine"]), tools=TOOLS).episode(), [GET, PUT], lambda branch: 0)


@pytest.mark.parametrize(
    ("candidates", "score", "message"),
    [([], 0, "at least one"), (GET, 0, "as a list"), ([GET, 7], 0, "candidate 2"), ([GET], None, "a number")],
)
def test_lookahead_names_what_is_wrong(candidates, score, message):
    with pytest.raises(InputError, match=message):
        lookahead(simulate(tools=TOOLS).episode(), candidates, lambda branch: score)


def test_surprise_keeps_the_real_history_and_none_of_its_guesses():
    world = simulate(tools=TOOLS, faults=[{"kind": "error", "rate": 1}])
    episode = world.episode()
    first = surprise(episode, GET, "three tickets are open and one is closed")
    assert first.flagged and first.predicted.text == "guess 1"
    assert surprise(episode, GET, "three tickets are open and one is closed").score == 0
    changed = surprise(episode, GET, "three tickets are open and two is closed")
    assert (changed.score, changed.predicted.source) == (1, "known")
    surprise(episode, PUT, "ok")
    assert "guess 1" not in str(world.model.calls[-1]) and "two is closed" in str(world.model.calls[-1])
    assert [turn.observation.source for turn in episode.turns] == ["real"] * 4


def test_no_prediction_is_no_alarm_and_the_step_is_kept():
    episode = simulate(ScriptedModel(lambda messages: Reply("")), tools=TOOLS).async_episode()
    found = asyncio.run(dreamenv.async_surprise(episode, GET, "fine"))
    assert (found.flagged, found.score, episode.steps) == (False, None, 1)
    with pytest.raises(InputError, match="threshold"):
        asyncio.run(dreamenv.async_surprise(episode, GET, "fine", threshold=50))


def test_a_recorded_status_may_move_without_alarm(recorded_world):
    episode = recorded_world([[(call("clock"), "job 7 is at 10 percent")]], tools=TOOLS).episode()
    found = surprise(episode, call("clock"), "job 7 is at 40 percent")
    assert found.predicted.source == "known" and not found.flagged


@pytest.mark.parametrize(
    ("predicted", "real", "score"),
    [
        ("saved at 10:15:00\n", "saved at 11:47:12\n", 0),
        ("5 a\n", "6 a\n", 0.25),
        ("", "cat: a: No such file or directory\n", 1),
        ("cat: a: No such file or directory\n", "", 0.5),
    ],
)
def test_departures_in_a_terminal(predicted, real, score):
    screens = (Observation(text=f"root@host:/w# cat a\n{text}root@host:/w#") for text in (predicted, real))
    assert departure(find_domain("terminal"), *screens)[0] == score


@given(st.sampled_from(["terminal", "swe", "mcp", "web"]), st.text(), st.text())
def test_a_departure_is_bounded_and_zero_from_itself(name, one, other):
    domain = find_domain(name)
    assert departure(domain, domain.observation(one), domain.observation(one))[0] == 0
    assert 0 <= departure(domain, domain.observation(one), domain.observation(other))[0] <= 1


def test_the_summary_keeps_a_read_only_while_it_holds():
    episode = coding()
    episode.step(call("read_file", file_path="a.txt"))
    episode.step(call("write_file", file_path="b.txt", content="two\n"))
    assert 'True now:\n- read_file {"file_path": "a.txt"}\n    one\n' in summarize(episode)
    episode.step("./rewrite.sh")
    assert "    one" not in summarize(episode) and "(simulated)\n    guess 1" in summarize(episode)
    assert summarize(episode).endswith('Read again if needed:\n- read_file {"file_path": "a.txt"}')
    episode.undo()
    assert "    one" in summarize(episode)


def test_the_summary_does_not_tell_whether_a_fault_stopped_a_write():
    summaries = []
    for kind in ("timeout", "lost_reply"):
        episode = simulate(tools=TOOLS, faults=[{"kind": kind, "tool": "put", "nth": 1, "message": "Late"}]).episode()
        episode.step(GET), episode.step(PUT)
        summaries.append(summarize(episode))
    assert summaries[0] == summaries[1] and "guess" not in summaries[0]


@given(
    st.lists(st.tuples(st.sampled_from(["get", "put", "clock"]), st.integers(0, 3), st.text(max_size=30)), max_size=25),
    st.integers(300, 900),
)
def test_the_summary_is_bounded_and_never_stale(steps, limit):
    episode = simulate(tools=TOOLS).async_episode()
    for number, (name, n, text) in enumerate(steps):
        episode.observe(call(name, n=n), f"<{number}> {text * 9}")
    summary, names = summarize(episode, limit), [name for name, _, _ in steps]
    assert len(summary) <= limit
    for number in map(int, re.findall(r"^    <(\d+)> ", summary, re.MULTILINE)):
        assert "put" not in names[number + 1 :] and names[number] != "clock"
        assert steps[number][:2] not in [step[:2] for step in steps[number + 1 :]]
    assert not steps or names[-1] == "clock" or f"<{len(steps) - 1}>" in summary


@needs_sandbox
def test_the_examples_run(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples" / "loops")
    import choosing
    import surprises

    asyncio.run(choosing.main(counting_model(), 2))
    assert "{'model': 16}" in capsys.readouterr().out
    asyncio.run(surprises.main(counting_model(), 1, 1))
    assert re.search(r"Threshold: .*false alarms +\d", capsys.readouterr().out, re.DOTALL)
