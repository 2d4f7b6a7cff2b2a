import json
import os
import shutil
import signal
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace

import pytest

pytest.importorskip("psycopg", reason="needs the postgres extra")

from skillsurface.cli.app import run
from skillsurface.errors import InputError, NotFoundError, SettingsError, StoreError, TooLargeError
from skillsurface.library import Skill, open_library
from skillsurface.retrieval.index import dense
from skillsurface.router import Router
from skillsurface.settings import DEFAULT_ENCODER, Override
from skillsurface.store import publish, row_cache, skills, versions
from skillsurface.store.address import Address
from skillsurface.store.database import session
from skillsurface.store.versions import Changes
from skillsurface.tasks import verdicts
from support.folders import backdate, write_file, write_skill
from support.postgres import Relay, sql, unique
from support.serving import eventually


def names(live):
    return sorted(skill.name for skill in live.router.library.skills)


def stored_rows(settings):
    tables = ("versions", "skills", "blobs", "vectors", "word_blocks")
    query = "SELECT count(*) FROM skillsurface.{} WHERE catalogue = %s"
    return [sql(settings.store, query.format(table), settings.catalogue) for table in tables]


def test_a_push_embeds_and_sends_only_what_changed(push, root, settings, embedded, tmp_path):
    write_file(root / "brine-ratio/assets/table.bin", os.urandom(300_000))
    first = push()
    assert (first.version.number, first.embedded, first.version.changes) == (1, 4, Changes(4, 0, 0))

    write_skill(root, "brine-ratio", "Works out the salt for a wet or dry brine.")
    write_skill(root, "knife-care", "Sharpens kitchen knives.")
    shutil.rmtree(root / "proof-timer")
    embedded.clear()
    with Relay(settings.store) as relay:
        second = push(store=relay.url, cache=tmp_path / "another machine")
    assert (second.version.number, second.version.changes) == (2, Changes(1, 1, 1))
    assert sorted(document.name for document in embedded) == ["brine-ratio", "knife-care"]
    assert second.bytes_sent < relay.sent < 30_000 < 300_000 < first.bytes_sent


def test_vectors_come_from_the_local_index(push, settings, embedded):
    Router(open_library(settings), settings, feedback=True).index()
    embedded.clear()
    assert push().embedded == 0
    assert not embedded


def test_the_same_skills_from_another_checkout_are_no_new_version(push, root, tmp_path):
    write_file(root / "broken/SKILL.md", "---\nname: broken\n---\n")
    first = push()
    again = push(skills=(shutil.copytree(root, tmp_path / "elsewhere"),))
    assert (again.is_new, again.version, again.embedded, again.bytes_sent) == (False, first.version, 0, 0)


def test_an_edited_script_is_a_new_version(push, root, replica):
    script = write_file(root / "brine-ratio/scripts/weigh.py", "print(1)")
    push()
    write_file(script, "print(2)")
    outcome = push()
    assert (outcome.version.changes, outcome.embedded) == (Changes(0, 1, 0), 0)
    library = replica().router.library
    assert library.read_file(library.get("brine-ratio"), "scripts/weigh.py") == b"print(2)"


