"""The user's agent with its own instructions and skills, to see which skill it invokes. It can only read."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from skillsurface.models.agent_model import AgentModel, Scratch
from skillsurface.models.agents import codex_settings, events_in
from skillsurface.models.chat import Reply, ToolCall

_PROJECT_ROOTS = {"claude": ".claude/skills", "codex": ".agents/skills"}
_CLAUDE_SETTINGS = {"disableAllHooks": True, "disableSkillShellExecution": True}
_CODEX_READS = ("shell_tool", "unified_exec", "code_mode_host")
# `@path` would send that file; a word joiner before the sign stops it.
_MENTION = re.compile(r"(?<!\w)@(?=\S)")


@dataclass(frozen=True)
class Trial:
    """What holds for one run alone. The agent's own files are never written."""

    skills: Mapping[str, Path]
    """Each SKILL.md to add to the agent's own, by the name of the folder that it gets."""
    settings: Mapping[tuple[str, ...], object]
    max_turns: int


class AgentUnderTrial(AgentModel):
    def ask(self, message: str, trial: Trial) -> Reply:
        """The whole run as one reply, with every tool call that it made."""
        arguments = self._claude(trial) if self._command == "claude" else self._codex(trial)
        read = self._read_claude if self._command == "claude" else self._read_codex
        with Scratch(self._program, self._environment(), self._timeout) as scratch:

            def run() -> Reply:
                for name, file in trial.skills.items():
                    folder = scratch.folder / _PROJECT_ROOTS[self._command] / name
                    folder.mkdir(parents=True)
                    (folder / "SKILL.md").write_bytes(file.read_bytes())
                started = time.perf_counter()
                output = scratch.run([*arguments, *self._model], self._literal(message))
                return replace(read(output), seconds=time.perf_counter() - started)

            return self._understood(scratch, run)

    def _environment(self) -> dict[str, str]:
        """Claude Code's list of skills is an attachment, so those stay on."""
        return {k: v for k, v in super()._environment().items() if k not in self._agent.environment}

    def _literal(self, message: str) -> str:
        text = self._agent.literal(message)
        return _MENTION.sub("\u2060@", text) if self._command == "claude" else text

    def _claude(self, trial: Trial) -> list[str]:
        settings = _CLAUDE_SETTINGS | {key: value for (key,), value in trial.settings.items()}
        return [
            *("--print", "--verbose", "--output-format", "stream-json", "--max-turns", str(trial.max_turns)),
            *("--tools", "Skill,Read,Glob,Grep", "--allowedTools", "Skill", "--permission-mode", "dontAsk"),
            *("--strict-mcp-config", "--no-session-persistence", "--settings", json.dumps(settings)),
        ]

    def _codex(self, trial: Trial) -> list[str]:
        """Of two values for one setting, the later wins."""
        settings = [f"{'.'.join(keys)}={json.dumps(value)}" for keys, value in trial.settings.items()]
        settings += [f"features.{feature}=true" for feature in _CODEX_READS]
        return [*self._switches, *codex_settings(settings)]

    def _read_claude(self, output: str) -> Reply:
        events = events_in(output)
        [*_, result] = (event for event in events if event["type"] == "result")
        own = (e for e in events if e["type"] == "assistant" and not e.get("parent_tool_use_id"))
        uses = (part for event in own for part in event["message"]["content"] if part["type"] == "tool_use")
        calls = tuple(ToolCall(use["id"], use["name"], use["input"]) for use in uses)
        if is_cut := result["subtype"] == "error_max_turns":
            result |= {"is_error": False, "result": ""}
        reply = self._agent.read(json.dumps(result))
        return replace(reply, tool_calls=calls, stop="tool_use" if is_cut else reply.stop)

    def _read_codex(self, output: str) -> Reply:
        items = {event["item"]["id"]: event["item"] for event in events_in(output) if "item" in event}
        commands = (item for item in items.values() if item["type"] == "command_execution")
        calls = tuple(ToolCall(item["id"], "shell", {"command": item["command"]}) for item in commands)
        return replace(self._agent.read(output), tool_calls=calls)
