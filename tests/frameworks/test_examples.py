"""Each example runs in its real framework, and is judged by the requests that reach a loopback provider."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skillsurface import Router, live
from skillsurface.settings import load_settings
from skillsurface.tools import SPECS
from support.folders import write_kitchen, write_skill
from support.provider import Provider, call, say
from support.serving import serving

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
FRAMEWORKS = {
    "pydantic_ai": ("pydantic_ai_agent.py", "openai:test"),
    "agents": ("openai_agents_sdk.py", "test"),
    "deepagents": ("langchain_middleware.py", "anthropic:test"),
}
MESSAGES = ["/skills:wine-pairing for ragu", "/skills:wine-pairing /skills:proof-timer"]
SCRIPT = (
    call("load_skill", skill="proof-timr"),
    call("load_skill", skill="proof-timer"),
    say("One."),
    say("Two."),
)


@pytest.fixture
def kitchen(tmp_path, monkeypatch):
    monkeypatch.setenv("SKILLSURFACE_MODE", "names")
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    return write_kitchen(tmp_path / "skills")


def needs(module):
    pytest.importorskip(module, reason=f'{module} is not installed: pip install ".[frameworks]"')


def run(example, provider, monkeypatch, *arguments):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    monkeypatch.setattr(sys, "argv", [example, *map(str, arguments)])
    runpy.run_path(str(EXAMPLES / example), run_name="__main__")


def assert_conversed(requests, kitchen):
    first, *_, last = requests
    assert Router.load(kitchen, load_with="tool").prompt().system in first.system
    assert {request.system for request in requests} == {first.system}
    assert "Match acidity with fat." in first.user_texts[-1]
    assert [text.split("\n")[0] for text in last.user_texts if text.startswith("/")] == MESSAGES
    assert last.user_texts[: len(first.user_texts)] == first.user_texts
    assert "Did you mean 'proof-timer'?" in last.tool_results[0]
    assert last.text.count("Match acidity with fat.") == last.text.count("Sourdough takes longer.") == 1


@pytest.mark.parametrize("module", FRAMEWORKS)
def test_a_framework_gets_the_prefix_the_turns_and_described_tools(module, kitchen, monkeypatch, capsys):
    needs(module)
    example, model = FRAMEWORKS[module]
    with Provider(*SCRIPT) as provider:
        run(example, provider, monkeypatch, model, kitchen, *MESSAGES)
    assert capsys.readouterr().out == "One.\nTwo.\n"
    assert_conversed(provider.requests, kitchen)
    sent = {tool["name"]: tool for tool in (t.get("function", t) for t in provider.requests[0].body["tools"])}
    for spec in SPECS:
        properties = provider.requests[0].tools[spec.name]["properties"]
        assert sent[spec.name]["description"] == spec.description
        assert {name: about["description"] for name, about in properties.items()} == spec.parameters


def test_a_body_is_sent_again_after_deepagents_has_summarised_it(kitchen, monkeypatch):
    needs("deepagents")
    write_skill(kitchen, "seating", "Plans the seating.", "Keep the families together.")
    filler = ["/skills:seating", *["word " * 30_000] * 6, "/skills:seating"]
    with Provider(respond=say("Noted.")) as provider:
        run("langchain_middleware.py", provider, monkeypatch, "openai:test", kitchen, *filler)
    last = provider.requests[-1]
    assert last.user_texts[0] != provider.requests[0].user_texts[0]
    assert "Keep the families together." in last.user_texts[-1]


def test_the_responses_api_takes_the_request_parts_and_the_tools(kitchen, monkeypatch, capsys):
    with Provider(*SCRIPT[1:3]) as provider:
        run("openai_responses_loop.py", provider, monkeypatch, "test", kitchen, MESSAGES[0])
    last, prompt = provider.requests[-1], Router.load(kitchen, load_with="tool").prompt(MESSAGES[0])
    assert (last.api, last.system, last.user_texts) == ("openai-responses", prompt.system, [prompt.message])
    assert last.tools == {spec.name: spec.schema for spec in SPECS}
    assert "Sourdough takes longer." in last.tool_results[0]
    assert capsys.readouterr().out == "One.\n"


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
def test_fetch_carries_a_session_through_the_service(kitchen, monkeypatch):
    served = live.open_live(load_settings(skills=[kitchen], load_with="tool"))
    with Provider(*SCRIPT) as provider, serving(served) as client:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
        command = ["node", EXAMPLES / "fetch_loop.mjs", "test", str(client.base_url).rstrip("/"), *MESSAGES]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert (done.stdout, done.stderr) == ("One.\nTwo.\n", "")
    assert_conversed(provider.requests, kitchen)