def test_a_push_reads_only_changed_folders_and_misses_no_change(push, root, monkeypatch):
    script = write_file(root / "brine-ratio/scripts/deep/weigh.py", "print(1)")
    backdate(root)
    push(encoder="none")
    read, read_files = [], row_cache.read_files
    monkeypatch.setattr(
        row_cache, "read_files", lambda *given: read.append(given[1].id) or read_files(*given)
    )

    def same_size_and_time():
        before = script.stat()
        write_file(script, "print(2)")
        os.utime(script, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert not push(encoder="none").is_new and read == []
    for edit in (same_size_and_time, lambda: write_file(script.with_name("more.py"), ""), script.unlink):
        edit()
        assert push(encoder="none").version.changes == Changes(0, 1, 0)
        assert read == ["brine-ratio"]
        backdate(root / "brine-ratio")
        push(encoder="none")
        read.clear()


def test_a_remembered_row_follows_what_is_not_in_its_folder(push, root, settings):
    backdate(root)
    push()
    assert push(overrides={"proof-timer": Override(pin=True)}).version.changes == Changes(0, 1, 0)
    push()
    library = open_library(settings)
    harmful = {"large": [library.get("wine-pairing").qualified]}
    assert publish.push(library, settings, harmful=harmful).version.changes == Changes(0, 1, 0)
    push()
    write_skill(root, "brine-ratio", folder="another")  # the first one's id now needs its folder
    assert push().version.changes == Changes(1, 1, 0)


def test_a_folder_that_two_plugins_share_is_pushed_under_both_ids(root, settings, replica):
    library = open_library(settings)
    twins = tuple(replace(library.skills[0], id=id_) for id_ in ("a:brine", "b:brine"))
    publish.push(replace(library, skills=twins), settings)
    assert [skill.id for skill in replica().router.library.skills] == ["a:brine", "b:brine"]


def test_an_agents_command_is_pushed_without_its_neighbours(push, replica, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    for name in ("commit", "review"):
        write_file(tmp_path / f"claude/commands/{name}.md", f"Do a {name}.")
    push(skills=(), skills_of="claude", encoder="none")
    library = replica(encoder="none").router.library
    assert library.read_file(library.get("commit"), "commit.md") == b"Do a commit."
    assert "left out" not in caplog.text


def test_every_field_of_a_skill_is_stored():
    assert set(skills.FIELDS) == {field.name for field in fields(Skill)}


@pytest.mark.skipif(os.name == "nt", reason="makes symbolic links")
def test_only_files_that_would_be_served_are_pushed(push, root, replica, settings, tmp_path, caplog):
    folder = root / "brine-ratio"
    secrets = [folder / ".env", folder / ".git/config", folder / "scripts/.token", tmp_path / "out/key"]
    for path in secrets:
        write_file(path, "a secret")
    write_file(folder / "docs/guide.md", "A guide.")
    links = {"env": ".env", "git": ".git", "key": secrets[3], "out": tmp_path / "out", "manual": "docs"}
    for name, target in {**links, "docs/up": "..", "loop": "loop"}.items():
        (folder / name).symlink_to(target)
    push()

    rows = sql(
        settings.store, "SELECT deflated FROM skillsurface.blobs WHERE catalogue = %s", settings.catalogue
    )
    assert rows and not any(b"a secret" in zlib.decompress(deflated) for (deflated,) in rows)
    assert "'key' of brine-ratio is left out" in caplog.text
    local, stored = open_library(settings), replica().router.library
    for path in ("docs/guide.md", "./docs//guide.md", "docs\\guide.md", "manual/guide.md", "SKILL.md"):
        assert stored.read_file(stored.get("brine-ratio"), path) == local.read_file(
            local.get("brine-ratio"), path
        )
    for path in (
        ".env",
        "env",
        "git/config",
        "out/key",
        "docs",
        "",
        "/SKILL.md",
        "../proof-timer/SKILL.md",
        "\0",
    ):
        for library in (local, stored):
            with pytest.raises(NotFoundError):
                library.read_file(library.get("brine-ratio"), path)


def test_a_file_too_large_to_serve_is_left_out_and_named(push, root, replica, caplog):
    write_file(root / "brine-ratio/assets/film.mp4", bytes(17 * 2**20))
    push()
    assert "film.mp4" in caplog.text
    library = replica().router.library
    with pytest.raises(TooLargeError, match="16 MB"):
        library.read_file(library.get("brine-ratio"), "assets/film.mp4")


@pytest.mark.parametrize("edited", ["SKILL.md", "notes.txt"])
def test_an_edit_during_a_push_publishes_nothing(push, root, settings, edited):
    push()
    before = stored_rows(settings)
    write_skill(root, "knife-care", files=["notes.txt"])

    def stage(label):
        if label == "Sending skills":
            write_file(root / "knife-care" / edited, "half saved")
        return publish.unwatched(label)

    with pytest.raises(InputError, match=f"'{edited}' of knife-care changed during the push"):
        publish.push(open_library(settings), settings, stage=stage)
    assert stored_rows(settings) == before


def test_an_empty_folder_never_empties_a_catalogue(push, tmp_path):
    (tmp_path / "nothing").mkdir()
    with pytest.raises(InputError, match="No skill loaded"):
        push(skills=(tmp_path / "nothing",))


def test_a_push_cut_off_at_any_point_leaves_the_catalogue_whole(push, root, settings, replica):
    push()
    write_skill(root, "knife-care", "Sharpens kitchen knives.")
    before, cuts = stored_rows(settings), 0
    while True:
        with Relay(settings.store) as relay:
            relay.cut_after = 900 * cuts
            try:
                push(store=relay.url)
                break
            except StoreError:
                cuts += 1
        assert stored_rows(settings) == before
    assert cuts > 6
    assert "knife-care" in names(replica())


@pytest.mark.skipif(os.name == "nt", reason="sends SIGKILL")
def test_a_killed_push_leaves_no_rows_and_no_lock(push, root, settings):
    push(encoder="none")
    before = stored_rows(settings)
    write_skill(root, "knife-care")
    command = [sys.executable, "-m", "skillsurface", "push", "--skills", root, "--encoder", "none"]
    name = unique("killed")
    with session(Address.of(settings)) as blocker, blocker.transaction():
        # Its last insert has to wait for this row, with all the others already written.
        head = versions.current(blocker)
        versions.append(blocker, replace(head, number=2), versions.manifest_of(blocker, head))
        store = f"{settings.store} application_name={name}"
        with subprocess.Popen([*command, "--store", store, "--catalogue", settings.catalogue]) as pusher:
            waiting = (
                "SELECT 1 FROM pg_stat_activity WHERE application_name = %s AND wait_event_type = 'Lock'"
            )
            eventually(lambda: sql(settings.store, waiting, name), 60)
            pusher.send_signal(signal.SIGKILL)
        blocker.close()
    assert stored_rows(settings) == before
    assert push(encoder="none").version.number == 2


def test_racing_first_pushes_each_publish_a_whole_version(empty_database, settings, push, replica, tmp_path):
    folders = [tmp_path / f"team{team}" for team in range(4)]
    for folder in folders:
        for name in ("shared", f"{folder.name}-a", f"{folder.name}-b"):
            write_skill(folder, name)
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda folder: push(skills=(folder,), store=empty_database), folders))
    by_number = {outcome.version.number: folder for outcome, folder in zip(outcomes, folders, strict=True)}
    assert sorted(by_number) == [1, 2, 3, 4]
    live = replica(store=empty_database, dense_search="pgvector")
    for number, folder in by_number.items():
        restored = publish.rollback(replace(settings, store=empty_database), str(number)).version
        eventually(lambda: live.version == restored)  # noqa: B023
        assert names(live) == ["shared", f"{folder.name}-a", f"{folder.name}-b"]
        assert (
            len(
                live.router.retriever.index.vectors.nearest(
                    live.router.retriever.index.encoder.encode("x"), 9
                )
            )
            == 3
        )


