import json

import pytest

from skillsurface.cli.app import run
from support.folders import write_kitchen
from support.provider import Provider
from support.teaching import write_messages


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SKILLSURFACE_COUNTER", "estimate")
    monkeypatch.setenv("SKILLSURFACE_ENCODER", "none")
    monkeypatch.setenv("SKILLSURFACE_SKILLS", "skills")
    monkeypatch.setenv("SKILLSURFACE_SETTINGS", str(tmp_path / "user.toml"))
    return write_kitchen(tmp_path / "skills")


@pytest.fixture
def cli(root, capsys):
    def call(*words, status=0):
        ended = run([str(word) for word in words])
        output = capsys.readouterr()
        assert ended == status, output.err
        return json.loads(output.out) if "--json" in words else output

    return call


@pytest.fixture
def provider():
    with Provider(respond=write_messages) as running:
        yield running


@pytest.fixture
def model(provider):
    return ("--model", "openai:writer", "--base-url", provider.url)
