import asyncio
from importlib.util import find_spec

import httpx2
import pytest
from serving import Slow, files_world, registry_of, runs, serving
from support import call, simulate

import dreamenv

pytestmark = pytest.mark.skipif(not find_spec("openenv"), reason="needs openenv")


def client(url, **options):
    from openenv.core import GenericEnvClient

    return GenericEnvClient(f"{url}/worlds/w/openenv", connect_timeout_s=300, message_timeout_s=3600, **options)


@runs
async def test_the_tasks_checks_give_the_reward():
    saved, token = [], "a-token-for-these-tests"
    registry = registry_of(dreamenv.load("mcp", dreamenv.ScriptedModel()), saved=saved)
    async with serving(registry, token=token) as url:
        with pytest.raises(ConnectionError, match="401"):
            await client(url).connect()
        async with client(url, headers={"Authorization": f"Bearer {token}"}) as env:
            start = (await env.reset(seed=3, task="close-ticket")).observation
            assert "charged twice" in start["instruction"] and start["tools"][0]["name"] == "list_tickets"
            step = await env.step({"action": call("close_ticket", id="T-2")})
            assert "closed" in step.observation["text"] and (step.reward, step.done) == (0, False)
            assert (await env.step({"action": "not a call"})).observation["is_error"]
            assert (await env.state())["step_count"] == 1
            end = await env.step({"answer": "T-2"})
            assert (end.reward, end.done, end.metadata["success"]) == (1, True, True)
            with pytest.raises(RuntimeError, match="has finished"):
                await env.step({"answer": "again"})

            await env.reset(task="close-ticket")
            steps = [await env.step({"action": call("get_ticket", id="T-2")}) for _ in range(11)]
            assert [step.done for step in steps] == [False] * 10 + [True]
            assert (steps[-1].reward, steps[-1].metadata["ending"]) == (0, "cut off")

            await env.reset(task="close-ticket")
            assert [(await env.step({"action": "no"})).done for _ in range(14)] == [False] * 13 + [True]
    assert [(run.meta["seed"], run.meta["reward"]) for run in saved] == [(3, 1), (0, 0), (0, 0)]


@runs
async def test_clients_run_at_once_and_share_nothing():
    everyone, saved = asyncio.Barrier(8), []

    async def work(number):
        async with client(url) as env:
            await env.reset(episode_id="the same")
            await env.step({"action": call("write_file", file_path="a.txt", content=f"client {number}\n")})
            await everyone.wait()
            return (await env.step({"action": call("read_file", file_path="a.txt")})).observation["text"]

    async with serving(registry_of(files_world(), saved=saved)) as url:
        assert all(f"client {n}" in text for n, text in enumerate(await asyncio.gather(*map(work, range(8)))))
    assert len(saved) == 8


@runs
async def test_a_slow_step_holds_up_nobody_and_a_full_server_says_so():
    slow = Slow()
    registry = registry_of(slow.world, {"episodes": 2})
    async with serving(registry) as url, client(url) as first, client(url) as second:
        await first.reset()
        step = asyncio.ensure_future(first.step({"action": call("get")}))
        await slow.started.wait()
        registry.open("w")
        with pytest.raises(RuntimeError, match="limit of 2 open episodes"):
            await second.reset()
        slow.go.set()
        assert (await step).observation["text"] == "late"


@runs
async def test_failures_are_errors_and_never_observations():
    model = dreamenv.ScriptedModel([dreamenv.SimulatorError("down"), "up"])
    world = simulate(model, tasks=[{"name": "judged", "instruction": "Look.", "rubric": "It looked."}])
    http = httpx2.AsyncClient(trust_env=False, timeout=None)
    async with serving(registry_of(world)) as url, client(url) as env, http:
        with pytest.raises(RuntimeError, match="reset first"):
            await env.step({"action": call("get")})
        for options in ({"world": "other.yaml"}, {"seed": "1"}, {"task": ["judged"]}):
            with pytest.raises(RuntimeError, match="reset takes"):
                await env.reset(**options)
        with pytest.raises(RuntimeError, match="needs a judge"):
            await env.reset(task="judged")
        await env.reset()
        with pytest.raises(RuntimeError, match="The simulator failed"):
            await env.step({"action": call("get")})
        assert (await env.step({"action": call("get")})).observation["text"] == "up"
        base = f"{url}/worlds/w/openenv"
        assert "answer" in (await http.get(f"{base}/schema")).json()["action"]["properties"]
        assert (await http.get(f"{base}/metadata")).json()["name"] == "w"
        assert [(await http.post(f"{base}/{path}")).status_code for path in ("step", "mcp")] == [400, 404]
