import json
from types import SimpleNamespace

import pytest

from skillsurface.cli.app import run
from skillsurface.hosts import claude

MOVING = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The folder that a Sandbox in `tmp_path` takes for its home. No real agent's files are seen."""
    for name in (
        *MOVING,
        "OPENCODE_CONFIG_DIR",
        "GEMINI_CLI_TRUST_WORKSPACE",
        "SLASH_COMMAND_TOOL_CHAR_BUDGET",
    ):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("SKILLSURFACE_ENCODER", "none")
    monkeypatch.setenv("SKILLSURFACE_COUNTER", "estimate")
    monkeypatch.setenv("SKILLSURFACE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(claude, "_managed", lambda: tmp_path / "managed")
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def cli(capsys):
    def command(*arguments):
        status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(
            status=status, out=out, err=err, json="--json" in arguments and json.loads(out)
        )

    return command
