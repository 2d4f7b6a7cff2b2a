"""Which skills a data folder is about, so that what is stored in it finds them again after a change.

Each set of roots has a data folder, named by a hash of their paths. Its `origin.jsonl` says where
those roots and skills lay, and what they looked like.
"""

import contextlib
import heapq
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from skillsurface.errors import StoreError
from skillsurface.library import Library, Skill
from skillsurface.settings import Settings
from skillsurface.tasks.journal import Journal

ORIGIN_FILE = "origin.jsonl"
_SAMPLE = 16


class Anchor(NamedTuple):
    """A skill as it was last seen."""

    path: str
    name: str
    fingerprint: int


@dataclass(frozen=True)
class Origin:
    roots: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """Each root, with a sample of its skills' fingerprints."""
    anchors: Mapping[str, Anchor] = field(default_factory=dict)
    """By the id that was stored."""

    @classmethod
    def of(cls, skills: Iterable[Skill], stored: Mapping[str, Skill]) -> "Origin":
        roots: dict[str, list[int]] = {}
        for skill in skills:
            roots.setdefault(root_of(skill), []).append(_fingerprint(skill))
        return cls(
            {root: heapq.nsmallest(_SAMPLE, prints) for root, prints in roots.items()},
            {name: Anchor(skill.path, skill.name, _fingerprint(skill)) for name, skill in stored.items()},
        )

    @classmethod
    def read(cls, folder: Path) -> "Origin":
        """Later lines update earlier ones. Empty if the folder has no origin."""
        roots: dict[str, Sequence[int]] = {}
        anchors: dict[str, Anchor] = {}
        for record in Journal(folder / ORIGIN_FILE).read():
            with contextlib.suppress(KeyError, TypeError, ValueError, AttributeError):  # edited by hand
                roots |= {root: list(map(int, prints)) for root, prints in record["roots"].items()}
                anchors |= {name: Anchor(*anchor) for name, anchor in record["skills"].items()}
        return cls(roots, anchors)

    def updated(self, news: "Origin", folder: Path) -> "Origin":
        """Writes what is new, if the disk allows: a later run can find it out again."""
        roots = {root: prints for root, prints in news.roots.items() if self.roots.get(root) != prints}
        anchors = {name: anchor for name, anchor in news.anchors.items() if self.anchors.get(name) != anchor}
        if roots or anchors:
            with contextlib.suppress(StoreError):
                Journal(folder / ORIGIN_FILE).append({"roots": roots, "skills": anchors})
        return Origin({**self.roots, **roots}, {**self.anchors, **anchors})


@dataclass(frozen=True)
class Locator:
    """Finds in today's library the skills that one data folder names."""

    library: Library
    origin: Origin
    trusts_names: bool = False
    """Whether the folder is known to be about this whole library."""

    @property
    def shares_a_root(self) -> bool:
        return self.trusts_names or any(self._today.values())

    @property
    def is_same_library(self) -> bool:
        """Whether its roots were only added to, taken from or moved. Two projects differ both ways."""
        kept = {skill.id for skills in self._today.values() for skill in skills}
        whole = all(self._today.values()) or len(kept) == len(self.library.skills)
        return self.trusts_names or (bool(kept) and whole)

    def find(self, stored: str) -> Skill | None:
        """A name alone is never enough, as an unrelated library may use it too."""
        if self.trusts_names and (same := self.library.find_stored(stored)) and same.qualified == stored:
            return same
        anchor = self.origin.anchors.get(stored)
        if anchor is None:
            return self._in_same_roots.find_stored(stored)
        return self._follow(anchor) or self._in_same_roots.find_stored(stored) or self._renamed(anchor)

    def _follow(self, anchor: Anchor) -> Skill | None:
        namesakes = [skill for skill in self.library.candidates(anchor.name) if skill.name == anchor.name]
        in_place = self.library.at(anchor.path)
        if in_place in namesakes:
            return in_place
        moved = [skill for skill in namesakes if _fingerprint(skill) == anchor.fingerprint]
        if len(moved) == 1:
            return moved[0]
        if in_place or len(namesakes) != 1:
            return in_place
        shadows = any(skill.path == anchor.path for skill in self.library.shadowed)
        return namesakes[0] if shadows or _same_plugin(anchor, namesakes[0]) else None

    def _renamed(self, anchor: Anchor) -> Skill | None:
        """With a new name and a new folder, only its description is left to know it by."""
        if os.path.exists(anchor.path):
            return None
        alike = [
            skill
            for skill in self._in_same_roots.skills
            if skill.description and _fingerprint(skill, anchor.name) == anchor.fingerprint
        ]
        return alike[0] if len(alike) == 1 else None

    @cached_property
    def _in_same_roots(self) -> Library:
        """Not those of a copy, which may have put another skill under the same name."""
        if self.trusts_names:
            return self.library
        skills = {
            skill.id: skill
            for root, today in self._today.items()
            if today and (_lies_in(today[0], root) or not os.path.isdir(root))
            for skill in today
        }
        return Library(tuple(skills.values()), self.library.source)

    @cached_property
    def _today(self) -> dict[str, list[Skill]]:
        """The skills of each root: where it was, or else wherever half of its sample now lies."""
        found = {}
        for root, sample in self.origin.roots.items():
            found[root] = [skill for skill in self.library.skills if _lies_in(skill, root)]
            if found[root] or not sample:
                continue
            homes = [
                self._roots_by_fingerprint[each] for each in sample if each in self._roots_by_fingerprint
            ]
            if 2 * len(homes) >= len(sample):
                home = max(homes, key=homes.count)
                found[root] = [skill for skill in self.library.skills if _lies_in(skill, home)]
        return found

    @cached_property
    def _roots_by_fingerprint(self) -> dict[int, str]:
        wanted = {each for sample in self.origin.roots.values() for each in sample}
        prints = ((_fingerprint(skill), skill) for skill in self.library.skills)
        return {each: root_of(skill) for each, skill in prints if each in wanted}


def data_files(settings: Settings, name: str) -> list[Path]:
    """The file of this name in every library's data folder, this library's last."""
    own = settings.library_data
    return sorted(own.parent.glob(f"*/{name}"), key=lambda path: (path.parent == own, path))


def root_of(skill: Skill) -> str:
    directory = skill.directory
    return directory.removesuffix(os.sep + skill.folder.replace("/", os.sep))


def _same_plugin(anchor: Anchor, namesake: Skill) -> bool:
    """A plugin's folder changes with each version. A project's own `git:commit` is no plugin's."""
    alike = zip(Path(anchor.path).parts, Path(namesake.path).parts, strict=False)
    return ":" in anchor.name and ("plugins", "plugins") in takewhile(lambda two: two[0] == two[1], alike)


def _lies_in(skill: Skill, root: str) -> bool:
    return skill.path.startswith(root + os.sep)


def _fingerprint(skill: Skill, name: str | None = None) -> int:
    """Outlasts a move, and edits to the body."""
    return zlib.crc32(f"{name or skill.name}\0{skill.description}".encode("utf-8", "replace"))
