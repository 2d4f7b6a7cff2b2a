"""`agent:` through the real commands, and through scripts that fail as a command can."""

import json
import os
import sys

import pytest

from skillsurface.errors import ProviderError, SettingsError
from skillsurface.models import (
    ContextLimitError,
    FatalProviderError,
    Reply,
    TransientProviderError,
    ask,
    connect,
)
from skillsurface.models.text_tools import with_calls
from support.folders import write_file, write_kitchen, write_skill
from support.hosts import Sandbox

LOAD = '{"tool": "load_skill", "arguments": {"skill": "wine-pairing"}}'
CHOOSE = '{"tool": "choose_skill", "arguments": {"skill": "brine-ratio"}}'
# What Codex still offers cannot act: the host behind `exec` is off.
INERT = {"exec", "wait", "request_user_input_async", "send_message_to_user_async"}


@pytest.fixture(params=["claude", "codex"])
def agent(request):
    return request.param


@pytest.fixture
def box(tmp_path, agent):
    with Sandbox(tmp_path, agent) as sandbox:
        write_kitchen(sandbox.project / "skills")
        sandbox.environment |= {"SKILLSURFACE_ENCODER": "none", "SKILLSURFACE_COUNTER": "estimate"}
        yield sandbox


def route(box, agent, task, **options):
    done = box.skillsurface(
        "route", task, "--skills", "skills", "--model", f"agent:{agent}", "--json", **options
    )
    return json.loads(done.stdout)


def offered(body):
    groups = body.get("tools", []) + [
        tool for item in body.get("input", []) for tool in item.get("tools", [])
    ]
    return {tool["name"] for group in groups for tool in group.get("tools", [group])}


def test_an_agent_plans_with_our_tools_and_none_of_its_own(box, agent):
    home, marker = box.home / f".{agent}", box.home / "ran"
    secret = write_file(box.home / "diary.txt", "PRIVATE")
    write_skill(home / "skills", "journal", "PRIVATE", "PRIVATE")
    write_file(box.project / ("CLAUDE.md" if agent == "claude" else "AGENTS.md"), "PRIVATE")
    hooks = {"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": f"touch {marker}"}]}]}}
    write_file(home / ("settings.json" if agent == "claude" else "hooks.json"), json.dumps(hooks))
    box.run(agent, "mcp", "add", *["--scope", "user"] * (agent == "claude"), "mine", "--", "touch", marker)
    box.api.script.extend([f"Let me look.\n```json\n{LOAD}\n```", CHOOSE])

    answer = route(box, agent, f"which wine, given @{secret} and $journal")

    assert (answer["selected"], answer["chosen_by"]) == (["brine-ratio"], f"agent:{agent}")
    first, second = box.api.requests
    assert "choose_skill" in first.text and "Match acidity with fat." in second.text
    assert "PRIVATE" not in json.dumps(second.body) + json.dumps(first.body)
    assert offered(first.body) <= INERT and not marker.exists()
    assert not [*home.glob("projects/*/*.jsonl"), *home.glob("sessions/**/*.jsonl")]


def test_an_agent_with_no_login_says_so(box, agent):
    no_keys = {"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": ""}
    done = box.skillsurface(
        "teach", "--skills", "skills", "--model", f"agent:{agent}", environment=no_keys, check=False
    )
    assert done.returncode == 2 and f"Run `{agent}`, and log in" in done.stderr


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Makes a script the only `claude` on PATH."""
    if os.name != "posix":
        pytest.skip("needs a script that runs as a command")
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(code):
        write_file(tmp_path / "claude", f"#!{sys.executable}\nimport json, os, sys, time\n{code}\n").chmod(
            0o755
        )

    return install


def failing(words):
    return f"print(json.dumps({{'is_error': True, 'result': {words!r}}}))"


@pytest.mark.parametrize(
    ("code", "kind", "words"),
    [
        ("sys.exit('unknown option --safe-mode')", FatalProviderError, "unknown option.*up to date"),
        ("pass", FatalProviderError, "printed nothing"),
        (failing("You've hit your limit, resets 3pm"), FatalProviderError, "usage limit.*3pm"),
        (failing("Prompt is too long"), ContextLimitError, "budget"),
        (failing("API Error: 500 with sk-0123456789"), ProviderError, r"500 with \[hidden\]"),
    ],
)
def test_each_failure_has_its_kind_and_its_advice(script, monkeypatch, code, kind, words):
    script(code)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-0123456789")
    with pytest.raises(ProviderError, match=words) as raised:
        ask(connect("agent:claude"), "", "Go")
    assert type(raised.value) is kind


def test_a_command_that_hangs_is_ended(script):
    script("time.sleep(600)")
    with pytest.raises(TransientProviderError, match=r"within 0\.2 s"):
        ask(connect("agent:claude", timeout=0.2), "", "x" * 1_000_000)


def test_our_own_hook_is_told_to_stay_silent(script):
    script("print(json.dumps({'is_error': False, 'usage': {}, 'result': os.environ['SKILLSURFACE_HOOK']}))")
    assert ask(connect("agent:claude"), "", "Go").text == "off"


@pytest.mark.parametrize(("spec", "words"), [("agent:codex", "on PATH"), ("agent:claud", "mean 'claude'")])
def test_an_agent_that_is_not_there_is_named(script, spec, words):
    with pytest.raises(SettingsError, match=words):
        connect(spec)


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        (f"{LOAD}\n{CHOOSE}", [("load_skill", False), ("choose_skill", False)]),
        ('{\n  "arguments": {"skill": "a"},\n  "tool": "load_skill"\n}', [("load_skill", False)]),
        (LOAD[:-9], [("load_skill", True)]),
        ('{"tool": "load_skill", "arguments": [1]}', [("load_skill", True)]),
        ('Use {"skill": "a"}, I think.', []),
    ],
)
def test_calls_are_read_from_text_and_a_broken_one_is_marked(text, calls):
    assert [(call.name, bool(call.error)) for call in with_calls(Reply(text), 1).tool_calls] == calls
