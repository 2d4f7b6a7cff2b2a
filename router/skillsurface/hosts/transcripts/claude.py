"""Claude Code's: `projects/FOLDER/SESSION.jsonl`, with its subagents' in `SESSION/subagents/`."""

import re
from collections.abc import Iterator
from pathlib import Path

from skillsurface.hosts.config import Table, at, texts_at
from skillsurface.hosts.transcripts.conversation import (
    Conversation,
    Turn,
    oldest_first,
    parts_at,
    skill_file,
    text_at,
)

_COMMAND = re.compile(r"<command-name>/?([^<]*)</command-name>")
_NOT_TYPED = re.compile(
    r"<(?:task-notification|system-reminder|local-command-\w+|bash-\w+|ide_\w+|teammate-message)[ >]"
    r"|\[Request interrupted"
)


def read(projects: Path) -> Iterator[Conversation]:
    for path in oldest_first(projects.glob("*/*.jsonl")):
        conversation = Conversation(path.stem)
        by_prompt: dict[str, Turn] = {}
        for record in conversation.records(path):
            conversation.folder = conversation.folder or text_at(record, "cwd")
            if turn := _typed(record):
                conversation.turns.append(turn)
                by_prompt[text_at(record, "promptId")] = turn
            elif record.get("type") in ("user", "assistant", "attachment"):
                _note(record, conversation.turn)
        for subagent in oldest_first(path.with_suffix("").glob("subagents/**/agent-*.jsonl")):
            turn = None
            for record in conversation.records(subagent):
                turn = turn or by_prompt.get(text_at(record, "promptId")) or conversation.turn
                _note(record, turn)
        yield conversation


def _typed(record: Table) -> Turn | None:
    if record.get("type") != "user" or any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary"))):
        return None
    parts = parts_at(record, "message", "content")
    texts = [text for part in parts if (text := text_at(part, "text").strip()) and not _NOT_TYPED.match(text)]
    if not texts or any(part.get("type") == "tool_result" for part in parts):
        return None
    turn = Turn("\n".join(texts), text_at(record, "timestamp"), text_at(record, "uuid"))
    if turn.prompt.startswith("<command-") and (command := _COMMAND.search(turn.prompt)):
        turn.invoked.append(command[1])
        turn.prompt = turn.prompt.partition("<command-args>")[2].rpartition("</command-args>")[0].strip()
    return turn


def _note(record: Table, turn: Turn) -> None:
    if text_at(record, "attachment", "type") == "hook_additional_context":
        turn.added += texts_at(record, "attachment", "content")
    for part in parts_at(record, "message", "content"):
        if part.get("type") == "tool_use":
            read = skill_file(text_at(part, "input", "file_path")) if part.get("name") == "Read" else ""
            if skill := text_at(part, "input", "skill").lstrip("/") if part.get("name") == "Skill" else read:
                turn.loaded[text_at(part, "id") or skill] = skill
        elif part.get("is_error") or not at(record, "toolUseResult", "success", default=True):
            turn.loaded.pop(text_at(part, "tool_use_id"), None)
