"""An immutable set of skills, whatever they were loaded from."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Protocol

from skillsurface.errors import InputError, NotFoundError, did_you_mean
from skillsurface.library.skill import MAX_NAME, Diagnostic, Skill
from skillsurface.settings import FILE_NAME, Override, parse_truth

_MAX_CANDIDATES_NAMED = 10
_MAX_COMPARED = 2_000


class SkillSource(Protocol):
    """Where bodies and files wait until they are needed."""

    def body(self, skill: Skill, *, exact: bool = False) -> str:
        """Raises StoreError if it cannot be had just now. Unless `exact`, a newer text will do."""

    def file(self, skill: Skill, relative: str) -> bytes:
        """Raises NotFoundError for anything but a visible file inside the skill's folder."""


@dataclass(frozen=True, eq=False)
class Library:
    skills: tuple[Skill, ...]
    source: SkillSource
    diagnostics: tuple[Diagnostic, ...] = ()
    shadowed: tuple[Skill, ...] = ()
    encodings: Mapping[str, str] = field(default_factory=dict)
    """By path, as detected when each SKILL.md was parsed."""
    fingerprints: Mapping[str, int | None] = field(default_factory=dict)
    """By path, the state in which a SKILL.md and its folder were loaded. None if too fresh to tell."""

    @cached_property
    def version(self) -> str:
        """Changes with anything that a prompt can show, and is the same wherever the folders lie."""
        lines = (
            f"{s.folder} {s.digest} {s.kind} {s.autoload:d}{s.manual_only:d}{s.pinned:d}{s.hidden:d} "
            + "\0".join(s.scripts + s.templates + s.references + s.assets)
            for s in self.skills
        )
        return hashlib.sha256("\n".join(lines).encode("utf-8", "replace")).hexdigest()[:16]

    def body(self, skill: Skill) -> str:
        return self.source.body(skill)

    def read_file(self, skill: Skill, relative: str) -> bytes:
        return self.source.file(skill, relative)

    def get(self, reference: str, *, advice: str = "See `skillsurface list`.") -> Skill:
        """The skill with this id, name or qualified form, or else alias.

        The error has `advice` if no name is close.
        """
        found = self.candidates(reference) or self.aliased(_as_typed(reference))
        if len(found) == 1:
            return found[0]
        if not found:
            hint = self.did_you_mean(reference)
            raise NotFoundError(f"No skill {reference[:200]!r}.{hint or f' {advice}'}")
        ids = ", ".join(skill.id for skill in found[:_MAX_CANDIDATES_NAMED])
        more = ", ..." if len(found) > _MAX_CANDIDATES_NAMED else ""
        name = found[0].name if self.candidates(reference) else reference
        raise InputError(f"{len(found)} skills are named {name!r}. Use one of: {ids}{more}")

    def candidates(self, reference: str) -> Sequence[Skill]:
        """Every skill that a reference could mean."""
        if skill := self._by_id.get(reference):
            return [skill]
        reference = _as_typed(reference)
        for at in re.finditer("@", reference[: MAX_NAME + 1]):
            namesakes = self._by_name.get(reference[: at.start()].casefold(), [])
            if qualified := [skill for skill in namesakes if _as_typed(skill.qualified) == reference]:
                return qualified
        namesakes = self._by_name.get(reference.casefold(), [])
        return [skill for skill in namesakes if skill.name == reference] or namesakes

    def aliased(self, name: str) -> Sequence[Skill]:
        """An agent also knows a skill by its declared name, and a plugin's without the prefix."""
        return self._by_alias.get(name, [])

    def ids_of(self, references: Iterable[str]) -> frozenset[str]:
        """Without the unknown and the ambiguous, as the library may have changed since they were noted."""
        return frozenset(found[0].id for found in map(self.candidates, references) if len(found) == 1)

    def find_stored(self, qualified: str) -> Skill | None:
        """The skill that stored data is about, even if its folder or its name has changed since."""
        name, _, folder = qualified.rpartition("@")
        found = self.candidates(qualified) or self.candidates(name)
        if name and len(found) != 1:
            found = self._by_folder.get(folder, [])
        return found[0] if len(found) == 1 else None

    def at(self, path: str) -> Skill | None:
        return self._by_path.get(path)

    def only(self, allow: Iterable[str]) -> "Library":
        """These skills, and no trace of the rest. So the error for a bad id suggests no other."""
        skills = {}
        for reference in sorted(allow):
            found = self.candidates(reference)
            if len(found) != 1:
                problem = "names several skills. Give an id" if found else "is no skill's id"
                raise InputError(f"{reference[:200]!r} in `allow` {problem}.")
            skills[found[0].id] = found[0]
        return Library(tuple(skills.values()), self.source)

    def with_overrides(self, overrides: Mapping[str, Override]) -> "Library":
        """A name applies to all of its namesakes; a qualified form to one."""
        if not overrides:
            return self
        changed: dict[str, Skill] = {}
        unused = []
        for reference, override in overrides.items():
            found = self.candidates(reference)
            for skill in found:
                changed[skill.id] = _overridden(changed.get(skill.id, skill), override)
            if not found:
                hint = self.did_you_mean(reference) or " Remove it."
                message = f"The override for {reference!r} matches no skill.{hint}"
                unused.append(Diagnostic("warning", "unused-override", FILE_NAME, message))
        skills = tuple(changed.get(skill.id, skill) for skill in self.skills)
        return replace(self, skills=skills, diagnostics=(*self.diagnostics, *unused))

    def did_you_mean(self, reference: str) -> str:
        """In a large library, a typo is compared only with the names that start or end as it does."""
        if len(self.skills) < _MAX_COMPARED:
            return did_you_mean(reference, self._by_id)
        alike = (name for part in _ends(reference.casefold()) for name in self._by_ends.get(part, ()))
        return did_you_mean(reference, islice(alike, _MAX_COMPARED))

    @cached_property
    def _by_ends(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name, namesakes in self._by_name.items():
            for part in _ends(name):
                index.setdefault(part, []).append(namesakes[0].name)
        return index

    @cached_property
    def _by_id(self) -> dict[str, Skill]:
        return {skill.id: skill for skill in self.skills}

    @cached_property
    def _by_path(self) -> dict[str, Skill]:
        return {skill.path: skill for skill in self.skills}

    @cached_property
    def _by_alias(self) -> dict[str, list[Skill]]:
        index: dict[str, list[Skill]] = {}
        for skill in self.skills:
            for alias in {skill.extra.get("name", ""), skill.name.partition(":")[2]} - {""}:
                index.setdefault(alias, []).append(skill)
        return index

    @cached_property
    def _by_folder(self) -> dict[str, list[Skill]]:
        index: dict[str, list[Skill]] = {}
        for skill in self.skills:
            index.setdefault(skill.folder, []).append(skill)
        return index

    @cached_property
    def _by_name(self) -> dict[str, list[Skill]]:
        index: dict[str, list[Skill]] = {}
        for skill in self.skills:
            index.setdefault(skill.name.casefold(), []).append(skill)
        return index


def shared_names(skills: Sequence[tuple[str, str]]) -> set[str]:
    """The names that cannot serve as ids, given each skill's name and folder."""
    counts = Counter(name for name, _ in skills)
    if any("@" in name for name in counts):
        counts.update(f"{name}@{folder}" for name, folder in skills)
    return {name for name, count in counts.items() if count > 1}


def _ends(name: str) -> tuple[str, str]:
    return f"^{name[:3]}", f"{name[-4:]}$"


def _as_typed(reference: str) -> str:
    """macOS spells accents in folder names decomposed; people type them composed."""
    return unicodedata.normalize("NFC", reference.strip())


def _overridden(skill: Skill, override: Override) -> Skill:
    autoload = skill.autoload if override.autoload is None else override.autoload
    if override.kind and override.autoload is None and not _declares_autoload(skill):
        autoload = override.kind == "tool"
    return replace(
        skill,
        kind=override.kind or skill.kind,
        autoload=autoload,
        pinned=skill.pinned or override.pin,
        hidden=skill.hidden or override.hide,
    )


def _declares_autoload(skill: Skill) -> bool:
    nested = [
        value for key, value in skill.extra.items() if key.lower() == "metadata" and isinstance(value, dict)
    ]
    return any(
        key.lower() == "autoload" and parse_truth(value) is not None
        for keys in (skill.extra, *nested)
        for key, value in keys.items()
    )
