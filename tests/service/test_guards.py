import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.responses import Response

from skillsurface.errors import SettingsError, StoreError
from skillsurface.live import Status
from skillsurface.router import Router
from skillsurface.service import guards, workers
from skillsurface.service.guards import Access, guarded
from support.http_contract import TRIM, refused
from support.serving import eventually, running, serving

BEARER = {"Authorization": "Bearer sesame"}


async def echo(scope, receive, send):
    if scope["type"] == "http":
        await Response((await receive())["body"])(scope, receive, send)


def test_the_token_guards_every_route_but_health(live):
    with serving(live, Access("sesame")) as client:
        document = client.get("/openapi.json", headers=BEARER).json()
        assert document["security"] == [{"token": []}]
        routes = [(method, path) for path, item in document["paths"].items() for method in item]
        for method, path in [*routes, ("get", "/"), ("get", "/openapi.json"), ("get", "/healthz/x")]:
            for given in ("", "Bearer", "Bearer sesam", "Basic sesame", "sesame", b"Bearer \xff"):
                answer = client.request(method, path, headers={"Authorization": given})
                if path in ("/healthz", "/readyz"):
                    assert (answer.status_code, document["paths"][path][method]["security"]) == (200, [])
                else:
                    refused(answer, 401)
                    assert answer.headers["WWW-Authenticate"] == "Bearer"
        assert client.get("/v1/skills", headers={"Authorization": "bearer sesame"}).status_code == 200


def test_readiness_tells_its_notes_only_to_the_token(live, monkeypatch):
    monkeypatch.setattr(type(live), "status", Status(ready=False, notes=("a private path",)))
    with serving(live, Access("sesame"), start=False) as client:
        assert client.get("/healthz").status_code == 200
        assert "private" not in refused(client.get("/readyz"), 503)
        assert "private" in refused(client.get("/readyz", headers=BEARER), 503)


def test_other_web_pages_can_neither_read_nor_write():
    with running(guarded(echo, Access.checked("127.0.0.1", None, hosts=["Proxy.test:443"]))) as client:
        port = client.base_url.port
        for headers, status in [
            ({}, 200),
            ({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
            ({"Host": "[::1]"}, 200),
            ({"Host": "proxy.test"}, 200),
            ({"Origin": "https://proxy.test"}, 200),
            ({"Sec-Fetch-Site": "same-origin"}, 200),
            ({"Host": "other.test", "Origin": "http://other.test"}, 403),
            ({"Host": "localhost.other.test"}, 403),
            ({"Host": "127.0.0.1.other.test"}, 403),
            ({"Host": "other.test@localhost"}, 403),
            ({"Host": "[oops"}, 403),
            ({"Origin": "https://other.test"}, 403),
            ({"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
            ({"Origin": "null"}, 403),
            ({"Sec-Fetch-Site": "cross-site"}, 403),
            ({"Sec-Fetch-Site": "same-site"}, 403),
        ]:
            for method in ("GET", "POST", "OPTIONS"):
                answer = client.request(method, "/v1/skills", headers=headers)
                assert answer.status_code == status, headers
                assert "Access-Control-Allow-Origin" not in answer.headers
        assert client.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


def test_beyond_loopback_needs_a_token_or_a_flag():
    for host in ("0.0.0.0", "::", "", "skills.test"):
        with pytest.raises(SettingsError, match="--allow-no-token"):
            Access.checked(host, None)
        assert not Access.checked(host, "sesame").loopback
    assert all(Access.checked(host, None).loopback for host in ("localhost", "::1", "[::1]", "127.0.0.2"))
    with pytest.raises(SettingsError, match="ASCII"):
        Access.checked("localhost", "sésame")
    with running(guarded(echo, Access.checked("0.0.0.0", None, allow_no_token=True))) as client:
        assert client.get("/", headers={"Host": "skills.test"}).status_code == 200
        refused(client.get("/", headers={"Host": "skills.test", "Origin": "http://other.test"}), 403)


def test_a_replica_behind_a_proxy_can_still_be_probed_by_its_address():
    behind_proxy = Access.checked("0.0.0.0", "sesame", hosts=["skills.test"])
    assert all(map(behind_proxy.goes_by, ("skills.test", "192.0.2.7", "2001:db8::7")))
    assert not any(map(behind_proxy.goes_by, ("other.test", "192.0.2.7.other.test", "")))
    assert not any(map(Access().goes_by, ("192.0.2.7", "0.0.0.0")))


def test_bodies_are_bounded_in_size_time_and_total(monkeypatch):
    limit = guards.MAX_BODY_BYTES

    def status_after(head):
        with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30) as connection:
            connection.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\n" + head)
            return int(connection.recv(100).split()[1])

    with running(guarded(echo, Access())) as client:
        assert len(client.post("/", content=b"x" * limit).content) == limit
        refused(client.post("/", content=b"x" * (limit + 1)), 413)
        refused(client.post("/", content=iter([b"x" * limit, b"x"])), 413)
        assert status_after(b"Content-Length: 99999999999\r\n\r\n") == 413
        monkeypatch.setattr(guards, "BODY_SECONDS", 0.3)
        assert status_after(b"Content-Length: 9\r\n\r\nhalf") == 408
        monkeypatch.setattr(guards, "MAX_HELD_BYTES", 10)
        refused(client.post("/", content=b"x" * 11), 503)
        assert client.post("/", content=b"x" * 10).status_code == 200  # nothing above is still counted


def test_overload_is_refused_while_health_still_answers(live, monkeypatch):
    release, route = threading.Event(), Router.decide
    monkeypatch.setattr(Router, "decide", lambda *given, **named: release.wait(30) and route(*given, **named))
    monkeypatch.setattr(workers, "MAX_WAITING", 1)
    monkeypatch.setattr("os.cpu_count", lambda: 2)

    def ask():
        return client.post("/v1/route", json={"task": TRIM})

    def pending(count):
        return f'skillsurface_pending{{lane="computing"}} {count}.0' in client.get("/metrics").text

    with serving(live) as client, ThreadPoolExecutor(3) as pool:
        try:
            admitted = [pool.submit(ask), pool.submit(ask)]
            eventually(lambda: pending(2))
            with monkeypatch.context() as patch:
                patch.setattr(workers, "MAX_WAIT_SECONDS", 0.05)
                assert "busy" in refused(ask(), 503)  # it waited too long
            admitted.append(pool.submit(ask))
            eventually(lambda: pending(3))
            assert "busy" in refused(ask(), 503)  # the queue is full
            assert client.get("/readyz").status_code == 200
            assert client.post("/v1/feedback", json={"task": "hello", "gold": []}).status_code == 200
        finally:
            release.set()
        assert [answer.result().status_code for answer in admitted] == [200] * 3


def test_failures_keep_the_one_shape(live, monkeypatch):
    failures = [RuntimeError("a secret"), StoreError("The disk is full.")]

    def fail(*_):
        raise failures.pop()

    monkeypatch.setattr(live, "record_feedback", fail)
    with serving(live) as client:
        assert "disk" in refused(client.post("/v1/feedback", json={"task": TRIM, "gold": []}), 503)
        assert "secret" not in refused(client.post("/v1/feedback", json={"task": TRIM, "gold": []}), 500)
