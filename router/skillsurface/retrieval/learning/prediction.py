"""How what examples say of a task changes its candidates' order and chances.

A softmax regression reorders the skills that have examples; `ablations/learning_fit.py` fits its weights.
Their chances move less, since examples tell which skill fits far better than whether a message needs one.
Last, the examples that are much like the task vote.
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
from skillsurface.retrieval.index.encoders import unit
from skillsurface.retrieval.ranking import Example

WEIGHTS = Path(__file__).with_name("weights.json")

NONE = -1
"""The label of an example that needs no skill. Arrays by label have a row for each document, then its own."""
_FAVOURED = 6
_LEAST_CHANCE = 1e-4
_MOST_CHANCE = 0.99
_CLOSE = 0.1
"""Even an unrelated task gets about this much from the regression."""
_TRUSTED_FROM = 4


@dataclass(frozen=True)
class Taught:
    """What is the same for every task."""

    counts: Numbers
    """Examples, by label."""
    centroids: Vector
    """The mean of each label's vectors. Of width 0 where there is no encoder."""
    mean_count: float
    """Among the skills that have examples."""

    @property
    def trust(self) -> float:
        """Only where skills have several examples does it count against one that none is near."""
        return min(1.0, self.mean_count / _TRUSTED_FROM)


@dataclass(frozen=True)
class Vote:
    labels: tuple[int, ...]
    weight: float
    """Against 1 for all the other evidence."""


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
        before = np.maximum(candidates.confidence, _LEAST_CHANCE)  # those that were not judged have none
        # The ranking's order is not always that of its chances, so each place gets a standing.
        after, places, standing = before.copy(), np.arange(len(before)), np.sort(before)[::-1]
        if len(slots := self.rivals(candidates)):
            features = self.features(candidates, slots)
            logits = np.array([weights[name] for name in features]) @ np.array([*features.values()])
            ranked = slots[np.argsort(-logits, kind="stable")]
            places[ranked] = slots
            standing = standing[places]
            shared = self._shared_out(before[slots], logits)
            after[slots] = self._supported(shared, candidates.numbers[slots])
            if 0 not in slots and before[0] >= self.config.learning.keeps_from:
                after = np.minimum(after, np.maximum(before, before[0] * _MOST_CHANCE))
            elif after[ranked[0]] > shared[logits.argmax()]:
                standing[ranked[0]] = max(standing[ranked[0]], after[ranked[0]])
        after = self._voted(candidates.numbers, after)
        order = np.lexsort((places, -self._voted(candidates.numbers, standing)))
        scores = np.empty_like(candidates.scores)
        scores[order] = np.sort(candidates.scores + self.config.confidence_weight * (after - before))[::-1]
        signals = candidates.signals | {"examples": scores - candidates.scores}
        confidence = np.where(after > _LEAST_CHANCE, after, np.minimum(after, candidates.confidence))
        return replace(candidates, scores=scores, signals=signals, confidence=confidence).reordered(order)

    def rivals(self, candidates: Candidates) -> Numbers:
        """The slots of the candidates that examples may reorder."""
        judged = (candidates.confidence > 0) | np.isin(candidates.numbers, self.favoured)
        return np.flatnonzero(judged & (self.taught.counts[candidates.numbers] > 0))

    def features(self, candidates: Candidates, slots: Numbers) -> dict[str, Scores]:
        taught, labels = self.taught, candidates.numbers[slots]
        ridge, scores = self.ridge[labels], candidates.scores[slots]
        trusted = {
            "score": scores,
            "chance": candidates.confidence[slots],
            "ridge": ridge,
            "log ridge": np.log1p(20 * ridge.clip(min=0)),
            "nearest": self.nearest[labels],
            "count": np.log(taught.counts[labels]),
        } | self._by_meaning(candidates, slots)
        return {"plain score": scores, "close ridge": (ridge - _CLOSE).clip(min=0)} | {
            name: taught.trust * values for name, values in trusted.items()
        }

    def _by_meaning(self, candidates: Candidates, slots: Numbers) -> dict[str, Scores]:
        if self.vector is None or self.neighbours is None or candidates.vectors is None:
            return {}
        labels, described = candidates.numbers[slots], candidates.vectors[slots]
        centroids = self.taught.centroids[labels]
        with_description = unit(centroids * self.taught.counts[labels, None] + described)
        odds = np.exp(15 * self.neighbours @ candidates.vectors.T)
        return {
            "centroid": np.asarray(with_description @ self.vector, float),
            "meaning": np.asarray(described @ self.vector, float),
            # A skill whose own examples are far from its description is underrated by the ranking,
            "agreement": (centroids * described).sum(axis=1, dtype=float),
            # and one whose description pulls other skills' examples is overrated.
            "pull": (self.shares / odds.sum(axis=1)) @ odds[:, slots],
        }

    def _shared_out(self, chances: Scores, logits: Scores) -> Scores:
        """Part of the rivals' chances is pooled, and goes to them by the softmax."""
        pooled, odds = self.config.learning.pooled * self.taught.trust, np.exp(logits - logits.max())
        shared = (1 - pooled) * chances + pooled * chances.sum() * odds / odds.sum()
        return np.asarray(np.minimum(shared, np.maximum(chances, _MOST_CHANCE)))

    def _supported(self, chances: Scores, labels: Numbers) -> Scores:
        """A skill's near examples raise its odds, unless those that need no skill are nearer.

        Those lower a chance only by their votes. On real messages, more than that lost too many skills.
        """
        tuned = self.config.learning
        margin = self.ridge[labels] - _CLOSE - tuned.doubt * max(0, self.ridge[NONE])
        raised = (chances + tuned.fresh_odds * (1 - chances)) * np.expm1(tuned.support * margin.clip(0, 1))
        return np.asarray(np.minimum((chances + raised) / (1 + raised), np.maximum(chances, _MOST_CHANCE)))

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


@cache
def _shipped() -> dict[str, dict[str, float]]:
    return dict(json.loads(WEIGHTS.read_text("utf-8")))
