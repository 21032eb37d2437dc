import asyncio

import pytest
from serving import Slow, files_world, registry_of, runs
from support import call, simulate

import dreamenv
from dreamenv.core.errors import InputError, SimulatorError
from dreamenv.serve.registry import Gone, OutOfSteps, Overloaded, Refused

READ = call("read_file", file_path="a.txt")
WRITE = call("write_file", file_path="a.txt", content="changed\n")
LOOK = {"name": "t", "instruction": "Look.", "checks": [{"state": {"read": call("get"), "contains": "ok"}}]}


@runs
async def test_idle_episodes_expire_but_never_one_with_a_step_running():
    now, slow, saved = [0], Slow(), []
    registry = registry_of(slow.world, {"idle_seconds": 10}, saved, clock=lambda: now[0])
    busy = registry.open("w", id="busy")
    registry.open("w", id="idle")
    step = asyncio.create_task(registry.step(busy, call("get")))
    await slow.started.wait()
    now[0] = 100
    registry.expire()
    with pytest.raises(Gone, match="expired after 10 idle seconds"):
        registry.open("w", id="idle")
    slow.go.set()
    assert (await step).text == "late"
    now[0] = 109
    registry.expire()
    assert len(registry) == 1 and not saved
    now[0] = 111
    registry.expire()
    assert len(registry) == 0 and [len(run.turns) for run in saved] == [1]
    registry.close("idle")
    assert registry.open("w", id="idle").episode.steps == 0


@runs
async def test_the_sweep_runs_by_itself():
    saved = asyncio.Queue()
    registry = registry_of(files_world(), {"idle_seconds": 0.01})
    registry._save = saved.put_nowait
    async with registry.running():
        await registry.step(registry.open("w"), READ)
        assert len((await saved.get()).turns) == 1


@runs
async def test_forks_are_independent_and_count_towards_the_limit():
    registry = registry_of(files_world(), {"episodes": 2})
    first = registry.open("w")
    second = registry.fork(first)
    await registry.step(second, WRITE)
    assert [(await registry.step(entry, READ)).text.strip()[-5:] for entry in (first, second)] == ["start", "anged"]
    with pytest.raises(Overloaded, match="limit of 2 open episodes"):
        registry.fork(first)
    registry.close(second.id)
    assert registry.open("w").id not in (first.id, second.id)


@runs
async def test_steps_sent_together_cannot_pass_a_limit():
    slow = Slow()
    registry = registry_of(slow.world, {"steps": 2, "queued": 3, "request_bytes": 100})
    entry = registry.open("w")
    steps = asyncio.gather(*(registry.step(entry, call("put")) for _ in range(4)), return_exceptions=True)
    await slow.started.wait()
    slow.go.set()
    assert [type(result) for result in await steps] == [dreamenv.Observation] * 2 + [OutOfSteps, Overloaded]
    with pytest.raises(Refused, match="over the limit of 100"):
        await registry.step(entry, call("put", text="x" * 100))


@runs
async def test_a_closed_episode_takes_no_step_when_its_name_is_reused():
    registry = registry_of(files_world())
    old = registry.open("w", seed=1, id="a")
    with pytest.raises(Refused, match="another seed or task"):
        registry.open("w", seed=2, id="a")
    registry.close("a")
    assert registry.open("w", seed=2, id="a").episode.seed == 2
    with pytest.raises(Gone):
        await registry.step(old, WRITE)


@runs
async def test_a_score_that_comes_late_does_not_end_the_names_next_episode():
    slow = Slow(tasks=[LOOK])
    registry = registry_of(slow.world)
    scoring = asyncio.create_task(registry.finish(registry.open("w", task="t", id="a")))
    await slow.started.wait()
    registry.close("a")
    new = registry.open("w", id="a")
    slow.go.set()
    with pytest.raises(Gone):
        await scoring
    assert registry.get("a") is new


@pytest.mark.parametrize("kind", [InputError, RuntimeError])
@runs
async def test_a_failures_cause_is_only_logged_and_the_episode_stays_open(caplog, kind):
    model = dreamenv.ScriptedModel([*[kind("/home/private/model is missing")] * 2, "ok"])
    registry = registry_of(simulate(model, tasks=[LOOK]))
    entry = registry.open("w", task="t")
    for work in (registry.step(entry, call("get")), registry.finish(entry)):
        with pytest.raises(SimulatorError) as failure:
            await work
        assert "private" not in str(failure.value) and "private" in caplog.text
    assert (await registry.finish(entry)).reward == 1
