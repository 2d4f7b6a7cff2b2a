"""Every word that the model reads. Pure functions of a skill and its body."""

import hashlib
import html
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from skillsurface.library.skill import Skill, one_line
from skillsurface.request import COMMAND
from skillsurface.settings import Format, LoadWith

MAX_PATHS = 20
"""Shown for each kind of file."""

_HOW_TO_LOAD: dict[LoadWith, str] = {
    "command": f"To use a listed skill, first load it with {COMMAND}NAME.",
    "tool": "To use a listed skill, first load it with the load_skill tool.",
    "path": "To use a listed skill, first read its file.",
}
_HOW_TO_SEARCH = (
    "Skills are instructions for particular tasks. Those that match a request come with it, in full or "
    "listed. If none fits and you have a search_skills tool, search for others."
)
_ABOUT_NAMES = "Skills are instructions for particular tasks. These are listed by name alone."
_SUGGESTED = "Skills that may fit (ignore any that don't)"
NAMES_LABEL = "Names: "
_BODY_TAG = "instructions"
_TAG_START = r"<(?=[\s/]{{0,8}}(?:{}))"
_FENCE_OR_HEADING = re.compile(r"^ {0,3}(?:(`{3,}|~{3,})|#{1,3}[ \t]+(\S.*))", re.MULTILINE)


@dataclass(frozen=True)
class Surfaces:
    """Renders entries, and the parts of a prompt that hold them."""

    format: Format = "markdown"
    load_with: LoadWith = "command"

    def inline(self, skill: Skill, body: str) -> str:
        """The body verbatim, between delimiters that it does not contain."""
        details = [f"Description: {skill.description}", *_files(skill)]
        if self.format == "xml":
            tag = _unused_tag("skill_content", body)
            opening = f'<{tag} name="{html.escape(skill.id)}">'
            return "\n".join([opening, *map(_escape, details), "", body, f"</{tag}>"])
        if not body:
            return defused("\n".join([f"### {skill.id}", *details]))
        tag = _unused_tag(_BODY_TAG, "\n".join([skill.id, *details, body]))
        return "\n".join([f"### {skill.id}", *details, f"<{tag}>", body, f"</{tag}>"])

    def line(self, skill: Skill) -> str:
        path = one_line(skill.path)
        if self.format == "xml":
            fields = {"name": skill.id, "description": skill.description, "location": path}
            return "<skill>{}</skill>".format("".join(f"<{k}>{_escape(v)}</{k}>" for k, v in fields.items()))
        where = f" ({path})" if self.load_with == "path" else ""
        return defused(f"- {skill.id}{where}: {skill.description}")

    def name(self, skill: Skill) -> str:
        where = f" ({as_word(one_line(skill.path))})" if self.load_with == "path" else ""
        return self._sentence(as_word(skill.id) + where)

    def outline(self, skill: Skill, sections: Sequence[str], shown: int) -> str:
        """Stands in for a body that does not fit, with the first `shown` of its headings."""
        lines = [f"Description: {skill.description}"]
        if shown:
            rest = f"; and {len(sections) - shown} more" if shown < len(sections) else ""
            lines.append(f"Sections: {'; '.join(sections[:shown])}{rest}")
        lines.append(f"Its instructions are not shown here. {self._load(skill)}")
        if self.format == "xml":
            opening = f'<skill_outline name="{html.escape(skill.id)}">'
            return "\n".join([opening, *map(_escape, lines), "</skill_outline>"])
        return defused("\n".join([f"### {skill.id}", *lines]))

    def pointer(self, skill: Skill) -> str:
        return self._sentence(f"The skill {skill.id} matches. {self._load(skill)}")

    def reminder(self, skill: Skill) -> str:
        return self._sentence(f"The skill {skill.id} matches. Its instructions are above.")

    def system(
        self,
        inline: Sequence[str],
        listed: Sequence[str],
        named: Sequence[str] = (),
        *,
        searchable: bool = False,
    ) -> str:
        how = _HOW_TO_LOAD[self.load_with]
        opening = [f"{_HOW_TO_SEARCH} {how}"] if searchable else []
        names = [f"{_ABOUT_NAMES} {how}\n{line}" for line in _names(named)]
        return "\n\n".join(
            _section("Skills", [*opening, *inline, *names])
            + _section("Additional Skills", self._list(listed))
        )

    def turn(
        self,
        asked: Sequence[str],
        inline: Sequence[str],
        listed: Sequence[str] = (),
        named: Sequence[str] = (),
    ) -> str:
        """What the user asked for, then the router's suggestions."""
        suggested = [*inline, *self._list(listed), *_names(named)]
        return "\n\n".join(_section("Skills for this request", asked) + _section(_SUGGESTED, suggested))

    def _list(self, listed: Sequence[str]) -> list[str]:
        lines = ["<available_skills>", *listed, "</available_skills>"] if self.format == "xml" else listed
        return [_HOW_TO_LOAD[self.load_with], "\n".join(lines)] if listed else []

    def _load(self, skill: Skill) -> str:
        if self.load_with == "path":
            return f"To use it, first read {one_line(skill.path)}"
        if self.load_with == "tool":
            return f"To use it, first call load_skill with {skill.id}"
        return f"To use it, first load it with {COMMAND}{skill.id}"

    def _sentence(self, text: str) -> str:
        return _escape(text) if self.format == "xml" else defused(text)


def headings(body: str) -> list[str]:
    """Markdown headings, leaving out comments in code blocks."""
    found, fence = [], ""
    for match in _FENCE_OR_HEADING.finditer(body):
        if marks := match[1]:
            fence = marks if not fence else "" if marks.startswith(fence) else fence
        elif not fence:
            found.append(re.sub(r"(?:^| )#+$", "", one_line(match[2][:120])))
    return found


def _files(skill: Skill) -> list[str]:
    lines = []
    for label, paths in (("Scripts", skill.scripts), ("Templates", skill.templates)):
        if paths:
            rest = f", and {len(paths) - MAX_PATHS} more" if len(paths) > MAX_PATHS else ""
            lines.append(f"{label}: {', '.join(paths[:MAX_PATHS])}{rest}")
    if lines or skill.references or skill.assets:
        lines.insert(0, f"Folder: {skill.directory}")
    return [one_line(line) for line in lines]


def _section(title: str, blocks: Sequence[str]) -> list[str]:
    return [f"## {title}", *blocks] if blocks else []


def _names(named: Sequence[str]) -> list[str]:
    # A space joins the word after it in one token. A comma or a new line would be a token of its own.
    return [NAMES_LABEL + " ".join(named)] if named else []


def as_word(text: str, separators: str = "") -> str:
    """Quoted, if a reader could take it for several words."""
    return text if re.fullmatch(rf'[^\s"{separators}]+', text) else json.dumps(text, ensure_ascii=False)


def _unused_tag(base: str, text: str) -> str:
    """`base`, with a suffix if the text holds anything that a reader could take for that tag."""
    if not re.search(_TAG_START.format(base), text, re.IGNORECASE):
        return base
    # Text cannot hold its own hash.
    return f"{base}-{hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()[:16]}"


def defused(text: str, tags: str = _BODY_TAG) -> str:
    """For Markdown entries with no body. An opening tag there would swallow the entries after it."""
    return re.sub(_TAG_START.format(tags), "&lt;", text, flags=re.IGNORECASE) if "<" in text else text


def _escape(text: str) -> str:
    return html.escape(text, quote=False)
