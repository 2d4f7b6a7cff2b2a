"""How what examples say of a task changes its candidates' chances.

A log-linear model shares out the chance of the skills that have examples, and of "no skill", among those
alone. Then the examples that are much like the task vote. `ablations/learning_fit.py` fits the weights.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from skillsurface.retrieval.candidates import Candidates
from skillsurface.retrieval.config import RetrievalConfig
from skillsurface.retrieval.index import Numbers, Scores, Vector, quantisation
from skillsurface.retrieval.ranking import Example

WEIGHTS = Path(__file__).with_name("weights.json")

NONE = -1
"""The label of an example that needs no skill. Arrays by label have a row for each document, then its own."""
_FAVOURED = 6
_LEAST_CHANCE = 1e-4
_LEAST_NONE = 0.02
_MOST_CHANCE = 0.99


@dataclass(frozen=True)
class Taught:
    """What is the same for every task."""

    counts: Numbers
    """Examples, by label."""
    centroids: Vector
    """By label. Of width 0 where there is no encoder."""
    mean_count: float
    coverage: float
    """The share of the documents that have examples."""

    @property
    def trust(self) -> float:
        """Only where many skills have many examples does it count against a skill that none is near."""
        return float(self.mean_count / (self.mean_count + 3) * self.coverage**0.5)


@dataclass(frozen=True)
class Vote:
    labels: tuple[int, ...]
    weight: float
    """Against 1 for all the other evidence."""


@dataclass(frozen=True)
class Options:
    """The candidates among which examples choose, and last "no skill"."""

    slots: Numbers
    chances: Scores
    """Before examples."""
    features: Mapping[str, Scores]


@dataclass(frozen=True)
class Prediction:
    """What a fit makes of one task. It is a Reranker."""

    config: RetrievalConfig
    taught: Taught
    vector: Vector | None
    neighbours: Vector | None
    shares: Scores
    """For each of the nearest examples: its vector, and its part in the regression's output."""
    ridge: Scores
    nearest: Scores
    """By label: the regression's output, and the similarity of the nearest example."""
    votes: list[Vote]
    example: Example | None
    """The one with the heaviest vote, or else the nearest."""

    @property
    def favoured(self) -> list[int]:
        """The documents that must be among the candidates."""
        support = (self.ridge + self.nearest / 2)[:NONE]
        supported = np.flatnonzero(support > 0)
        best = supported[quantisation.best(support[supported], _FAVOURED)].tolist()
        return list({*best, *(label for vote in self.votes for label in vote.labels)} - {NONE})

    def rerank(self, candidates: Candidates, weights: Mapping[str, float] | None = None) -> Candidates:
        if not len(candidates.numbers):
            return candidates
        by_words = self.vector is None or candidates.vectors is None
        weights = weights or _shipped()["words" if by_words else "encoder"]
        before = _floored(candidates)
        after = self._voted(candidates.numbers, self._shared_out(candidates, before, weights))
        # The ranking's order is not always that of its chances. It holds while examples say little.
        say = min(1.0, 2 * self.taught.trust + sum(vote.weight for vote in self.votes))
        order = np.argsort(-after * (np.sort(before)[::-1] / before) ** (1 - say), kind="stable")
        scores = np.empty_like(candidates.scores)
        scores[order] = np.sort(candidates.scores + self.config.confidence_weight * (after - before))[::-1]
        signals = candidates.signals | {"examples": scores - candidates.scores}
        confidence = np.where(after > _LEAST_CHANCE, after, np.minimum(after, candidates.confidence))
        return replace(candidates, scores=scores, signals=signals, confidence=confidence).reordered(order)

    def options(self, candidates: Candidates) -> Options:
        taught, chances = self.taught, _floored(candidates)
        judged = (candidates.confidence > 0) | np.isin(candidates.numbers, self.favoured)
        slots = np.flatnonzero(judged & (taught.counts[candidates.numbers] > 0))
        labels = np.append(candidates.numbers[slots], NONE)
        before = np.append(chances[slots], max(1 - chances.sum(), _LEAST_NONE))
        ridge, nearest = self.ridge[labels], self.nearest[labels]
        centroid = np.zeros(len(labels)) if self.vector is None else taught.centroids[labels] @ self.vector
        meaning, pull = self._by_meaning(candidates, slots)
        none = labels == NONE
        trust, none_trust = taught.trust, taught.counts[NONE] / (taught.counts[NONE] + 30)
        close = (ridge - 0.1).clip(min=0)
        of_skills = {
            "ridge": ridge,
            "log ridge": np.log1p(20 * ridge.clip(min=0)),
            "nearest": nearest,
            "centroid": centroid,
            "meaning": np.append(meaning, 0),
            "pull": np.append(pull, 0),
            "chance": np.log(before),
            "lead": np.append(candidates.scores[slots] - candidates.scores[0], 0),
            "unjudged": np.append(candidates.confidence[slots] == 0, 0),
            "count": np.log(taught.counts[labels].clip(min=1) / max(1, taught.mean_count)),
            "bias": 1.0,
        }
        best = {
            "chance": np.log(before[-1]),
            "best ridge": ridge[:-1].max(initial=0),
            "best nearest": nearest[:-1].max(initial=0),
            "best centroid": centroid[:-1].max(initial=0),
        }
        of_none = {"ridge": ridge, "nearest": nearest, "centroid": centroid, "bias": 1.0}
        features = (
            {"skill: close ridge": ~none * close, "none: close ridge": none * close}
            | {f"skill: {name}": ~none * trust * value for name, value in of_skills.items()}
            | {f"none: {name}": none * trust * value for name, value in best.items()}
            | {f"none: own {name}": none * none_trust * trust * value for name, value in of_none.items()}
        )
        return Options(slots, before, features)

    def _by_meaning(self, candidates: Candidates, slots: Numbers) -> tuple[Scores, Scores]:
        """How near each description is to the task, and how much it pulls the nearest examples.

        A description that pulls other skills' examples has probably misled the ranking here too.
        """
        if self.vector is None or self.neighbours is None or candidates.vectors is None or not len(slots):
            return np.zeros(len(slots)), np.zeros(len(slots))
        odds = np.exp(15 * self.neighbours @ candidates.vectors.T)
        meaning = np.asarray(candidates.vectors[slots] @ self.vector, float)
        return meaning, (self.shares / odds.sum(axis=1)) @ odds[:, slots]

    def _shared_out(self, candidates: Candidates, before: Scores, weights: Mapping[str, float]) -> Scores:
        options = self.options(candidates)
        logits = np.array([weights[name] for name in options.features]) @ np.array(
            [*options.features.values()]
        )
        odds = options.chances * np.exp(logits - logits.max())
        most = _MOST_CHANCE
        if not self.taught.counts[candidates.numbers[0]] and before[0] >= self.config.learning.keeps_from:
            most = before[0] * _MOST_CHANCE
        after = before.copy()
        shares = odds[:-1] * options.chances.sum() / odds.sum()
        after[options.slots] = np.minimum(shares, np.maximum(most, before[options.slots]))
        return after

    def _voted(self, numbers: Numbers, chances: Scores) -> Scores:
        """A vote for skills that the request leaves out is not cast."""
        slot_of = dict(zip(numbers.tolist(), range(len(numbers)), strict=True)) if self.votes else {}
        tally, total = chances.copy(), 1.0
        for vote in self.votes:
            slots = [slot_of[label] for label in vote.labels if label in slot_of]
            if slots or vote.labels == (NONE,):
                tally[slots] += vote.weight * _MOST_CHANCE
                total += vote.weight
        return tally / total


def _floored(candidates: Candidates) -> Scores:
    """Examples can multiply a chance, and the candidates that were not judged have none."""
    return np.maximum(candidates.confidence, _LEAST_CHANCE)


@cache
def _shipped() -> dict[str, dict[str, float]]:
    return dict(json.loads(WEIGHTS.read_text("utf-8")))
