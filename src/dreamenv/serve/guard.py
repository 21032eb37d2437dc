"""The checks that every request passes first, websockets and mounted apps included."""

import asyncio
import hmac
import ipaddress
import re
import secrets
from collections.abc import Collection
from urllib.parse import parse_qs

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dreamenv.serve.registry import Limits

BODY_SECONDS = 60
HEADERS = {
    "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
}

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::\d{1,5})?", re.ASCII)
# With no action, a form is sent to its own address. That keeps the playground's key, and so does the redirect.
_FORM = """<!doctype html><html lang="en"><meta charset="utf-8"><title>dreamenv</title>
<form method="post" style="font: 1rem system-ui; margin: 20vh auto; width: fit-content">
<label>This server's token <input name="token" type="password" autofocus required></label> <button>Sign in</button>
</form></html>"""
_FORM_ELSEWHERE = _FORM.replace("<form", '<form action="/"')


def refusal(status: int, message: str) -> Response:
    """In JSON-RPC's form, since that is the only one whose words an MCP client passes on."""
    headers = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "5"}}.get(status)
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": message}}, status, headers)


class Guard:
    def __init__(self, app: ASGIApp, limits: Limits, token: str | None = None, hosts: Collection[str] = ()) -> None:
        """`hosts` are the names that the server goes by, besides localhost and numeric addresses."""
        self._app, self._limits, self._token = app, limits, token
        self._hosts = {"localhost", *(host.lower() for host in hosts)}
        # Browsers send a host's cookies to all its ports, so this one is not the token, and its name is this server's.
        self._cookie, self._pass = f"dreamenv-{secrets.token_hex(4)}", secrets.token_urlsafe(32)
        # An MCP session holds a stream open beside its calls.
        self._room = 4 * limits.episodes + limits.queued

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                message.setdefault("headers", [])
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if refused := self._objection(HTTPConnection(scope)):
            return await refused(scope, receive, send_hardened)
        self._room -= 1
        try:
            if scope["type"] == "http":
                await self._pass_on(scope, receive, send_hardened)
            else:
                await self._app(scope, receive, send)
        finally:
            self._room += 1

    def _objection(self, request: HTTPConnection) -> Response | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_own(host):
            return refusal(421, "The server does not go by that name. Use its address, or start it with --allow-host.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "Pages from other origins may not use this server.")
        if not (self._is_signed_in(request) or self._signs_in(request.scope)):
            if "text/html" in request.headers.get("accept", ""):
                return HTMLResponse(_FORM if request.scope["path"] == "/" else _FORM_ELSEWHERE, 401)
            return refusal(401, "This server needs its token. Send the header 'Authorization: Bearer TOKEN'.")
        if self._room <= 0:
            return refusal(503, "The server has too many requests under way. Try again later.")
        return None

    def _is_own(self, host: str) -> bool:
        """Another site's name can be made to point here, but a numeric address is nobody else's."""
        if not (parts := _HOST.fullmatch(host)):
            return False
        try:
            ipaddress.ip_address(parts[1] or parts[2])
        except ValueError:
            return parts[2] in self._hosts
        return True

    def _is_signed_in(self, request: HTTPConnection) -> bool:
        if self._token is None:
            return True
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        by_header = scheme.lower() == "bearer" and _same(given.strip(), self._token)
        return by_header or _same(request.cookies.get(self._cookie, ""), self._pass)

    def _signs_in(self, scope: Scope) -> bool:
        return self._token is not None and scope.get("method") == "POST" and scope["path"] == "/"

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The whole body is read here, so that no route can forget the limit."""
        body, more = bytearray(), True
        limit = 4096 if self._signs_in(scope) else self._limits.request_bytes
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while more and len(body) <= limit:
                    if (message := await receive())["type"] == "http.disconnect":
                        return
                    body += message.get("body", b"")
                    more = message.get("more_body", False)
        except TimeoutError:
            return await refusal(408, f"The request did not arrive in {BODY_SECONDS} seconds.")(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        answer = self._app
        if len(body) > limit:
            answer = refusal(413, f"The request is over the limit of {limit:,} bytes.")
        elif self._signs_in(scope):
            answer = self._sign_in(body.decode(errors="replace"))
        await answer(scope, replay, send)

    def _sign_in(self, form: str) -> Response:
        if not (self._token and _same(parse_qs(form).get("token", [""])[0].strip(), self._token)):
            return HTMLResponse(_FORM.replace("This server's token", "That was not the token. Try again"), 401)
        response = RedirectResponse("/", 303)
        response.set_cookie(self._cookie, self._pass, httponly=True, samesite="strict")
        return response


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
