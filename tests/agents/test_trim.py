"""`install-hook --trim`, its removal, and whether the hook has been running."""

import json
import os
import re
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from skillsurface.cli.app import run
from skillsurface.hook.backups import read_backup
from skillsurface.hook.status import hook_status
from skillsurface.hosts import open_host
from skillsurface.settings import load_settings
from support.folders import write_file, write_kitchen, write_skill
from support.hosts_hook import hook

SAMPLE = Path(__file__).parents[1] / "fixtures/formats/hook-backup-v1/backup.json"
CONFIGS = [
    None,
    "",
    '# mine\r\nmodel = "x"   # odd spacing\r\n\r\n[analytics]\r\nenabled = false',
    "[skills]\nmax_context_tokens = 900\n",
    "[skills]\ninclude_instructions = true # on purpose\n",
    '[[skills.config]]\nname = "x"\nenabled = false\n\n[other]\n\n[skills.bundled]\nenabled = false\n',
    "skills.max_context_tokens = 900\n[other]\n",
    "skills = { max_context_tokens = 900 }\n",
]


@pytest.fixture(autouse=True)
def quick_counter(home, monkeypatch):
    monkeypatch.setenv("SKILLSURFACE_COUNTER", "estimate")


def install(agent, *flags):
    assert run(["install-hook", agent, *flags]) == 0


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def toml(path):
    return tomllib.loads(path.read_text("utf-8"))


@pytest.mark.parametrize("config", CONFIGS)
def test_codex_gets_its_files_back_byte_for_byte(home, config):
    file = home / ".codex/config.toml"
    if config is not None:
        write_file(file, config)
    before, settings = files(home), tomllib.loads(config or "")
    for flags in (["--trim"], ["--trim", "--bodies"]):
        install("codex", "--write", *flags)
    assert toml(file) == settings | {"skills": settings.get("skills", {}) | {"include_instructions": False}}
    install("codex", "--remove")
    assert files(home) == before
    assert not files(load_settings().data)


@pytest.mark.parametrize("config", CONFIGS)
def test_what_codex_wrote_since_stays(home, config):
    file = write_file(home / ".codex/config.toml", config or "")
    install("codex", "--write", "--trim")
    file.write_bytes(b"# later\nlater = 1\n" + file.read_bytes())
    install("codex", "--remove")
    assert toml(file) == tomllib.loads(config or "") | {"later": 1}
    assert all(comment in file.read_text() for comment in ["# later", *re.findall(r"#[\w ]+", config or "")])


@pytest.mark.parametrize(
    ("theirs", "later"),
    [({}, {}), ({"skillListingBudgetFraction": 0.05}, {}), ({}, {"skillListingBudgetFraction": 0.02})],
)
def test_claude_keeps_later_changes_and_its_own_budget(home, theirs, later):
    file = write_file(home / ".claude/settings.json", json.dumps(theirs))
    install("claude", "--write", "--trim")
    assert json.loads(file.read_bytes())["skillListingBudgetFraction"] == 0.0001
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"model": "opus"} | later))
    install("claude", "--remove")
    assert json.loads(file.read_bytes()) == theirs | {"model": "opus"} | later


def test_installing_without_it_undoes_our_trim_but_never_the_users(home, capsys):
    install("codex", "--write", "--trim")
    install("codex", "--write")
    assert "full list again" in capsys.readouterr().err
    file = write_file(home / ".codex/config.toml", "[skills]\ninclude_instructions = false\n")
    install("codex", "--remove")
    assert "still has skills.include_instructions = false" in capsys.readouterr().err
    assert files(home) == {file: b"[skills]\ninclude_instructions = false\n"}


