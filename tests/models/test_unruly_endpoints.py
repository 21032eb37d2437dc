import asyncio
import base64
import itertools
import logging

import pytest
from fake_endpoint import refuses, says
from support import call, simulate
from unruly_endpoint import FAULTS, STREAM, UnrulyEndpoint

from dreamenv import EndpointModel, InputError, SimulatorError
from dreamenv.core.errors import NoUsableReply
from dreamenv.core.protocols import Request
from dreamenv.models import client


def step(url, **options):
    with simulate(EndpointModel("m", url, **{"retries": 0, **options})) as world:
        return world.episode().step(call("f"))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_server_is_one_line_and_never_the_models_fault(monkeypatch, fault):
    monkeypatch.setenv("DREAMENV_TIMEOUT", "0.03" if "stalls" in fault or "alive" in fault else "600")
    with UnrulyEndpoint(FAULTS[fault]) as server, pytest.raises(SimulatorError) as failure:
        step(server.url, api_key="private-key")
    message = str(failure.value)
    assert server.url in message and "\n" not in message and "private" not in message
    assert not isinstance(failure.value, NoUsableReply)


@pytest.mark.parametrize("head", [STREAM, b"HTTP/1.0 400 X\r\n\r\n"])
def test_an_endless_reply_is_not_read_to_its_end(monkeypatch, head):
    monkeypatch.setattr(client, "MAX_RESPONSE_BYTES", 2**16)
    endless = UnrulyEndpoint(lambda handler: itertools.chain([head], itertools.repeat(b"x" * 2**14)))
    with endless as server, pytest.raises(SimulatorError, match="a reply of over"):
        step(server.url)


@pytest.mark.parametrize("card", [{"id": "m", "max_model_len": float("inf")}, {"id": 7, "max_model_len": -1}])
def test_a_list_of_models_that_is_rubbish_is_passed_over(endpoint, card):
    endpoint.card, endpoint.respond = card, lambda body: refuses(404, "no")
    assert asyncio.run(EndpointModel("m", endpoint.url).window()) == 262_144
    with pytest.raises(SimulatorError, match="answered 404"):
        step(endpoint.url)


def test_credentials_in_the_address_are_sent_but_never_shown(endpoint, caplog):
    caplog.set_level(logging.INFO)
    login = base64.b64encode(b"me:p@ssword").decode()
    endpoint.respond = lambda body: refuses(400, f"No p@ssword, Basic {login} or token=a1b2c3d4e5 here")
    with pytest.raises(SimulatorError, match=r"No \[key\], Basic \[key\] or \[key\] here"):
        step(endpoint.url.replace("//", "//me:p%40ssword@") + "?token=a1b2c3d4e5")
    assert endpoint.headers[0]["Authorization"] == f"Basic {login}"
    assert "/v1/chat/completions" in caplog.text and "me:p" not in caplog.text


def test_a_query_in_the_address_reaches_the_server():
    with UnrulyEndpoint(FAULTS["repeats the key"]) as server, pytest.raises(SimulatorError) as failure:
        step(f"{server.url}?api-version=2024-06-01")
    assert "at /v1/chat/completions?[key]" in str(failure.value)


def test_what_is_set_for_openai_goes_to_no_other_server(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer private\nX-Gateway-Key: private")
    monkeypatch.setenv("OPENAI_ORG_ID", "private")
    step(endpoint.url, api_key="ours")
    assert "private" not in str(endpoint.headers[0]) and endpoint.headers[0]["Authorization"] == "Bearer ours"


def test_half_a_surrogate_pair_can_be_asked_about(endpoint):
    endpoint.respond = lambda body: says(body["messages"][0]["content"])
    reply = asyncio.run(EndpointModel("m", endpoint.url).complete(Request([{"role": "user", "content": "a\ud83d"}])))
    assert ">a?<" in reply.text


@pytest.mark.parametrize("seconds", ["0", "soon", "nan"])
def test_a_timeout_that_is_no_time_is_refused(monkeypatch, seconds):
    monkeypatch.setenv("DREAMENV_TIMEOUT", seconds)
    with pytest.raises(InputError, match="DREAMENV_TIMEOUT"):
        EndpointModel("m", "http://localhost")
