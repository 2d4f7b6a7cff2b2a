"""Split a SKILL.md, and read its frontmatter as its author meant it even where YAML would not."""

import json
import re
import textwrap
from collections.abc import Container
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from skillsurface.errors import InputError, TooLargeError

if TYPE_CHECKING:
    from skillsurface.library.yamltext import Parser

MAX_LINES = 10_000
_MAX_PREAMBLE = 4_000
_MAX_REPAIR_DEPTH = 3
_MAX_REPAIRS_TOLD = 20
_TEXT_KEYS = ("name", "description", "when_to_use")
_CAMEL_CASE = {"whentouse": "when_to_use", "disablemodelinvocation": "disable_model_invocation"}

# Pasted text brings invisible characters, and a byte order mark that was misread once stays visible.
_OPENING = re.compile(
    r"^(?:ï»¿|[\u200b-\u200f\u2060\ufeff])*([ \t\xa0]*)-{3,}(?:ya?ml)?(?:[^\S\n]|\u200b)*$", re.MULTILINE
)
_CLOSING = re.compile(r"\n\u200b?(?:-{3,}|\.\.\.)(?:[^\S\n]|\u200b)*+(?=\n|\Z)")
_INDENTED_CLOSING = re.compile(r"\n[ \t]+-{3,}[^\S\n]*(?=\n|\Z)")
_KEY = re.compile(
    r"""["']?([$\w][\w./-]{0,80}+(?:(?: [\w-]{1,20}){1,2}(?=: ))?|<<)["']?[ \t]{0,8}[:：](?!//)"""
)
_DESCRIPTION_KEY = re.compile(r"^description[ \t]*:", re.MULTILINE | re.IGNORECASE)
_HEADING_AND_PROSE = re.compile(r"\n\n#{1,6} .*+\n++(?=[^\s#])")
_OPEN_VALUE = re.compile(r"""[|>"']""")
_STRAY_INDENT = re.compile(r"\A +(?=name:)|^(name: +\S.*+\n) +(?=description:)", re.MULTILINE)
_INDENT = re.compile(r"^[ \t\xa0\u3000]+", re.MULTILINE)
# "Posts to #general" and "the # of beds" are prose; a remark set apart from the sentence is a comment.
_COMMENT = re.compile(r"(?:^|(?<=[.!?。\s])\s)#(?:\s.*)?$")


