"""A database that is slow or frozen."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

pytest.importorskip("psycopg", reason="needs the postgres extra")

from skillsurface.errors import StoreError
from skillsurface.library import open_library
from skillsurface.store import database, pool, pruning, publish
from skillsurface.store.address import Address
from skillsurface.store.database import UnreachableError, session
from support.folders import write_skill
from support.postgres import Relay, sql
from support.serving import serving


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(database, "LONG_PATIENCE", 0.5)


@pytest.mark.parametrize("moment", ["Reading files", "Sending skills", "Indexing words"])
def test_a_push_gives_up_on_a_database_that_freezes(push, root, settings, moment, request):
    push(encoder="none")
    write_skill(root, "knife-care")
    request.getfixturevalue("impatient")
    with Relay(settings.store) as relay, pytest.raises(UnreachableError):

        def stage(label):
            relay.state = "frozen" if label == moment else relay.state
            return publish.unwatched(label)

        publish.push(open_library(settings), replace(settings, store=relay.url, encoder="none"), stage=stage)
    assert len(publish.list_versions(settings)) == 1


@pytest.mark.parametrize("command", [publish.rollback, lambda settings: pruning.prune(settings, 1)])
def test_waiting_for_a_turn_lasts_while_the_database_answers_and_no_longer(push, settings, command, request):
    push(encoder="none")
    request.getfixturevalue("impatient")
    with (
        ThreadPoolExecutor(1) as threads,
        Relay(settings.store) as relay,
        session(Address.of(settings), 30) as rival,
        rival.transaction(),
    ):
        rival.take_lock(f"publish {settings.catalogue}")
        waiting = threads.submit(command, replace(settings, store=relay.url))
        with pytest.raises(TimeoutError):
            waiting.result(1.3)
        relay.state = "frozen"
        with pytest.raises(UnreachableError):
            waiting.result(30)


def test_background_work_sits_out_a_stall_that_fails_requests(settings, monkeypatch):
    monkeypatch.setattr(pool, "PATIENCE", 0.2)

    def stall(connection):
        return connection.value("SELECT 1 FROM pg_sleep(0.6)")

    with closing(pool.Pool(Address.of(settings))) as connections:
        with pytest.raises(UnreachableError):
            connections.run(stall)
        with connections.patiently():
            assert connections.run(stall) == 1
        with pytest.raises(StoreError, match="division"), connections.patiently(), pytest.raises(StoreError):
            connections.run(lambda connection: connection.value("SELECT 1 / 0"))


@pytest.mark.parametrize("fault", ["outage", "refusal"])
def test_readiness_names_the_retrieval_that_answers_get(fault, empty_database, push, replica):
    push(store=empty_database)
    with (
        Relay(empty_database) as relay,
        serving(replica(started=False, store=relay.url, dense_search="pgvector")) as client,
    ):
        assert client.get("/readyz").json()["retrieval"] == "full"
        if fault == "outage":
            relay.cut()
        else:
            sql(empty_database, "DROP EXTENSION vector CASCADE")
        assert client.post("/v1/route", json={"task": "salt for a brine"}).json()["retrieval"] == "lexical"
        ready = client.get("/readyz").json()
        assert (ready["status"], ready["retrieval"]) == ("degraded", "lexical")
