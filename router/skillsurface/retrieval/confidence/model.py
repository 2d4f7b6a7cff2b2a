"""The confidence model: small neural networks over the features. `ablations/confidence_fit.py` fits them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from skillsurface.retrieval.candidates import Candidates
from skillsurface.retrieval.confidence.features import DEPTH, match_features
from skillsurface.retrieval.confidence.intents import Intents
from skillsurface.retrieval.config import RetrievalConfig
from skillsurface.retrieval.index import Index, Scores
from skillsurface.retrieval.index.segments import Arrays
from skillsurface.settings import DEFAULT_ENCODER

WEIGHTS = Path(__file__).with_name("weights.npz")

Variant = Literal["default", "encoder", "words"]
"""With the default encoder, with any other, or with none."""


@dataclass(frozen=True)
class ConfidenceReranker:
    """Gives each candidate its confidence, which also counts towards its score."""

    index: Index
    config: RetrievalConfig

    def rerank(self, candidates: Candidates) -> Candidates:
        if not (len(candidates.numbers) and candidates.query.text):
            return candidates
        arrays, intents = _shipped()
        query, encoder = candidates.query, self.index.encoder
        variant: Variant = "words"
        vectors = None
        if encoder and query.vector is not None and candidates.vectors is not None:
            variant = "default" if encoder.name.startswith(DEFAULT_ENCODER) else "encoder"
            vectors = (query.vector, candidates.vectors[:DEPTH]) if variant == "default" else None
        skills = [self.index.corpus.skills[number] for number in candidates.numbers[:DEPTH]]
        features = match_features(self.index, candidates) | intents.features(query.subject, skills, vectors)
        confidence = np.zeros(len(candidates.numbers))
        # Without an encoder, words that nothing knows are no evidence, however much they look like an order.
        if variant != "words" or candidates.scores.any() or intents.knows_any(query.terms):
            confidence[:DEPTH] = predict(arrays, variant, features)
        if candidates.disclaimed:  # too rare to fit, and the author has said so
            confidence[np.isin(candidates.numbers, candidates.disclaimed)] = 0
        scores = candidates.scores + self.config.final_weights["confidence"] * confidence
        signals = candidates.signals | {"confidence": confidence}
        judged = replace(candidates, scores=scores, signals=signals, confidence=confidence)
        return judged.reordered(np.argsort(-scores, kind="stable"))


def predict(arrays: Arrays, variant: Variant, features: Mapping[str, Scores | float]) -> Scores:
    """The mean of several networks with one hidden layer. Inputs are kept in the range of the fit."""
    names = arrays[f"{variant}.features"].tolist()
    inputs = np.empty((len(np.atleast_1d(features["score"])), len(names)))
    for column, name in enumerate(names):
        inputs[:, column] = features[name]
    inputs = inputs.clip(*arrays[f"{variant}.range"])
    hidden = np.maximum(inputs @ arrays[f"{variant}.w1"] + arrays[f"{variant}.b1"], 0)
    logits = hidden @ arrays[f"{variant}.w2"] + arrays[f"{variant}.b2"]
    return np.asarray((1 / (1 + np.exp(-logits.clip(-30, 30)))).mean(axis=1))


@cache
def _shipped() -> tuple[Arrays, Intents]:
    with np.load(WEIGHTS) as file:
        arrays = dict(file)
    return arrays, Intents(arrays)
