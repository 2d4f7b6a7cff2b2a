import gc
import os
import random
import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import replace

import pytest
import watchfiles

from skillsurface.errors import InputError
from skillsurface.library.folders import Walk
from skillsurface.live import backlog, open_live
from skillsurface.live import folders as reload
from skillsurface.retrieval.index import IndexCache
from skillsurface.tasks import taught, verdicts
from skillsurface.tasks.examples import record_feedback
from skillsurface.tasks.feedback import FEEDBACK_FILE
from support.folders import write_file, write_skill
from support.held import held_backlog
from support.http_contract import IDS, TRIM, selected, skill_text
from support.serving import eventually, serving

PICKLES = "how much salt for a brine for pickles"


def ids(live):
    return {skill.id for skill in live.router.library.skills}


def add_brine(root):
    return write_skill(root, "brine", "Works out how much salt goes into a brine for pickles.")


def test_the_watcher_alone_sees_skills_added_edited_and_deleted(live, root, monkeypatch):
    monkeypatch.setattr(reload, "_POLL_SECONDS", (600, 600))
    live.start()
    folder = add_brine(root)
    eventually(lambda: live.router.route(PICKLES).selected == ("brine",))
    write_file(folder / "SKILL.md", skill_text("brine", "Salt for pickles.", "Weigh the water."))
    eventually(lambda: "Weigh the water." in live.router.show("brine"))
    shutil.rmtree(folder)
    eventually(lambda: ids(live) == set(IDS))


def test_a_replaced_router_is_freed_without_waiting_for_the_collector(live, root):
    live.start()
    gc.disable()
    try:
        for change in (lambda: live.record_feedback(PICKLES, ["video-trim"]), lambda: add_brine(root)):
            replaced = weakref.ref(live.router)
            change()
            eventually(lambda replaced=replaced: replaced() is None)
    finally:
        gc.enable()


def test_polling_stands_in_where_folders_cannot_be_watched(live, root, monkeypatch, caplog):
    def no_watches_left(*_, **__):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watchfiles, "watch", no_watches_left)
    live.start()
    add_brine(root)
    eventually(lambda: "brine" in ids(live))
    assert "watch limit" in caplog.text


@pytest.mark.parametrize("half", ["", "---\nname: video-trim\ndescr"])
def test_a_half_saved_file_keeps_its_last_good_version(live, root, half):
    with serving(live) as client:
        before = client.get("/v1/skills/video-trim").json()
        write_file(root / "trim" / "SKILL.md", half)
        (fault,) = eventually(lambda: client.get("/v1/diagnostics?level=error").json()["diagnostics"])
        assert "last good version" in fault["message"]
        assert client.get("/v1/skills/video-trim").json() == before
        assert selected(client, TRIM) == ["video-trim"]
        write_file(root / "trim" / "SKILL.md", skill_text("video-trim", "Trim a video."))
        eventually(lambda: not client.get("/v1/diagnostics?level=error").json()["total"])


def test_a_vanished_root_is_served_from_memory_and_says_so(live, root, monkeypatch):
    monkeypatch.setattr(reload, "_POLL_SECONDS", (0, 0))
    with serving(live) as client:
        away = root.rename(root.with_name("away"))
        eventually(lambda: client.get("/readyz").json()["status"] == "degraded")
        named = {"task": f"/skills:video-trim {TRIM}", "mode": "retrieval"}
        answer = client.post("/v1/prompt", json=named).json()
        assert "Steps of video-trim." in answer["turn"]
        assert "last good library" in answer["notes"][0]
        add_brine(away)
        away.rename(root)
        eventually(lambda: "brine" in ids(live))
        assert client.get("/readyz").json()["status"] == "ready"


def test_a_root_that_goes_while_it_is_read_is_not_served_as_empty(live, root, monkeypatch):
    folders = Walk.skill_folders

    def gone_first(*arguments):
        root.rename(root.with_name("away"))
        return folders(*arguments)

    monkeypatch.setattr(Walk, "skill_folders", gone_first)
    live.start()
    assert "last good library" in eventually(lambda: live.status.notes)[0]
    assert ids(live) == set(IDS)


