"""The installed hook in the real agents, judged by the requests that they send to a scripted model."""

import json
import sys

import pytest

from support.folders import KITCHEN, write_file, write_kitchen, write_skill
from support.hosts import Sandbox
from support.hosts_hook import PATIENT, WINE
from support.provider import call

KNIFE = "Sharpen my dull kitchen knife"
TEA = "How long should I steep green tea?"
BRINE = "How much salt goes into a brine for pickles?"


def picks(request):
    return [line[4:] for line in request.text.splitlines() if line[:4] == "### " and line[4:].islower()]


def marketplace(folder):
    plugin = folder / "tools"
    write_skill(plugin / "skills", "whetstone", "Sharpens a dull kitchen knife.", "Hold it at 15 degrees.")
    write_file(plugin / ".claude-plugin/plugin.json", '{"name": "tools", "version": "1.0.0"}')
    index = {"name": "shop", "owner": {"name": "shop"}, "plugins": [{"name": "tools", "source": "./tools"}]}
    write_file(folder / ".claude-plugin/marketplace.json", json.dumps(index))
    return folder


@pytest.fixture
def second(tmp_path):
    write_skill(tmp_path / "second/.claude/skills", "tea-timer", "Says how long to steep green tea.")
    write_skill(tmp_path / "second/.agents/skills", "tea-timer", "Says how long to steep green tea.")
    return tmp_path / "second"


def test_claude_code(tmp_path, second):
    with Sandbox(tmp_path, "claude") as box:
        write_kitchen(box.home / ".claude/skills")
        write_file(box.home / ".claude/settings.json", '{"skillOverrides": {"brine-ratio": "off"}}')
        box.run("claude", "plugin", "marketplace", "add", marketplace(tmp_path / "shop"))
        box.run("claude", "plugin", "install", "tools@shop")
        untouched = (box.home / ".claude/settings.json").read_bytes()
        box.skillsurface("install-hook", "claude", "--write", "--trim", *PATIENT)

        asked, loaded = box.ask("claude", KNIFE, call("Skill", skill="tools:whetstone"))
        assert picks(asked) == ["tools:whetstone"]
        assert 'Load: Skill(skill="tools:whetstone")' in asked.text
        assert "Hold it at 15 degrees." in loaded.text
        assert "- proof-timer\n" in asked.text
        assert KITCHEN["proof-timer"][0] not in asked.text

        assert picks(box.ask("claude", KNIFE, resume=True)[-1]) == ["tools:whetstone"]
        box.ask("claude", "/compact", resume=True)
        assert picks(box.ask("claude", "Thanks", resume=True)[-1]) == []
        assert picks(box.ask("claude", KNIFE, resume=True)[-1]) == ["tools:whetstone"]

        assert picks(box.ask("claude", TEA, cwd=second)[-1]) == ["tea-timer"]
        assert "tea-timer" not in box.ask("claude", TEA)[-1].text
        assert "brine-ratio" not in box.ask("claude", BRINE)[-1].text
        [invoked] = box.ask("claude", f"/proof-timer {WINE}")
        assert (picks(invoked), KITCHEN["proof-timer"][1] in invoked.text) == ([], True)

        box.skillsurface("install-hook", "claude", "--remove")
        assert (box.home / ".claude/settings.json").read_bytes() == untouched
        [plain] = box.ask("claude", WINE)
        assert (picks(plain), KITCHEN["proof-timer"][0] in plain.text) == ([], True)


def test_claude_code_runs_the_form_with_no_shell_and_keeps_our_search_tool_loaded(tmp_path, kitchen):
    with Sandbox(tmp_path, "claude") as box:
        box.skillsurface("install-hook", "claude", "--write", "--skills", kitchen, *PATIENT)
        assert '"args"' in (box.home / ".claude/settings.json").read_text()
        server = {"command": sys.executable, "args": ["-m", "skillsurface", "mcp", "--skills", str(kitchen)]}
        config = write_file(tmp_path / "mcp.json", json.dumps({"mcpServers": {"skills": server}}))
        [request] = box.ask("claude", WINE, flags=["--mcp-config", config])
        assert picks(request) == ["wine-pairing"]
        loaded = {tool["name"] for tool in request.body["tools"] if not tool.get("defer_loading")}
        assert "mcp__skills__search_skills" in loaded


def test_codex(tmp_path, second):
    with Sandbox(tmp_path, "codex") as box:
        root, config = write_kitchen(box.home / ".agents/skills"), box.home / ".codex/config.toml"
        off = f'\n[[skills.config]]\npath = "{root}/brine-ratio/SKILL.md"\nenabled = false\n'
        config.write_text(config.read_text() + off)
        box.run("codex", "plugin", "marketplace", "add", marketplace(tmp_path / "shop"))
        box.run("codex", "plugin", "add", "tools@shop")
        untouched = config.read_bytes()
        box.skillsurface("install-hook", "codex", "--write", "--trim", *PATIENT)

        box.run("codex", "exec", "--skip-git-repo-check", KNIFE)  # the hook is not trusted yet
        assert "proof-timer" not in box.api.requests[-1].text

        [asked] = box.ask("codex", KNIFE)
        assert picks(asked) == ["tools:whetstone"]
        assert "<skills_instructions>" not in asked.text
        assert f"In {root}: proof-timer shopping-list wine-pairing\n" in asked.text
        assert "skill-creator" in asked.text
        [again] = box.ask("codex", KNIFE, resume=True)
        assert (picks(again), again.text.count("proof-timer")) == (["tools:whetstone"], 1)
        compacting = ["-c", "model_auto_compact_token_limit=5"]
        *_, compacted = box.ask("codex", KNIFE, resume=True, flags=compacting)
        assert (picks(compacted), compacted.text.count("proof-timer")) == (["tools:whetstone"], 1)

        assert picks(box.ask("codex", TEA, cwd=second)[-1]) == ["tea-timer"]
        assert "tea-timer" not in box.ask("codex", TEA)[-1].text
        assert "brine-ratio" not in box.ask("codex", BRINE)[-1].text
        [invoked] = box.ask("codex", f"$proof-timer {WINE}")
        assert (picks(invoked), KITCHEN["proof-timer"][1] in invoked.text) == ([], True)

        def delegate(request):
            steps = [
                call("collaboration.spawn_agent", task_name="help", message="Go", fork_turns="none"),
                call("collaboration.wait_agent"),
            ]
            done = sum(item.get("type") == "function_call" for item in request.body["input"])
            return steps[done] if "Delegate it" in request.text and done < len(steps) else "Done."

        box.api.respond = delegate
        [subagent] = [each for each in box.ask("codex", "Delegate it") if "Delegate it" not in each.text]
        assert "proof-timer" in subagent.text

        box.skillsurface("install-hook", "codex", "--remove")
        assert (config.read_bytes(), config.with_name("hooks.json").exists()) == (untouched, False)
        [plain] = box.ask("codex", WINE)
        assert (picks(plain), "<skills_instructions>" in plain.text) == ([], True)


def test_gemini_cli(tmp_path):
    with Sandbox(tmp_path, "gemini") as box:
        write_kitchen(box.home / ".gemini/skills")
        box.skillsurface("install-hook", "gemini", "--write", *PATIENT)
        assert 'Load: activate_skill(name="wine-pairing")' in box.ask("gemini", WINE)[-1].text
