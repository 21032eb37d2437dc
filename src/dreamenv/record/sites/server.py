"""Serving a site on a loopback port. The browser maps the site's name to it, so no port shows in a recording."""

import mimetypes
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import parse_qsl, quote, unquote

from dreamenv.core.errors import InputError

Fields = Mapping[str, str]


@dataclass(frozen=True)
class Response:
    body: bytes = b""
    status: int = 200
    content_type: str = "text/html; charset=utf-8"
    location: str = ""


NOT_FOUND = Response(b"<!doctype html><title>Not found</title><h1>Not found</h1><a href='/'>Home</a>", 404)


class Site(Protocol):
    host: str

    def reset(self) -> None:
        """Forget what visitors have changed."""

    def respond(self, path: str, query: Fields, form: Fields | None) -> Response:
        """`form` is None unless the request is a POST."""


class Folder:
    """Static files. Hidden files, and links that lead out of the folder, are not served."""

    host = "site.example"

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        if not (self._root / "index.html").is_file():
            raise InputError(f"{root}: is not a folder with an index.html.")

    def reset(self) -> None:
        """Nothing is ever written."""

    def respond(self, path: str, query: Fields, form: Fields | None) -> Response:
        try:
            file = (self._root / path.lstrip("/") / ("index.html" if path.endswith("/") else "")).resolve()
            if any(part.startswith(".") for part in file.relative_to(self._root).parts):
                return NOT_FOUND
            if file.is_dir():
                return Response(status=303, location=quote(f"/{path.strip('/')}/"))
            kind = mimetypes.guess_type(file)[0] or "application/octet-stream"
            return Response(file.read_bytes(), content_type=kind) if file.is_file() else NOT_FOUND
        except (OSError, ValueError, RuntimeError):  # unreadable, outside the root, or a loop of links
            return NOT_FOUND


@contextmanager
def serving(site: Site) -> Iterator[int]:
    """The port that `site` answers on."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.answer(None)

        def do_POST(self) -> None:
            self.answer(_fields(self.rfile.read(int(self.headers["Content-Length"] or 0)).decode(errors="replace")))

        def answer(self, form: Fields | None) -> None:
            path, _, query = self.path.partition("?")
            is_ours = self.headers["Host"] == site.host
            response = site.respond(unquote(path), _fields(query), form) if is_ours else NOT_FOUND
            self.send_response(response.status)
            self.send_header("Content-Type", response.content_type)
            self.send_header("Content-Length", str(len(response.body)))
            self.send_header("Cache-Control", "no-store")
            if response.location:
                self.send_header("Location", response.location)
            self.end_headers()
            self.wfile.write(response.body)

        def handle(self) -> None:
            with suppress(ConnectionError):  # the browser has moved on
                super().handle()

        def log_message(self, format: str, *args: Any) -> None:
            """Standard error is for progress."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def _fields(text: str) -> Fields:
    return dict(parse_qsl(text, keep_blank_values=True))
