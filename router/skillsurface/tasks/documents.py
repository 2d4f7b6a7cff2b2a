"""Rows, with their line numbers, from JSON Lines, JSON and YAML."""

import json
import re
from collections.abc import Iterator
from typing import Any

from skillsurface.errors import InputError
from skillsurface.tasks.rows import Row, field_of, plain_name

_LIST_KEYS = ("tasks", "examples", "evals", "queries", "tests")  # what a document may wrap its tasks in
_GAP = re.compile(r"(?:[\s,\x1e]+|(?:#|//)[^\n]*)*")
_ONE_LINE_TASK = re.compile(rf"""\{{(?![^\n]*"(?:{"|".join(_LIST_KEYS)})")[ \t]*\S""")


def json_rows(text: str) -> Iterator[Row]:
    """Objects one after another, or in a list, bare or wrapped."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)
    position, line = _past_gap(text, 0), 1
    counted = 0

    def line_at(index: int) -> int:
        nonlocal counted, line
        line, counted = line + text.count("\n", counted, index), index
        return line

    while position < len(text):
        value, end = _decode(decoder, text, position, line_at(position))
        key = _list_key(value)
        if key is None and not isinstance(value, list):
            yield Row(line, value)
        else:
            opening = re.compile(rf'"{re.escape(key)}"\s*:\s*\[' if key else r"\[").search(text, position)
            position = opening.end() if opening else position
            for item in value[key] if key else value:
                position = _past_gap(text, position)
                yield Row(line_at(position), item, _subject(value))
                position = decoder.raw_decode(text, position)[1] if opening else position
        position = _past_gap(text, end)


def _past_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _decode(decoder: json.JSONDecoder, text: str, position: int, line: int) -> tuple[Any, int]:
    try:
        return decoder.raw_decode(text, position)
    except json.JSONDecodeError as error:
        # A line of JSON Lines that is cut short is noticed only on a later one.
        where = line if _ONE_LINE_TASK.match(text, position) else error.lineno
        cause = error.msg.removesuffix(" at") + f" at column {error.colno}"
        if where != error.lineno:
            cause = "a quote or bracket is not closed"
        raise InputError(f"line {where}: it is not valid JSON ({cause})") from error
    except RecursionError:
        raise InputError(f"line {line}: it is nested too deeply to be a task") from None
    except ValueError as error:
        raise InputError(f"line {line}: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"{key!r} is given twice; keep one")
        fields[key] = value
    return fields


def _list_key(value: Any) -> str | None:
    if not isinstance(value, dict) or any(field_of(key) == "prompt" for key in value):
        return None
    return next(
        (key for key in value if plain_name(key) in _LIST_KEYS and isinstance(value[key], list)), None
    )


def _subject(wrapper: Any) -> str | None:
    name = (wrapper.get("skill_name") or wrapper.get("skill")) if isinstance(wrapper, dict) else None
    return name.strip() if isinstance(name, str) else None


def yaml_rows(text: str) -> Iterator[Row]:
    """A list of tasks, bare or wrapped, or one task in each document."""
    import yaml

    try:
        for node in yaml.compose_all(text, yaml.SafeLoader):
            # Aliases let a small file stand for a huge one.
            value = _plain(node, allowance=[10 * len(text) + 100_000])
            if key := _list_key(value):
                node = next(items for name, items in node.value if name.value == key)  # noqa: PLW2901
            if key or isinstance(value, list):
                for item_node, item in zip(node.value, value[key] if key else value, strict=True):
                    if item is not None:
                        yield Row(item_node.start_mark.line + 1, item, _subject(value))
            elif value is not None:
                yield Row(node.start_mark.line + 1, value)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "scanning" in (error.context or "") else None
        mark = mark or error.problem_mark
        raise InputError(
            f"line {mark.line + 1 if mark else 1}: it is not valid YAML ({error.problem}); "
            "indent with spaces, and put quotes around text that holds ': '"
        ) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"line {line}: it holds a control character; delete it") from error
    except RecursionError:
        raise InputError("line 1: it is nested too deeply to hold tasks") from None


def _plain(node: Any, allowance: list[int]) -> Any:
    """A YAML node as JSON-like values. Text stays as typed: `no` and `1.10` are a prompt and an id."""
    allowance[0] -= 1 + len(node.value)
    if allowance[0] < 0:
        raise InputError(f"line {node.start_mark.line + 1}: its aliases expand too far; write the tasks out")
    if node.id == "sequence":
        return [_plain(item, allowance) for item in node.value]
    if node.id == "mapping":
        return _plain_mapping(node, allowance)
    if node.tag.endswith(":null"):
        return None
    if node.tag.endswith(":int") and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", node.value):
        return int(node.value)
    return node.value


def _plain_mapping(node: Any, allowance: list[int]) -> dict[str, Any]:
    inherited: dict[str, Any] = {}
    fields: dict[str, Any] = {}
    for key_node, value_node in node.value:
        key, value = str(_plain(key_node, allowance)), _plain(value_node, allowance)
        if key == "<<" and isinstance(value, dict):
            inherited |= value
        elif key in fields:
            line = key_node.start_mark.line + 1
            raise InputError(f"line {line}: {key!r} is given twice; start each task with '- '")
        else:
            fields[key] = value
    return inherited | fields
