"""The process that the hook leaves behind."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import skillsurface
from skillsurface import Router
from skillsurface.cli.app import run
from skillsurface.hook import address
from skillsurface.settings import load_settings
from skillsurface.tasks import taught
from support.folders import write_file, write_kitchen, write_skill
from support.hosts_hook import PATIENT, WINE, address_files, context_of, hook, is_running, residents
from support.serving import eventually

pytestmark = [pytest.mark.usefixtures("home"), pytest.mark.skipif(os.name == "nt", reason="needs signals")]


def answers(kitchen, *flags, **options):
    return "wine-pairing" in hook("--skills", kitchen, *flags, **options)[0]


def test_one_process_follows_edits_teaching_and_any_projects_feedback(home, tmp_path, monkeypatch):
    root = write_kitchen(home / ".claude/skills")

    def told(prompt):
        return hook("--skills-of", "claude", event={"prompt": prompt})[0]

    assert not told("Sharpen my dull kitchen knife")
    [process] = residents()
    write_skill(root, "whetstone", "Sharpens a dull kitchen knife.")
    eventually(lambda: "whetstone" in told("Sharpen my dull kitchen knife"))
    task = "What should I uncork for the lamb tonight?"
    assert "proof-timer" not in told(task)
    monkeypatch.chdir(write_skill(tmp_path / "other/.claude/skills", "local").parents[2])
    assert run(["feedback", task, "--skill", "proof-timer", "--skills-of", "claude"]) == 0
    monkeypatch.chdir(tmp_path)
    eventually(lambda: "proof-timer" in told(task))
    task, skill = "Get me ready for the supermarket", Router.load(root).library.get("brine-ratio")
    assert "brine-ratio" not in told(task)
    prompts = (task, f"{task} today", f"Please: {task}")
    batch = taught.Batch(taught.SKILL, (skill.name,), taught.summary_hash(skill), prompts=prompts)
    taught.append_batch(taught.taught_path(load_settings()), batch)
    eventually(lambda: "brine-ratio" in told(task))
    assert residents() == [process]


def test_it_follows_edits_although_pins_are_over_the_default_budget(kitchen, tmp_path):
    write_skill(kitchen, "house-rules", body="Wash up afterwards. " * 10_000)
    write_file(tmp_path / "skillsurface.toml", "budget = 100_000\n[overrides.house-rules]\npin = true")
    flags = ("--project", tmp_path, "--encoder", "none")
    assert answers(kitchen, *flags)
    write_skill(kitchen, "whetstone", "Sharpens a dull kitchen knife.")
    event = {"prompt": "Sharpen my dull kitchen knife"}
    eventually(lambda: "whetstone" in hook("--skills", kitchen, *flags, event=event)[0], 10)


@pytest.mark.parametrize("fate", ["SIGKILL", "SIGSTOP"])
def test_a_dead_or_stuck_one_is_replaced_within_the_same_prompt(kitchen, fate):
    assert answers(kitchen)
    [first] = residents()
    os.kill(first, getattr(signal, fate))
    try:
        assert answers(kitchen)
    finally:
        if fate == "SIGSTOP":
            os.kill(first, signal.SIGCONT)
    eventually(lambda: not is_running(first))
    assert residents() not in ([], [first])


def test_the_first_answer_comes_through_a_launcher_that_holds_the_pipes_open(kitchen, tmp_path):
    """As a venv's python.exe does on Windows."""
    launcher = write_file(tmp_path / "python", f'#!/bin/sh\n"{sys.executable}" "$@"\nexit\n')
    launcher.chmod(0o755)
    program = f"import sys; sys.executable = {str(launcher)!r}; import skillsurface.__main__"
    command = [sys.executable, "-c", program, "hook", "--skills", kitchen, *PATIENT]
    done = subprocess.run(
        command, input=json.dumps({"prompt": WINE}).encode(), capture_output=True, check=True
    )
    assert "wine-pairing" in context_of(done.stdout)


def test_it_leaves_when_idle_or_asked_to(kitchen):
    for flags in (["--skills", kitchen, "--idle", "0"], ["--stop"]):
        assert answers(kitchen)
        [process] = residents()
        hook(*flags)
        eventually(lambda process=process: not is_running(process))
        assert not residents()


def test_an_upgrade_takes_effect_at_the_next_prompt(kitchen, tmp_path):
    copy = shutil.copytree(Path(skillsurface.__file__).parent, tmp_path / "site/skillsurface")
    environment = os.environ | {"PYTHONPATH": str(copy.parent)}
    assert answers(kitchen, env=environment)
    [old] = residents()
    wording = copy / "exposure/hook.py"
    wording.write_text(wording.read_text("utf-8").replace("may fit", "might well fit"), "utf-8")
    assert "might well fit" in hook("--skills", kitchen, env=environment)[0]
    eventually(lambda: not is_running(old))


def test_prompts_that_start_it_together_are_all_answered(kitchen):
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(answers, [kitchen] * 3))
    assert len(residents()) == 1


def test_it_answers_with_a_cache_that_cannot_be_written(kitchen, tmp_path):
    cache = write_file(tmp_path / "a file", "")
    assert answers(kitchen, env=os.environ | {"SKILLSURFACE_CACHE": str(cache)})


def test_neither_side_talks_to_a_stranger(kitchen):
    assert answers(kitchen)
    [file], [process] = address_files(), residents()
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    port, secret, _ = address.read(str(file))
    with socket.create_connection(("127.0.0.1", port), 30) as stranger:
        stranger.sendall(b"0" * len(secret))
        assert stranger.recv(99) == b""

    heard = []

    def impostor(listener):
        with listener.accept()[0] as client:
            heard.append(client.recv(9999))
            client.sendall(b"0" * len(secret))
            heard.append(client.recv(9999))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        file.write_bytes(b"%d %s %s %d" % (listener.getsockname()[1], secret, b"1" * len(secret), process))
        thread = threading.Thread(target=impostor, args=(listener,))
        thread.start()
        assert answers(kitchen)
        thread.join()
    assert heard == [secret, b""]
    eventually(lambda: not is_running(process))
