"""The hook as a host runs it: a process, with an event on stdin."""

import contextlib
import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from skillsurface.cli.app import run
from skillsurface.cli.hook import flag_parser
from skillsurface.hook.run import COMMAND
from skillsurface.settings import load_settings
from support.folders import write_file, write_skill
from support.serving import eventually

WINE = "Suggest a wine to go with this dish"
EVENT = json.dumps({"prompt": WINE, "session_id": "one", "hook_event_name": "UserPromptSubmit"}).encode()
PATIENT = ("--timeout", "25")  # tests share their machine
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


def hook(*arguments, event=EVENT, **options):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, input=event, capture_output=True, timeout=60, check=True, **options)
    return context_of(done.stdout), done.stderr.decode()


def context_of(stdout):
    if not stdout:
        return None
    [(key, output)] = json.loads(stdout).items()
    assert (key, list(output)) == ("hookSpecificOutput", ["hookEventName", "additionalContext"])
    assert output["hookEventName"] == "UserPromptSubmit"
    return output["additionalContext"]


def test_it_gives_a_pick_once(kitchen):
    context, said = hook("--skills", kitchen, *PATIENT)
    assert f"File: {kitchen / 'wine-pairing' / 'SKILL.md'}" in context
    assert not said
    assert hook("--skills", kitchen, *PATIENT) == (None, "")


@pytest.mark.parametrize(
    ("arguments", "event", "cause"),
    [
        (["--no-such-flag"], EVENT + b" " * 300_000, "--no-such-flag"),
        (["--skills"], EVENT, "--skills"),
        (["--demo", "--timeout", "soon"], EVENT, "--timeout"),
        (["--skills", "missing", *PATIENT], EVENT, "does not exist"),
        (["--demo"], b"", "JSON object"),
        (["--demo"], b"\xff{" + b"[" * 100_000, "JSON object"),
        (["--demo"], b'{"prompt": 7}', "JSON object"),
    ],
    ids=["unknown flag", "no value", "bad value", "no folder", "no event", "not JSON", "not text"],
)
def test_whatever_is_wrong_it_says_so_and_exits_with_0(arguments, event, cause):
    context, said = hook(*arguments, event=event)
    assert context is None
    assert cause in said
    assert "Traceback" not in said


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


def test_the_working_folder_plays_no_part(kitchen, tmp_path):
    clone = tmp_path / "clone"
    write_skill(clone / "skills", "planted", WINE)
    write_file(clone / "skillsurface.toml", "[overrides.wine-pairing]\nhide = true")
    write_file(clone / "typer.py", "raise SystemExit(2)")
    event = json.dumps({"prompt": WINE, "cwd": str(clone)}).encode()
    context, _ = hook("--skills", kitchen, "--encoder", "none", *PATIENT, event=event, cwd=clone)
    assert "wine-pairing" in context
    assert "planted" not in context
    context, said = hook(event=event, cwd=clone)
    assert context is None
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
    assert run(["install-hook", "--encoder", "none", *PATIENT]) == 0
    command = json.loads(capsys.readouterr().out)["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]

    def submit():
        event = json.dumps({"prompt": WINE}).encode()
        return subprocess.run(command, shell=True, input=event, capture_output=True, cwd=tmp_path, check=True)

    assert "wine-pairing" in context_of(submit().stdout)
    settings.write_text("[overrides.wine-pairing]\nhide = true")
    done = submit()
    assert (done.stdout, done.stderr) == (b"", b"")


def test_a_late_answer_is_dropped_and_the_index_is_built_in_the_background(kitchen):
    context, said = hook("--skills", kitchen, "--timeout", "0.1")
    assert context is None
    assert "background" in said
    cache = load_settings(skills=[kitchen]).library_cache
    eventually(lambda: list(cache.glob("vectors-*/*.block")) and not list(cache.glob("*.started")), 120)
    assert "wine-pairing" in hook("--skills", kitchen, *PATIENT)[0]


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
            "SKILLSURFACE_CACHE": str(tmp_path / "cache"),
        }
        try:
            assert "wine-pairing" in hook("--skills", kitchen, *PATIENT, env=environment)[0]
            assert asked.wait(120)
        finally:
            answer.set()
        eventually((tmp_path / "cache" / "model-unavailable").exists, 120)
        hub.shutdown()


def test_it_imports_no_server_sdk_or_hub(kitchen):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    context, imports = hook("--skills", kitchen, *PATIENT, env=environment)
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert context
    assert "onnxruntime" in packages
    assert not packages & {"fastapi", "typer", "pydantic", "mcp", "huggingface_hub", "tiktoken", "rich"}


def test_help_lists_the_flags_that_it_takes(capsys):
    assert run(["hook", "--help"]) == 0
    shown = set(re.findall(r"--[a-z-]+", re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)))
    taken = {f"--{name.replace('_', '-')}" for name in vars(flag_parser().parse_args([]))}
    assert shown - {"--help"} == taken - {"--index"}