def test_a_waiting_push_says_so_and_holds_up_no_replica(push, root, settings, replica, caplog):
    push()
    write_skill(root, "knife-care")
    with ThreadPoolExecutor(1) as pool, session(Address.of(settings)) as rival, rival.transaction():
        rival.take_lock(f"publish {settings.catalogue}")
        waiting = pool.submit(push)
        eventually(lambda: "Waiting for another push" in caplog.text)
        replica().record_feedback("how much salt", ["brine-ratio"])
        assert not waiting.done()
    assert waiting.result().version.number == 2


def test_rolling_back_again_goes_further_back(push, root, settings):
    pushed = [push().version]
    for name in ("second", "third"):
        write_skill(root, name)
        pushed.append(push().version)
    steps = [publish.rollback(settings).version for _ in range(2)]
    assert [(step.number, step.restores, step.changes.removed) for step in steps] == [(4, 2, 1), (5, 1, 1)]
    assert steps[1].library_version == pushed[0].library_version
    with pytest.raises(NotFoundError, match="none before it"):
        publish.rollback(settings)
    assert not publish.rollback(settings, "1").is_new
    assert publish.rollback(settings, pushed[2].library_version).version.restores == 3
    with pytest.raises(NotFoundError, match="from 1 to 6"):
        publish.rollback(settings, "7")