class BrokenFileError(InputError):
    """A file that cannot become a skill."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


class Sections(NamedTuple):
    preamble: str
    header: str
    body: str

    @property
    def header_line(self) -> int:
        return self.preamble.count("\n") + 2


@dataclass
class Frontmatter:
    values: dict[str, Any] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    """The line of each top-level key, by its `canonical` spelling."""
    repairs: list[tuple[int, str]] = field(default_factory=list)
    """What was read leniently, by line. Stricter hosts drop or misread these."""


class _KeyValue(NamedTuple):
    key: str
    line: int
    value: str


def canonical(key: str) -> str:
    folded = key.lower().replace("-", "_")
    return _CAMEL_CASE.get(folded, folded)


def split(text: str) -> Sections:
    opening = _OPENING.search(text, 0, _MAX_PREAMBLE)
    if not opening or "```" in text[: opening.start()]:
        raise _not_opened(text)
    start, preamble = opening.end(), text[: opening.start()]
    closing = (opening[1] and _INDENTED_CLOSING.search(text, start)) or _CLOSING.search(text, start)
    closing = closing or _INDENTED_CLOSING.search(text, start)
    header = text[start + 1 : closing.start()] if closing else ""
    if preamble.strip() and "description" not in text[start : closing.start() if closing else None].lower():
        raise _not_opened(text)  # those dashes are a rule in the body, or the closing ones
    if not closing or _runs_into_body(header):
        line = preamble.count("\n") + 1
        raise BrokenFileError("The frontmatter never ends. Add a line of `---` after its last key.", line)
    return Sections(preamble, header, text[closing.end() :].lstrip("\n").rstrip())


def body_of(text: str) -> str:
    """For some agents, a text with no frontmatter is a skill too."""
    try:
        return split(text).body
    except BrokenFileError:
        return text.strip()


def _not_opened(text: str) -> BrokenFileError:
    if re.match(r"\s*```+\w*\n---", text):
        return BrokenFileError("It has no frontmatter outside a code fence. Remove the fence around it.")
    if _KEY.match(text) and _DESCRIPTION_KEY.search(text, 0, _MAX_PREAMBLE):
        return BrokenFileError("The frontmatter never starts. Put a line of `---` above and below its keys.")
    return BrokenFileError("It has no frontmatter. Start it with `---`, `name:`, `description:` and `---`.")


def _runs_into_body(header: str) -> bool:
    """Whether the closing dashes were forgotten, and a rule in the body was taken for them."""
    heading = _HEADING_AND_PROSE.search(header)
    if not heading or _KEY.match(header, heading.end()):
        return False
    above = _entries(header[: heading.start()], 0)
    last = above[-1].value if above else ""
    unfinished = not last.split("\n")[0].strip() or (_OPEN_VALUE.match(last) and last.count(last[0]) < 2)
    return not unfinished and not _DESCRIPTION_KEY.search(header, heading.end())


def read(header: str, first_line: int = 2) -> Frontmatter:
    try:
        if header.count("\n") > MAX_LINES:
            raise TooLargeError(f"it has more than {MAX_LINES:,} lines; move the data to a file")
        result = _read(header, first_line, 0)
    except TooLargeError as error:
        raise BrokenFileError(f"The frontmatter is refused: {error}.", first_line) from error
    del result.repairs[_MAX_REPAIRS_TOLD:]
    return result


def _read(header: str, first_line: int, depth: int, parser: "Parser | None" = None) -> Frontmatter:
    from skillsurface.library import yamltext  # a warm cache needs no YAML

    parser = parser or yamltext.Parser()
    tidy = _tidy(header)
    result = Frontmatter()
    try:
        parsed = yamltext.load(header)
        if not isinstance(parsed, dict):
            raise ValueError("it is not a list of `key: value` lines")
        result.values, entries = parsed, _entries(tidy, first_line, parsed)
    except ValueError as error:
        entries = _entries(_STRAY_INDENT.sub(r"\1", tidy), first_line)
        for entry in entries:
            result.values[entry.key] = _parse_alone(entry, result, depth, parser)
        if entries and not result.repairs:
            message = f"The frontmatter is not valid YAML ({error}). Write `key: value`, indented by spaces."
            result.repairs.append((first_line, message))
    texts: dict[str, _KeyValue] = {}
    for entry in entries:
        key = canonical(entry.key)
        if key in result.lines:
            result.repairs.append(
                (entry.line, f"`{entry.key}` is repeated, and the last one counts. Keep one.")
            )
        result.lines[key] = entry.line
        if key in _TEXT_KEYS:
            texts[key] = entry
    for entry in texts.values():
        _keep_as_typed(entry, result, tidy)
    return result


def _tidy(header: str) -> str:
    spaced = _INDENT.sub(lambda indent: " " * len(indent[0].expandtabs(4)), header)
    return textwrap.dedent(spaced) if spaced.lstrip("\n").startswith(" ") else spaced


def _entries(header: str, first_line: int, known: Container[str] = ()) -> list[_KeyValue]:
    """Top-level keys, each with all the text up to the next. Those `known` may be spelled in any way."""
    found: list[tuple[str, int, list[str]]] = []
    for number, line in enumerate(header.split("\n"), first_line):
        if key := _KEY.match(line):
            found.append((key[1], number, [line[key.end() :]]))
        elif known and (odd := line.partition(":"))[1] and (name := odd[0].rstrip().strip("\"'")) in known:
            found.append((name, number, [odd[2]]))
        elif found and not line.startswith("#"):
            found[-1][2].append(line)
    return [_KeyValue(key, number, "\n".join(lines).lstrip(" \t\xa0")) for key, number, lines in found]


def _parse_alone(entry: _KeyValue, result: Frontmatter, depth: int, parser: "Parser") -> Any:
    """One key's value on its own, so that a fault costs no other key."""
    try:
        parsed = parser.load(f"key: {entry.value}")
        if list(parsed) != ["key"]:
            raise ValueError("a line is not indented")
        return parsed["key"]
    except ValueError as error:
        nested = entry.value.startswith("\n") and _KEY.match(entry.value.lstrip())
        if nested and depth < _MAX_REPAIR_DEPTH and canonical(entry.key) not in _TEXT_KEYS:
            inner = _read(entry.value[1:], entry.line + 1, depth + 1, parser)
            result.repairs += inner.repairs
            return inner.values
        message = (
            f"`{entry.key}` is not valid YAML ({error}), so it was read as text. Put it in double quotes."
        )
        result.repairs.append((entry.line, message))
        return _unquoted(entry.value.strip())


def _unquoted(text: str) -> str:
    if re.match(r"[|>][+-]?(?:\d?(?:\n|$)|\s)", text):
        return text.split(None, 1)[-1] if len(text.split()) > 1 else ""
    quote = text[:1]
    if quote in ("'", '"') and text.endswith(quote):
        try:
            return str(json.loads(text, strict=False)).encode("utf-8", "replace").decode()
        except ValueError:
            inner = text[1:-1]
            # In `"Fast" or "slow"` the outer quotes belong to the words.
            if quote == "'" or not re.match(r'[^"]*\S"(?:\s|[,.;])', inner) or re.match(r'[^"]*\s"', inner):
                return inner
    return text[1:] if quote in ("'", '"') and text.count(quote) == 1 else text


def _keep_as_typed(entry: _KeyValue, result: Frontmatter, header: str) -> None:
    """Undo YAML's readings of unquoted prose: `#` as a comment, `[x]` as a list, `a: b` as a map."""
    parsed = result.values.get(entry.key)
    if isinstance(parsed, list) and (entry.value.lstrip().startswith("- ") or len(parsed) > 1):
        if all(isinstance(item, str) for item in parsed):
            result.values[entry.key] = " ".join(parsed)
            return
    elif isinstance(parsed, str) and _is_yaml_on_purpose(entry.value.lstrip(), header):
        return
    if parsed is None:
        return
    lines = entry.value.split("\n")
    if canonical(entry.key) == "name":
        lines = [line.split(" # ")[0] for line in lines]
    typed = " ".join(" ".join(_COMMENT.sub("", line.strip()) for line in lines).split())
    if not isinstance(parsed, str) or typed != " ".join(parsed.split()):
        result.values[entry.key] = typed
        if all(line != entry.line for line, _ in result.repairs):
            message = f"Strict YAML misreads `{entry.key}`; it was read as typed. Put it in double quotes."
            result.repairs.append((entry.line, message))


def _is_yaml_on_purpose(value: str, header: str) -> bool:
    if reference := re.match(r"[&*]([\w-]+)", value):
        return f"&{reference[1]}" in header and f"*{reference[1]}" in header
    return value.startswith(('"', "'", "|", ">", "!!"))
