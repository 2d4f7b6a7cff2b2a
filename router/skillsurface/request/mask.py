"""Which of a library's skills one caller may be offered."""

from dataclasses import dataclass, field

from skillsurface.library import Library, Skill
from skillsurface.library.set_aside import why_set_aside


@dataclass(frozen=True)
class Mask:
    withheld: frozenset[str] = frozenset()
    """The ids known to hurt `model`. The user may still name one."""
    model: str | None = field(default=None, compare=False)
    allowed: frozenset[str] | None = None
    """The only ids that exist for this caller. None means all."""

    def allows(self, skill: Skill) -> bool:
        return self.allowed is None or skill.id in self.allowed

    def offers(self, skill: Skill) -> bool:
        """Whether it may be shown without the user naming it."""
        return skill.routable and self.allows(skill) and skill.id not in self.withheld

    def why_set_aside(self, library: Library, skill: Skill) -> str | None:
        """A copy is not an older one unless the newer is allowed."""
        reason = why_set_aside(library, skill)
        if reason and self.allowed is not None:
            namesakes = tuple(filter(self.allows, library.candidates(skill.name)))
            return why_set_aside(Library(namesakes, library.source), skill)
        return reason

    @property
    def notes(self) -> tuple[str, ...]:
        ids = ", ".join(sorted(self.withheld))
        return (f"Withheld, as known to hurt {self.model}: {ids}.",) if ids else ()
