"""How a fault looks where actions are tool calls or commands. `screens.py` has the GUI domains."""

import re
from dataclasses import dataclass
from random import Random

from pydantic import JsonValue

from dreamenv.core.files import json_or_none
from dreamenv.core.trajectory import Action, Observation, Turn
from dreamenv.domains import Domain
from dreamenv.domains.terminal import working_folder
from dreamenv.simulate.faults.listing import dump_like
from dreamenv.simulate.faults.wording import command_of

_BATCH = re.compile(r"(rm(?: -[rf]+)*|mkdir(?: -p)?|touch)((?: +[\w./][\w./-]*){2,})")


@dataclass(frozen=True)
class Batch:
    """What is left of a call once some of its items have failed."""

    rest: Action
    failed: list[JsonValue]


@dataclass(frozen=True)
class Form:
    domain: Domain

    def is_open(self, action: Action, screen: str) -> bool:
        """Whether a fault could be shown for this action on this screen."""
        return True

    def failure(self, kind: str, message: str, action: Action, before: str, after: str) -> Observation | None:
        """Given the true screens around the action. None if they leave no room for a failure."""
        text = f"{message}\nExit code 1" if command_of(action, self.domain) else message
        return Observation(text=text, is_error=self.domain.calls_tools)

    def frame(self, action: Action, text: str) -> tuple[str, str, str]:
        """The answer in three parts, of which only the middle may be shortened."""
        return "", text, ""

    def sequel(self, last: Turn, action: Action, screen: str) -> str | None:
        """The answer to an action that concerns the failure just shown, which the environment knows nothing of."""
        return None

    def batch(self, action: Action, failing: int | None, chance: Random) -> Batch | None:
        """At least one item fails, and at least one is left."""
        command = _BATCH.fullmatch(command_of(action, self.domain))
        lists = {name: value for name, value in action.arguments.items() if isinstance(value, list)}
        name = max(lists, key=lambda name: len(lists[name]), default="")
        items = command[2].split() if command else lists.get(name, [])
        if len(items) < 2:
            return None
        failed = set(chance.sample(range(len(items)), min(failing or max(len(items) // 3, 1), len(items) - 1)))
        kept = [item for index, item in enumerate(items) if index not in failed]
        name, left = ("command", " ".join([command[1], *kept])) if command else (name, kept)
        # The other arguments stay, since one may say where a command runs.
        call: JsonValue = {"name": action.name, "arguments": {**action.arguments, name: left}}
        rest = self.domain.action(call if action.name else left)
        return Batch(rest, [items[index] for index in sorted(failed)])

    def partly_failed(self, action: Action, batch: Batch, message: str, truth: Observation) -> Observation:
        if command_of(action, self.domain):
            lines = [message.replace("{item}", str(item)) for item in batch.failed]
            return self._with_complaints(action, batch, "\n".join(lines), truth)
        if truth.is_error:
            return truth
        failed = [{"item": item, "error": message} for item in batch.failed]
        body = json_or_none(truth.text)
        if isinstance(body, dict | list):
            rest = body if isinstance(body, dict) and "failed" not in body else {"succeeded": body}
            return Observation(text=dump_like(truth.text, {**rest, "failed": failed}))
        lines = [f"Failed for {dump_like('', item)}: {message}" for item in batch.failed]
        return Observation(text="\n".join(filter(None, [truth.text.rstrip("\n"), *lines])))

    def _with_complaints(self, action: Action, batch: Batch, complaints: str, truth: Observation) -> Observation:
        parts = [complaints, truth.text, "" if truth.is_error else "Exit code 1"]
        return Observation(text="\n".join(filter(None, parts)), is_error=True)


class TerminalForm(Form):
    """Only a command typed at a shell prompt can be made to fail."""

    def is_open(self, action: Action, screen: str) -> bool:
        first, _, more = self.domain.label(action).partition("\n")
        return bool(self.domain.opening(action, screen) and first.strip()) and (not more or "<<" in first)

    def failure(self, kind: str, message: str, action: Action, before: str, after: str) -> Observation | None:
        if not working_folder(after, "~"):  # it is still running
            return None
        continued = "".join(f"> {line}\n" for line in self.domain.label(action).split("\n")[1:])
        return Observation(text=f"{self.domain.opening(action, before)}{continued}{message}\n{_last_line(after)}")

    def frame(self, action: Action, text: str) -> tuple[str, str, str]:
        lines, echo = text.rstrip().split("\n"), self.domain.label(action).count("\n") + 1
        if not working_folder(text, "~"):
            return text, "", ""
        return "".join(f"{line}\n" for line in lines[:echo]), "".join(f"{line}\n" for line in lines[echo:-1]), lines[-1]

    def sequel(self, last: Turn, action: Action, screen: str) -> str | None:
        if self.domain.label(action).strip() not in ("echo $?", 'echo "$?"'):
            return None
        status = 1 if last.observation.fault and last.observation.fault.pin else 0
        return f"{self.domain.opening(action, screen)}{status}\n{_last_line(screen)}"

    def _with_complaints(self, action: Action, batch: Batch, complaints: str, truth: Observation) -> Observation:
        echo, output, prompt = self.frame(batch.rest, truth.text)
        echo = echo.replace(self.domain.label(batch.rest), self.domain.label(action), 1)
        return Observation(text=f"{echo}{complaints}\n{output}{prompt}")


def _last_line(screen: str) -> str:
    return screen.rstrip().rpartition("\n")[2]
