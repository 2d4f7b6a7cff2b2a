"""A library made of texts, for ranking or trying out skills that are in no folder."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from skillsurface.errors import NotFoundError
from skillsurface.library.library import Library
from skillsurface.library.reader import digest_of
from skillsurface.library.skill import Skill, one_line


@dataclass(frozen=True)
class _MemorySource:
    bodies: Mapping[str, str]

    def body(self, skill: Skill, *, exact: bool = False) -> str:
        return self.bodies[skill.digest]

    def file(self, skill: Skill, relative: str) -> bytes:
        raise NotFoundError(f"{skill.id} has no files.")


def library_of(texts: Iterable[tuple[str, str, str]]) -> Library:
    """From the name, description and body of each skill. Names must be distinct."""
    skills, bodies = [], {}
    for name, description, body in texts:
        digest = digest_of(name, f"{description}\0{body}")
        skills.append(Skill(name, f"{name}/SKILL.md", name, name, one_line(description), digest))
        bodies[digest] = body
    return Library(tuple(skills), _MemorySource(bodies))
