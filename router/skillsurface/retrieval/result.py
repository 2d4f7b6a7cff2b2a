"""One search's outcome, as a Ranking or as the evidence for a skill."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from skillsurface.library import Skill
from skillsurface.request import Mask
from skillsurface.retrieval.candidates import Candidates
from skillsurface.retrieval.index import Corpus
from skillsurface.retrieval.ranking import Example, Match, Ranking, Retrieval
from skillsurface.retrieval.selection import Decision, chance_of_any


@dataclass(frozen=True)
class Evidence:
    """Why one skill got its score on one task, and what became of it."""

    score: float
    signals: dict[str, float]
    """The parts that add up to the score, by name."""
    terms: dict[str, float]
    """How much each term that it shares with the task counts, largest first."""
    confidence: float
    decision: Decision


@dataclass(frozen=True)
class SearchResult:
    corpus: Corpus
    mask: Mask
    candidates: Candidates
    decisions: Sequence[Decision]
    weights: Mapping[str, float]
    retrieval: Retrieval
    notes: tuple[str, ...] = ()
    example: Example | None = None
    """The one nearest to the task; a person's, if one of theirs is near."""

    @property
    def chance_of_any(self) -> float:
        """That some candidate is right. Below `list_confidence`, none is selected."""
        return chance_of_any(self.candidates.confidence)

    def ranking(self, top: int) -> Ranking:
        found = self.candidates
        rows = (found.numbers[:top], found.scores[:top].round(4), found.confidence[:top].round(4))
        ranked: list[Match] = []
        picks = set()
        for number, score, confidence, decision in zip(
            *map(np.ndarray.tolist, rows), self.decisions, strict=False
        ):
            copies = list(filter(self.mask.allows, self.corpus.skills_of(number)))
            ranked += [Match(skill.id, skill.path, score, confidence) for skill in copies]
            picks |= {copies[0].id} if decision == "selected" else set()
        selected = tuple(match.id for match in ranked[:top] if match.id in picks)
        return Ranking(
            selected, tuple(ranked[:top]), self.corpus.library.version, self.retrieval, notes=self.notes
        )

    def evidence(self, skill: Skill) -> Evidence:
        """It must be a candidate, which `Retriever.search` ensures for those in `include`."""
        found = self.candidates
        slot = found.numbers.tolist().index(self.corpus.numbers[skill.digest])
        parts = found.term_scores[slot]
        return Evidence(
            float(found.scores[slot]),
            {name: self.weights[name] * float(values[slot]) for name, values in found.signals.items()},
            {found.query.terms[at]: float(parts[at]) for at in np.argsort(-parts) if parts[at] > 0},
            float(found.confidence[slot]),
            self.decisions[slot],
        )
