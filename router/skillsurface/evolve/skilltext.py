"""Change one part of a SKILL.md, and leave every other character as its author wrote it."""

import difflib
import json
import re
import textwrap
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import yaml

from skillsurface.evolve.wiki import Rejected
from skillsurface.library import frontmatter, one_line
from skillsurface.library.frontmatter import canonical
from skillsurface.textfiles import detect_encoding

_DESCRIPTION_LINES = re.compile(r"^description[ \t]*:.*(?:\n[ \t]+\S.*)*", re.MULTILINE | re.IGNORECASE)
_BLOCK_OPENING = re.compile(r"[|>]\S*(.*)")
_WIDTH = 100


@dataclass(frozen=True)
class SkillText:
    """The decoded text of a SKILL.md."""

    text: str

    @classmethod
    def new(cls, name: str, description: str, body: str) -> "SkillText":
        header = f"name: {_inline(name, plain=True)}\ndescription: {_inline(description, plain=True)}"
        return cls(f"---\n{header}\n---\n\n{body.strip()}\n")

    @property
    def body(self) -> str:
        return self._parts.body

    @property
    def description(self) -> str:
        return one_line(str(self._values.get("description", "")))

    @property
    def triggers(self) -> list[str]:
        """The example requests under `metadata.triggers`."""
        value = self._metadata.get("triggers", "")
        lines = value if isinstance(value, list) else str(value).split("\n")
        return [one_line(str(line)) for line in lines if str(line).strip()]

    @property
    def fixed(self) -> dict[str, Any]:
        """All the frontmatter that no proposal may change."""
        values = {key: value for key, value in self._values.items() if key != "description"}
        return values | {"metadata": {k: v for k, v in self._metadata.items() if k != "triggers"}}

    def with_body(self, body: str) -> "SkillText":
        trimmed = self.text.rstrip()
        if not self.body:
            return SkillText(f"{trimmed}\n\n{body}\n")
        return SkillText(trimmed.removesuffix(self.body) + body + self.text[len(trimmed) :])

    def with_description(self, description: str) -> "SkillText":
        header, root = self._tree()
        key, value = _find(root, "description") or _unusable("it has no `description` key of its own")
        start, end = _span(header, value)
        style = getattr(value, "style", None)
        first, *rest = header[start:end].split("\n")
        margins = (line[: len(line) - len(line.lstrip(" "))] for line in rest if line.strip())
        indent = next(margins, " " * (key.start_mark.column + 2))
        if style in ("|", ">"):
            new = f"{first}\n{_refilled(rest, description, indent)}"
        else:
            plain = not style and not root.flow_style
            new = (
                "'{}'".format(description.replace("'", "''"))
                if style == "'"
                else _inline(description, plain=plain)
            )
            new = _refilled([first, *rest], new, indent).lstrip() if rest else new
        return self._with_header(header[:start] + new + header[end:])

    def with_triggers(self, triggers: Sequence[str]) -> "SkillText":
        header, root = self._tree()
        margin = root.start_mark.column
        key, metadata = _find(root, "metadata") or (None, None)
        if key is None or metadata is None:
            return self._with_header(f"{header}\n{' ' * margin}metadata:{_entry(triggers, margin + 2)}")
        found = _find(metadata, "triggers") if isinstance(metadata, yaml.MappingNode) else None
        if found and not _holds_texts(found[1]):
            _unusable("its `metadata.triggers` holds something other than requests")
        if isinstance(metadata, yaml.ScalarNode) and not metadata.value:
            start = end = _line_end(header, key.end_mark.index)
            new = _entry(triggers, margin + 2)
        elif not isinstance(metadata, yaml.MappingNode):
            _unusable("its `metadata` is not a map")
        elif metadata.flow_style:
            start, end, new = _in_flow(header, metadata, triggers)
        elif found and isinstance(found[1], yaml.SequenceNode) and not found[1].flow_style:
            start, end, new = _in_list(header, found[1], triggers)
        elif found:
            start, end = found[0].start_mark.index, _span(header, found[1])[1]
            opening = _BLOCK_OPENING.match(header, found[1].start_mark.index)
            comment = opening[1] if opening else header[end : _line_end(header, end)]
            new = _entry(triggers, found[0].start_mark.column).lstrip().replace("\n", f"{comment}\n", 1)
            end = _line_end(header, end)
        else:
            start = end = _line_end(header, _span(header, metadata)[1])
            new = _entry(triggers, metadata.value[0][0].start_mark.column)
        return self._with_header(header[:start] + new + header[end:])

    @cached_property
    def _parts(self) -> frontmatter.Sections:
        return frontmatter.split(self.text)

    @cached_property
    def _values(self) -> dict[str, Any]:
        return {canonical(key): value for key, value in frontmatter.read(self._parts.header).values.items()}

    @property
    def _metadata(self) -> dict[str, Any]:
        metadata = self._values.get("metadata")
        return (
            {canonical(key): value for key, value in metadata.items()} if isinstance(metadata, dict) else {}
        )

    def _tree(self) -> tuple[str, yaml.MappingNode]:
        """The header and its nodes. A description that strict YAML misreads is put in quotes first."""
        header = self._parts.header
        quoted = _DESCRIPTION_LINES.sub(lambda _: f"description: {_inline(self.description)}", header)
        for candidate in (header, quoted):
            try:
                root = yaml.compose(candidate, Loader=yaml.BaseLoader)
            except yaml.YAMLError:
                continue
            if not isinstance(root, yaml.MappingNode):
                continue
            if (found := _find(root, "description")) and one_line(str(found[1].value)) == self.description:
                return candidate, root
        return _unusable("it is not valid YAML (see `skillsurface list`)")

    def _with_header(self, header: str) -> "SkillText":
        start = self.text.index("\n", len(self._parts.preamble)) + 1
        return SkillText(self.text[:start] + header + self.text[start + len(self._parts.header) :])


