"""Headers that are too large or never end. `serve` and `mcp --http` run on the same server."""

import contextlib
import json
import select
import socket

import pytest
from starlette.responses import Response

from skillsurface.service import connections, server
from skillsurface.service.guards import Access, guarded
from support.http_contract import refused
from support.serving import running

HALF = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Slow: "


@pytest.fixture
def client(monkeypatch):
    async def app(scope, receive, send):
        if scope["type"] == "http":
            await Response(str(len((await receive())["body"])))(scope, receive, send)

    monkeypatch.setattr(connections, "HEADER_SECONDS", 0.3)
    with running(guarded(app, Access("secret"))) as client:
        yield client


def until_closed(client, sent, drip=b""):
    """All that the server says before it hangs up."""
    said = b""
    address = (client.base_url.host, client.base_url.port)
    with socket.create_connection(address) as connection, contextlib.suppress(ConnectionError):
        connection.sendall(sent)
        for _ in range(200):
            if not select.select([connection], [], [], 0.05)[0]:
                connection.sendall(drip)
            elif data := connection.recv(65536):
                said += data
            else:
                return said
        pytest.fail("the connection is still open")
    return said


def test_large_headers_are_refused_and_large_bodies_are_not(client):
    assert client.post("/healthz", headers={"X-A": "a" * 60_000}, content=bytes(10**6)).text == "1000000"
    for headers in ({"X-A": "a" * 66_000}, {f"X-{n}": "a" * 90 for n in range(700)}):
        assert "64 kB" in refused(client.get("/healthz", headers=headers), 431)


@pytest.mark.parametrize(("earlier", "drip"), [(b"", b""), (b"", b"a"), (HALF + b"no\r\n\r\n", b"a")])
def test_headers_that_never_end_are_cut_off(client, earlier, drip):
    said = until_closed(client, earlier + HALF, drip)
    assert json.loads(said.rpartition(b"\r\n\r\n")[2])["error"]["code"] == "timeout"


def test_endless_trailers_are_cut_off(client):
    chunked = b"POST /healthz HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX-A: "
    assert until_closed(client, chunked + b"a" * 200_000) == b""


def test_the_body_of_a_refused_request_cannot_hold_its_connection(client):
    request = b"POST /v1/route HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n"
    assert until_closed(client, request, b"a").startswith(b"HTTP/1.1 401")


def test_a_silent_connection_is_closed(monkeypatch, request):
    monkeypatch.setattr(server, "_KEEP_ALIVE_SECONDS", 0.3)
    assert until_closed(request.getfixturevalue("client"), b"") == b""
