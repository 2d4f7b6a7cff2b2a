"""Which of a library's skills one caller may be offered."""

from dataclasses import dataclass, field

from skillsurface.library import Skill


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

    @property
    def notes(self) -> tuple[str, ...]:
        ids = ", ".join(sorted(self.withheld))
        return (f"Withheld, as known to hurt {self.model}: {ids}.",) if ids else ()
