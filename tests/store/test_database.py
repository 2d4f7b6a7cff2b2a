"""The schema, rights, and what errors may say."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

pytest.importorskip("psycopg", reason="needs the postgres extra")

from skillsurface.cli.app import run
from skillsurface.errors import SettingsError, StoreError
from skillsurface.retrieval.ranking import Example
from skillsurface.settings import Settings
from skillsurface.store import feedback, publish, schema
from skillsurface.store.address import Address
from skillsurface.store.database import session
from support.folders import write_skill
from support.postgres import Relay, changed, scratch_database, sql, unique
from support.serving import eventually

SAMPLE = Path(__file__).parents[1] / "fixtures/formats/store-v1/dump.sql"


@pytest.fixture
def role(empty_database):
    """An ordinary role's name, and its way in."""
    name = unique("role")
    sql(empty_database, f"CREATE ROLE {name} LOGIN PASSWORD 'plain'")
    yield name, changed(empty_database, user=name, password="plain")
    sql(empty_database, f"DROP OWNED BY {name} CASCADE; DROP ROLE {name}")


def test_the_first_schema_still_opens(empty_database, settings, replica):
    sql(empty_database, SAMPLE.read_text("utf-8"))
    old = replace(settings, store=empty_database, catalogue="default")
    with session(Address.of(old)) as connection:
        schema.migrate(connection)
        reader = feedback.FeedbackReader()
        reader.catch_up(connection)
    assert reader.examples == [Example("salt for gherkins", ("brine-ratio@brine-ratio",))]
    assert [(version.number, version.size) for version in publish.list_versions(old)] == [(2, 2), (1, 1)]
    router = replica(store=empty_database, catalogue="default", encoder="none").router
    assert router.route("sourdough").ranked[0].id == "proof-timer"
    assert router.library.read_file(router.library.get("brine-ratio"), "scripts/weigh.py") == b"print(5)\n"


def test_a_push_migrates_whole_or_not_at_all(empty_database, settings, push, replica, root, monkeypatch):
    monkeypatch.setattr("skillsurface.live.replica.POLL_SECONDS", 0.1)
    here = {"store": empty_database, "encoder": "none"}
    push(**here)
    released, step = schema.MIGRATIONS, "ALTER TABLE skillsurface.versions ADD note text"
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", (*released, step, "SELECT 1 / 0"))
        with pytest.raises(StoreError, match="division by zero"):
            push(**here)
        patch.setattr(schema, "MIGRATIONS", (*released, step))
        with pytest.raises(StoreError, match="which migrates it"):
            publish.list_versions(replace(settings, **here))
        write_skill(root, "knife-care")
        assert push(**here).version.number == 2
        live = replica(**here)

    for older_release in (push, replica):
        with pytest.raises(SettingsError, match="Upgrade skillsurface"):
            older_release(**here)
    assert "Upgrade skillsurface" in eventually(lambda: live.status.notes)[0]
    assert live.status.ready


def test_a_replica_needs_only_the_documented_rights(empty_database, role, push, replica):
    name, url = role
    push(store=empty_database)
    sql(empty_database, f"GRANT USAGE ON SCHEMA skillsurface TO {name}")
    sql(empty_database, f"GRANT SELECT ON ALL TABLES IN SCHEMA skillsurface TO {name}")
    live = replica(store=url, dense_search="pgvector")
    assert live.router.route("salt for pickles").retrieval == "full"
    with pytest.raises(StoreError, match="permission denied"):
        live.record_feedback("salt for pickles", [])
    sql(empty_database, f"GRANT INSERT ON skillsurface.feedback TO {name}")
    live.record_feedback("salt for pickles", [])
    live.close()


def test_a_role_that_cannot_enable_pgvector_is_told_who_can(empty_database, role, push):
    name, url = role
    with pytest.raises(SettingsError, match="CREATE EXTENSION vector"):
        push(store=url)
    sql(empty_database, f"CREATE EXTENSION vector; CREATE SCHEMA skillsurface AUTHORIZATION {name}")
    assert push(store=url).is_new


def test_the_servers_encoding_and_defaults_do_not_matter(push, replica, root):
    write_skill(root, "泡菜", "做泡菜的盐水比例。", "先称水。")
    with scratch_database("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0") as latin:
        url = changed(
            latin, options="-c synchronous_commit=off -c default_transaction_isolation=serializable"
        )
        push(store=url)
        live = replica(store=url)
        assert "先称水。" in live.router.show("泡菜")
        live.close()
        with session(Address.of(Settings(store=url))) as connection, connection.durably():
            assert connection.value("SHOW synchronous_commit") == "on"
            assert connection.value("SHOW transaction_isolation") == "read committed"


@pytest.mark.parametrize("command", [["push", "--demo"], ["versions"], ["rollback"]])
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:open@sesame@127.0.0.1/db",
        "postgresql://me:open/sesame@127.0.0.1/db",
        "postgresql://me:12/sesame@127.0.0.1/db",
        "postgresql://me:sesame%zz@127.0.0.1/db",
        "postgresql://me:sesame/db",
        "postgresql+psycopg://me:sesame@127.0.0.1/db",
        "postgresql://me:sesame@[::1/db",
        "password=open sesame",
    ],
)
def test_a_malformed_address_is_refused_without_being_quoted(command, url, capsys):
    assert run([*command, "--store", url]) == 2
    error = capsys.readouterr().err
    assert "is not of the form" in error
    assert "sesame" not in error


def test_no_password_reaches_an_error_or_a_log(database, settings, replica, capsys, caplog):
    wrong = changed(database, password="sesame")
    with Relay(wrong) as relay:
        relay.cut()
        assert run(["push", "--demo", "--store", relay.url]) == 2
    unreachable = capsys.readouterr().err
    assert "Cannot reach 127.0.0.1" in unreachable
    assert run(["rollback", wrong, "--store", database]) == 2
    with pytest.raises(SettingsError, match="Cannot log in") as refusal:
        replica(store=changed(wrong, dbname="no_such_database"))
    said = [
        unreachable,
        capsys.readouterr().err,
        caplog.text,
        repr(Address.of(replace(settings, store=wrong))),
    ]
    assert "sesame" not in "".join(said)
    assert refusal.value.__context__ is None


@pytest.mark.parametrize("name", ["a b", "x" * 64, "../up", "postgresql://me:sesame@127.0.0.1/db"])
def test_a_bad_catalogue_name_is_refused(name):
    with pytest.raises(SettingsError, match=r"^--catalogue takes"):
        Address.of(Settings(store="dbname=db", catalogue=name))


def test_a_missing_extra_is_named():
    program = "import sys; sys.modules['psycopg'] = None; from skillsurface.cli.main import main; main()"
    command = [sys.executable, "-c", program, "versions", "--store", "dbname=db"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert 'pip install ".[postgres]"' in result.stderr
