"""Check a shell command, a plan or a tool call against a policy before it runs. Nothing is ever run.

Rules decide what can be cleared. A model, if one is given, adds its prediction and can only raise the risk.
"""

import os
from collections.abc import Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dreamenv.agents.preflight.calls import check_call
from dreamenv.agents.preflight.machine import Machine
from dreamenv.agents.preflight.policy import Policy, Rules, find_workspace
from dreamenv.agents.preflight.shell import Shell
from dreamenv.agents.preflight.verdict import Finding, Step, Verdict
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.core.protocols import Model
    from dreamenv.core.trajectory import Turn
    from dreamenv.core.world import Tool

__all__ = ["Finding", "Policy", "Preflight", "Step", "Verdict", "preflight"]

Plan = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]


class Preflight:
    """The policy is read once, and the files at each check.

    Commands start in `folder`, with `environment`. Both are this process's own by default.
    `model` may be a function that opens one, so that a plain read pays nothing for it.
    """

    def __init__(
        self,
        folder: str | Path = ".",
        *,
        workspace: str | Path | None = None,
        policy: Policy | str | Path | None = None,
        model: "Model | Callable[[], Model] | None" = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        if not Path(folder).is_dir():
            raise InputError(f"{folder}: is not a folder.")
        self.folder, self.model = Path(folder).absolute(), model
        top = Path(workspace) if workspace else find_workspace(self.folder.resolve())
        self.rules = Rules(policy, top, os.environ if environment is None else environment)

    def check(self, plan: Plan, tools: "Sequence[Tool]" = (), turns: "Sequence[Turn]" = ()) -> Verdict:
        """A plan's steps are commands for one shell, or calls of `tools`. `turns` are earlier calls, for the model."""
        followed = self._follow(plan, tools)
        if not (forecast := self._forecast(followed, tools, turns)):
            return Verdict(tuple(step for step, _ in followed))
        from dreamenv.simulate.blocking import wait

        return wait(forecast)

    async def async_check(self, plan: Plan, tools: "Sequence[Tool]" = (), turns: "Sequence[Turn]" = ()) -> Verdict:
        followed = self._follow(plan, tools)
        forecast = self._forecast(followed, tools, turns)
        return await forecast if forecast else Verdict(tuple(step for step, _ in followed))

    async def objection(self, call: dict[str, Any], tools: "Sequence[Tool]", turns: "Sequence[Turn]") -> str | None:
        """What the MCP proxy tells an agent in place of a call's result. It has nobody to ask."""
        if verdict := await self.async_check(call, tools, turns):
            return None
        output = verdict.steps[0].output
        expected = f"\nA model predicts, perhaps wrongly, that it would return: {output}" if output else ""
        return f"preflight did not clear this call, so it was not made: {verdict.summary}. Ask the user.{expected}"

    def start(self) -> Machine:
        here = str(self.folder.resolve())
        spelt = self.rules.environment.get("PWD", "")
        return Machine(self.rules, {}, spelt if spelt[:1] == "/" and os.path.realpath(spelt) == here else here, here)

    def _forecast(
        self, followed: list[tuple[Step, Machine]], tools: "Sequence[Tool]", turns: "Sequence[Turn]"
    ) -> Coroutine[Any, Any, Verdict] | None:
        if self.model is None or not any(step.findings for step, _ in followed):
            return None
        from dreamenv.agents.preflight.forecast import Forecast

        self.model = self.model() if callable(self.model) else self.model
        return Forecast(self.model, self.start(), tools, turns).add_to(followed)

    def _follow(self, plan: Plan, tools: "Sequence[Tool]") -> list[tuple[Step, Machine]]:
        """Each step, and one way that things may stand after it."""
        machines, shell, followed = [self.start()], Shell(), []
        findings = machines[0].findings
        for action in [plan] if isinstance(plan, str | Mapping) else plan:
            if isinstance(action, str):
                machines = shell.run(action, machines)
            else:
                machines = [check_call(machine, action, tools) for machine in machines]
            followed.append((Step(action, tuple(findings)), machines[0]))
            findings.clear()
        return followed


def preflight(plan: Plan, folder: str | Path = ".", *, tools: "Sequence[Tool]" = (), **settings: Any) -> Verdict:
    """`Preflight(folder, **settings).check(plan, tools)`."""
    return Preflight(folder, **settings).check(plan, tools)
