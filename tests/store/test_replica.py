import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

pytest.importorskip("psycopg", reason="needs the postgres extra")

from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from skillsurface.errors import NotFoundError, SettingsError
from skillsurface.library import open_library
from skillsurface.live import replica as replicas
from skillsurface.retrieval.index import lexical
from skillsurface.retrieval.ranking import Example
from skillsurface.router import Router
from skillsurface.settings import DEFAULT_ENCODER, MODES
from skillsurface.store import blobs, feedback, pool, publish, source, versions
from skillsurface.store.address import Address
from skillsurface.store.database import session
from support.folders import write_file, write_skill
from support.held import held_backlog
from support.postgres import Relay, sql
from support.serving import eventually

TASKS = ("how much salt for my pickles", "which red goes with lamb", "is my dough ready", "fix my bicycle")
ODD_TASK = "the usual Friday thing for Marguerite"
both_searches = pytest.mark.parametrize("dense_search", ["replica", "pgvector"])


def scores(router, task):
    ranking = router.route(task)
    return ranking.selected, ranking.retrieval, [(match.id, match.score) for match in ranking.ranked]


def first(live, task):
    return live.router.route(task).ranked[0].id


@pytest.fixture
def never_polls(monkeypatch):
    monkeypatch.setattr(replicas, "POLL_SECONDS", 3600)


@pytest.fixture
def fetched(monkeypatch):
    """The keys of the bodies that are fetched one at a time, from now on."""
    keys, fetch = [], source.StoredSource._blob
    monkeypatch.setattr(source.StoredSource, "_blob", lambda self, key: keys.append(key) or fetch(self, key))
    return keys


@both_searches
def test_a_replica_answers_as_the_folder_does_and_embeds_nothing(
    push, settings, root, replica, embedded, dense_search
):
    write_skill(root, "brine-ratio", "Another brine.", folder="old/brine", files=["templates/card.md"])
    write_skill(root, "manual", keys="disable-model-invocation: true\nmetadata:\n  owner: me")
    write_file(root / "broken/SKILL.md", "---\nname: broken\n---\n")
    push()
    local = Router(open_library(settings), settings, feedback=True)
    expected = [scores(local, task) for task in TASKS]
    prompts = [local.prompt(TASKS[0], mode=mode).message + local.prompt(mode=mode).system for mode in MODES]
    shutil.rmtree(root)
    embedded.clear()

    router = replica(dense_search=dense_search).router
    assert [scores(router, task) for task in TASKS] == expected
    assert not embedded
    assert router.library.version == local.library.version
    assert router.library.skills == tuple(
        replace(s, path=f"{s.folder}/SKILL.md") for s in local.library.skills
    )
    assert ("error", "broken/SKILL.md") in [(d.level, d.path) for d in router.library.diagnostics]
    for mode, prompt in zip(MODES, prompts, strict=True):
        text = router.prompt(TASKS[0], mode=mode).message + router.prompt(mode=mode).system
        assert text == prompt.replace(f"{root}/", "")


def test_bodies_are_fetched_on_demand_and_only_recent_ones_kept(
    push, replica, nothing_held, fetched, monkeypatch
):
    push()
    monkeypatch.setattr(source, "RECENT_BYTES", 30)
    router = replica(mode="all-off").router
    router.route(TASKS[0])
    assert fetched == []
    shown = ["brine-ratio", "brine-ratio", "proof-timer", "brine-ratio"]
    assert "Weigh the water." in [router.show(name) for name in shown][-1]
    assert fetched == [blobs.body_key(router.library.get(name).digest) for name in shown[1:]]


def test_many_small_pushes_never_make_a_replica_index_bodies(
    push, root, settings, replica, nothing_held, fetched
):
    for number in range(20):
        write_skill(root, f"filler-{number}", f"Fills space {number}.")
    push(encoder="none")
    live = replica(encoder="none", mode="all-off")
    for number in range(12):
        write_skill(root, "changing", "Changes often.", f"Mentions zebra{number}.")
        version = push(encoder="none").version
        eventually(lambda: live.version == version)  # noqa: B023
    assert fetched == []
    assert scores(live.router, "zebra11 space") == scores(
        Router(open_library(settings), replace(settings, encoder="none")), "zebra11 space"
    )


