"""Which faults make sense in a domain, for a tool, and for one call."""

from collections.abc import Iterable, Mapping

import regex
from pydantic import JsonValue

from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.faults import KINDS, Calls, Fault
from dreamenv.core.files import validate
from dreamenv.core.schemas import violation
from dreamenv.core.trajectory import Action
from dreamenv.core.world import Tool
from dreamenv.domains import Domain, Effect, shell
from dreamenv.domains.gui import Gui
from dreamenv.domains.terminal import Terminal
from dreamenv.domains.tools import SHELL_TOOL, Swe
from dreamenv.simulate.faults.wording import command_of, spelt, stock

Declared = Fault | Mapping[str, object] | JsonValue
"""A fault, or its fields as a world file gives them."""

ON_READS = {"paginate", "stale"}
ON_WRITES = {"lost_reply", "disk_full"}
PATTERN_SECONDS = 5


def kinds_for(domain: Domain, tool: Tool | None = None) -> list[str]:
    """The kinds that can strike this tool, or with none, something in this domain."""
    if isinstance(domain, Gui):
        kinds = {*stock(domain.name), "lost_reply", "incomplete", "stale"}
    else:
        kinds = set(KINDS) - {"dialog", "load_failure"}
        kinds -= set() if isinstance(domain, Terminal | Swe) else {"disk_full"}
        kinds -= (
            set() if domain.calls_tools else {"paginate"} if isinstance(domain, Terminal) else {"paginate", "partial"}
        )
    if tool and isinstance(domain, Swe) and tool.name == SHELL_TOOL:
        kinds -= {"paginate"}
    elif tool:
        kinds -= ON_WRITES if tool.reads else ON_READS
        properties = tool.inputSchema.get("properties")
        kinds -= set() if properties is None or any(map(_may_be_list, properties.values())) else {"partial"}
    return [kind for kind in KINDS if kind in kinds]


def candidates(domain: Domain, tools: Iterable[Tool] = (), rate: float = 0.3) -> list[Fault]:
    """A fault of each fitting kind for each tool, or for any action where there are none. Each passes in time."""
    targets: list[Tool | None] = [*tools] if domain.calls_tools else []
    return [
        Fault(kind=kind, tool=tool.name if tool else None, rate=rate, burst=2 if kind == "expired" else None)
        for tool in targets or [None]
        for kind in kinds_for(domain, tool)
        if tool or kind != "paginate"
    ]


def check_fault(fault: Fault, domain: Domain, tools: Mapping[str, Tool]) -> None:
    """Raises `InputError`. The caller adds the fault's place."""
    for calls in filter(None, (fault, fault.until)):
        _check_calls(calls, domain, tools)
    if fault.kind not in (kinds := kinds_for(domain)):
        raise InputError(f"the kind {fault.kind} does not fit the {domain.name} domain. Use {', '.join(kinds)}.")
    tool = tools.get(fault.tool or "")
    if tool and fault.kind not in (kinds := kinds_for(domain, tool)):
        needs = "takes no list" if fault.kind == "partial" else "is a read" if tool.reads else "has no readOnlyHint"
        raise InputError(f"the kind {fault.kind} does not fit '{tool.name}', which {needs}. Use {', '.join(kinds)}.")
    if domain.calls_tools and fault.kind in ON_READS and not (tool or any(each.reads for each in tools.values())):
        raise InputError(f"the kind {fault.kind} strikes reads, and no tool has readOnlyHint. Declare one.")


def checked(faults: Iterable[Declared], domain: Domain, tools: Mapping[str, Tool]) -> tuple[Fault, ...]:
    parsed = tuple(validate(Fault, fault, f"fault {number}") for number, fault in enumerate(faults, 1))
    for number, fault in enumerate(parsed, 1):
        try:
            check_fault(fault, domain, tools)
        except InputError as error:
            raise InputError(f"fault {number}: {error}") from None
    return parsed


def selects(calls: Calls, action: Action, domain: Domain) -> bool:
    if calls.tool not in (None, action.name) or not calls.arguments.items() <= action.arguments.items():
        return False
    try:
        return not calls.pattern or bool(regex.search(calls.pattern, spelt(action, domain), timeout=PATTERN_SECONDS))
    except TimeoutError:
        raise InputError(f"the fault's pattern '{calls.pattern}' is too slow to match. Simplify it.") from None


def suits(kind: str, action: Action, domain: Domain, tools: Mapping[str, Tool]) -> bool:
    """Whether this kind could strike the call, as far as the call alone can tell."""
    if isinstance(domain, Gui):
        return True
    if domain.calls_tools and tools and not (action.name in tools and kind in kinds_for(domain, tools[action.name])):
        return False
    if kind not in ON_READS | ON_WRITES:
        return True
    command = command_of(action, domain)
    effect = shell.effect(command) if command else domain.effect(action, tools, "", "")
    return (effect in (Effect.READ, Effect.VOLATILE)) == (kind in ON_READS)


def _check_calls(calls: Calls, domain: Domain, tools: Mapping[str, Tool]) -> None:
    if (calls.tool or calls.arguments) and not domain.calls_tools:
        raise InputError(f"the {domain.name} domain has no tools or arguments. Select actions with 'pattern'.")
    if calls.tool and tools and calls.tool not in tools:
        raise InputError(f"unknown tool '{calls.tool}'.{near_miss(calls.tool, tools)} Use {', '.join(tools)}.")
    schemas = [tool.inputSchema for tool in tools.values() if calls.tool in (None, tool.name)]
    if schemas and all("properties" in schema for schema in schemas):
        known = {name for schema in schemas for name in schema["properties"]}
        for name in sorted(calls.arguments.keys() - known):
            owner = f"'{calls.tool}' has no" if calls.tool else "no tool has the"
            raise InputError(f"{owner} argument '{name}'.{near_miss(name, known)}")
    for name, value in calls.arguments.items() if calls.tool in tools else ():
        check_value(tools[str(calls.tool)], name, value)


def check_value(tool: Tool, name: str, value: JsonValue, or_in_a_list: bool = False) -> None:
    """Raises `InputError` if the tool's declared schema lets no call have this argument."""
    schema = None if "inputSchema" in tool.inferred else tool.inputSchema.get("properties", {}).get(name)
    plain = {word: schema[word] for word in ("type", "enum") if word in schema} if isinstance(schema, dict) else {}
    if (problem := violation(plain, value)) and (not or_in_a_list or violation(plain, [value])):
        raise InputError(f"the argument '{name}' of '{tool.name}' can never match: {problem}")


def _may_be_list(schema: JsonValue) -> bool:
    if not isinstance(schema, dict):
        return bool(schema)
    if isinstance(options := schema.get("anyOf", schema.get("oneOf")), list):
        return any(map(_may_be_list, options))
    return "array" in str(schema["type"]) if "type" in schema else not {"enum", "const"} & schema.keys()
