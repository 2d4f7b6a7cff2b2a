"""What the confidence model knows of each candidate: its match, its rivals, the message and the library."""

import math

import numpy as np

from skillsurface.retrieval.candidates import Candidates
from skillsurface.retrieval.index import Index, Scores

DEPTH = 10
"""How many candidates are judged."""
_WORD_SIGNALS = ("words", "name", "triggers", "own words", "own pairs", "best line", "referrals")


def match_features(index: Index, candidates: Candidates) -> dict[str, Scores | float]:
    """By name, a value for each of the best candidates, or one for them all."""
    query, scores = candidates.query, candidates.scores[:DEPTH]
    count = len(scores)
    rival = np.append(
        candidates.scores[1] if len(candidates.scores) > 1 else 0.0, np.full(count - 1, scores[0])
    )
    odds = np.exp(10 * (scores - scores[0]))
    found: dict[str, Scores | float] = {
        "score": scores,
        "evidence": candidates.evidence[:count],
        "lead": scores - rival,
        "share": odds / odds.sum(),
        "rank": np.log1p(np.arange(count)),
        "best score": float(scores[0]),
        "message size": math.log1p(query.size),
        "foreign": 1 - len(query.text.encode("ascii", "ignore")) / max(1, len(query.text)),
        "library size": math.log(candidates.documents),
    }
    found |= {name: candidates.signals.get(name, np.zeros(count))[:count] for name in _WORD_SIGNALS}
    return found | _by_words(index, candidates, count) | _by_meaning(candidates, count)


def _by_words(index: Index, candidates: Candidates, count: int) -> dict[str, Scores | float]:
    """Descriptions apart from bodies, since a long body has stray words of any message."""
    query, weights = candidates.query, candidates.term_weights
    sequences, heads = index.words.sequences(candidates.numbers[:count])
    described = np.zeros((count, len(weights) + 1))  # other terms land in the last column
    for row, sequence, head in zip(described, sequences, heads, strict=True):
        row[query.places.take(sequence[:head])] = 1
    described = described[:, :-1]
    parts = candidates.term_scores[:count]
    answered = np.maximum.accumulate(np.vstack([np.zeros(len(weights)), parts[:-1]]))
    in_description = described @ weights
    emphasis = query.emphasis / (query.emphasis.sum() or 1)
    coverage = candidates.matches[:count] @ emphasis
    lengths = np.array([len(sequence) for sequence in sequences])
    return {
        "described words": in_description,
        "best described words": float(in_description.max()),
        "described share": described @ emphasis,
        "described count": np.log1p(described @ query.strengths),
        "best described word": (described * parts).max(axis=1, initial=0),
        "best word": parts.max(axis=1, initial=0),
        "coverage": coverage,
        "unanswered words": (parts - answered).clip(min=0).sum(axis=1),
        "rivals' coverage": float(coverage.mean()),
        "description length": np.log1p(heads),
        "body length": np.log1p(lengths - heads),
    }


def _by_meaning(candidates: Candidates, count: int) -> dict[str, Scores | float]:
    if candidates.vectors is None:
        return {}
    meaning, phrase = candidates.signals["meaning"], candidates.signals["phrase"]
    vectors = candidates.vectors[:count]
    return {
        "meaning": meaning[:count],
        "phrase": phrase[:count],
        "best meaning": float(meaning.max()),
        "best phrase": float(phrase.max()),
        "rivals' meaning": float(meaning[:count].mean()),
        "like a better one": np.tril(vectors @ vectors.T, -1).max(axis=1),
    }
