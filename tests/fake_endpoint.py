"""An OpenAI-compatible server on loopback, for the faults that a real one cannot be made to show."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def says(text, **delta):
    return [chunk({"content": f"<predicted_observation>{text}</predicted_observation>", **delta}, "stop")]


def plays_a_shell(body):
    """Well enough for `echo`, `pwd`, and `cat` of a world's only file."""
    command = re.findall(r'"keystrokes": "(.*)\\n"', body["messages"][-1]["content"])[0]
    notes = body["messages"][0]["content"].partition(" bytes) ---\n")[2]
    output = {"cat": notes, "pwd": "/workspace"}.get(command[:3], command[5:])
    return says(f"root@host:/workspace# {command}\n{output}\nroot@host:/workspace#")


def chunk(delta, finish=None):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def refuses(status, message, **fields):
    return status, {"error": {"message": message, **fields}}


class FakeEndpoint(ThreadingHTTPServer):
    """`respond` takes a request's body, and returns chunks to stream or a status and a body."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.flags = ("--model", "m", "--base-url", self.url)
        self.requests, self.headers = [], []
        self.card = {"id": "m"}
        self.respond = lambda body: says(f"answer {len(self.requests)}")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(200, "application/json", [json.dumps({"data": [self.server.card]})])

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.headers.append(self.headers)
        answer = self.server.respond(body)
        if isinstance(answer, tuple):
            self.send(answer[0], "application/json", [json.dumps(answer[1])])
        else:
            self.send(200, "text/event-stream", (f"data: {json.dumps(piece)}\n\n" for piece in answer))

    def send(self, status, kind, pieces):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Retry-After", "0.01")
            self.end_headers()
            for piece in pieces:
                self.wfile.write(piece.encode())

    def log_message(self, *_):
        pass
