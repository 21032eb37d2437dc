import asyncio
import stat

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from serving import files_world, registry_of, runs, serving
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route, WebSocketRoute
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosedError, InvalidStatus

from dreamenv.core.errors import InputError
from dreamenv.serve.guard import Guard
from dreamenv.serve.registry import Limits
from dreamenv.serve.server import token_for

TOKEN = "a-token-for-these-tests"
BEARER = {"authorization": f"Bearer {TOKEN}"}
PATHS = ["/", "/worlds/w/mcp", "/worlds/w/finish", "/worlds/w/openenv/health", "/mounted/size", "/nowhere"]


async def size(request):
    return PlainTextResponse(str(len(await request.body())))


async def echo(socket):
    await socket.accept()
    async for text in socket.iter_text():
        await socket.send_text(text)


MOUNTED = [Mount("/mounted", Starlette(routes=[Route("/size", size, methods=["POST"]), WebSocketRoute("/ws", echo)]))]


def browser(url):
    return httpx2.AsyncClient(base_url=url, trust_env=False, verify=False, timeout=None)


def socket_to(url, **headers):
    return connect(f"ws{url[4:]}/mounted/ws", additional_headers=headers, proxy=None, open_timeout=None)


async def handshake(url, **headers):
    try:
        async with socket_to(url, **headers):
            return 101
    except InvalidStatus as refused:
        return refused.response.status_code


@runs
async def test_every_route_checks_host_origin_and_token():
    guarded = serving(registry_of(files_world()), token=TOKEN, hosts=["Sim.example"], more=MOUNTED)
    async with guarded as url, browser(url) as http:
        cases = [
            (401, {}),
            (401, {"authorization": f"Bearer {TOKEN}x"}),
            (401, {"authorization": f"Basic {TOKEN}"}),
            (403, {**BEARER, "origin": "http://other.example"}),
            (403, {**BEARER, "origin": "http://127.0.0.1:1"}),
            (403, {**BEARER, "origin": "null"}),
        ]
        for status, headers in cases:
            assert {(await http.post(path, headers=headers)).status_code for path in PATHS} == {status}
            assert await handshake(url, **headers) == status
        rebound = {**BEARER, "host": "other.example", "origin": "http://other.example"}
        assert {(await http.post(path, headers=rebound)).status_code for path in PATHS} == {421}
        assert (await http.get("/", params={"token": TOKEN})).status_code == 401
        for headers in ({}, {"origin": url}, {"host": "sim.EXAMPLE:8", "origin": "https://sim.example:8"}):
            assert (await http.get("/", headers={**BEARER, **headers})).status_code == 200
        assert await handshake(url, **BEARER, origin=url) == 101


@runs
async def test_a_browser_signs_in_once():
    async with serving(registry_of(files_world()), token=TOKEN, more=MOUNTED) as url, browser(url) as http:
        assert 'type="password"' in (await http.get("/", headers={"accept": "text/html"})).text
        wrong = await http.post("/", data={"token": "<script>é"})
        assert wrong.status_code == 401 and "<script>" not in wrong.text and not http.cookies
        cookie = (await http.post("/", data={"token": TOKEN}, headers={"origin": url})).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie and TOKEN not in cookie
        page = await http.get("/")
        assert page.status_code == 200 and page.headers["content-security-policy"].startswith("default-src 'self'")
        assert await handshake(url, cookie=cookie.partition(";")[0], origin=url) == 101
        assert await handshake(url, cookie=cookie.partition(";")[0], origin="http://127.0.0.1:1") == 403


@runs
async def test_large_requests_are_refused_however_they_are_sent():
    async def chunks():
        for _ in range(3):
            yield b"x" * 500

    async with serving(registry_of(files_world(), {"request_bytes": 1024}), more=MOUNTED) as url, browser(url) as http:
        assert (await http.post("/mounted/size", content=b"x" * 1024)).text == "1024"
        for content in (b"x" * 1025, chunks()):
            refused = await http.post("/mounted/size", content=content)
            assert refused.status_code == 413 and "1,024 bytes" in refused.json()["error"]["message"]
        async with socket_to(url) as socket:
            await socket.send("x" * 1025)
            with pytest.raises(ConnectionClosedError, match="1009"):
                await socket.recv()


@runs
async def test_too_many_connections_get_a_clear_refusal():
    registry = registry_of(files_world(), {"episodes": 1, "queued": 1})
    async with serving(registry, more=MOUNTED) as url, browser(url) as http:
        sockets = [await socket_to(url) for _ in range(5)]
        refused = await http.get("/")
        assert refused.status_code == 503 and refused.headers["retry-after"] and "Try again" in refused.text
        await asyncio.gather(*(socket.close() for socket in sockets))
        assert (await http.get("/")).status_code == 200


@given(st.sampled_from(["localhost", "127.0.0.1", "[::1]"]), st.text("abc.@/#-\n ", min_size=1), st.booleans())
def test_a_name_that_only_contains_ours_is_not_ours(own, other, before):
    guard = Guard(None, Limits())
    assert guard._is_own(own) and guard._is_own(f"{own}:80")
    assert not guard._is_own(other + own if before else own + other)


@pytest.mark.parametrize(("ip", "named"), [("0.0.0.0", False), ("::", False), ("192.0.2.1", False), ("::1", True)])
def test_a_token_is_made_wherever_others_could_connect(monkeypatch, ip, named):
    monkeypatch.delenv("DREAMENV_TOKEN", raising=False)
    with token_for(ip, named) as (token, file):
        assert file.read_text() == token and len(token) > 32 and stat.S_IMODE(file.stat().st_mode) == 0o600
    assert not file.exists()
    with token_for("127.0.0.1", False) as needed:
        assert needed == (None, None)


def test_a_token_from_the_environment_holds_on_loopback_too(monkeypatch):
    monkeypatch.setenv("DREAMENV_TOKEN", TOKEN)
    with token_for("127.0.0.1", False) as needed:
        assert needed == (TOKEN, None)
    monkeypatch.setenv("DREAMENV_TOKEN", "hunter2")
    with pytest.raises(InputError, match="16 or more") as error, token_for("127.0.0.1", False):
        pass
    assert "hunter2" not in str(error.value)
