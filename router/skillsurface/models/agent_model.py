"""The user's own agent command as a chat model: one headless run for each reply, under the user's login."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from skillsurface.errors import SettingsError, did_you_mean
from skillsurface.models.agents import AGENTS, AgentError
from skillsurface.models.chat import DEFAULT_MAX_TOKENS, Message, Reply, Tool
from skillsurface.models.failures import FatalProviderError, TransientProviderError, error_for_agent
from skillsurface.models.text_tools import conversation_text, system_text, with_calls

T = TypeVar("T")

_HOOK_OFF = {"SKILLSURFACE_HOOK": "off"}  # for a managed hook, which no flag turns off
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")
_PLAIN_SYSTEM = "Answer the message."  # an empty one would bring back the agent's own
_SECONDS_TO_STOP = 5


class AgentModel:
    def __init__(self, spec: str, timeout: float) -> None:
        """`spec` is `claude` or `codex`, and may go on with `:MODEL`."""
        self._command, _, model = spec.partition(":")
        if self._command not in AGENTS:
            hint = did_you_mean(self._command, AGENTS)
            raise SettingsError(f"The model 'agent:{spec}' must be agent:claude or agent:codex.{hint}")
        self.name = f"agent:{spec}"
        program = shutil.which(self._command)
        # Windows looks in the working folder first, which may be a stranger's clone.
        if program is None or not os.path.isabs(program):
            raise SettingsError(
                f"{self.name} needs the `{self._command}` command on PATH. Install it, and log in."
            )
        self._agent, self._program, self._timeout = AGENTS[self._command], program, timeout
        self._model = [f"--model={model}"] if model else []

    def chat(
        self,
        system: str,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        *,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        require_tool: bool = False,
    ) -> Reply:
        """`max_tokens` is ignored: an agent sets its own limit, and makes its own retries."""
        switches, started = self._switches, time.perf_counter()
        instructions = system_text(system, tools, require_tool=require_tool).strip() or _PLAIN_SYSTEM
        message = self._agent.literal(conversation_text(messages).strip() or "(empty)")
        with Scratch(self._program, self._environment(), self._timeout) as scratch:
            arguments = [*switches, *self._model, *self._agent.instructed_by(scratch.file(instructions))]
            reply = self._understood(scratch, lambda: self._agent.read(scratch.run(arguments, message)))
        reply = replace(reply, seconds=time.perf_counter() - started)
        return with_calls(reply, len(messages)) if tools else reply

    @cached_property
    def _switches(self) -> list[str]:
        with Scratch(self._program, self._environment(), self._timeout) as scratch:
            return self._understood(scratch, lambda: self._agent.switches(scratch.run))

    def _environment(self) -> dict[str, str]:
        return {**os.environ, **self._agent.environment, **_HOOK_OFF}

    def _understood(self, scratch: "Scratch", read: Callable[[], T]) -> T:
        try:
            return read()
        except subprocess.TimeoutExpired:
            raise TransientProviderError(f"{self.name} did not answer within {self._timeout:g} s.") from None
        except OSError as error:
            raise FatalProviderError(f"{self.name} cannot be started ({error}).") from None
        except AgentError as error:
            raise error_for_agent(self._command, _redacted(str(error))) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            said = " ".join(_redacted(scratch.complaint).split())[-300:]
            raise FatalProviderError(
                f"{self.name} ended without an answer ({said or 'it printed nothing'}). "
                f"Check that `{self._command}` works by itself, and is up to date."
            ) from None


class Scratch:
    """An empty folder to run in, so that no project's settings or instructions apply."""

    def __init__(self, program: str, environment: dict[str, str], timeout: float) -> None:
        self._program, self._environment, self._timeout = program, environment, timeout
        self._temporary = tempfile.TemporaryDirectory(prefix="skillsurface-", ignore_cleanup_errors=True)
        self.folder = Path(self._temporary.name)
        self.complaint = ""

    def __enter__(self) -> "Scratch":
        return self

    def __exit__(self, *error: object) -> None:
        self._temporary.cleanup()

    def file(self, text: str) -> Path:
        path = self.folder / "system.txt"
        path.write_bytes(text.encode("utf-8", "replace"))
        return path

    def run(self, arguments: list[str], message: str = "") -> str:
        # Files, not pipes: a child that outlived the command would hold a pipe open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(
                [self._program, *arguments],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=errors,
                cwd=self.folder,
                env=self._environment,
            )
            try:
                process.communicate(message.encode("utf-8", "replace"), self._timeout)
            finally:
                _stop(process)
            output.seek(0)
            errors.seek(0)
            printed = output.read().decode("utf-8", "replace")
            self.complaint = errors.read().decode("utf-8", "replace") or printed
        return printed


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.terminate()  # which a launcher passes on to the program that it started
    try:
        process.wait(_SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        process.kill()


def _redacted(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_VARIABLE.search(name):
            text = text.replace(value, "[hidden]")
    return text
