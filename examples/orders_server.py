"""A small, real MCP server, to try docs/guides/mcp.md with. Each process starts from the same orders."""

from mcp.server import MCPServer

ORDERS = {
    "o-1": {"id": "o-1", "item": "kettle", "status": "paid"},
    "o-2": {"id": "o-2", "item": "lamp", "status": "paid"},
    "o-3": {"id": "o-3", "item": "desk", "status": "refunded"},
}
server = MCPServer("orders")


@server.tool()
def list_orders() -> list[dict[str, str]]:
    """List all orders."""
    return list(ORDERS.values())


@server.tool()
def get_order(id: str) -> dict[str, str]:
    """Show one order."""
    return ORDERS[id]


@server.tool()
def refund(id: str) -> str:
    """Pay an order's price back. Each call pays again."""
    ORDERS[id]["status"] = "refunded"
    return f"Refunded {id}."


if __name__ == "__main__":
    server.run()
