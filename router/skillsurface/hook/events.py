"""What an agent tells its hooks, and the shape of what it takes back."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillsurface.errors import InputError, TooLargeError
from skillsurface.settings import Agent

PROMPT = "UserPromptSubmit"
GEMINI_PROMPT = "BeforeAgent"
SESSION_START = "SessionStart"
SUBAGENT_START = "SubagentStart"
COMPACTED = "PostCompact"

_STAGES = (SESSION_START, SUBAGENT_START, COMPACTED, "PreCompact")
_MAX_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Event:
    name: str = PROMPT
    prompt: str | None = None
    """None for the events that mark a stage of the conversation."""
    session: str | None = None
    folder: Path | None = None
    forgot: bool = False
    """Whether the conversation has just lost what hooks added to it."""
    sender: Agent = "claude"
    """Told by the event's shape. It matters for hooks with fixed roots, which do not name their agent."""
    from_agent: bool = False
    """Whether it has the marks of a real agent, rather than of someone trying the command."""

    @classmethod
    def of(cls, fields: object) -> "Event":
        fields = fields if isinstance(fields, Mapping) else {}
        texts = {key: value for key, value in fields.items() if isinstance(value, str)}
        name = texts.get("hook_event_name", PROMPT)
        if name not in _STAGES and "prompt" not in texts:
            raise InputError("It takes a JSON object on stdin, with text for `prompt`.")
        return cls(
            name if name in (*_STAGES, GEMINI_PROMPT) else PROMPT,
            None if name in _STAGES else texts["prompt"],
            texts.get("session_id"),
            Path(texts["cwd"]) if texts.get("cwd") else None,
            name.endswith("Compact") or texts.get("source") in ("compact", "clear"),
            "gemini" if name == GEMINI_PROMPT else "codex" if "turn_id" in texts else "claude",
            "transcript_path" in fields,
        )

    @property
    def takes_context(self) -> bool:
        return not self.name.endswith("Compact")

    def answer(self, context: str) -> dict[str, Any]:
        """Codex rejects any other key."""
        output = {"hookEventName": self.name, "additionalContext": context}
        return {"hookSpecificOutput": output} if context else {}


def read_event(reader: io.BufferedReader) -> Event:
    """Returns as soon as the JSON is whole, whether or not the stream then ends."""
    data = bytearray()
    while chunk := reader.read1(2**20):
        data += chunk
        if len(data) > _MAX_BYTES:
            raise TooLargeError(f"The event is over the limit of {_MAX_BYTES >> 20} MB.")
        if chunk.rstrip(b" \t\r\n\0").endswith(b"}") and (fields := _parsed(data)) is not None:
            return Event.of(fields)
    return Event.of(_parsed(data))


def _parsed(data: bytearray) -> object:
    try:
        return json.loads(data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, RecursionError):
        return None