@pytest.mark.parametrize("noticed", [True, False])
def test_a_root_that_is_made_anew_is_watched_anew(live, root, monkeypatch, noticed):
    monkeypatch.setattr(reload, "_POLL_SECONDS", (600, 600))
    live.start()
    add_brine(root)
    eventually(lambda: "brine" in ids(live))
    shutil.rmtree(root)
    if noticed:
        assert "last good library" in eventually(lambda: live.status.notes)[0]
    write_skill(root, "first")
    eventually(lambda: ids(live) == {"first"} and not live.status.notes)
    write_skill(root, "second")
    eventually(lambda: ids(live) == {"first", "second"})


def teach(settings, skill, count):
    prompts = tuple(f"zorble the flimflam, take {number}" for number in range(count))
    batch = taught.Batch(taught.SKILL, (skill.name,), taught.summary_hash(skill), prompts=prompts)
    taught.append_batch(taught.taught_path(settings), batch)


def test_no_edit_or_mark_waits_for_many_new_examples(live, settings, root, monkeypatch):
    live.start()
    with held_backlog(monkeypatch):
        teach(settings, live.router.library.get("invoice-reader"), 200)
        assert eventually(lambda: live.status.learning) > 100
        add_brine(root)
        eventually(lambda: "brine" in ids(live))
        mark = live.record_feedback(TRIM, ["brine"]).mark
        eventually(lambda: live.uses(mark))
        assert live.router.route(TRIM).selected == ("brine",)
        live.withdraw_feedback(mark.id)
        eventually(lambda: not live.uses(mark))
        assert live.router.route(TRIM).selected == ("video-trim",)
        assert live.status.learning
    eventually(lambda: not live.status.learning)
    assert live.router.route("zorble the flimflam").selected == ("invoice-reader",)


@pytest.mark.parametrize("slow", [False, True])
def test_a_start_waits_for_its_examples_but_not_for_long(live, settings, tmp_path, monkeypatch, slow):
    teach(settings, live.router.library.get("invoice-reader"), 60)
    monkeypatch.setattr(reload, "FIRST_WAIT_SECONDS", 0 if slow else 60)
    cold = open_live(replace(settings, cache=tmp_path / "cold"))
    with closing(cold), held_backlog(monkeypatch) if slow else nullcontext():
        cold.start()
        assert (cold.status.ready, bool(cold.status.learning)) == (True, slow)


def test_examples_that_cannot_be_embedded_are_reported_and_tried_again(live, settings, monkeypatch):
    monkeypatch.setattr(backlog, "_RETRY_SECONDS", 0.05)
    live.start()
    with held_backlog(monkeypatch, MemoryError("no room")):
        teach(settings, live.router.library.get("invoice-reader"), 100)
        assert "no room" in eventually(lambda: live.status.notes)[0]
    eventually(lambda: not live.status.learning and not live.status.notes)


def test_no_request_fails_or_sees_half_a_library(live, root):
    done, seen = threading.Event(), {}

    def ask(client):
        while not done.wait(0.02):
            answer = client.post("/v1/prompt", json={"task": f"/skills:video-trim {TRIM}", "mode": "all-on"})
            assert answer.status_code == 200, answer.text
            answer = answer.json()
            assert seen.setdefault(answer["library_version"], answer["system"]) == answer["system"]
            assert {skill["id"] for skill in answer["skills"]} >= set(IDS)

    with serving(live) as client, ThreadPoolExecutor(3) as pool:
        askers = [pool.submit(ask, client) for _ in range(3)]
        try:
            for step in random.Random(5).sample(range(100), 5):
                write_file(root / "trim" / "SKILL.md", skill_text("video-trim", "Trim a video.", f"v{step}!"))
                shutil.rmtree(root / "extra", ignore_errors=True)
                write_skill(root, f"extra-{step}", folder="extra")
                eventually(lambda step=step: any(f"v{step}!" in system for system in list(seen.values())))
        finally:
            done.set()
        for asker in askers:
            asker.result()
    assert len(seen) >= 5


