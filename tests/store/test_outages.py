import time
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.importorskip("psycopg", reason="needs the postgres extra")


from skillsurface.errors import StoreError
from skillsurface.live import replica as replicas
from skillsurface.store import pool
from skillsurface.store.address import Address
from support.folders import write_skill
from support.postgres import Relay, sql
from support.serving import eventually

TASK = "how much salt for my pickles"


@pytest.mark.parametrize("dense_search", ["replica", "pgvector"])
def test_an_outage_is_survived_said_and_recovered_from(push, root, settings, replica, dense_search):
    version = push().version
    with Relay(settings.store) as relay:
        live = replica(store=relay.url, dense_search=dense_search)
        relay.cut()
        (note,) = eventually(lambda: live.status.notes)
        assert live.status.ready
        assert "out of reach" in note and version.library_version in note
        ranking = live.router.route(TASK)
        assert ranking.ranked[0].id == "brine-ratio"
        assert ranking.retrieval == ("full" if dense_search == "replica" else "lexical")
        assert "Weigh the water." in live.router.prompt(mode="all-on").system
        with pytest.raises(StoreError, match="send it again"):
            live.record_feedback(TASK, ["wine-pairing"])

        write_skill(root, "knife-care")
        missed = push().version
        relay.state = "open"
        eventually(lambda: live.version == missed and not live.status.notes)
        assert live.router.route(TASK).retrieval == "full"
        live.record_feedback(TASK, ["wine-pairing"])


def test_a_pick_whose_body_is_out_of_reach_is_still_named(push, settings, replica, nothing_held):
    push()
    with Relay(settings.store) as relay:
        live = replica(store=relay.url, mode="retrieval")
        relay.cut()
        prompt = live.router.prompt(TASK)
    assert "brine-ratio" in prompt.turn and "Weigh the water." not in prompt.turn
    assert any("out of reach" in note for note in prompt.notes)


def test_a_frozen_database_holds_up_one_request_and_not_the_next(push, settings, replica, monkeypatch):
    push()
    with Relay(settings.store) as relay:
        live = replica(store=relay.url, dense_search="pgvector")
        for connection in live._pool._idle:
            connection.patience = 0.2
        monkeypatch.setattr(pool, "PATIENCE", 0.2)
        relay.state = "frozen"
        assert live.router.route(TASK).retrieval == "lexical"
        monkeypatch.setattr(pool, "connect", None)  # so a second try at the database would raise TypeError
        assert live.router.route(TASK).retrieval == "lexical"
        assert "out of reach" in live.status.notes[0]
        relay.state = "open"
        eventually(lambda: not live.status.notes)


def test_a_connection_dropped_while_idle_costs_no_request(push, settings):
    push(encoder="none")
    connections = pool.Pool(Address.of(settings))
    process = connections.run(lambda connection: connection.info.backend_pid)
    sql(settings.store, "SELECT pg_terminate_backend(%s, 10000)", process)
    assert connections.run(lambda connection: connection.value("SELECT pg_backend_pid()")) != process
    connections.close()


def test_a_replica_may_start_before_its_database_and_its_first_push(push, settings, replica):
    with Relay(settings.store) as relay, ThreadPoolExecutor(1) as threads:
        relay.cut()
        live = replica(store=relay.url, started=False)
        starting = threads.submit(live.start)
        try:
            eventually(lambda: "out of reach" in live.status.notes[0])
            with pytest.raises(StoreError):
                live.record_feedback(TASK, [])
            relay.state = "open"
            eventually(lambda: "Nothing has been pushed" in live.status.notes[0])
            assert not live.status.ready
            push()
            starting.result(30)
            assert live.status == replicas.Status(True)
        finally:
            live.close()


def test_closing_ends_the_wait_for_a_first_push(replica):
    live = replica(started=False)
    with ThreadPoolExecutor(1) as threads:
        starting = threads.submit(live.start)
        time.sleep(0.1)
        live.close()
        starting.result(30)
    assert not live.status.ready
