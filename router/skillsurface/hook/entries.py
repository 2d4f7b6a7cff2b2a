"""The hook's entries in an agent's settings. Claude Code, Codex and Gemini CLI share their shape."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from skillsurface.errors import InputError
from skillsurface.hook.events import COMPACTED, GEMINI_PROMPT, PROMPT, SESSION_START, SUBAGENT_START
from skillsurface.hosts.config import Table, at
from skillsurface.settings import Agent

Json = dict[str, Any]
Entries = dict[str, Json]
"""A handler for each event."""

ROUTE = "/v1/hook"
_HOST_SECONDS = 30
_EVENTS = (PROMPT, GEMINI_PROMPT, SESSION_START, SUBAGENT_START, COMPACTED)
_CODEX_CONTEXT_TOKENS = 8_500
"""Room for every name and a prompt's picks, at 4 bytes to a token."""
_TOKEN_VARIABLE = "SKILLSURFACE_TOKEN"
_SHELL_OPERATOR = re.compile(r"[;&|<>]+")
_PLAIN_WORD = re.compile(r"[\w./:-]+")


def command_entries(
    agent: Agent, words: Sequence[str], *, trim: bool = False, windows: bool = os.name == "nt"
) -> Entries:
    """SessionStart wakes the resident process before the first prompt, and tells of compaction."""
    entry: Json = {"type": "command", **_command(agent, words, windows=windows), "timeout": _HOST_SECONDS}
    if agent == "gemini":
        return {GEMINI_PROMPT: entry | {"timeout": _HOST_SECONDS * 1000}}
    if agent == "claude":
        return dict.fromkeys((PROMPT, SESSION_START), entry)
    events = (PROMPT, SESSION_START, SUBAGENT_START) if trim else (PROMPT, SESSION_START)
    return dict.fromkeys(events, entry | {"additionalContextLimit": _CODEX_CONTEXT_TOKENS})


def http_entries(url: str, seconds: float, *, bodies: bool) -> Entries:
    """It names the variable that holds the token, and never the token."""
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url):
        raise InputError("--url takes the server's address alone, such as http://127.0.0.1:8000.")
    entry = {
        "type": "http",
        "url": url.rstrip("/").removesuffix(ROUTE) + ROUTE + ("?bodies=true" if bodies else ""),
        "headers": {"Authorization": f"Bearer ${_TOKEN_VARIABLE}"},
        "allowedEnvVars": [_TOKEN_VARIABLE],
        "timeout": seconds,
    }
    return {PROMPT: entry, COMPACTED: entry}  # SessionStart takes only commands


def with_entries(settings: object, entries: Entries) -> Json:
    """The settings with `entries` in place of our earlier ones. With none, those are only taken out."""
    settings = expect(settings, dict, "The file")
    before = expect(settings.get("hooks", {}), dict, "`hooks`")
    events = dict(before)
    for event in dict.fromkeys((*entries, *(event for event in _EVENTS if before.get(event)))):
        groups = _groups_with(expect(before.get(event, []), list, f"`hooks.{event}`"), entries.get(event))
        if groups:
            events[event] = groups
        else:
            del events[event]
    return dict(settings) if events == before else {**settings, "hooks": events}


def installed_handlers(settings: Table) -> list[Json]:
    """Those of ours that answer prompts."""
    none: list[Json] = []
    groups = at(settings, "hooks", PROMPT, default=none) + at(settings, "hooks", GEMINI_PROMPT, default=none)
    return [entry for group in groups for entry in at(group, "hooks", default=none) if _is_ours(entry)]


def missing_program(handler: Json) -> str | None:
    """One that is looked up by name is never missing, since the agent's PATH may not be ours."""
    program = _words(handler)[0]
    return program if os.path.isabs(program) and not os.path.exists(program) else None


def _groups_with(groups: Sequence[Any], ours: Json | None) -> list[Any]:
    """Ours keeps its place, since Codex trusts a hook by its position, and any keys that the user added."""
    result = []
    for group in groups:
        entries = group.get("hooks") if isinstance(group, dict) else None
        if not (isinstance(entries, list) and any(map(_is_ours, entries))):
            result.append(group)
            continue
        kept = []
        for entry in entries:
            if not _is_ours(entry):
                kept.append(entry)
            elif ours:
                is_alike = entry.get("type") == ours["type"]
                kept.append(
                    ours | {key: entry[key] for key in entry if is_alike and key not in (*ours, "args")}
                )
                ours = None
        if kept:
            result.append(group | {"hooks": kept})
    return [*result, {"hooks": [ours]}] if ours else result


def _is_ours(entry: object) -> bool:
    """A command of the user's own that merely calls ours, as in a pipeline, is not."""
    if not isinstance(entry, dict):
        return False
    try:
        if entry.get("type") == "http":
            return urlsplit(str(entry.get("url"))).path.endswith(ROUTE) and _TOKEN_VARIABLE in str(entry)
        words = _words(entry)
    except ValueError:
        return False
    if any(map(_SHELL_OPERATOR.fullmatch, words)):
        return False
    as_script = words[1:2] == ["hook"] and re.search(r"(^|[/\\])skillsurface(\.exe)?$", words[0])
    return bool(as_script) or words[1:5] == ["-P", "-m", "skillsurface", "hook"]


def _words(entry: Json) -> list[str]:
    if isinstance(entry.get("args"), list):
        return [str(word) for word in (entry.get("command"), *entry["args"])]
    lexer = shlex.shlex(str(entry.get("command")).removeprefix("& "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    return list(lexer)


def _command(agent: Agent, words: Sequence[str], *, windows: bool) -> Json:
    """Words that need no quoting read alike in every shell. Claude Code can also do without a shell."""
    portable = [word.replace("\\", "/") for word in words] if windows else words
    if all(map(_PLAIN_WORD.fullmatch, portable)):
        return {"command": " ".join(portable)}
    if agent == "claude":
        return {"command": words[0], "args": list(words[1:])}
    if not windows:
        return {"command": shlex.join(words)}
    command = " ".join(map(_quoted_for_windows, portable))
    return {"command": f"& {command}" if command.startswith('"') else command}  # PowerShell's call operator


def _quoted_for_windows(word: str) -> str:
    if re.search(r'["$`%]', word):
        raise InputError(f"{word} cannot be quoted for every Windows shell. Rename it.")
    return word if _PLAIN_WORD.fullmatch(word) else f'"{word}"'


def expect(value: object, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"{what} must hold a JSON {'object' if kind is dict else 'array'}.")
    return value
