import json
import os
import shlex

import pytest

from skillsurface.cli.app import run
from skillsurface.hook.install import command_handler, merged
from support.folders import write_file

THEIRS = {"type": "command", "command": "skillsurface hook --demo | tee log"}
SETTINGS = {
    "model": "opus",
    "note": "café \ud800",
    "hooks": {"Stop": [{"hooks": [THEIRS]}], "UserPromptSubmit": [{"matcher": "", "hooks": [THEIRS]}]},
}


@pytest.fixture(autouse=True)
def hosts(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    monkeypatch.chdir(tmp_path)


def handlers(settings):
    return [entry for group in settings["hooks"]["UserPromptSubmit"] for entry in group["hooks"]]


@pytest.mark.parametrize(
    ("agent", "file"), [("claude", "claude/settings.json"), ("codex", "codex/hooks.json")]
)
def test_it_prints_until_asked_to_write(agent, file, kitchen, tmp_path, capsys):
    assert run(["install-hook", agent, "--skills", kitchen.name]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert shlex.split(handlers(printed)[0]["command"])[-3:] == ["hook", "--skills", kitchen.as_posix()]
    assert not (tmp_path / file).exists()
    assert run(["install-hook", agent, "--skills", kitchen.name, "--write"]) == 0
    assert json.loads((tmp_path / file).read_bytes()) == printed


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_merging_keeps_what_is_there_and_removing_restores_it(encoding, tmp_path):
    text = json.dumps(SETTINGS, indent="\t").replace("\n", "\r\n")
    file = write_file(tmp_path / "claude/settings.json", text.encode(encoding))
    assert run(["install-hook", "--demo", "--write"]) == 0
    assert run(["install-hook", "--demo", "--bodies", "--write"]) == 0
    after = json.loads(file.read_bytes())
    theirs, ours = handlers(after)
    assert theirs == THEIRS
    assert ours["command"].endswith("hook --demo --bodies")
    assert file.read_bytes().startswith('{\r\n\t"model": "opus",\r\n\t"note": "café'.encode())
    assert run(["install-hook", "--remove"]) == 0
    assert json.loads(file.read_bytes()) == SETTINGS


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_a_linked_private_file_stays_linked_and_private(tmp_path):
    target = write_file(tmp_path / "dotfiles/settings.json", "")
    target.chmod(0o600)
    (tmp_path / "link.json").symlink_to(target)
    assert run(["install-hook", "--demo", "--write", "--file", "link.json"]) == 0
    assert (tmp_path / "link.json").is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert handlers(json.loads(target.read_bytes()))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n// mine\n"a": 1}', "settings.json:2"),
        ('{"env": {}, "env": {}}', "'env' twice"),
        ("[]", "JSON object"),
        ('{"hooks": {"UserPromptSubmit": {}}}', "JSON array"),
        ('{"a": "café"}'.encode("cp1252"), "UTF-8"),
    ],
)
def test_a_file_that_cannot_be_kept_whole_is_left_alone(content, cause, tmp_path, capsys):
    file = write_file(tmp_path / "claude/settings.json", content)
    before = file.read_bytes()
    assert run(["install-hook", "--demo", "--write"]) == 2
    assert cause in capsys.readouterr().err
    assert file.read_bytes() == before


def test_the_http_hook_replaces_the_command_and_holds_no_token(tmp_path, monkeypatch):
    monkeypatch.setenv("SKILLSURFACE_TOKEN", "very-secret")
    assert run(["install-hook", "--demo", "--write"]) == 0
    for _ in range(2):
        assert run(["install-hook", "--url", "http://127.0.0.1:8000/", "--write"]) == 0
    text = (tmp_path / "claude/settings.json").read_text("utf-8")
    [entry] = handlers(json.loads(text))
    assert (entry["type"], entry["url"]) == ("http", "http://127.0.0.1:8000/v1/hook")
    assert entry["allowedEnvVars"] == ["SKILLSURFACE_TOKEN"]
    assert "very-secret" not in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["codx", "--demo"], "Did you mean 'codex'?"),
        (["codex", "--url", "http://127.0.0.1:8000"], "no HTTP hooks"),
        (["--url", "127.0.0.1:8000"], "such as http://"),
        (["--url", "http://127.0.0.1:8000", "--demo"], "the server does the routing"),
        (["--skills", "missing"], "does not exist"),
    ],
)
def test_bad_input_writes_nothing(arguments, cause, tmp_path, capsys):
    assert run(["install-hook", *arguments, "--write"]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.rglob("*.json"))


def test_a_windows_command_is_quoted_and_recognised_again():
    words = [r"C:\Program Files\Python\python.exe", "-P", "-m", "skillsurface", "hook", "--skills", r"D:\a&b"]
    handler = command_handler(words, windows=True)
    assert (
        handler["command"] == '"C:/Program Files/Python/python.exe" -P -m skillsurface hook --skills "D:/a&b"'
    )
    assert merged(merged({}, handler), None) == {"hooks": {}}
