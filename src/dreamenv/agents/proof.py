"""Whether a drafted task can be kept: its solution is run and scored, first with no faults and then with them."""

import json
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from dreamenv.build.vary.drafts import Draft, Dropped, Proof
from dreamenv.build.vary.faults import is_read
from dreamenv.core.errors import ContextOverflow, InputError, NoUsableReply
from dreamenv.core.tasks import Match, Task
from dreamenv.core.trajectory import Action, Observation, Turn
from dreamenv.evaluate.verify import verify
from dreamenv.evaluate.verify.text import mismatches
from dreamenv.simulate.episode import AsyncEpisode
from dreamenv.simulate.faults.injector import FAILING
from dreamenv.simulate.simulator import Simulator
from dreamenv.simulate.task_check import check_task

SEEDS = 3
"""Tried where a fault has a rate. Other faults strike alike under every seed."""
UNPROVEN = "unproven: it needs an answer from the model"
_DISMISS: dict[str, JsonValue] = {
    "web": 'browser_press_key(key="Escape")',
    "os": 'pyautogui.press("escape")',
    "android": {"action_type": "navigate_back"},
}


async def prove(world: Simulator, draft: Draft) -> Proof:
    """Raises `Dropped`."""
    task = draft.task
    if task.rubric or not task.solution:
        raise Dropped(f"unproven: it has {'a rubric' if task.rubric else 'no solution'}")
    try:
        check_task(task, world.world, world.domain, world.pipeline.setting.tools)
    except InputError:
        raise Dropped("it does not fit the tools' schemas") from None
    if any(_are_all_in(values, task.instruction) for values in _expected(task)):
        raise Dropped("the instruction gives the answer away")
    try:
        return await _run(world, draft, [world.domain.action(a) for a in task.solution.actions], task.solution.answer)
    except (NoUsableReply, ContextOverflow):
        raise Dropped(UNPROVEN) from None


async def _run(world: Simulator, draft: Draft, actions: Sequence[Action], answer: str) -> Proof:
    task, first = draft.task, world.pipeline.start.position.screen

    async def passes(episode: AsyncEpisode, answer: str) -> bool:
        score = await verify(task, world.domain, episode.turns, answer, environment=episode, screen=first)
        if score.success is None:
            raise Dropped(UNPROVEN)
        return score.success

    episode = world.async_episode(faults=[])
    if await passes(episode, ""):
        raise Dropped("doing nothing passes")
    signs, looked = {}, []
    for at, action in enumerate(actions):
        await episode.step(action)
        if at in draft.confirmations:
            read = world.domain.action(draft.confirmations[at])
            signs[at] = Turn(action=read, observation=await episode.fork().step(read))
    if not await passes(episode, answer):
        raise Dropped("unsolvable: its solution fails")
    for check in task.checks:
        if check.state and check.state.read is not None:
            looked.append(await episode.fork().step(check.state.read))
    clean = list(episode.turns)
    used_model = any(seen.origin == "generated" for seen in (*looked, *(turn.observation for turn in clean)))
    # A seed's own answer may be worked out rather than shown, so it is doubted only where a model had a say.
    own = [value for values in _expected(task) for value in values] if used_model else []
    shown = "\n".join(turn.observation.text for turn in clean)
    for value in own if draft.evidence is None else draft.evidence:
        if not any(text in shown for text in _spellings(value)):
            raise Dropped("unsolvable: the solution is not shown what the answer needs")
    faults, faulty = [*world.world.faults, *task.faults], list[Turn]()
    for seed in range(SEEDS if any(fault.rate for fault in faults) else bool(faults)):
        careful = _Careful(world, world.async_episode(seed, faults=faults), task.max_steps)
        for at, action in enumerate(actions):
            await careful.take(action, signs.get(at))
        if not await passes(careful.episode, answer):
            raise Dropped("unsolvable under its faults")
        faulty += careful.episode.turns
    return Proof(clean=clean, faulty=faulty, used_model=used_model)


class _Careful:
    """Follows a solution through faults. It is told when a reply is faulty, but never whether a write took effect."""

    def __init__(self, world: Simulator, episode: AsyncEpisode, limit: int) -> None:
        self._world, self.episode, self._limit = world, episode, limit

    async def take(self, action: Action, sign: Turn | None = None) -> Observation:
        """`sign` is a read, with the answer that it has once the action has taken effect."""
        while (fault := (seen := await self._step(action)).fault) and fault.kind != "paginate":
            if fault.kind not in FAILING and not is_read(action, self._world.pipeline):
                break
            if dismiss := _DISMISS.get(self._world.domain.name):
                await self._step(self._world.domain.action(dismiss))
            if sign and (await self.take(sign.action)).text == sign.observation.text:
                break
        if fault and fault.cursor:
            tool = next(tool for tool in self.episode.tools if tool.name == action.name)
            cursor = {list(tool.inputSchema["properties"])[-1]: fault.cursor}
            await self.take(Action({"name": action.name, "arguments": action.arguments | cursor}))
        # The pages join to the whole.
        return fault.truth.observation if fault and fault.truth else seen

    async def _step(self, action: Action) -> Observation:
        if self.episode.steps == self._limit:
            raise Dropped("unsolvable under its faults")
        return await self.episode.step(action)


def _expected(task: Task) -> Iterator[list[str]]:
    """For each check on the answer, the values that it wants."""
    for check in task.checks:
        values: list[object] = [cell for row in check.table.rows for cell in row] if check.table else []
        if match := check.answer:
            number = None if match.number is None else f"{match.number:.15g}"
            values = [match.equals, number, *(match.contains if match.times != 0 else ()), *match.fields.values()]
        if wanted := [str(value) for value in values if value is not None and str(value).strip()]:
            yield wanted


def _are_all_in(values: list[str], text: str) -> bool:
    return not any(mismatches(Match(contains=values), text, loosely=True))


def _spellings(value: str) -> tuple[str, ...]:
    """Plain, in JSON and in CSV."""
    return value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1], value.replace('"', '""')
