"""A SWE world as mini-swe-agent's environment. Its commands are simulated, and nothing is run."""

import re
import shlex
from dataclasses import asdict
from typing import Any

from minisweagent.exceptions import LimitsExceeded, Submitted

from dreamenv.core.errors import InputError
from dreamenv.core.files import validate
from dreamenv.domains.tools import SHELL_TOOL
from dreamenv.serve.adapters.source import Source
from dreamenv.simulate.blocking import wait

SUBMIT = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
PLATFORM = {"system": "Linux", "release": "", "version": "", "machine": "x86_64"}
"""For the stock prompts, which name the agent's machine."""

# Whether the agent has finished is never left to the world's model.
_SUBMITS = re.compile(rf"""\s*echo\s+(["']?){SUBMIT}\1\s*(?:(?:&&|;|\n)(?P<rest>.*))?""", re.DOTALL)
_EXIT_CODE = re.compile(r"^Exit code (\d{1,3})\s*\Z", re.MULTILINE)


class WorldConfig(Source):
    task: str | None = None
    seed: int = 0


class WorldEnvironment:
    def __init__(self, *, env: object = None, timeout: object = None, **settings: Any) -> None:
        """The stock configs set `env` and `timeout`, which mean nothing where nothing runs."""
        self.config = validate(WorldConfig, settings, "mini-swe-agent's environment config")
        self.current = self.config.begin(self.config.task, self.config.seed)
        if SHELL_TOOL not in (tool.name for tool in self.current.tools):
            raise InputError(f"{self.config.world}: has no tool {SHELL_TOOL}. mini-swe-agent needs a swe world.")
        self.instruction = self.current.instruction

    def execute(self, action: dict[str, Any], cwd: str = "", *, timeout: int | None = None) -> dict[str, Any]:
        command = action.get("command", "")
        submits = _SUBMITS.fullmatch(command) if isinstance(command, str) else None
        if submits:
            command = (submits["rest"] or "").strip()
        output, code = self._run(command, cwd) if command or not submits else ("", 0)
        output = f"{SUBMIT}\n{output}" if submits else output
        first, _, submission = output.lstrip().partition("\n")
        if first.strip() == SUBMIT and code == 0:
            raise Submitted(self._exit("Submitted", submission))
        return {"output": output, "returncode": code, "exception_info": ""}

    def get_template_vars(self, **given: Any) -> dict[str, Any]:
        return {**PLATFORM, "cwd": self.config.open().world.root, **given}

    def serialize(self) -> dict[str, Any]:
        config = self.config.model_dump(exclude={"base_url", "judge_base_url"})  # an address may hold a password
        return {"info": {"config": {"environment": config, "environment_type": f"{__name__}.{type(self).__name__}"}}}

    def _run(self, command: Any, cwd: str) -> tuple[str, int]:
        command = f"cd {shlex.quote(cwd)} && {command}" if cwd else command
        seen = wait(self.current.step({"name": SHELL_TOOL, "arguments": {"command": command}}))
        if self.current.cut_off:
            raise LimitsExceeded(self._exit("LimitsExceeded", None))
        if ending := _EXIT_CODE.search(seen.text):
            return seen.text[: ending.start()], int(ending[1])
        return seen.text and f"{seen.text}\n", int(seen.is_error)  # the world's tool drops the last newline

    def _exit(self, status: str, submission: str | None) -> dict[str, Any]:
        score = asdict(wait(self.current.score(submission))) if self.current.task else {}
        extra = {"exit_status": status, "submission": submission or "", **score}
        return {"role": "exit", "content": status if submission is None else submission, "extra": extra}