@both_searches
def test_a_catalogue_with_nothing_routable_answers_no_match(push, replica, tmp_path, dense_search):
    push(skills=(write_skill(tmp_path / "other", "manual", keys="disable-model-invocation: true").parent,))
    router = replica(dense_search=dense_search).router
    assert scores(router, TASKS[0]) == ((), "full", [])
    assert router.route("/skills:manual").selected == ("manual",)


def test_a_word_index_of_another_release_is_rebuilt_from_the_bodies(push, replica, monkeypatch):
    push(encoder="none")
    monkeypatch.setattr(lexical, "FORMAT", lexical.FORMAT + 1)
    assert first(replica(encoder="none"), "sourdough") == "proof-timer"


@both_searches
def test_versions_are_followed_by_notification(push, root, settings, replica, never_polls, dense_search):
    old = push().version
    live = replica(dense_search=dense_search)
    before = live.router
    write_skill(root, "knife-care", "Sharpens and hones kitchen knives.")
    write_skill(root, "brine-ratio", "Works out the salt in a brine.", "A new body.")
    new = push().version
    eventually(lambda: live.router.route("my blade is dull").library_version == new.library_version)
    assert first(live, "my blade is dull") == "knife-care"
    assert before.route(TASKS[0]).library_version == old.library_version
    assert "Weigh the water." in before.show("brine-ratio")

    publish.rollback(settings)
    eventually(lambda: live.router.library.version == old.library_version)
    assert scores(live.router, "my blade is dull") == scores(before, "my blade is dull")


def test_polling_makes_up_for_a_lost_notification(push, root, replica, monkeypatch):
    monkeypatch.setattr(replicas, "POLL_SECONDS", 0.1)
    monkeypatch.setattr(versions, "announce", lambda connection: None)
    push()
    live = replica()
    write_skill(root, "knife-care")
    version = push().version
    eventually(lambda: live.version == version)


@both_searches
def test_feedback_reaches_every_replica_and_later_ones(push, replica, never_polls, dense_search):
    push()
    one, other = replica(), replica(dense_search=dense_search)
    unlikely = other.router.route(ODD_TASK).ranked[-1].id
    one.record_feedback(ODD_TASK, [unlikely])
    eventually(lambda: first(one, ODD_TASK) == first(other, ODD_TASK) == unlikely)
    assert first(replica(), ODD_TASK) == unlikely
    with pytest.raises(NotFoundError):
        one.record_feedback(ODD_TASK, ["no-such-skill"])


def test_neither_a_rollback_nor_an_outage_waits_for_much_new_feedback(
    push, root, settings, replica, monkeypatch
):
    old = push().version
    write_skill(root, "knife-care")
    push()
    with Relay(settings.store) as relay:
        live = replica(store=relay.url)
        with held_backlog(monkeypatch):
            with session(Address.of(settings)) as connection, connection.transaction():
                for number in range(200):
                    feedback.append(connection, Example(f"errand number {number}", ("shopping-list",)))
            assert eventually(lambda: live.status.learning) > 100
            publish.rollback(settings)
            eventually(lambda: live.router.library.version == old.library_version)
            mark = live.record_feedback(ODD_TASK, ["brine-ratio"]).mark
            eventually(lambda: live.uses(mark))
            assert first(live, ODD_TASK) == "brine-ratio"
            relay.cut()
            assert "out of reach" in eventually(lambda: live.status.notes)[0]
            assert live.status.learning
        relay.state = "open"
        eventually(lambda: not live.status.learning)


def test_a_replica_starts_through_a_stall_that_would_fail_a_request(push, replica, monkeypatch):
    push()
    monkeypatch.setattr(pool, "PATIENCE", 0.2)
    run = pool.Pool.run

    def stalled(self, work):
        return run(self, lambda connection: connection.execute("SELECT pg_sleep(0.4)") and work(connection))

    with monkeypatch.context() as patch:
        patch.setattr(pool.Pool, "run", stalled)
        live = replica(started=False, dense_search="pgvector")
        threading.Thread(target=live.start, daemon=True).start()
        eventually(lambda: live.status.ready)
    assert live.router.route(TASKS[0]).retrieval == "full"


