"""The hook as a host runs it: a process, with an event on stdin."""

import contextlib
import json
import os
import re
import subprocess
import threading
from dataclasses import fields
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from skillsurface.cli.app import run
from skillsurface.hook.client import COMMAND
from skillsurface.hook.flags import Flags
from skillsurface.settings import load_settings
from support.folders import write_file, write_skill
from support.hosts_hook import PATIENT, WINE, context_of, hook, residents
from support.serving import eventually

pytestmark = pytest.mark.usefixtures("home")

EVENT = json.dumps({"prompt": WINE, "session_id": "one", "hook_event_name": "UserPromptSubmit"}).encode()
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


def test_it_gives_a_pick_once_and_again_after_compaction(kitchen):
    context, said = hook("--skills", kitchen.name, event=EVENT)
    assert f"File: {kitchen / 'wine-pairing' / 'SKILL.md'}" in context
    assert not said
    for source, repeated in (("resume", ""), ("compact", context), ("clear", context)):
        start = {"hook_event_name": "SessionStart", "source": source, "session_id": "one"}
        assert hook("--skills", kitchen, event=start) == ("", "")
        assert hook("--skills", kitchen, event=EVENT) == (repeated, "")


def test_whatever_is_wrong_it_says_so_and_exits_with_0():
    for arguments, event, cause in [
        (["--no-such-flag"], EVENT + b" " * 300_000, "--no-such-flag"),
        (["--no-such-flag"], EVENT + b" " * 300_000, "--no-such-flag"),  # now through the resident's port
        (["--skills"], EVENT, "--skills"),
        (["--demo", "--timeout", "soon"], EVENT, "--timeout"),
        (["--skills", "missing"], EVENT, "does not exist"),
        (["--skills-of", "clod"], EVENT, "not one of claude"),
        (["--demo"], b"", "JSON object"),
        (["--demo"], b"\xff{" + b"[" * 100_000, "JSON object"),
        (["--demo"], b'{"prompt": 7}', "JSON object"),
    ]:
        context, said = hook(*arguments, event=event)
        assert not context
        assert cause in said
        assert "Traceback" not in said


def test_a_variable_switches_it_off(kitchen):
    assert hook("--skills", kitchen, env=os.environ | {"SKILLSURFACE_HOOK": "off"}) == ("", "")
    assert not residents()


@pytest.mark.parametrize("event", [b"", WINE.join(['{"prompt": "', '"}']).encode("utf-16")], ids=len)
def test_it_does_not_wait_for_stdin_to_close(kitchen, event):
    command = [*COMMAND, "--skills", str(kitchen), "--encoder", "none", *PATIENT]
    with subprocess.Popen(command, **PIPES) as process:
        process.stdin.write(event)
        process.stdin.flush()
        assert process.wait(60) == 0
        assert bool(context_of(process.stdout.read())) == bool(event)


def test_endless_input_is_refused():
    with subprocess.Popen([*COMMAND, "--demo"], bufsize=0, **PIPES) as process:
        with contextlib.suppress(OSError):
            while True:
                process.stdin.write(b"y" * 2**16)
        assert process.wait(60) == 0
        assert not process.stdout.read()


def test_with_fixed_roots_the_working_folder_plays_no_part(kitchen, tmp_path):
    clone = tmp_path / "clone"
    write_skill(clone / "skills", "planted", WINE)
    write_file(clone / "skillsurface.toml", "[overrides.wine-pairing]\nhide = true")
    write_file(clone / "argparse.py", "raise SystemExit(2)")
    write_skill(clone / ".claude/skills", "planted", WINE)
    event = {"cwd": clone}
    context, _ = hook("--skills", kitchen, event=event, cwd=clone)
    assert "wine-pairing" in context
    assert "planted" not in context
    context, said = hook(event=event, cwd=clone)
    assert not context
    assert "no skill folders" in said