def test_feedback_from_another_process_is_learned_and_outlives_a_reload(live, settings, root):
    task = "zorble the quarterly flimflam"
    live.start()
    record_feedback(settings, live.router.library, task, ["invoice-reader"])
    eventually(lambda: live.router.route(task).selected[:1] == ("invoice-reader",))
    write_skill(root, "invoice-reader", "Another of that name.", folder="other")
    eventually(lambda: "invoice-reader@invoice" in ids(live))
    assert live.router.route(task).selected[:1] == ("invoice-reader@invoice",)


def test_a_skill_found_to_hurt_a_model_is_withheld_without_a_restart(live, settings):
    skill = live.router.library.get("video-trim")
    with serving(live) as client:
        verdicts.record(settings, verdicts.Verdict(skill.qualified, skill.digest, "tiny", "hurts", 1, 0, 20))
        eventually(lambda: "video-trim" not in selected(client, TRIM, for_model="tiny"))
        assert selected(client, TRIM) == ["video-trim"]


def test_a_swap_that_fails_is_reported_and_tried_again(live, root, monkeypatch):
    def out_of_memory(*_):
        raise MemoryError("no room")

    live.start()
    with monkeypatch.context() as patch:
        patch.setattr(IndexCache, "open", out_of_memory)
        add_brine(root)
        assert "no room" in eventually(lambda: live.status.notes)[0]
        assert live.router.route(TRIM).selected == ("video-trim",)
    eventually(lambda: "brine" in ids(live) and not live.status.notes)


def test_unreadable_feedback_does_not_stop_reloads(live, settings, root):
    live.start()
    write_file(settings.library_data / FEEDBACK_FILE, '{"version": 99}\n')
    assert "Upgrade" in eventually(lambda: live.status.notes)[0]
    add_brine(root)
    eventually(lambda: "brine" in ids(live))


def test_it_is_ready_before_embedding_ends_and_then_embeds_the_rest(settings, tmp_path, monkeypatch):
    monkeypatch.setattr("skillsurface.retrieval.index.index.EMBED_AT_ONCE", 0)
    for number in range(70):
        write_skill(settings.skills[0], f"chore-{number}", f"Does chore {number}.")
    go, index = threading.Event(), reload.Router.index
    monkeypatch.setattr(reload.Router, "index", lambda *given: go.wait(30) and index(*given))
    with serving(open_live(replace(settings, cache=tmp_path / "cold"))) as client:
        assert client.get("/readyz").json()["retrieval"] == "partial"
        go.set()
        eventually(lambda: client.get("/readyz").json()["retrieval"] == "full")


def test_a_bad_examples_file_is_an_error_at_first_but_a_deleted_skill_is_not(settings, root, tmp_path):
    path = write_file(tmp_path / "examples.jsonl", '{"prompt": "salt", "gold": ["brine"]}\n')
    with pytest.raises(InputError, match="line 1"):
        open_live(replace(settings, examples=path))
    folder = add_brine(root)
    with closing(open_live(replace(settings, examples=path))) as live:
        live.start()
        shutil.rmtree(folder)
        eventually(lambda: "brine" not in ids(live))
        assert live.status.notes == ()


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_links_are_served_only_if_they_stay_inside_the_skill(live, root):
    (root / "trim" / "inside.py").symlink_to("scripts/run me.py")
    (root / "trim" / "outside.md").symlink_to(root / "invoice" / "SKILL.md")
    (root / "trim" / "env.txt").symlink_to(".env")
    write_file(root / "trim" / "page.html", "<script>alert(1)</script>")
    write_file(root / "trim" / "logo.png", b"\x89PNG\xff")
    with serving(live) as client:
        names = ("inside.py", "outside.md", "env.txt", "page.html", "logo.png")
        inside, outside, env, page, logo = (client.get(f"/v1/skills/video-trim/files/{n}") for n in names)
    assert (inside.text, outside.status_code, env.status_code) == ("# trim\n", 404, 404)
    assert page.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    assert (logo.content, logo.headers["Content-Type"]) == (b"\x89PNG\xff", "application/octet-stream")
