"""The values that retrieval takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from skillsurface.library import Skill

Retrieval = Literal["full", "partial", "lexical"]
"""`partial`: some skills are not embedded yet. `lexical`: no embedding model was used."""


@dataclass(frozen=True)
class Example:
    """A labelled task to learn from. An empty `gold` means that no skill fits."""

    prompt: str
    gold: tuple[str, ...]


class GeneratedExample(Example):
    """One that a model wrote. People's examples and feedback outweigh it."""


@dataclass(frozen=True)
class Match:
    id: str
    path: str
    score: float
    confidence: float = 0.0
    """The chance, from 0 to 1, that this skill is right for the message."""


@dataclass(frozen=True)
class Ranking:
    selected: tuple[str, ...]
    """The ids worth suggesting, best first. Empty when nothing fits."""
    ranked: tuple[Match, ...]
    """The best candidates, even when none is selected."""
    library_version: str
    retrieval: Retrieval
    chosen_by: str = "ranking"
    """`ranking`, `task` (it names the skill), or the name of the model that chose."""
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "selected": list(self.selected),
            "ranked": [vars(match).copy() for match in self.ranked],
            "library_version": self.library_version,
            "retrieval": self.retrieval,
            "chosen_by": self.chosen_by,
            "notes": list(self.notes),
        }


def truncated(ranking: Ranking, top: int) -> Ranking:
    kept = {match.id for match in ranking.ranked[:top]}
    selected = tuple(pick for pick in ranking.selected if pick in kept)
    return replace(ranking, selected=selected, ranked=ranking.ranked[:top])


def led_by(
    ranking: Ranking, skills: Sequence[Skill], chosen_by: str, certain: Sequence[Skill] = ()
) -> Ranking:
    """Select exactly these skills, and rank them first. Those that the user named are `certain`."""
    selected = tuple(skill.id for skill in skills)
    best = ranking.ranked[0].score if ranking.ranked else 0.0
    rest = [match for match in ranking.ranked if match.id not in selected]
    confidence = {match.id: match.confidence for match in ranking.ranked} | {
        skill.id: 1.0 for skill in certain
    }
    ranked = (*(Match(skill.id, skill.path, best, confidence.get(skill.id, 0.0)) for skill in skills), *rest)
    return replace(ranking, selected=selected, ranked=ranked, chosen_by=chosen_by)
