"""Runs in the sandbox, on the system's Python: prints what is showing, read over AT-SPI, as a JSON list."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, new_method_call
from jeepney.io.blocking import DBusConnection, open_dbus_connection
from jeepney.wrappers import unwrap_msg

MAX_NODES = 2000
MAX_CHILDREN = 300
MAX_TEXT = 5000
SECONDS = 10

# Bits of AtspiStateType.
STATES = {"active": 1, "checked": 4, "editable": 7, "focused": 12, "selected": 23, "sensitive": 24, "showing": 25}
ATSPI = "org.a11y.atspi."


def call(bus: DBusConnection, node: tuple[str, str], method: str, signature: str = "", *body: object) -> Any:
    interface, _, name = method.rpartition(".")
    message = new_method_call(DBusAddress(node[1], node[0], interface), name, signature or None, body)
    return unwrap_msg(bus.send_and_get_reply(message, timeout=SECONDS))[0]


def get(bus: DBusConnection, node: tuple[str, str], interface: str, name: str) -> Any:
    return call(bus, node, "org.freedesktop.DBus.Properties.Get", "ss", ATSPI + interface, name)[1]


def children(bus: DBusConnection, node: tuple[str, str]) -> list[tuple[str, str]]:
    try:
        return list(call(bus, node, ATSPI + "Accessible.GetChildren")[:MAX_CHILDREN])
    except DBusErrorResponse:
        return []


def walk(bus: DBusConnection, node: tuple[str, str]) -> Iterator[dict[str, Any]]:
    try:
        bits = call(bus, node, ATSPI + "Accessible.GetState")[0]
        if not bits >> STATES["showing"] & 1:
            return
        role = call(bus, node, ATSPI + "Accessible.GetRoleName")
        if role == "tool tip":  # they come and go on a timer
            return
        offers = call(bus, node, ATSPI + "Accessible.GetInterfaces")
        length = min(get(bus, node, "Text", "CharacterCount"), MAX_TEXT) if ATSPI + "Text" in offers else 0
        yield {
            "role": role,
            "name": get(bus, node, "Accessible", "Name"),
            "description": get(bus, node, "Accessible", "Description"),
            "text": call(bus, node, ATSPI + "Text.GetText", "ii", 0, length) if length > 0 else "",
            "box": call(bus, node, ATSPI + "Component.GetExtents", "u", 0),
            "states": [state for state, bit in STATES.items() if bits >> bit & 1],
        }
    except DBusErrorResponse:  # it has gone since it was listed
        return
    for child in children(bus, node):
        yield from walk(bus, child)


def main() -> None:
    with open_dbus_connection("SESSION") as session:
        address = call(session, ("org.a11y.Bus", "/org/a11y/bus"), "org.a11y.Bus.GetAddress")
    with open_dbus_connection(address) as bus:
        programs = children(bus, (ATSPI + "Registry", "/org/a11y/atspi/accessible/root"))
        nodes = (node for program in programs for window in children(bus, program) for node in walk(bus, window))
        print(json.dumps(list(islice(nodes, MAX_NODES))))


if __name__ == "__main__":
    main()
