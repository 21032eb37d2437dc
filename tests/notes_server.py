"""A small MCP server on the official SDK: `python notes_server.py NOTES.json`, or over HTTP with `serve_http`."""

import asyncio
import json
import os
import socket
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from mcp import MCPError, stdio_server, types
from mcp.server import Server

TOKEN = "letmein-for-tests"
NOTES = {"n-17": "Order a seal.", "n-42": "Pump 2 leaks."}
ID = {"type": "object", "properties": {"note_id": {"type": "string", "x-mcp-header": "Note"}}, "required": ["note_id"]}
NOTE = {"type": "object", "properties": {"note_id": {"type": "string"}, "text": {"type": "string"}}}
LISTING = {"type": "object", "properties": {"notes": {"type": "array"}}, "required": ["notes"]}
READ = {"readOnlyHint": True}
TOOLS = [
    {"name": "list_notes", "inputSchema": {"type": "object"}, "outputSchema": LISTING, "annotations": READ},
    {"name": "get_note", "inputSchema": ID, "outputSchema": NOTE, "annotations": READ},
    {"name": "ticks", "inputSchema": {"type": "object"}, "annotations": READ},
    {"name": "save_note", "inputSchema": {**NOTE, "required": ["note_id", "text"]}},
    {
        "name": "get_oldest",
        "description": "Named like a read, but it removes a note.",
        "inputSchema": {"type": "object"},
    },
]


def command(path):
    """Starts a server on new notes at `path`."""
    Path(path).write_text(json.dumps(NOTES))
    return [sys.executable, __file__, str(path)]


def text(content, **fields):
    return types.CallToolResult(content=[types.TextContent(text=content)], **fields)


def make_server(path):
    async def list_tools(context, params):
        first = int(params.cursor) if params and params.cursor else 0
        more = str(first + 2) if first + 2 < len(TOOLS) else None
        return types.ListToolsResult(tools=TOOLS[first : first + 2], next_cursor=more)

    async def call_tool(context, params):
        notes, arguments = json.loads(path.read_text()), params.arguments or {}
        match params.name:
            case "list_notes":
                listing = {"notes": [{"id": name} for name in notes]}
                return text(json.dumps(listing), structured_content=listing)
            case "get_note" if str(arguments.get("note_id")) in notes:
                return text(notes[arguments["note_id"]], structured_content=arguments)
            case "get_note":
                return text("No such note.", is_error=True)
            case "ticks":
                return text(str(time.monotonic_ns()))
            case "save_note":
                path.write_text(json.dumps({**notes, arguments["note_id"]: arguments["text"]}))
                return text("Saved.")
            case "get_oldest":
                path.write_text(json.dumps(dict(list(notes.items())[1:])))
                return text(next(iter(notes.values()), ""))
            # The rest are not listed.
            case "picture":
                image = types.ImageContent(data="AAECAw==", mime_type="image/png")
                return types.CallToolResult(content=[types.TextContent(text="A pump:"), image])
            case "setting":
                return text(f"It is {os.environ.get(arguments['name'])}")
            case "pid":
                return text(str(os.getpid()))
            case "slow":
                await context.session.report_progress(1, 2)
                await asyncio.sleep(arguments["seconds"])
                return text("Done.")
            case "die":
                print("out of paper", file=sys.stderr, flush=True)
                os._exit(3)
        raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name}", {"asked": params.name})

    async def read_resource(context, params):
        return types.ReadResourceResult(contents=[types.TextResourceContents(uri=params.uri, text="A memo.")])

    async def list_prompts(context, params):
        return types.ListPromptsResult(prompts=[types.Prompt(name="tidy")])

    return Server(
        "notes",
        instructions="Keeps notes.",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_read_resource=read_resource,
        on_list_prompts=list_prompts,
    )


@contextmanager
def serve_http(path):
    """The address of a server that wants `Authorization: Bearer TOKEN`."""
    import uvicorn
    from starlette.responses import Response

    path.write_text(json.dumps(NOTES))
    app = make_server(path).streamable_http_app()

    async def guarded(scope, receive, send):
        refused = scope["type"] == "http" and (b"authorization", f"Bearer {TOKEN}".encode()) not in scope["headers"]
        await (Response(status_code=401) if refused else app)(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            thread.join()


async def serve_stdio(path):
    server = make_server(path)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(serve_stdio(Path(sys.argv[1])))
