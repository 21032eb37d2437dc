"""Answers the host's requests, a line of JSON each, until the host goes away."""

from __future__ import annotations

import json
import signal
import sys
from collections.abc import Callable
from typing import Any

from . import files, processes
from .screen import Screen

screen = Screen()
OPERATIONS: dict[str, Callable[..., Any]] = {
    "populate": files.populate,
    "write": files.write,
    "scan": files.scan,
    "limit": processes.limit,
    "run": processes.run,
    "open_screen": screen.open,
    "press": screen.press,
}

# As process 1 with no handlers, nothing inside the sandbox can signal it.
signal.signal(signal.SIGINT, signal.SIG_DFL)
for line in sys.stdin:
    name, arguments = json.loads(line)
    try:
        reply = {"result": OPERATIONS[name](**arguments)}
    except (OSError, ValueError) as error:
        reply = {"refused": getattr(error, "strerror", None) or str(error)}
    print(json.dumps(reply), flush=True)
    processes.reap()
