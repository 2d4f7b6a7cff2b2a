"""What each skill is known to do for each model. A verdict lapses when the skill's text changes."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Literal

from skillsurface.library import Library
from skillsurface.settings import Settings
from skillsurface.tasks.journal import Journal
from skillsurface.tasks.origins import data_files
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
    time: str = field(default="", compare=False)


def record(settings: Settings, verdict: Verdict) -> None:
    if verdict.finding != "validated" or verdict not in read(settings):
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        Journal(settings.library_data / VERDICTS_FILE).append(asdict(verdict) | {"time": now})


def read(settings: Settings) -> list[Verdict]:
    """Oldest first, from every library: a verdict is about a text, wherever that lies."""
    journals = map(Journal, data_files(settings, VERDICTS_FILE))
    found = [verdict for journal in journals for verdict in read_records(journal, Verdict)]
    return sorted(found, key=lambda verdict: verdict.time)


def harmful(settings: Settings, library: Library) -> dict[str, list[str]]:
    """By model, the skills whose present text was last measured to hurt it."""
    latest = {(v.model, v.digest): v.finding for v in read(settings) if v.finding != "validated"}
    found: dict[str, list[str]] = {}
    for (model, digest), finding in latest.items():
        if finding == "hurts" and (skills := [s.qualified for s in library.skills if s.digest == digest]):
            found.setdefault(model, []).extend(skills)
    return found
