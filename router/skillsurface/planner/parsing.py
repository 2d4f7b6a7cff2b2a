"""What a rendered prompt says of each skill, read back from its text."""

import html
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from skillsurface.exposure import Prompt
from skillsurface.exposure.surfaces import NAMES_LABEL

_XML_LINE = re.compile(r"<skill><name>(.*?)</name><description>(.*?)</description>")
_XML_BLOCK = re.compile(r'<(skill_content[\w-]*|skill_outline) name="(.*)">')
_BODY_TAG = re.compile(r"<(instructions[\w-]*)>")
_POINTER = re.compile(r"The skill (.+?) matches\. ")
_WORD = re.compile(r'("(?:[^"\\]|\\.)*")|[^\s"]+')


@dataclass(frozen=True)
class Visible:
    id: str
    description: str = ""
    body: str = ""


def read_prompt(prompt: Prompt) -> list[Visible]:
    """Each skill's fullest appearance, in order of id. The prompt's list of ids only delimits names."""
    ids = frozenset(skill.id for skill in prompt.skills)
    entries = [entry for text in (prompt.system, prompt.turn) for entry in _entries(text, ids)]
    entries.sort(key=lambda entry: (entry.id, len(entry.description) + len(entry.body)))
    return list({entry.id: entry for entry in entries}.values())


def _entries(text: str, ids: frozenset[str]) -> Iterator[Visible]:
    # One iterator throughout: a block consumes its own lines, so nothing in a body is taken for an entry.
    lines = iter(text.split("\n"))
    for line in lines:
        if line.startswith("### "):
            yield _markdown_block(line[4:], lines)
        elif line.startswith("- "):
            yield from _markdown_line(line[2:], ids)
        elif line.startswith(NAMES_LABEL):
            yield from _names(line.removeprefix(NAMES_LABEL), ids)
        elif block := _XML_BLOCK.fullmatch(line):
            yield _xml_block(html.unescape(block[2]), _until(f"</{block[1]}>", lines))
        elif listed := _XML_LINE.match(line):
            yield Visible(html.unescape(listed[1]), html.unescape(listed[2]))
        elif pointer := _POINTER.match(line):
            yield Visible(pointer[1] if pointer[1] in ids else html.unescape(pointer[1]))


def _markdown_block(skill_id: str, lines: Iterator[str]) -> Visible:
    details: list[str] = []
    for line in takewhile(bool, lines):
        if tag := _BODY_TAG.fullmatch(line):
            return _block(skill_id, details, _until(f"</{tag[1]}>", lines))
        details.append(line)
    return _block(skill_id, details, [])


def _markdown_line(line: str, ids: frozenset[str]) -> Iterator[Visible]:
    for end in reversed([match.start() for match in re.finditer(r": | \(", line)]):
        if line[:end] in ids:
            separator = ": " if line[end] == ":" else "): "
            yield Visible(line[:end], line[end:].partition(separator)[2])
            return


def _names(line: str, ids: frozenset[str]) -> Iterator[Visible]:
    for match in _WORD.finditer(line):
        word = json.loads(match[0]) if match[1] else match[0]
        if name := next(filter(ids.__contains__, (word, html.unescape(word))), None):
            yield Visible(name)


def _xml_block(skill_id: str, content: list[str]) -> Visible:
    lines = iter(content)
    return _block(skill_id, [html.unescape(line) for line in _until("", lines)], list(lines))


def _block(skill_id: str, details: Sequence[str], body: Sequence[str]) -> Visible:
    sections = [line.removeprefix("Sections: ") for line in details if line.startswith("Sections: ")]
    return Visible(skill_id, details[0].removeprefix("Description: "), "\n".join([*sections, *body]))


def _until(closing: str, lines: Iterator[str]) -> list[str]:
    return list(takewhile(closing.__ne__, lines))
