"""A server on loopback that breaks HTTP itself, in ways that `FakeEndpoint` cannot."""

import json
import threading
from contextlib import suppress

from fake_endpoint import FakeEndpoint, Handler, chunk

STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
BEGUN = STREAM + f"data: {json.dumps(chunk({'content': 'so far'}))}\n\n".encode()


def _json(status, body, length=None):
    head = f"HTTP/1.0 {status} X\r\nContent-Type: application/json\r\nRetry-After: 0.01\r\n"
    return f"{head}Content-Length: {length or len(body)}\r\n\r\n{body}".encode()


def _stall(handler, first=b""):
    yield first
    handler.server.closing.wait()


def _keep_alive(handler):
    yield STREAM
    while not handler.server.closing.wait(0.02):
        yield b": still here\n\n"


FAULTS = {
    "stalls": _stall,
    "stalls part-way": lambda handler: _stall(handler, BEGUN),
    "only keeps alive": _keep_alive,
    "drops": lambda handler: [],
    "drops part-way": lambda handler: [BEGUN],
    "drops in a body": lambda handler: [_json(200, '{"choices": [', length=999)],
    "drops in an error": lambda handler: [_json(400, '{"error": ', length=999)],
    "aborts": lambda handler: [BEGUN, f"data: {json.dumps(chunk({}, 'abort'))}\n\n".encode()],
    "is not HTTP": lambda handler: [bytes(range(256))],
    "sends a page": lambda handler: [b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<h1>Sign in</h1>"],
    "sends bad bytes": lambda handler: [STREAM, b"data: \xff\xfe\n\n"],
    "nests deeply": lambda handler: [_json(200, "[" * 100_000)],
    "nests an error": lambda handler: [_json(400, "[" * 100_000)],
    "repeats the key": lambda handler: [
        _json(500, json.dumps({"error": {"message": f"Bad {handler.headers['Authorization']} at {handler.path}"}}))
    ],
}


class UnrulyEndpoint(FakeEndpoint):
    """It answers `sound` requests, and from then on sends the bytes that `fault` makes of each."""

    def __init__(self, fault=None, sound=0):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.fault, self.sound, self.closing = fault, sound, threading.Event()

    def __exit__(self, *_):
        self.closing.set()
        super().__exit__()

    def handle_error(self, *_):
        """A client that is killed leaves half a request."""


class _Handler(Handler):
    def do_POST(self):
        if not self.server.fault or len(self.server.requests) < self.server.sound:
            return super().do_POST()
        self.rfile.read(int(self.headers["Content-Length"]))
        with suppress(ConnectionError):
            for piece in self.server.fault(self):
                self.wfile.write(piece)
