import asyncio

import pytest
from fake_endpoint import chunk
from hypothesis import given
from hypothesis import strategies as st
from support import call, simulate

from dreamenv import EndpointModel, Reply, ScriptedModel, Settings
from dreamenv.core.wire import CLOSE, END_THINK, MARKER, OPEN, THINK, read_reply
from dreamenv.simulate.watching import Progress, provisional, watching


@pytest.fixture(autouse=True)
def _every_piece_is_reported(monkeypatch):
    monkeypatch.setattr("dreamenv.simulate.watching.INTERVAL", 0)


class Typist(ScriptedModel):
    async def complete(self, request):
        reply = await super().complete(request)
        self.watched = bool(request.on_text)
        for end in range(len(reply.text) if request.on_text else 0):
            request.on_text(reply.text[:end], "")
            await asyncio.sleep(0)
        return reply


def watch(world, action=None):
    reports = []
    with watching(reports.append):
        seen = world.episode().step(action or call("get"))
    return seen, reports


def test_an_endpoints_reasoning_and_answer_arrive_before_the_step_ends(endpoint):
    endpoint.respond = lambda body: [chunk({"reasoning": "Hm."}), chunk({"content": f"{OPEN}\nok\n{CLOSE}"}, "stop")]
    _, reports = watch(simulate(EndpointModel("m", endpoint.url)))
    assert reports == [Progress(1), Progress(1, "", "Hm."), Progress(1, "ok", "Hm.")]


def test_a_plain_reply_is_not_shown_past_its_end(endpoint):
    endpoint.respond = lambda body: [chunk({"content": "a\nroot@host:/app# rm a"}), chunk({}, "stop")]
    model = EndpointModel("m", endpoint.url, settings=Settings(plain=True))
    seen, reports = watch(simulate(model, domain="terminal", screen="root@host:/app#"), "ls")
    assert [report.text for report in reports] == ["", seen.text] and "rm a" not in seen.text


def test_a_retry_starts_over_and_a_draft_is_never_shown_as_the_answer():
    good = Reply(f"Is it {OPEN}no{CLOSE}?{END_THINK}\n{OPEN}\nyes, it is\n{CLOSE}")
    _, reports = watch(simulate(Typist(["Let me look at that.", good])))
    second = reports[reports.index(Progress(2)) :]
    assert any(report.text.startswith("Let me") for report in reports[: -len(second)])
    assert all(report.attempt == 2 and "yes, it is".startswith(report.text) for report in second)
    assert len({report.text for report in second}) > 2 and second[-1].text == "yes, it is"


def test_each_task_sees_its_own_step_and_an_unwatched_one_is_not_streamed():
    model = Typist(lambda messages: "left" if "left" in messages[-1]["content"] else "right")
    world = simulate(model)

    async def step(seed, side):
        reports = []
        with watching(reports.append):
            await world.async_episode(seed).step(call(side))
        return all(side.startswith(report.text) for report in reports) and reports[-1].text

    async def play():
        assert await asyncio.gather(step(0, "left"), step(1, "right")) == ["left", "right"]
        await world.async_episode(2).step(call("left"))

    asyncio.run(play())
    assert not model.watched


def test_a_watcher_that_fails_does_not_fail_the_step(caplog):
    with watching(lambda progress: 1 / 0):
        assert simulate(Typist(["ok"])).episode().step(call("get")).text == "ok"
    assert "watcher failed" in caplog.text


WORDS = st.lists(st.sampled_from(["a", " b", "\n", "<", "<p>", "*"]), max_size=6).map("".join)


@given(WORDS, WORDS, st.sampled_from(["", THINK, None]), st.sampled_from(["", MARKER]))
def test_what_is_shown_is_always_the_start_of_what_is_finally_read(thought, answer, opener, marker):
    thinking = "" if opener is None else f"{opener}So {thought}{OPEN}draft{CLOSE}{END_THINK}\n\n"
    text = f"{thinking}{OPEN}\n{marker}{answer}\n{CLOSE}"
    final = read_reply(Reply(text))[0]
    assert all(final.startswith(provisional(text[:end], "")[0]) for end in range(len(text) + 1))
