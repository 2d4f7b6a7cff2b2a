"""Read an agent's own settings, in which any value may be missing or of the wrong type."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from skillsurface.errors import InputError
from skillsurface.textfiles import decode, read_bytes

Table = Mapping[str, Any]
T = TypeVar("T")

_MAX_BYTES = 32 * 2**20
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")


def read_table(path: Path) -> Table:
    """TOML, or JSON that may have comments. Empty if there is no such file. Errors omit the path."""
    if not os.path.isfile(path):
        return {}
    data = read_bytes(path, _MAX_BYTES)
    text = decode(data, json.detect_encoding(data)).text
    try:
        if path.suffix == ".toml":
            import tomllib

            return tomllib.loads(text)
        table = json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)).strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"it is not valid {'TOML' if path.suffix == '.toml' else 'JSON'} ({error})"
        ) from error
    if not isinstance(table, dict):
        raise InputError("it does not hold a JSON object")
    return table


def at(table: object, *keys: str, default: T) -> T:
    """The value under these keys, if it is of the default's type."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, type(default)) else default


def number_at(table: object, *keys: str) -> float | None:
    """The value under these keys, if it is a number above 0."""
    value: object = at(table, *keys, default=object())
    return value if isinstance(value, int | float) and 0 < value < 2**53 else None


def texts_at(table: object, *keys: str) -> list[str]:
    """One text or a list of them."""
    value: object = at(table, *keys, default=object())
    values = value if isinstance(value, list) else [value]
    return [text for text in values if isinstance(text, str) and text and "\0" not in text]


def nested(keys: Sequence[str], value: object) -> Table:
    """A table with only this value, under these keys."""
    return {keys[0]: nested(keys[1:], value) if keys[1:] else value}


def merged(weaker: Table, stronger: Table) -> Table:
    """Tables merge and lists add up, as they do between an agent's settings files."""
    result = dict(weaker)
    for key, value in stronger.items():
        old = result.get(key)
        if isinstance(old, dict) and isinstance(value, dict):
            result[key] = merged(old, value)
        elif isinstance(old, list) and isinstance(value, list):
            result[key] = old + value
        else:
            result[key] = value
    return result


def paths_inside(folder: Path, relatives: list[str]) -> list[Path]:
    """A plugin's manifest may only name its own files."""
    paths = (Path(os.path.normpath(folder / relative)) for relative in relatives)
    return [path for path in paths if path.is_relative_to(folder)]
