"""A change of settings that may end a competition, and what came of trying it."""

import json
import re
from dataclasses import asdict, dataclass
from typing import Any

from skillsurface.library import Skill

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


@dataclass(frozen=True)
class Tally:
    """How a planner fared on the requests of a victim and its rival."""

    right: int
    taken: int
    """The victim's requests that went to the rival."""
    answered: int
    """A provider's failure is no answer, and so no miss."""


@dataclass(frozen=True)
class RemedyEffect:
    before: Tally
    after: Tally
    planner: str
    predicted: bool
    """True unless a real model made the choices."""


@dataclass(frozen=True)
class Remedy:
    name: str
    """`inline-victim`, `list-rival` or `use-auto`."""
    action: str
    settings: str
    """To paste into skillsurface.toml."""
    pull: float
    """The rival's predicted pull once it is applied."""
    tokens: int | None
    """What it adds to each request. For `use-auto` that is known only from a trial."""
    effect: RemedyEffect | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"pull": round(self.pull, 3)}


def override(skill: Skill, *lines: str) -> str:
    """Names such as `a.b` or `写作` need quotes to be one key."""
    key = skill.id if _BARE_KEY.fullmatch(skill.id) else json.dumps(skill.id, ensure_ascii=False)
    return "\n".join([f"[overrides.{key}]", *lines])
