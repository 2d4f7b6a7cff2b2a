"""Rows, with their line numbers, from JSON Lines, JSON and YAML."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from skillsurface.errors import InputError
from skillsurface.tasks.rows import Row, check_row_count, field_of, plain_name

# What a document may wrap its tasks in: one of the first kind, and any of the second.
_LIST_KEYS = ("tasks", "examples", "evals", "evaluations", "queries", "tests")
_TRIGGER_LISTS = {
    "trigger_evals": None,
    "should_trigger": True,
    "should_trigger_prompts": True,
    "should_not_trigger": False,
    "should_not_trigger_prompts": False,
}
_YAML_ITEM = re.compile(r"^ *-(?=\s)", re.MULTILINE)
_SKIPPER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"(?:[\s,\x1e]+|(?:#|//)[^\n]*)*")
_ONE_LINE_TASK = re.compile(
    rf"""\{{(?![^\n]*"(?:{"|".join([*_LIST_KEYS, *_TRIGGER_LISTS])})"\s*:\s*\[)[ \t]*\S"""
)


def json_rows(text: str) -> Iterator[Row]:
    """Objects one after another, or in a list, bare or wrapped."""
    seen = itertools.count(1)

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # Counted while they are decoded, since a whole list is decoded before its first row is yielded.
        if not pairs or any(field_of(key) == "prompt" for key, _ in pairs):
            check_row_count(next(seen))
        return _without_repeats(pairs)

    decoder = json.JSONDecoder(strict=False, object_pairs_hook=as_object)
    position, line = _past_gap(text, 0), 1
    counted = 0

    def line_at(index: int) -> int:
        nonlocal counted, line
        line, counted = line + text.count("\n", counted, index), index
        return line

    while position < len(text):
        value, end = _decode(decoder, text, position, line_at(position))
        lists = _lists(value)
        if not lists:
            yield Row(line, value)
        for key, items in lists.items():
            opening = re.compile(rf'"{re.escape(key)}"\s*:\s*\[' if key else r"\[").search(
                text, position, end
            )
            position = opening.end() if opening else position
            for item in items:
                position = _past_gap(text, position)
                yield _row(line_at(position), item, value, key)
                position = _SKIPPER.raw_decode(text, position)[1] if opening else position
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


def _lists(value: Any) -> dict[str, list[Any]]:
    """A document's lists of tasks, by key and in order. A bare list has an empty key."""
    if isinstance(value, list):
        return {"": value}
    if not isinstance(value, dict) or any(field_of(key) == "prompt" for key in value):
        return {}
    lists = {key: items for key, items in value.items() if isinstance(items, list)}
    first = next((key for key in lists if plain_name(key) in _LIST_KEYS), None)
    return {key: items for key, items in lists.items() if key == first or plain_name(key) in _TRIGGER_LISTS}


def _row(line: int, item: Any, document: Any, key: str) -> Row:
    return Row(line, item, _subject(document), _TRIGGER_LISTS.get(plain_name(key)))


def _subject(wrapper: Any) -> str | None:
    fields = {plain_name(key): value for key, value in wrapper.items()} if isinstance(wrapper, dict) else {}
    name = fields.get("skill_name") or fields.get("skill")
    return name.strip() if isinstance(name, str) else None


def yaml_rows(text: str) -> Iterator[Row]:
    """A list of tasks, bare or wrapped, or one task in each document."""
    import yaml

    # Counted first, since YAML takes minutes to parse what would then be refused.
    if first := _YAML_ITEM.search(text):
        check_row_count(text.count(f"\n{first[0]} "))
    check_row_count(text.count("\n---\n"))
    try:
        for node in yaml.compose_all(text, yaml.SafeLoader):
            # Aliases let a small file stand for a huge one.
            value = _plain(node, allowance=[10 * len(text) + 100_000])
            lists = _lists(value)
            for key, items in lists.items():
                held = next((inner for name, inner in node.value if name.value == key), None) if key else node
                lines = (each.start_mark.line + 1 for each in held.value) if held else itertools.repeat(1)
                yield from (
                    _row(n, item, value, key)
                    for n, item in zip(lines, items, strict=False)
                    if item is not None
                )
            if not lists and value is not None:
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
