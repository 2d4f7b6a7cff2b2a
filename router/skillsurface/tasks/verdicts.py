"""What each skill is known to do for each model. A verdict lapses when the skill's text changes."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Literal

from skillsurface.library import Library
from skillsurface.settings import Settings
from skillsurface.tasks.journal import Journal
from skillsurface.tasks.records import read_records

VERDICTS_FILE = "verdicts.jsonl"

Effect = Literal["validated", "helps", "hurts", "unclear"]
"""`validated`: it passed the gate on this model. The others compare the model with and without it."""


@dataclass(frozen=True)
class Verdict:
    skill: str
    """Its qualified id."""
    digest: str
    model: str
    finding: Effect
    before: float
    after: float
    tasks: int


def record(settings: Settings, verdict: Verdict) -> None:
    if verdict.finding != "validated" or verdict not in read(settings):
        _journal(settings).append(asdict(verdict) | {"time": datetime.now(UTC).isoformat(timespec="seconds")})


def read(settings: Settings) -> list[Verdict]:
    """Oldest first."""
    if not (settings.library_data / VERDICTS_FILE).exists():  # the usual case, and routing is waiting
        return []
    return list(read_records(_journal(settings), Verdict))


def harmful(settings: Settings, library: Library) -> dict[str, list[str]]:
    """By model, the skills whose present text was last measured to hurt it."""
    latest = {(v.model, v.digest): v.finding for v in read(settings) if v.finding != "validated"}
    found: dict[str, list[str]] = {}
    for (model, digest), finding in latest.items():
        if finding == "hurts" and (skills := [s.qualified for s in library.skills if s.digest == digest]):
            found.setdefault(model, []).extend(skills)
    return found


def _journal(settings: Settings) -> Journal:
    return Journal(settings.library_data / VERDICTS_FILE)
