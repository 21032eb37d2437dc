"""What a client is told of a world's tools, and how its calls become actions."""

from typing import Any

from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.files import json_or_none, read_text
from dreamenv.core.schemas import structured_content, wrapped_schema
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import Action
from dreamenv.core.world import Tool
from dreamenv.domains import Domain
from dreamenv.domains.gui import Web
from dreamenv.domains.terminal import Terminal
from dreamenv.record.mcp_server import TEXT_SCHEMA
from dreamenv.serve.registry import Hosted

ACT = "act"
_TERMINAL = (
    "An action is a command line, which is followed by Enter; a tmux key such as C-c; an empty string, which waits; "
    'or exact keys as JSON: [{"keystrokes": "y", "duration": 0.5}].'
)


class Toolbox:
    def __init__(self, hosted: Hosted) -> None:
        self._hosted, self._domain = hosted, hosted.simulator.domain
        self._listed: dict[str | None, dict[str, dict[str, Any]]] = {}
        pipeline = hosted.simulator.pipeline
        schemas = {name: tool.outputSchema for name, tool in pipeline.setting.tools.items() if tool.outputSchema}
        # A client would refuse these tools' recorded answers, so their schemas are not promised.
        self._unkept = {
            turn.action.name
            for run in pipeline.recordings.runs
            for turn in run.turns
            if turn.action.name in schemas and not turn.observation.is_error
            if structured_content(schemas[turn.action.name], turn.observation.text) is None
        }

    def listed(self, task: Task | None) -> dict[str, dict[str, Any]]:
        """By name, as MCP lists them. A task's faults may add a cursor."""
        if (name := task.name if task else None) not in self._listed:
            tools = self._hosted.start(None, task).tools if self._domain.calls_tools else [_act(self._domain)]
            self._listed[name] = {tool.name: self._declared(tool) for tool in tools}
        return self._listed[name]

    def action(self, name: str, arguments: dict[str, Any]) -> Action | None:
        """None asks to see the screen."""
        if self._domain.calls_tools:
            return self._domain.action({"name": name, "arguments": arguments})
        if name != ACT or arguments.keys() - {"action"}:
            raise InputError(f"the only tool is '{ACT}', and its only argument is 'action'.")
        given: JsonValue = arguments.get("action")
        if given is None and self._domain.has_screen:
            return None
        if isinstance(given, str) and isinstance(self._domain, Terminal | Web):
            given = parsed if isinstance(parsed := json_or_none(given), dict | list) else given
        return self._domain.action(given)

    def structured(self, name: str, schema: dict[str, Any], text: str) -> Any:
        """A server that wraps all its text does so even when a file's text looks wrapped already."""
        if wrapper := _text_schema(self._hosted.simulator.pipeline.setting.tools[name]):
            return dict.fromkeys(wrapper["properties"], text)
        return structured_content(schema, text)

    def _declared(self, tool: Tool) -> dict[str, Any]:
        fields = tool.model_dump(by_alias=True, exclude_none=True, exclude={"volatile", "inferred", "outputSchema"})
        if "readOnlyHint" in tool.inferred:  # a client may skip a confirmation on its word
            fields.get("annotations", {}).pop("readOnlyHint", None)
        if wrapper := _text_schema(tool):
            del fields["_meta"][TEXT_SCHEMA]
        output = wrapper or (None if tool.name in self._unkept else tool.outputSchema)
        # Older clients drop the whole list unless each schema says that it is of an object.
        fields["inputSchema"] = {**fields["inputSchema"], "type": "object"}
        if output and output.get("type", "object") == "object":
            fields["outputSchema"] = {**output, "type": "object"}
        return {name: value for name, value in fields.items() if value != {}}


def _text_schema(tool: Tool) -> dict[str, Any] | None:
    schema = tool.meta.get(TEXT_SCHEMA) if isinstance(tool.meta, dict) else None
    return schema if isinstance(schema, dict) and wrapped_schema(schema) else None


def _act(domain: Domain) -> Tool:
    space = _TERMINAL if isinstance(domain, Terminal) else read_text(domain.prompt).partition("# Action space")[2]
    look = "Leave the action out to see the screen as it is." if domain.has_screen else ""
    parts = f"Take one action in the {domain.name} environment, and see the result.", space.strip(), look
    required = {} if domain.has_screen else {"required": ["action"]}
    schema = {"type": "object", "properties": {"action": {"type": "string"}}, **required}
    return Tool(name=ACT, description=" ".join(filter(None, parts)), inputSchema=schema)