@pytest.mark.parametrize("config", ["skills = 3", "a = 1\na = 2", "[skills"])
def test_a_config_that_cannot_be_kept_stops_every_write(home, config, capsys):
    write_file(home / ".codex/config.toml", config)
    before = files(home)
    assert run(["install-hook", "codex", "--write", "--trim"]) == 2
    assert "config.toml was left as it is" in capsys.readouterr().err
    assert files(home) == before


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_a_file_that_cannot_be_written_is_named_and_kept(home):
    import resource

    file = write_file(home / ".claude/settings.json", json.dumps({"a": [[[[[0] * 200]]]]}))
    before = files(home)
    for limit, named in ((100, "hook-backups"), (2_000, str(file))):
        done = subprocess.run(
            [sys.executable, "-B", "-m", "skillsurface", "install-hook", "--write"],
            preexec_fn=lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
            capture_output=True,
            text=True,
            check=False,
        )
        assert (done.returncode, named in done.stderr.splitlines()[-1]) == (2, True)
        assert files(home) == before


def test_a_stored_backup_restores_its_file(home):
    file = write_file(home / ".codex/config.toml", SAMPLE.with_name("config.toml").read_bytes())
    replace(read_backup(SAMPLE), file=file).save(load_settings().data)
    [backup] = files(load_settings().data)
    assert os.name == "nt" or backup.stat().st_mode & 0o077 == 0
    install("codex", "--remove")
    assert file.read_bytes() == b'model = "gpt-5.5"  # mine\n'


def test_the_saving_is_printed_and_names_come_once_for_each_context(home, capsys):
    for number in range(60):
        write_skill(home / ".agents/skills", f"task-{number}")
    write_kitchen(home / ".agents/skills")
    install("codex", "--write", "--trim", "--encoder", "none")
    said = capsys.readouterr().err
    before, after = re.search(r"about (\S+) tokens before --trim, and (\S+) after", said).groups()
    assert int(before.replace(",", "")) > 2 * int(after)
    assert "/hooks" in said

    def has_names(name, **event):
        event |= {"hook_event_name": name, "session_id": "one"}
        return "task-59" in hook("--skills-of", "codex", "--encoder", "none", event=event)[0]

    assert has_names("UserPromptSubmit")  # in case SessionStart was late, or is not trusted
    assert not has_names("UserPromptSubmit")
    assert not has_names("SessionStart", source="resume")
    assert has_names("SubagentStart")
    assert has_names("SessionStart", source="compact")
    assert not has_names("UserPromptSubmit")


def test_the_status_tells_whether_the_agent_has_run_the_hook(home):
    def status():
        return hook_status(open_host("codex"), load_settings())

    write_kitchen(home / ".agents/skills")
    assert (status().installed, status().problem) == (False, None)
    install("codex", "--write", "--trim")
    hook("--skills-of", "codex")  # by hand
    assert "/hooks" in status().fix
    assert "shown no skills" in status().problem
    hook("--skills-of", "codex", event={"transcript_path": None})
    assert (status().problem, status().trimmed, bool(status().to_json()["last_run"])) == (None, True, True)
    hook("--skills-of", "codex", "--examples", "gone.jsonl", event={"transcript_path": None})
    assert "gone.jsonl" in status().problem
    (home / ".codex/hooks.json").unlink()
    assert "not installed" in status().problem


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_status_tells_that_the_hooks_python_has_gone_since_it_last_ran(home, agent):
    def status():
        return hook_status(open_host(agent), load_settings())

    write_kitchen(home / (".claude/skills" if agent == "claude" else ".agents/skills"))
    install(agent, "--write", "--trim")
    hook("--skills-of", agent, event={"transcript_path": None})
    assert status().problem is None
    file, gone = open_host(agent).hooks_file, (home / "deleted/python").as_posix()
    file.write_text(file.read_text().replace(Path(sys.executable).as_posix(), gone))
    assert status().problem.startswith(f"The hook cannot start, since {gone} is gone.")
    install(*status().fix.split("`")[1].split()[2:])
    assert status().trimmed
    assert "gone" not in status().problem


def test_the_status_tells_that_claude_has_its_hooks_switched_off(home, tmp_path):
    project = tmp_path / "app"
    write_kitchen(home / ".claude/skills")
    install("claude", "--write", "--trim")
    hook("--skills-of", "claude", event={"transcript_path": None})
    write_file(project / ".claude/settings.local.json", '{"disableAllHooks": true}')
    assert "disableAllHooks" in hook_status(open_host("claude", project), load_settings()).problem
    assert hook_status(open_host("claude"), load_settings()).problem is None
