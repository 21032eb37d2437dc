"""Whether a task fits the world that declares it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pydantic import JsonValue

from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.tasks import Call, Task
from dreamenv.core.world import Tool, World
from dreamenv.domains import Domain
from dreamenv.domains.contract import refusal
from dreamenv.simulate.faults.fit import check_fault, check_value
from dreamenv.simulate.faults.wording import marks_errors


def check_task(task: Task, world: World, domain: Domain, tools: Mapping[str, Tool]) -> None:
    """Raises `InputError`. The caller adds the task's place."""
    complete = bool(tools) and "tools" not in world.inferred

    def check_action(value: JsonValue) -> None:
        if refused := refusal(domain.action(value), tools, complete):
            raise InputError(refused.text.removeprefix("Error: "))

    for number, check in enumerate(task.checks, 1):
        with _within(task, f"check {number}"):
            for call in [check.call] if check.call else check.order or ():
                _check_call(call, domain, tools, complete)
            if check.state and check.state.read is not None:
                check_action(check.state.read)
            elif check.state and not domain.has_screen:
                raise InputError(f"the {domain.name} domain has no screen to check. Add 'read:' with an action.")
            state = check.state
            if state and state.is_error and (state.read is None or not marks_errors(domain.action(state.read), domain)):
                raise InputError("commands and screens do not mark their errors. Match the words instead.")
    for number, fault in enumerate(task.faults, 1):
        with _within(task, f"fault {number}"):
            check_fault(fault, domain, tools)
    for number, action in enumerate(task.solution.actions if task.solution else (), 1):
        with _within(task, f"action {number} of the solution"):
            check_action(action)


def _check_call(call: Call, domain: Domain, tools: Mapping[str, Tool], complete: bool) -> None:
    """A check that no call can match would always fail or, worse, always pass."""
    if (call.tool or call.arguments) and not (domain.calls_tools or tools):
        raise InputError(f"actions in the {domain.name} domain are not tool calls. Match them with 'pattern'.")
    if complete and call.tool and call.tool not in tools:
        raise InputError(f"unknown tool '{call.tool}'.{near_miss(call.tool, tools)}")
    tool = tools.get(call.tool or "")
    if tool is None or "inputSchema" in tool.inferred or not (known := tool.inputSchema.get("properties")):
        return
    is_open = any(
        tool.inputSchema.get(way) for way in ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf")
    )
    for name, value in call.arguments.items():
        if name not in known and not is_open:
            raise InputError(f"'{tool.name}' has no argument '{name}'.{near_miss(name, known)}")
        check_value(tool, name, value, or_in_a_list=not call.exact)


@contextmanager
def _within(task: Task, part: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"task '{task.name}', {part}: {error}") from None
