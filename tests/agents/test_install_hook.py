import json
import os
import shlex

import pytest

from skillsurface.cli.app import run
from skillsurface.hook.entries import command_entries, with_entries
from support.folders import write_file, write_skill

THEIRS = {"type": "command", "command": "skillsurface hook --demo | tee log"}
SETTINGS = {
    "model": "opus",
    "note": "café \ud800",
    "hooks": {"Stop": [{"hooks": [THEIRS]}], "UserPromptSubmit": [{"matcher": "", "hooks": [THEIRS]}]},
}


@pytest.fixture(autouse=True)
def hosts(home, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))


def handlers(settings):
    return [entry for group in settings["hooks"]["UserPromptSubmit"] for entry in group["hooks"]]


def words_of(entry):
    return [entry["command"], *entry["args"]] if "args" in entry else shlex.split(entry["command"])


def test_by_default_it_follows_the_agent_and_bakes_in_no_project(tmp_path, capsys):
    write_skill(tmp_path / ".claude/skills", "local")
    write_file(tmp_path / "skillsurface.toml", "budget = 900")
    assert run(["install-hook", "claude"]) == 0
    assert words_of(handlers(json.loads(capsys.readouterr().out))[0])[-3:] == [
        "hook",
        "--skills-of",
        "claude",
    ]


@pytest.mark.parametrize(
    ("agent", "file"), [("claude", "claude/settings.json"), ("codex", "codex/hooks.json")]
)
def test_it_prints_until_asked_to_write(agent, file, kitchen, tmp_path, capsys):
    assert run(["install-hook", agent, "--skills", kitchen.name]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert words_of(handlers(printed)[0])[-3:] == ["hook", "--skills", str(kitchen)]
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
    assert words_of(ours)[-3:] == ["hook", "--demo", "--bodies"]
    assert file.read_bytes().startswith('{\r\n\t"model": "opus",\r\n\t"note": "café'.encode())
    assert run(["install-hook", "--remove"]) == 0
    assert file.read_bytes() == text.encode(encoding)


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
        (["opencode"], "skillsurface mcp"),
        (["gemini", "--trim"], "no setting that shortens"),
        (["codex", "--trim", "--file", ".codex/hooks.json"], "Leave out --file"),
        (["codex", "--trim", "--demo"], "Codex's own skills"),
    ],
)
def test_bad_input_writes_nothing(arguments, cause, tmp_path, capsys):
    assert run(["install-hook", *arguments, "--write"]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.rglob("*.json"))


@pytest.mark.parametrize(
    ("agent", "python", "command"),
    [
        ("codex", r"C:\venv\python.exe", 'C:/venv/python.exe -P -m skillsurface hook --skills "D:/a&b"'),
        ("gemini", r"C:\My Apps\py.exe", '& "C:/My Apps/py.exe" -P -m skillsurface hook --skills "D:/a&b"'),
        ("claude", r"C:\My Apps\py.exe", r"C:\My Apps\py.exe"),
    ],
)
def test_a_windows_command_suits_powershell_and_is_recognised_again(agent, python, command):
    words = [python, "-P", "-m", "skillsurface", "hook", "--skills", r"D:\a&b"]
    entries = command_entries(agent, words, windows=True)
    assert {entry["command"] for entry in entries.values()} == {command}
    assert with_entries(with_entries({}, entries), {}) == {"hooks": {}}


def test_an_earlier_entry_is_replaced_in_its_place_and_removed_with_no_backup(tmp_path):
    earlier = {
        "type": "command",
        "command": "'/a b/python' -P -m skillsurface hook --demo",
        "statusMessage": "Hi",
    }
    text = json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [earlier, THEIRS]}]}})
    file = write_file(tmp_path / "claude/settings.json", text)
    assert run(["install-hook", "--remove"]) == 0
    assert handlers(json.loads(file.read_bytes())) == [THEIRS]
    file.write_text(text)
    assert run(["install-hook", "--write"]) == 0
    ours, theirs = handlers(json.loads(file.read_bytes()))
    assert (words_of(ours)[-1], ours["statusMessage"], theirs) == ("claude", "Hi", THEIRS)
    assert run(["install-hook", "--remove"]) == 0
    assert json.loads(file.read_bytes()) == {"hooks": {"UserPromptSubmit": [{"hooks": [THEIRS]}]}}
