"""Faults for a task. They are pinned to calls, so that they strike alike under every seed."""

from random import Random

from dreamenv.build.vary.drafts import Draft, Proof
from dreamenv.core.faults import Fault, schedule
from dreamenv.core.trajectory import Action
from dreamenv.domains.gui import Gui
from dreamenv.simulate.faults import kinds_for
from dreamenv.simulate.faults.fit import suits
from dreamenv.simulate.faults.injector import STOPPING
from dreamenv.simulate.faults.pages import PAGES
from dreamenv.simulate.pipeline import Pipeline


def draw_faults(draft: Draft, pipeline: Pipeline, random: Random) -> list[Fault]:
    """Only what an agent can notice and get past: nothing silent, and no lost reply that no read could reveal."""
    domain, tools = pipeline.domain, pipeline.setting.tools
    actions = [domain.action(action) for action in draft.task.solution.actions] if draft.task.solution else []
    faults: dict[tuple[str, str], Fault] = {}
    for _ in range(random.choice((1, 1, 1, 2, 2, 3)) if actions else 0):
        action = actions[at := random.randrange(len(actions))]
        tool = action.name if domain.calls_tools else ""
        telling = {"lost_reply"} if at in draft.confirmations else set()
        telling |= {"paginate", "truncated"} if is_read(action, pipeline) else set()
        fitting = [kind for kind in kinds_for(domain, tools.get(tool)) if suits(kind, action, domain, tools)]
        # Half of the time one that a plain retry may not cure.
        wanted = telling if telling and random.random() < 0.5 else STOPPING
        if not (kinds := [kind for kind in fitting if kind in wanted]):
            continue
        kind = random.choice(kinds)
        nth = sum(not tool or other.name == tool for other in actions[: at + 1])
        burst = random.choice((1, 1, 2, 3)) if kind in STOPPING else 1
        when = {} if kind == "paginate" else {"nth": nth, "burst": burst if burst > 1 or kind == "expired" else None}
        fields = {"kind": kind, "tool": tool or None, **when}
        faults[kind, tool] = Fault.model_validate({name: value for name, value in fields.items() if value})
    return list(faults.values())


def is_read(action: Action, pipeline: Pipeline) -> bool:
    return not isinstance(pipeline.domain, Gui) and suits("stale", action, pipeline.domain, pipeline.setting.tools)


def allowance(faults: list[Fault], steps: int) -> int:
    """How many more steps a solution of this length is given for them."""
    every = (PAGES - 1) * steps
    return sum(2 * (fault.burst or 1) if fault.nth else every for fault in faults)


def fired(faults: list[Fault], proof: Proof) -> list[Fault]:
    struck = {(fault.kind, fault.tool) for fault in schedule(proof.faulty)}
    return [fault for fault in faults if (fault.kind, fault.tool) in struck]
