"""A real MCP server that lends equipment. It pages and fails in its own way, and uses nothing of dreamenv's.

python server.py LOANS.json [--calm]
"""

import asyncio
import base64
import json
import sys
from collections import Counter
from pathlib import Path
from random import Random

import jsonschema
from mcp import stdio_server, types
from mcp.server import Server

PAGE = 2
FAILURE_RATE = 0.25
FAILURES = ("database is locked", "Lost the connection to the loans backend.", "Busy, please retry.")


def tools(calm):
    def schema(required, **optional):
        return {"type": "object", "properties": required | optional, "required": list(required)}

    room, text = {"room": {"type": "integer"}}, {"type": "string"}
    paging = {} if calm else {"cursor": {**text, "description": "The nextCursor of the previous result."}}
    return [
        {
            "name": "list_loans",
            "description": "Who has what.",
            "inputSchema": schema(room, **paging),
            "annotations": {"readOnlyHint": True},
        },
        {"name": "remind", "description": "Send a reminder.", "inputSchema": schema(room | {"person": text})},
    ]


class Refused(Exception):
    pass


class Desk:
    """`rooms` gives each room's items with their borrowers. A calm desk neither pages nor fails."""

    def __init__(self, rooms, calm):
        self.rooms, self.calm, self.calls = rooms, calm, Counter()
        self.schemas = {tool["name"]: tool["inputSchema"] for tool in tools(calm)}

    def call(self, name, arguments):
        if name not in self.schemas:
            raise Refused(f"There is no tool called {name}.")
        for problem in jsonschema.Draft202012Validator(self.schemas[name]).iter_errors(arguments):
            raise Refused(f"Bad request: {problem.message}")
        room = str(arguments["room"])
        # Drawn from the room's own calls, so every agent meets the same luck, whatever else is running.
        self.calls[room] += 1
        luck = Random(f"{room} {self.calls[room]}")
        if not self.calm and luck.random() < FAILURE_RATE:
            raise Refused(luck.choice(FAILURES))
        if room not in self.rooms:
            raise Refused(f"Room {room} does not exist.")
        if name == "list_loans":
            return json.dumps(self.page(room, arguments.get("cursor")))
        if arguments["person"] not in self.rooms[room].values():
            raise Refused(f"{arguments['person']} has nothing from room {room}.")
        return f"Reminded {arguments['person']}."

    def page(self, room, cursor):
        loans = [{"item": item, "person": person} for item, person in self.rooms[room].items()]
        if self.calm:
            return {"loans": loans}
        cursors = {start: base64.b64encode(f"{room}/{start}".encode()).decode() for start in range(0, len(loans), PAGE)}
        start = next((start for start, known in cursors.items() if known == cursor), None) if cursor else 0
        if start is None:
            raise Refused("That cursor is not valid.")
        more = {"nextCursor": cursors[start + PAGE]} if start + PAGE in cursors else {}
        return {"loans": loans[start : start + PAGE], **more}


async def serve(desk):
    async def list_tools(context, params):
        return types.ListToolsResult(tools=tools(desk.calm))

    async def call_tool(context, params):
        try:
            return types.CallToolResult(
                content=[types.TextContent(text=desk.call(params.name, params.arguments or {}))]
            )
        except Refused as reason:
            return types.CallToolResult(content=[types.TextContent(text=str(reason))], is_error=True)

    server = Server("loans", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(serve(Desk(json.loads(Path(sys.argv[1]).read_text()), "--calm" in sys.argv)))
