"""How to run each coding agent as a plain model: what to switch off, and how to read what it prints."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

from skillsurface.models.chat import Reply, Stop
from skillsurface.models.openai_api import usage
from skillsurface.models.usage import Usage

Run = Callable[[list[str]], str]
"""Runs the agent with these arguments, and returns its output."""


class AgentError(Exception):
    """The agent ran, and reported this failure."""


class Agent(Protocol):
    environment: Mapping[str, str]

    def switches(self, run: Run) -> list[str]:
        """The arguments for one headless answer, with no tools, hooks, skills or saved transcript."""

    def instructed_by(self, file: Path) -> list[str]:
        """The arguments that make a file the system prompt."""

    def literal(self, text: str) -> str:
        """A message that the agent passes on without acting on any of it."""

    def read(self, output: str) -> Reply:
        """Raises AgentError, or what `json` and a missing key do."""


class ClaudeCode:
    environment: Mapping[str, str] = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}  # or `@path` sends that file
    _STOPS: Mapping[str, Stop] = {"max_tokens": "truncated", "refusal": "refusal"}

    def switches(self, run: Run) -> list[str]:
        # Not --bare, which would ignore a subscription's login.
        off = ["--safe-mode", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence"]
        return ["--print", "--tools", "", *off, "--output-format", "json"]

    def instructed_by(self, file: Path) -> list[str]:
        return ["--system-prompt-file", str(file)]

    def literal(self, text: str) -> str:
        return f"Message: {text}" if text.lstrip().startswith("/") else text

    def read(self, output: str) -> Reply:
        printed = json.loads(output)
        result = printed[-1] if isinstance(printed, list) else printed  # `verbose` prints every event
        stop = self._STOPS.get(result.get("stop_reason"), "end")
        if result["is_error"] and stop != "refusal":
            raise AgentError(result.get("result") or result.get("errors") or result["subtype"])
        keys = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return Reply(result["result"], stop=stop, usage=Usage(*(result["usage"].get(k) or 0 for k in keys)))


class Codex:
    environment: Mapping[str, str] = {}
    _FEATURES = (
        "hooks shell_tool unified_exec shell_snapshot code_mode_host apps plugins browser_use computer_use "
        "image_generation view_image multi_agent goals sleep_tool memories unbounded_connection_retries"
    )
    _SETTINGS = (
        "approval_policy=never",
        "web_search=disabled",
        "agents.enabled=false",
        "notify=[]",
        "skills.include_instructions=false",
        "include_permissions_instructions=false",
        "include_environment_context=false",
    )
    _JOINED = "$\u2060"  # `$name` would bring in that skill; a word joiner after the sign stops it

    def switches(self, run: Run) -> list[str]:
        # Unlike --disable, a setting is accepted by a version that lacks the feature.
        settings = [*(f"features.{name}=false" for name in self._FEATURES.split()), *self._SETTINGS]
        # MCP servers go off only by name. Ignoring the user's whole configuration would lose their provider.
        servers = json.loads(run([*codex_settings(settings), "mcp", "list", "--json"]))
        off = ",".join(f"'{server['name']}'={{enabled=false}}" for server in servers)  # a name may hold dots
        settings.append(f"mcp_servers={{{off}}}")
        headless = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"]
        return [*headless, *codex_settings(settings)]

    def instructed_by(self, file: Path) -> list[str]:
        return codex_settings([f"model_instructions_file={file}"])

    def literal(self, text: str) -> str:
        return re.sub(r"\$(?=\w)", self._JOINED, text)

    def read(self, output: str) -> Reply:
        events = events_in(output)
        if events[-1]["type"] == "turn.failed":
            raise AgentError(events[-1]["error"]["message"])
        items = [event["item"] for event in events if event["type"] == "item.completed"]
        texts = ["", *(item["text"] for item in items if item["type"] == "agent_message")]
        used = events[-1]["usage"]
        tokens = usage(
            used["input_tokens"], used["output_tokens"], {"cached_tokens": used.get("cached_input_tokens")}
        )
        return Reply(texts[-1].replace(self._JOINED, "$"), usage=tokens)


def codex_settings(settings: list[str]) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


def events_in(output: str) -> list[Any]:
    return [json.loads(line) for line in output.split("\n") if line.startswith("{")]


AGENTS: Mapping[str, Agent] = {"claude": ClaudeCode(), "codex": Codex()}