def saved_like(original: bytes, text: str) -> bytes:
    """The text in the encoding and line ends of the file that it came from."""
    encoding = "utf-8" if original.isascii() and b"\0" not in original else detect_encoding(original)
    # These two would write little-endian.
    if encoding in ("utf-16", "utf-32") and not original.startswith(b"\xff"):
        encoding, text = f"{encoding}-be", f"\ufeff{text}"
    try:
        old_lines = re.findall(r"([^\r\n]*)(\r\n|\r|\n)", original.decode(encoding))
        ends = [end for _, end in old_lines]
        usual, own = max(set(ends), key=ends.count, default="\n"), dict(old_lines)
        *lines, last = text.split("\n")
        return ("".join(line + own.get(line, usual) for line in lines) + last).encode(encoding)
    except (UnicodeError, LookupError):  # the new words do not fit the old encoding
        return text.encode("utf-8", "replace")


def diff(before: str, after: str, file: str) -> str:
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    names = (f"a/{file}" if before else "/dev/null", f"b/{file}" if after else "/dev/null")
    return "\n".join(difflib.unified_diff(old, new, *names, n=1, lineterm=""))


def _unusable(why: str) -> NoReturn:
    raise Rejected(f"The frontmatter cannot be edited, since {why}.")


def _find(mapping: yaml.MappingNode, name: str) -> tuple[yaml.Node, yaml.Node] | None:
    return next((entry for entry in reversed(mapping.value) if canonical(str(entry[0].value)) == name), None)


def _span(header: str, node: yaml.Node) -> tuple[int, int]:
    """Where a value is written, without the blank lines and comments that follow it."""
    last = node
    while isinstance(last, yaml.CollectionNode) and not last.flow_style:
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    return node.start_mark.index, len(header[: last.end_mark.index].rstrip())


def _line_end(header: str, position: int) -> int:
    return f"{header}\n".index("\n", position)


def _entry(triggers: Sequence[str], indent: int) -> str:
    """`triggers` as a block of text, which is the only kind of value that the spec allows in `metadata`."""
    lines = ["triggers: |-", *(f"  {trigger}" for trigger in triggers)]
    return "".join(f"\n{' ' * indent}{line}" for line in lines)


def _holds_texts(node: yaml.Node) -> bool:
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return all(isinstance(item, yaml.ScalarNode) for item in items)


def _in_list(header: str, items: yaml.SequenceNode, triggers: Sequence[str]) -> tuple[int, int, str]:
    """An author's list stays a list, and each item that stays keeps its comments."""
    start = position = header.rindex("\n", 0, items.value[0].start_mark.index)
    bullet = header[start : items.value[0].start_mark.index]
    written = {}
    for item in items.value:
        end = _line_end(header, _span(header, item)[1])
        written[one_line(item.value)], position = header[position:end], end
    lines = (written.get(trigger) or bullet + _inline(trigger, plain=True) for trigger in triggers)
    return start, position, "".join(lines)


def _refilled(lines: Sequence[str], text: str, indent: str) -> str:
    """`text` over several lines. Those at either end of `lines` whose words have not changed are kept."""
    words, middle = text.split(), deque(lines)
    head: list[str] = []
    tail: list[str] = []
    while middle and (own := middle[0].split()) == words[: len(own)]:
        head.append(middle.popleft())
        words = words[len(own) :]
    while middle and (own := middle[-1].split()) == words[len(words) - len(own) :]:
        tail.insert(0, middle.pop())
        words = words[: len(words) - len(own)]
    wrapped = textwrap.wrap(" ".join(words), _WIDTH, break_long_words=False, break_on_hyphens=False)
    return "\n".join([*head, *(indent + line for line in wrapped), *tail])


def _in_flow(header: str, metadata: yaml.MappingNode, triggers: Sequence[str]) -> tuple[int, int, str]:
    value = _inline("\n".join(triggers))
    if found := _find(metadata, "triggers"):
        return (*_span(header, found[1]), value)
    inside = header.index("{", metadata.start_mark.index) + 1
    return inside, inside, f'"triggers": {value}{", " if metadata.value else ""}'


def _inline(text: str, *, plain: bool = False) -> str:
    """Unquoted if that is wanted and any YAML reader would get the same text back."""
    try:
        if plain and yaml.safe_load(f"key: {text}") == {"key": text}:
            return text
    except (yaml.YAMLError, ValueError):
        pass
    return json.dumps(text, ensure_ascii=False)