def test_a_damaged_row_of_feedback_costs_only_itself(push, settings, replica, caplog):
    push()
    rows = ["not JSON", '{"prompt": "no gold"}', '{"prompt": "a number", "gold": [1]}']
    rows.append(json.dumps({"prompt": ODD_TASK, "gold": ["brine-ratio"]}))
    for row in enumerate(rows, 1):
        sql(
            settings.store,
            "INSERT INTO skillsurface.feedback VALUES (%s, %s, now(), %s)",
            settings.catalogue,
            *row,
        )
    assert replica().router.route(ODD_TASK).selected == ("brine-ratio",)
    assert caplog.text.count("was skipped") == 3


def test_a_reader_misses_none_of_many_concurrent_verdicts(push, settings):
    push(encoder="none")
    address, reader = Address.of(settings), feedback.FeedbackReader()

    def give(writer):
        with session(address) as connection:
            for number in range(15):
                feedback.append(connection, Example(f"task {writer} {number}", ()))

    with session(address) as connection, ThreadPoolExecutor(4) as threads:
        writers = [threads.submit(give, writer) for writer in range(4)]
        while not all(writer.done() for writer in writers):
            reader.catch_up(connection)
        feedback.append(connection, Example("task 0 0", ("second thoughts",)))
        reader.catch_up(connection)
        assert len(reader.examples) == 60
        assert reader.examples[-1] == Example("task 0 0", ("second thoughts",))

        sql(settings.store, "DELETE FROM skillsurface.feedback WHERE catalogue = %s", settings.catalogue)
        feedback.append(connection, Example("after a restore from backup", ()))
        reader.catch_up(connection)
        assert reader.examples == [Example("after a restore from backup", ())]


def test_another_encoder_is_refused_by_name(push, settings, replica):
    version = push().version
    with pytest.raises(SettingsError, match=f"'{DEFAULT_ENCODER}', and this one is 'BAAI/bge-small-en'"):
        replica(encoder="BAAI/bge-small-en")

    live = replica()
    push(encoder="none", change_encoder=True)
    (note,) = eventually(lambda: live.status.notes)
    assert f"'none', and this one is '{DEFAULT_ENCODER}'" in note
    assert live.version == version
    unlikely = live.router.route(ODD_TASK).ranked[-1].id
    live.record_feedback(ODD_TASK, [unlikely])
    eventually(lambda: first(live, ODD_TASK) == unlikely)
    publish.rollback(settings)
    eventually(lambda: not live.status.notes)


def test_nul_and_other_awkward_text_comes_back_unchanged(push, root, settings, replica):
    body = "Padding. " * 200 + "Before\0after '); DROP TABLE skills; -- %s \\x00 \U0001f9c2"
    write_skill(root, "100% o'dd", "Has a \0 in it.", body, folder="odd", keys='note: "a\\0b \\ud800"')
    write_file(root / "odd/assets/zeros.bin", bytes(range(256)))
    push()
    local, stored = open_library(settings), replica().router.library
    skill = stored.get("100% o'dd")
    assert stored.body(skill) == local.body(local.get(skill.id))
    assert skill.extra == local.get(skill.id).extra
    assert stored.read_file(skill, "assets/zeros.bin") == bytes(range(256))


def test_any_feedback_comes_back_unchanged(push, settings):
    push(encoder="none")
    reader = feedback.FeedbackReader()
    texts = st.text(st.sampled_from("\0\\\"'%\u2028\ud800\n") | st.characters(), min_size=1)

    @hypothesis_settings(max_examples=30, suppress_health_check=list(HealthCheck))
    @given(texts, st.lists(texts, max_size=2))
    def check(prompt, gold):
        feedback.append(connection, Example(prompt, tuple(gold)))
        reader.catch_up(connection)
        assert reader.examples[-1] == Example(prompt.strip(), tuple(gold))

    with session(Address.of(settings)) as connection:
        check()
