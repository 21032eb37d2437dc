"""Listening: where, with which token, and until when."""

import ipaddress
import os
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from dreamenv.core.errors import InputError
from dreamenv.serve.registry import Limits

TOKEN = "DREAMENV_TOKEN"
SHORTEST_TOKEN = 16
GRACE_SECONDS = 2


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such address"
        raise InputError(f"Cannot listen on {host}, port {port}: {reason}. Change --host or --port.") from None
    # Connections inherit it. Without it, each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def token_for(ip: str, has_other_names: bool) -> Iterator[tuple[str | None, Path | None]]:
    """The token, if one is set or needed. One that is made up goes in a private file, since output is often logged."""
    if given := os.environ.get(TOKEN, "").strip():
        if len(given) < SHORTEST_TOKEN or not (given.isascii() and given.isprintable()):
            raise InputError(f"{TOKEN} should be {SHORTEST_TOKEN} or more ASCII characters. Or unset it.")
        yield given, None
    elif ipaddress.ip_address(ip).is_loopback and not has_other_names:
        yield None, None
    else:
        with tempfile.TemporaryDirectory(prefix="dreamenv-") as folder:
            (file := Path(folder, "token")).touch(0o600)
            file.write_text(token := secrets.token_urlsafe(32))
            yield token, file


def http_server(app: ASGIApp, limits: Limits) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws_max_size=limits.request_bytes,
        # A trainer answers no ping while it updates its weights.
        ws_ping_timeout=limits.idle_seconds,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    return uvicorn.Server(config)