def test_catalogues_are_kept_apart(push, replica, settings, tmp_path):
    other = unique("équipe")
    push()
    push(skills=(write_skill(tmp_path / "other", "tax-return").parent,), catalogue=other)
    ours, theirs = replica(), replica(catalogue=other, dense_search="pgvector")
    assert names(theirs) == ["tax-return"]
    assert "tax-return" not in names(ours)
    ours.record_feedback("how much salt", ["brine-ratio"])
    assert not sql(settings.store, "SELECT 1 FROM skillsurface.feedback WHERE catalogue = %s", other)
    with pytest.raises(StoreError, match=f"Did you mean '{other}'"):
        publish.list_versions(replace(settings, catalogue=other + "x"))


def test_another_encoder_is_refused_by_name_unless_it_is_meant(push):
    push()
    with pytest.raises(SettingsError, match=f"'{DEFAULT_ENCODER}', and this one is 'none'"):
        push(encoder="none")
    assert push(encoder="none", change_encoder=True).version.space.encoder == "none"


def test_a_new_vector_format_is_embedded_anew_and_never_undone(push, monkeypatch):
    push()
    with monkeypatch.context() as patch:
        patch.setattr(dense, "FORMAT", dense.FORMAT + 1)
        assert push().embedded == 4
    with pytest.raises(SettingsError, match="Upgrade skillsurface"):
        push()


def test_overrides_travel_with_a_push(push, replica):
    push(overrides={"wine-pairing": Override(hide=True), "proof-timer": Override(pin=True)})
    library = replica(overrides={"brine-ratio": Override(hide=True)}).router.library
    assert [skill.id for skill in library.skills if skill.hidden] == ["brine-ratio", "wine-pairing"]
    assert library.get("proof-timer").pinned


def test_a_skill_that_hurts_a_model_is_withheld_by_replicas_too(settings, root, push, replica):
    push()
    live, skill = replica(), open_library(settings).get("wine-pairing")
    verdicts.record(
        settings, verdicts.Verdict(skill.qualified, skill.digest, "openai:large", "hurts", 1, 0, 9)
    )
    assert (
        run(["push", "--skills", str(root), "--store", settings.store, "--catalogue", settings.catalogue])
        == 0
    )
    eventually(lambda: live.version.number == 2)
    assert [list(live.router.mask(model).withheld) for model in ("large", "small")] == [["wine-pairing"], []]


@pytest.mark.parametrize("table", ["skills", "vectors"])
def test_pushing_again_mends_lost_rows(table, push, root, settings):
    backdate(root)
    push()
    before = stored_rows(settings)
    sql(settings.store, f"DELETE FROM skillsurface.{table} WHERE catalogue = %s", settings.catalogue)
    assert not push().is_new
    assert stored_rows(settings) == before


def test_pushing_again_mends_a_catalogue_that_has_lost_content(push, settings, replica):
    push()
    live = replica()
    sql(settings.store, "DELETE FROM skillsurface.blobs WHERE catalogue = %s", settings.catalogue)
    library = live.router.library
    with pytest.raises(StoreError, match="Push it again"):
        library.read_file(library.get("wine-pairing"), "SKILL.md")
    assert not push().is_new
    assert b"wine-pairing" in library.read_file(library.get("wine-pairing"), "SKILL.md")


def test_the_commands(settings, root, capsys):
    def output(*arguments):
        assert run([*map(str, arguments), "--store", settings.store, "--catalogue", settings.catalogue]) == 0
        return capsys.readouterr().out

    assert "Published version 1" in output("push", "--skills", root)
    assert "Nothing changed" in output("push", "--skills", root)
    write_skill(root, "knife-care")
    pushed = json.loads(output("push", "--skills", root, "--json"))
    assert (pushed["version"], pushed["skills"], pushed["added"], pushed["embedded"]) == (2, 5, 1, 1)
    assert "0 added, 0 changed, 1 removed. It restores version 1." in output("rollback")
    assert "current, restores 1" in output("versions").splitlines()[2]
    listed = json.loads(output("versions", "--json"))["versions"]
    assert [(entry["version"], entry["restores"]) for entry in listed] == [(3, 1), (2, None), (1, None)]
    output("push", "--skills", root, "--encoder", "none", "--change-encoder")
    assert output("versions").count(DEFAULT_ENCODER) == 3
