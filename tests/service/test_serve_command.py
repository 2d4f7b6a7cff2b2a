import contextlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from skillsurface.cli.app import run
from skillsurface.service import server
from skillsurface.tasks import FeedbackLog
from skillsurface.tasks.decisions import DecisionLog
from skillsurface.tasks.feedback import FEEDBACK_FILE
from support.http_contract import TRIM
from support.provider import Provider, call, overloaded
from support.serving import eventually, serve_command


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM")
def test_a_model_chooses_and_sigterm_finishes_what_is_in_flight(root, settings):
    release = threading.Event()

    def slowly(_request):
        release.wait(30)
        return call("choose_skill", skill="invoice-reader")

    def refuses_connections():
        with contextlib.suppress(httpx.TransportError):
            return not client.get("/healthz")
        return True

    with Provider(overloaded(), respond=slowly) as provider, ThreadPoolExecutor(1) as pool:
        flags = ("--model", "openai:scripted", "--base-url", provider.url, "--log-decisions")
        with serve_command("--skills", root, "--encoder", "none", *flags) as (process, client):
            fallen_back = client.post("/v1/route", json={"task": TRIM}).json()
            assert (fallen_back["selected"][0], fallen_back["chosen_by"]) == ("video-trim", "ranking")
            assert "did not choose" in fallen_back["notes"][0]

            in_flight = pool.submit(client.post, "/v1/route", json={"task": TRIM})
            eventually(lambda: 'lane="waiting"} 1.0' in client.get("/metrics").text)
            process.terminate()
            eventually(refuses_connections)
            release.set()
            chosen = in_flight.result().json()
            assert (chosen["selected"], chosen["chosen_by"]) == (["invoice-reader"], "openai:scripted")
            assert process.wait(30) == 0
    assert len(list(DecisionLog.open(settings).read())) == 2


def test_acknowledged_feedback_survives_a_kill(root, settings):
    acknowledged = []

    def send(sender):
        with contextlib.suppress(httpx.TransportError):
            while True:
                task = f"task {sender} {len(acknowledged)}"
                client.post("/v1/feedback", json={"task": task, "gold": ["video-trim"]}).raise_for_status()
                acknowledged.append(task)

    flags, token = ("--skills", root, "--encoder", "none"), {"SKILLSURFACE_TOKEN": "sesame"}
    with ThreadPoolExecutor(4) as pool, serve_command(*flags, environment=token) as (process, client):
        assert client.get("/v1/skills").status_code == 401
        client.headers["Authorization"] = "Bearer sesame"
        senders = pool.map(send, range(4))
        eventually(lambda: len(acknowledged) >= 30)
        process.kill()
        list(senders)
    kept = {task.prompt for task in FeedbackLog(settings.library_data / FEEDBACK_FILE).read()}
    assert kept >= set(acknowledged)
    assert not DecisionLog.open(settings).path.exists()  # it was not asked for


def test_what_cannot_be_served_is_an_error_that_names_its_cause(root, capsys, monkeypatch):
    monkeypatch.chdir(root.parent)
    (root.parent / "skillsurface.toml").write_text("[overrides.video-trim]\npin = true\n", encoding="utf-8")
    with server.listen("127.0.0.1", 0) as taken:
        for flags, cause in [
            (["--host", "0.0.0.0"], "--allow-no-token"),
            (["--port", str(taken.getsockname()[1])], "Cannot listen"),
            (["--skills", "nowhere"], "does not exist"),
            (["--demo", "--store", "postgresql://"], "not both"),
            (["--port", "0", "--budget", "5", "--encoder", "none"], "pinned"),
        ]:
            assert run(["serve", *flags]) == 2
            assert cause in capsys.readouterr().err
