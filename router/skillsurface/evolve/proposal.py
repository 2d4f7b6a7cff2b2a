"""One change to one skill. A proposal names no path: all that it can ever yield is the text of a SKILL.md."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skillsurface.errors import InputError
from skillsurface.evolve import prose
from skillsurface.evolve.skilltext import SkillText, diff, saved_like
from skillsurface.evolve.wiki import Rejected
from skillsurface.evolve.workspace import digest
from skillsurface.library import RESOURCE_FOLDERS, Library, Skill, is_litter, one_line
from skillsurface.library.reader import read_text

Part = Literal["body", "description", "triggers"]
Operation = Literal["append", "replace", "insert_after"]

_SPEC_NAME = re.compile(r"(?=.{1,64}$)(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9]+(?:-[a-z0-9]+)*")
_JOINTS: dict[Part, str] = {"body": "\n\n", "description": " ", "triggers": "\n"}


@dataclass(frozen=True)
class Edit:
    part: Part
    op: Operation
    text: str
    anchor: str = ""
    """The text to replace, or to insert after. It must occur exactly once in the part."""


@dataclass(frozen=True)
class Proposal:
    action: Literal["create", "patch"]
    skill: str
    edits: tuple[Edit, ...]
    """A new skill's parts start empty, and are appended to."""
    summary: str = ""
    patterns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Change:
    """A proposal that has passed every check but the gate."""

    skill: str
    file: str
    """The SKILL.md, relative to the working copy."""
    data: bytes
    diff: str

    @property
    def fingerprint(self) -> str:
        """The same for two proposals that add and remove the same words, however they are phrased."""
        changed = [line for line in self.diff.split("\n")[2:] if line.startswith(("+", "-"))]
        words = sorted(" ".join(f"{line[0]} {line[1:]}".casefold().split()) for line in changed)
        return digest("\n".join([self.file, *words]))


def prepare(proposal: Proposal, library: Library, root: Path) -> Change:
    """What the proposal would make of the library at `root`. Writes nothing; raises Rejected."""
    prose.check_addition("\n".join(edit.text for edit in proposal.edits))
    try:
        if proposal.action == "create":
            return _create(proposal, library, root)
        return _patch(proposal, library.get(proposal.skill), root)
    except InputError as error:
        raise Rejected(str(error)) from error


def text_of(skill: Skill) -> SkillText:
    return SkillText(read_text(skill.path).text)


def _create(proposal: Proposal, library: Library, root: Path) -> Change:
    name = proposal.skill
    if not _SPEC_NAME.fullmatch(name) or name in RESOURCE_FOLDERS or is_litter(name):
        raise Rejected(f"The name {name[:80]!r} must be up to 64 lower-case letters, digits and hyphens.")
    if library.candidates(name) or (root / name).exists():
        raise Rejected(f"The name {name} is taken. Patch that skill, or choose another name.")
    parts = _edited(dict.fromkeys(_JOINTS, ""), proposal)
    if not parts["body"]:
        raise Rejected("A new skill needs a body.")
    prose.check_description("", parts["description"])
    blank = SkillText.new(name, parts["description"], "-")
    text = _rewritten(blank, parts).text
    return Change(name, f"{name}/SKILL.md", text.encode(), diff("", text, f"{name}/SKILL.md"))


def _patch(proposal: Proposal, skill: Skill, root: Path) -> Change:
    if not skill.routable:
        raise Rejected(f"{skill.id} is hidden or manual-only, so it is not evolved.")
    before = text_of(skill)
    after = _rewritten(before, _edited(_parts(before), proposal))
    if after.text.split() == before.text.split():
        raise Rejected("It changes nothing.")
    path = Path(skill.path)
    file = path.relative_to(root).as_posix()
    return Change(
        skill.id, file, saved_like(path.read_bytes(), after.text), diff(before.text, after.text, file)
    )


def _parts(text: SkillText) -> dict[Part, str]:
    return {"body": text.body, "description": text.description, "triggers": "\n".join(text.triggers)}


def _edited(parts: dict[Part, str], proposal: Proposal) -> dict[Part, str]:
    for edit in proposal.edits:
        parts[edit.part] = _apply(edit, parts[edit.part])
    triggers = filter(None, map(one_line, parts["triggers"].split("\n")))
    return {
        "body": parts["body"].lstrip("\n").rstrip(),
        "description": one_line(parts["description"]),
        "triggers": "\n".join(triggers),
    }


def _apply(edit: Edit, text: str) -> str:
    if edit.op == "append":
        return f"{text}{_JOINTS[edit.part]}{edit.text}"
    if not edit.anchor or (count := text.count(edit.anchor)) == 0:
        raise Rejected(f"The {edit.part} does not hold the anchor {edit.anchor[:80]!r}.")
    if count > 1:
        raise Rejected(f"The {edit.part} holds the anchor {edit.anchor[:80]!r} {count} times, not once.")
    if edit.op == "replace":
        return text.replace(edit.anchor, edit.text)
    head, _, tail = text.partition(edit.anchor)
    joint = "" if edit.text[:1].isspace() else "\n" if tail[:1] in ("", "\n") else " "
    return f"{head}{edit.anchor}{joint}{edit.text}{tail}"


def _rewritten(before: SkillText, parts: dict[Part, str]) -> SkillText:
    """The file with these parts, read back to prove that they are all that changed."""
    after, triggers = before, parts["triggers"].split("\n") if parts["triggers"] else []
    prose.check_description(before.description, parts["description"])
    prose.check_triggers(before.triggers, triggers)
    if parts["description"] != before.description:
        after = after.with_description(parts["description"])
    if triggers != before.triggers:
        after = after.with_triggers(triggers)
    if parts["body"] != before.body:
        after = after.with_body(parts["body"])
    prose.check_commands(before.body, after.body)
    if after.fixed != before.fixed or _parts(after) != parts:
        raise Rejected("It would change the frontmatter's other keys, which are not evolved.")
    return after