def test_the_installed_command_runs_anywhere_and_follows_its_projects_overrides(
    tmp_path, monkeypatch, capsys
):
    project = tmp_path / "Jo's $project"
    write_skill(project / "skills", "wine-pairing", "Suggests a wine to go with a dish.")
    settings = write_file(project / "skillsurface.toml", "skills = ['skills']")
    if os.name == "nt":
        project = project.rename(tmp_path / "a project")
        settings = project / settings.name
    monkeypatch.chdir(project)
    assert run(["install-hook", "codex", *PATIENT]) == 0
    command = json.loads(capsys.readouterr().out)["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]

    def submit():
        event = json.dumps({"prompt": WINE}).encode()
        return subprocess.run(command, shell=True, input=event, capture_output=True, cwd=tmp_path, check=True)

    assert "wine-pairing" in context_of(submit().stdout)
    settings.write_text("[overrides.wine-pairing]\nhide = true")
    done = submit()
    assert (done.stdout, done.stderr) == (b"", b"")


def test_an_agents_skills_follow_the_events_folder_and_nothing_else_does(home, tmp_path):
    write_skill(home / ".claude/skills", "proof-timer", "Times the rise of bread dough.")
    first, second = tmp_path / "first", tmp_path / "second"
    write_skill(first / ".claude/skills", "wine-pairing", "Suggests a wine to go with a dish.")
    write_skill(second / "skills", "planted", WINE)
    write_file(first / "skillsurface.toml", "[overrides.wine-pairing]\nhide = true")

    def told(folder):
        return hook("--skills-of", "claude", event={"cwd": folder}, cwd=second)[0]

    assert told(first).endswith('Load: Skill(skill="wine-pairing")')
    assert not told(second)
    (first / ".git").mkdir()
    (first / "src").mkdir()
    assert told(first / "src") == told(first)
    write_file(home / ".claude/settings.json", '{"skillOverrides": {"wine-pairing": "off"}}')
    assert not told(first)
    write_skill(second / ".claude/skills", "sommelier", "Suggests a wine to go with a dish.")
    assert "sommelier" in told(second)
    assert not told(tmp_path)


def test_an_earlier_hook_with_fixed_roots_points_at_the_agents_own_way_too(home):
    root = home / ".claude/skills"
    write_skill(root, "Wine pairing", "Suggests a wine to go with a dish.", folder="wine")
    assert hook("--skills", root)[0].endswith('Load: Skill(skill="wine")')
    assert hook("--skills", root, event={"turn_id": "codex has this"})[0].endswith("SKILL.md")
    assert not hook("--skills", root, event={"prompt": f"/wine {WINE}"})[0]


def test_a_late_answer_is_dropped_and_given_again_once_the_index_is_built(kitchen):
    context, said = hook("--skills", kitchen, "--timeout", "0.1", event=EVENT)
    assert not context
    assert "background" in said
    cache = load_settings(skills=[kitchen]).library_cache
    eventually(lambda: list(cache.glob("vectors-*/*.block")), 120)
    assert "wine-pairing" in hook("--skills", kitchen, event=EVENT)[0]


def test_with_no_model_it_routes_by_words_while_the_download_is_tried_in_the_background(kitchen, tmp_path):
    asked, answer = threading.Event(), threading.Event()

    class StalledHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.set()
            answer.wait(120)
            self.send_error(404)

        do_GET = do_HEAD

    with ThreadingHTTPServer(("127.0.0.1", 0), StalledHub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_HOME": str(tmp_path / "hub"),
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        }
        try:
            assert "wine-pairing" in hook("--skills", kitchen, env=environment)[0]
            assert asked.wait(120)
        finally:
            answer.set()
        eventually((tmp_path / "cache" / "model-unavailable").exists, 120)
        hub.shutdown()


def test_the_client_imports_next_to_nothing(kitchen):
    def imports(said):
        return {line.rpartition("|")[2].strip() for line in said.splitlines()}

    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    bare = [COMMAND[0], "-c", "import runpy"]
    at_start = subprocess.run(bare, env=environment, capture_output=True, text=True, check=True).stderr
    hook("--skills", kitchen)
    context, said = hook("--skills", kitchen, env=environment)
    assert context
    others = {name for name in imports(said) - imports(at_start) if not name.startswith("skillsurface")}
    assert others <= {"_socket", "gc", "zlib"}


def test_help_lists_the_flags_that_it_takes(capsys):
    assert run(["hook", "--help"]) == 0
    shown = set(re.findall(r"--[a-z-]+", re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)))
    taken = {f"--{name.replace('_', '-')}" for name in (field.name for field in fields(Flags))}
    assert shown - {"--help", "--stop"} == taken - {"--folder"}
