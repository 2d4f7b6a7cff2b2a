"""The hook's entry in a host's settings. Claude Code's settings.json and Codex's hooks.json share a shape."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from skillsurface.errors import InputError
from skillsurface.hook.advice import EVENT
from skillsurface.textfiles import read_bytes, read_text, replacing

Agent = Literal["claude", "codex"]
Json = dict[str, Any]

ROUTE = "/v1/hook"
HOST_SECONDS = 30
_MAX_FILE_BYTES = 8 * 2**20
_TOKEN_VARIABLE = "SKILLSURFACE_TOKEN"
_PLACES: dict[Agent, tuple[str, str, str]] = {
    "claude": ("CLAUDE_CONFIG_DIR", "~/.claude", "settings.json"),
    "codex": ("CODEX_HOME", "~/.codex", "hooks.json"),
}
_SHELL_OPERATOR = re.compile(r"[;&|<>]+")


def user_file(agent: Agent) -> Path:
    variable, folder, name = _PLACES[agent]
    return Path(os.environ.get(variable) or folder, name).expanduser()


def command_handler(words: Sequence[str], *, windows: bool = os.name == "nt") -> Json:
    """Both hosts pass the command to a shell."""
    command = " ".join(map(_quoted_for_windows, words)) if windows else shlex.join(words)
    return {"type": "command", "command": command, "timeout": HOST_SECONDS}


def http_handler(url: str, seconds: float, *, bodies: bool) -> Json:
    """It names the variable that holds the token, and never the token."""
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url):
        raise InputError("--url takes the server's address alone, such as http://127.0.0.1:8000.")
    return {
        "type": "http",
        "url": url.rstrip("/").removesuffix(ROUTE) + ROUTE + ("?bodies=true" if bodies else ""),
        "headers": {"Authorization": f"Bearer ${_TOKEN_VARIABLE}"},
        "allowedEnvVars": [_TOKEN_VARIABLE],
        "timeout": seconds,
    }


def merged(settings: object, handler: Json | None) -> Json:
    """The settings with `handler` in place of our earlier entry, if any. None only takes that entry out."""
    settings = _expect(settings, dict, "The file")
    events = _expect(settings.get("hooks", {}), dict, "`hooks`")
    groups, placed = [], handler is None
    for group in _expect(events.get(EVENT, []), list, f"`hooks.{EVENT}`"):
        entries = group.get("hooks") if isinstance(group, dict) else None
        if not (isinstance(entries, list) and any(map(_is_ours, entries))):
            groups.append(group)
            continue
        kept = []
        for entry in entries:
            if not _is_ours(entry):
                kept.append(entry)
            elif handler and not placed:
                kept.append(entry | handler if entry.get("type") == handler["type"] else handler)
                placed = True
        if kept:
            groups.append(group | {"hooks": kept})
    if not placed:
        groups.append({"hooks": [handler]})
    if groups == events.get(EVENT, []):
        return dict(settings)
    events = events | {EVENT: groups} if groups else {key: events[key] for key in events if key != EVENT}
    return {**settings, "hooks": events}


def update_file(path: Path, handler: Json | None) -> bool:
    """Whether it changed. A file that cannot be kept in full is refused and left as it is."""
    path = Path(os.path.realpath(path))  # dotfile managers make it a link, which must stay one
    text, guessed = read_text(path, _MAX_FILE_BYTES) if path.exists() else ("", None)
    try:
        if guessed:
            raise InputError("It is not UTF-8. Save it as UTF-8.")
        before = json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
        after = merged(before, handler)
    except json.JSONDecodeError as error:
        problem = f"It is not valid JSON ({error.msg}); comments and trailing commas are not allowed."
        raise InputError(f"{path}:{error.lineno} was left as it is. {problem}") from error
    except (InputError, ValueError, RecursionError) as error:
        raise InputError(f"{path} was left as it is. {error}") from error
    if after == before:
        return False
    indent = re.search(r"^[ \t]+(?=\S)", text, re.MULTILINE)
    output = json.dumps(after, ensure_ascii=False, indent=indent[0] if indent else 2) + "\n"
    if text and b"\r" in read_bytes(path, _MAX_FILE_BYTES):
        output = output.replace("\n", "\r\n")
    with replacing(path) as file:
        file.write(output.encode("utf-8", "backslashreplace"))  # which is JSON for a lone surrogate too
    return True


def _is_ours(entry: object) -> bool:
    """A command of the user's own that merely calls ours, as in a pipeline, is not."""
    if not isinstance(entry, dict):
        return False
    try:
        if entry.get("type") == "http":
            return urlsplit(str(entry.get("url"))).path.endswith(ROUTE) and _TOKEN_VARIABLE in str(entry)
        lexer = shlex.shlex(str(entry.get("command")), posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
        words = list(lexer)
    except ValueError:
        return False
    if any(map(_SHELL_OPERATOR.fullmatch, words)):
        return False
    as_script = words[1:2] == ["hook"] and re.search(r"(^|[/\\])skillsurface(\.exe)?$", words[0])
    return bool(as_script) or words[1:5] == ["-P", "-m", "skillsurface", "hook"]


def _quoted_for_windows(word: str) -> str:
    """In the one form that Git Bash and cmd.exe read alike."""
    if re.search(r'["$`%]', word):
        raise InputError(f"{word} cannot be quoted for every Windows shell. Rename it, or use --url.")
    word = word.replace("\\", "/")
    return word if re.fullmatch(r"[\w./:-]+", word) else f'"{word}"'


def _expect(value: object, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"{what} must hold a JSON {'object' if kind is dict else 'array'}.")
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    table: Json = {}
    for key, value in pairs:
        if key in table:
            raise InputError(f"It has the key {key!r} twice, and one would be lost. Merge the two.")
        table[key] = value
    return table
