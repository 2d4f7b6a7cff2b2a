"""The Agent Skills specification, judged as its validator, `skills-ref`, judges it.

Agents are more lenient than it is, each in its own way. Its parser is not used here, because it is slow
and gives no lines for fields.
"""

import os
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from skillsurface.errors import TooLargeError
from skillsurface.library import yamltext

FIELDS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_LIMITS = {"name": 64, "description": 1024, "compatibility": 500}
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Violation(NamedTuple):
    rule: str
    message: str
    fix: str
    line: int = 1


class _UnreadableError(Exception):
    def __init__(self, cause: str, fix: str, line: int = 1) -> None:
        self.violation = Violation("frontmatter", f"The spec's validator cannot read it: {cause}.", fix, line)


def violations(path: str, data: bytes) -> list[Violation]:
    """For the SKILL.md at `path`, whose bytes are `data`."""
    try:
        if os.path.basename(path) not in ("SKILL.md", "skill.md"):
            raise _UnreadableError("the file is not named SKILL.md", "Rename it.")
        fields, lines = _frontmatter(data)
    except _UnreadableError as error:
        return [error.violation]
    folder = os.path.basename(os.path.dirname(path))
    found = [*_keys(fields), *_texts(fields), *_name(fields.get("name"), folder)]
    return [Violation(rule, message, fix, lines.get(key, 1)) for key, rule, message, fix in found]


def _frontmatter(data: bytes) -> tuple[dict[str, Any], dict[str, int]]:
    try:
        text = data.decode().replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise _UnreadableError("it is not UTF-8", "Save it as UTF-8.") from None
    if text.startswith("\ufeff"):
        raise _UnreadableError("it starts with a byte order mark", "Save it as UTF-8 without one.")
    # The validator ends the frontmatter at any three dashes, even inside a line.
    before, header, *after = text.split("---", 2) if "---" in text else (text, "")
    if before or not after:
        raise _UnreadableError("it does not open with frontmatter", "Put it between two lines of `---`.")
    try:
        lines = _key_lines(header)
        fields = yamltext.load(header)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", "a forbidden character")
        fix = "Put text that holds `: ` in double quotes, and indent with spaces."
        raise _UnreadableError(
            f"its YAML is invalid ({problem})", fix, mark.line + 1 if mark else 1
        ) from None
    except (ValueError, TooLargeError) as error:
        raise _UnreadableError(f"its YAML is invalid ({error})", "Simplify the frontmatter.") from None
    if not isinstance(fields, dict):
        raise _UnreadableError("the frontmatter has no keys", "Write `key: value` lines.")
    return fields, lines


def _key_lines(header: str) -> dict[str, int]:
    """The line of each top-level key. Refuses the parts of YAML that the validator does."""
    # The C parser takes a tab between words, and the validator does not.
    events: Iterator[Any] = yaml.parse(header, Loader=yaml.BaseLoader if "\t" in header else _Loader)
    root = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
    lines = _walk(root, events, 0) if root else {}
    if any(isinstance(event, yaml.NodeEvent) for event in events):
        raise _UnreadableError("the frontmatter holds a second YAML document", "Remove the `...` line.")
    return lines


def _walk(node: Any, events: Iterator[Any], depth: int) -> dict[str, int]:
    line = node.start_mark.line + 1
    if node.anchor or node.tag:
        raise _UnreadableError("it has a YAML anchor, alias or tag", "Put the value in double quotes.", line)
    if isinstance(node, yaml.ScalarEvent):
        return {}
    if node.flow_style or depth > yamltext.MAX_DEPTH:
        fix = "Write one `- item` or `key: value` on each line, or put the value in double quotes."
        raise _UnreadableError("it has a list or table in brackets", fix, line)
    children = []
    while not isinstance(child := next(events), yaml.CollectionEndEvent):
        _walk(child, events, depth + 1)
        children.append(child)
    return _mapping(children, line) if isinstance(node, yaml.MappingStartEvent) else {}


def _mapping(children: list[Any], line: int) -> dict[str, int]:
    tables: list[Any] = [value for value in children[1::2] if isinstance(value, yaml.MappingStartEvent)]
    if len({table.start_mark.column for table in tables}) > 1:
        raise _UnreadableError("its tables are indented unequally", "Indent them alike.", line)
    lines: dict[str, int] = {}
    for key in children[::2]:
        name = getattr(key, "value", "")
        if name in lines:
            raise _UnreadableError(f"`{name}` is repeated", "Keep one.", key.start_mark.line + 1)
        lines[name] = key.start_mark.line + 1
    return lines


_Fault = tuple[str, str, str, str]
"""The key at fault, the rule, a message and a fix."""


def _keys(fields: dict[str, Any]) -> Iterator[_Fault]:
    if unknown := [key for key in fields if key not in FIELDS]:
        listed = ", ".join(f"`{key:.40}`" for key in unknown[:10])
        fix = 'Move such keys under `metadata`. If your host reads them here, silence "spec:*:unknown-key".'
        yield unknown[0], "unknown-key", f"The spec does not allow {listed}.", fix


def _texts(fields: dict[str, Any]) -> Iterator[_Fault]:
    for key, limit in _LIMITS.items():
        value, required = fields.get(key, ""), key != "compatibility"
        if not isinstance(value, str) or (required and not value.strip()):
            yield key, f"{key}-missing", f"The spec needs `{key}` to be some text.", f'Write `{key}: "..."`.'
        elif (length := len(_normal(value) if key == "name" else value)) > limit:
            message = f"`{key}` has {length:,} characters, and the spec allows {limit:,}."
            yield key, f"{key}-length", message, "Shorten it."


def _name(value: object, folder: str) -> Iterator[_Fault]:
    if not isinstance(value, str) or not (name := _normal(value)):
        return
    kebab = "-".join("".join(c if c.isalnum() else " " for c in name.lower()).split())
    if name != kebab:
        message = f"The name {name!r} is not lower-case letters and digits, joined by single hyphens."
        yield "name", "name-form", message, f"Write `name: {kebab or 'my-skill'}`."
    if name != unicodedata.normalize("NFKC", folder):
        yield "name", "name-folder", f"The name {name!r} is not its folder's, {folder!r}.", "Rename one."


def _normal(name: str) -> str:
    return unicodedata.normalize("NFKC", name.strip())
