"""Codex's: `sessions/YYYY/MM/DD/rollout-*.jsonl`. Its model uses a skill by reading the file."""

import re
from collections.abc import Iterator
from pathlib import Path

from skillsurface.hosts.config import Table, at, texts_at
from skillsurface.hosts.transcripts.conversation import Conversation, Turn, oldest_first, parts_at, text_at

_SKILL = re.compile(r"<skill>\s*<name>(.*?)</name>")
_NOT_TYPED = re.compile(r"<[a-z]+_[a-z_]+[ >]|</?image\b|# AGENTS\.md instructions")
_READING = re.compile(r"(?:\b|(?<=\\n))(?:cat|sed|head|tail|nl|less|bat|type|Get-Content|read_file)\b")
_FILE = re.compile(r"""[^\s"'`;|&<>()=,]{1,1000}[/\\]SKILL\.md\Z""")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_LONGEST_PATH = 1010


def read(sessions: Path) -> Iterator[Conversation]:
    folders = (sessions, sessions.with_name("archived_sessions"))
    for path in oldest_first(file for folder in folders for file in folder.glob("**/rollout-*.jsonl")):
        conversation, is_subagent = Conversation(path.stem), False
        for record in conversation.records(path):
            item: Table = at(record, "payload", default={})
            if record.get("type") == "session_meta" and not conversation.turns:
                conversation.id, conversation.folder = text_at(item, "id") or path.stem, text_at(item, "cwd")
                is_subagent = "subagent" in at(item, "source", default={})
            elif record.get("type") == "response_item" and item.get("type") in _CALLS:
                call = text_at(item, "call_id")
                conversation.turn.loaded |= {call + file: file for file in files_read(item)}
            elif record.get("type") == "response_item":
                _note_message(conversation, item, text_at(record, "timestamp"))
        for turn in conversation.turns if is_subagent else ():
            turn.prompt = ""
        yield conversation


def _note_message(conversation: Conversation, item: Table, time: str) -> None:
    texts = [text for part in parts_at(item, "content") if (text := text_at(part, "text").strip())]
    if item.get("role") == "developer" and conversation.turns:
        conversation.turn.added += texts
    if item.get("role") != "user" or not texts:
        return
    kinds = texts_at(item, "internal_chat_message_metadata_passthrough", "content_item_kinds")
    if skill := _SKILL.match(texts[0]):
        turn = conversation.turn
        turn.invoked.append(skill[1])
        turn.prompt = re.sub(rf"\${re.escape(skill[1])}(?![\w:-]) ?", "", turn.prompt).strip()
    elif (not kinds or "user.text" in kinds) and (typed := [t for t in texts if not _NOT_TYPED.match(t)]):
        conversation.turns.append(Turn("\n".join(typed), time, text_at(item, "id")))


def files_read(call: Table) -> Iterator[str]:
    """From a shell command, which may itself lie in JSON or in a script."""
    command = (
        text_at(call, "arguments") or text_at(call, "input") or " ".join(texts_at(call, "action", "command"))
    )
    if (
        "SKILL.md" in command
        and "*** Begin Patch" not in command
        and _READING.search(f"{call.get('name')} {command}")
    ):
        for name in re.finditer(r"SKILL\.md", command):
            start = max(0, name.end() - _LONGEST_PATH)
            file = _FILE.search(command, start, name.end())
            if file and not command[start : file.start()].rstrip(" \\\"'").endswith(">"):
                yield re.sub(r"\\+", "/", file[0])
