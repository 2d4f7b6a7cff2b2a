"""Entries that `install-hook` has written into agents' settings, where they stay through upgrades."""

import json
import os
import shlex
from pathlib import Path

import pytest

from skillsurface.cli import install_hook
from skillsurface.cli.app import run
from skillsurface.hook.client import COMMAND
from skillsurface.hook.entries import installed_handlers
from support.folders import write_file, write_kitchen
from support.hosts_hook import hook

SAMPLES = Path(__file__).parents[1] / "fixtures/formats/hook-entries-v1"
FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}
PLAIN, SPACED = "/home/user/.venv/bin/python", "/home/user/my tools/python"
OPTIONS = ("--bodies", "--timeout", "25", "--idle", "600", "--for-model", "small", "--encoder", "none")
INSTALLS = {
    "claude": (PLAIN, ("claude", "--trim", *OPTIONS)),
    "claude-no-shell": (SPACED, ("claude", *OPTIONS)),
    "claude-http": (PLAIN, ("claude", "--url", "http://127.0.0.1:8000", "--bodies")),
    "codex": (SPACED, ("codex", "--trim", *OPTIONS)),
    "gemini": (PLAIN, ("gemini", *OPTIONS)),
}


@pytest.mark.parametrize("name", INSTALLS)
def test_they_are_recognised_with_no_backup(home, name):
    agent = INSTALLS[name][1][0]
    file = write_file(home / FILES[agent], (SAMPLES / f"{name}.json").read_bytes())
    assert run(["install-hook", agent, "--remove"]) == 0
    assert "hooks" not in json.loads(file.read_bytes())


@pytest.mark.parametrize("name", ["claude", "claude-no-shell", "codex", "gemini"])
def test_their_command_lines_still_answer(home, name):
    for root in (".claude/skills", ".agents/skills"):
        write_kitchen(home / root)
    [entry] = installed_handlers(json.loads((SAMPLES / f"{name}.json").read_bytes()))
    words = entry.get("args") or shlex.split(entry["command"])[1:]
    assert words[:4] == list(COMMAND[1:])
    context, said = hook(*words[4:])
    assert ("### wine-pairing" in context, said) == (True, "")


@pytest.mark.skipif(os.name == "nt", reason="Windows quotes differently")
@pytest.mark.parametrize("name", INSTALLS)
def test_installing_again_writes_the_same(home, name, monkeypatch):
    python, words = INSTALLS[name]
    monkeypatch.setattr(install_hook, "COMMAND", (python, *COMMAND[1:]))
    monkeypatch.setenv("SKILLSURFACE_COUNTER", "estimate")
    assert run(["install-hook", *words, "--write"]) == 0
    assert (home / FILES[words[0]]).read_bytes() == (SAMPLES / f"{name}.json").read_bytes()
