import asyncio
import json

import pytest
from support import ROOT

import dreamenv
from dreamenv.agents.attempt import attempt
from dreamenv.core.world import World


@pytest.fixture
def loans(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "recipes/agent")
    import loans

    return loans


def test_no_room_is_in_two_splits(loans):
    rooms = [room for split in loans.SPLITS for room in loans.rooms(split)]
    assert len(rooms) == len(set(rooms)) and len(list(loans.tasks("test"))) >= 100


def test_the_teacher_passes_everywhere_and_a_hasty_agent_only_in_the_plain_world(loans, tmp_path, monkeypatch):
    def hasty(instruction, tools, step):
        return loans.teacher(instruction, tools, lambda *call: without_more(step(*call)))

    def without_more(seen):
        return dreamenv.Observation(text=json.dumps({"loans": json.loads(seen.text)["loans"]}))

    async def play(world, **options):
        tasks = world.world.tasks
        taught = [await attempt(loans.teacher, world, task, **options) for task in tasks[1::2]]
        hurried = [await attempt(hasty, world, task, **options) for task in tasks[::2]]
        sources = {turn.observation.source for run in taught for turn in run.turns}
        return all(run.meta["success"] for run in taught), all(run.meta["success"] for run in hurried), sources

    async def everywhere():
        await loans.record_worlds(tmp_path)
        found = [
            await play(dreamenv.load(tmp_path / f"{name}.yaml", dreamenv.ScriptedModel())) for name in loans.FAULTS
        ]
        async with loans.serving(tmp_path, "train") as server:
            return [*found, await play(dreamenv.load(World(**loans.world(server, "train"))), real=lambda: server)]

    monkeypatch.setitem(loans.SPLITS, "train", range(8))
    assert asyncio.run(everywhere()) == [
        (True, True, {"known"}),
        (True, False, {"known", "fault"}),
        (True, False, {"real"}),
    ]
