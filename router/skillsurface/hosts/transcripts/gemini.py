"""Gemini CLI's: `tmp/PROJECT/chats/*.jsonl`, where a message is written again whenever it changes."""

import contextlib
import html
import re
from collections.abc import Iterator
from pathlib import Path

from skillsurface.hosts.config import Table
from skillsurface.hosts.transcripts.conversation import (
    Conversation,
    Turn,
    oldest_first,
    parts_at,
    skill_file,
    text_at,
)

_COMMAND = re.compile(r"/([^\s/]+)(?:\s+|\Z)")


def read(projects: Path) -> Iterator[Conversation]:
    for path in oldest_first(projects.glob("*/chats/**/*.jsonl")):
        conversation, is_subagent = Conversation(path.stem), False
        project = projects / path.relative_to(projects).parts[0]
        with contextlib.suppress(OSError, ValueError):
            conversation.folder = (project / ".project_root").read_text("utf-8").strip()
        for record in conversation.records(path):
            conversation.id = text_at(record, "sessionId") or conversation.id
            is_subagent |= record.get("kind") == "subagent"
            if record.get("type") == "user" and not is_subagent and (turn := _typed(record)):
                conversation.turns.append(turn)
            for call in parts_at(record, "toolCalls"):
                if call.get("status") == "success" and (skill := _skill_of(call)):
                    conversation.turn.loaded[text_at(call, "id") or skill] = skill
        yield conversation


def _typed(record: Table) -> Turn | None:
    turn, typed = Turn(time=text_at(record, "timestamp"), key=text_at(record, "id")), []
    for text in filter(None, (text_at(part, "text").strip() for part in parts_at(record, "content"))):
        if text.startswith("<hook_context>"):
            turn.added.append(
                html.unescape(text.removeprefix("<hook_context>").removesuffix("</hook_context>"))
            )
        elif not text.startswith(("<session_context>", "<state_snapshot>")):
            typed.append(text)
    turn.prompt = "\n".join(typed)
    if command := _COMMAND.match(turn.prompt):
        turn.invoked.append(command[1])
        turn.prompt = turn.prompt[command.end() :]
    return turn if typed else None


def _skill_of(call: Table) -> str:
    if call.get("name") == "read_file":
        return skill_file(text_at(call, "args", "file_path"))
    return text_at(call, "args", "name") if call.get("name") == "activate_skill" else ""
