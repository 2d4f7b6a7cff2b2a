"""OpenCode's: an SQLite database of sessions, their messages, and those messages' parts."""

import contextlib
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from skillsurface.hosts.config import Table
from skillsurface.hosts.transcripts.conversation import Conversation, Turn, skill_file, text_at

_SESSIONS = "SELECT id, directory, parent_id FROM session ORDER BY time_created"
_PARTS = """
    SELECT message.id, message.time_created, message.data, part.data
    FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""
# What a skill's command expands to: its body, these two lines, and then the user's own words.
_EXPANDED = re.compile(r"^Base directory for this skill: (.+)\n.*\n*", re.MULTILINE)


def read(database: Path) -> Iterator[Conversation]:
    import sqlite3  # every command imports this module

    if not database.is_file():
        return
    try:
        with contextlib.closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
            connection.text_factory = lambda data: data.decode("utf-8", "replace")
            for session, folder, parent in connection.execute(_SESSIONS).fetchall():
                conversation = Conversation(str(session), str(folder))
                for key, created, message, data in connection.execute(_PARTS, (session,)):
                    part = conversation.parse(data)
                    if part.get("type") == "tool":
                        _note_call(part, conversation.turn)
                    elif not parent and text_at(conversation.parse(message), "role") == "user":
                        _note_text(part, conversation, str(key), created)
                yield conversation
    except sqlite3.Error:
        yield Conversation(database.name, damaged=1)


def _note_call(part: Table, turn: Turn) -> None:
    read = skill_file(text_at(part, "state", "input", "filePath")) if part.get("tool") == "read" else ""
    skill = text_at(part, "state", "input", "name") if part.get("tool") == "skill" else read
    if skill and text_at(part, "state", "status") == "completed":
        turn.loaded[text_at(part, "callID") or skill] = skill


def _note_text(part: Table, conversation: Conversation, key: str, created: int) -> None:
    text = text_at(part, "text").strip()
    if not text or part.get("synthetic") or (conversation.turns and conversation.turn.key == key):
        return
    turn = Turn(text, key=key)
    with contextlib.suppress(ValueError, TypeError, OverflowError, OSError):
        turn.time = datetime.fromtimestamp(created / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    if expanded := _EXPANDED.search(text):
        turn.invoked.append(f"{expanded[1]}/SKILL.md")
        turn.prompt = text[expanded.end() :]
    if len(turn.prompt) > 1 and turn.prompt[0] == turn.prompt[-1] == '"':  # `opencode run` adds these
        turn.prompt = turn.prompt[1:-1]
    conversation.turns.append(turn)
