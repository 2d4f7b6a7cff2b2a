"""An agent's JSON or TOML settings, read and rewritten with nothing lost and the layout kept."""

import json
import re
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from skillsurface.errors import InputError
from skillsurface.hook.entries import Json, expect
from skillsurface.textfiles import decode

Document = MutableMapping[str, Any]


def parse(path: Path, data: bytes | None) -> Document:
    """Raises InputError for a file that could not be written back whole. Errors omit the path."""
    text, guessed = decode(data) if data else ("", None)
    if guessed:
        raise InputError("It is not UTF-8. Save it as UTF-8.")
    try:
        if path.suffix == ".toml":
            return tomlkit.parse(text)
        table: Json = json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise InputError(
            f"It is not valid JSON at {path.name}:{error.lineno} ({error.msg}). "
            "Comments and trailing commas would be lost, so remove any."
        ) from error
    except (TOMLKitError, ValueError, RecursionError) as error:
        raise InputError(f"It cannot be read: {error}.") from error
    expect(table, dict, "The file")
    return table


def render(document: Document, like: bytes | None) -> bytes:
    """With the indentation and line ends of the file as it was."""
    if isinstance(document, tomlkit.TOMLDocument):
        text = document.as_string()
    else:
        indent = re.search(r"^[ \t]+(?=\S)", decode(like).text if like else "", re.MULTILINE)
        text = json.dumps(document, ensure_ascii=False, indent=indent[0] if indent else 2) + "\n"
    if like and b"\r" in like:
        text = text.replace("\n", "\r\n")
    return text.encode("utf-8", "backslashreplace")  # which is JSON for a lone surrogate too


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    table: Json = {}
    for key, value in pairs:
        if key in table:
            raise InputError(f"It has the key {key!r} twice, and one would be lost. Merge the two.")
        table[key] = value
    return table
