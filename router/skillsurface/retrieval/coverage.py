"""Order a brief's best candidates so that they cover its several needs, and not one need several times.

This is xQuAD (Santos, Macdonald and Ounis, 2010), with the brief's steps and clauses as its sub-queries.
"""

from collections.abc import Sequence

import numpy as np

from skillsurface.request.briefs import Brief
from skillsurface.retrieval.candidates import Candidates, name_shares, weighted
from skillsurface.retrieval.config import RetrievalConfig
from skillsurface.retrieval.index import Index, Scores, terms
from skillsurface.retrieval.index.encoders import in_parallel


def covering(index: Index, candidates: Candidates, brief: Brief, config: RetrievalConfig) -> list[int]:
    """The slots that should lead. The first keeps its place, and so does any that is likely right."""
    tuned, evidence = config.coverage, candidates.evidence
    steps = _scores(index, candidates, brief.steps, config, embed=True)
    clauses = _scores(index, candidates, brief.clauses, config, embed=False)
    context = tuned.context * (evidence - evidence.max())
    serves = np.vstack(
        [
            _shares(steps, tuned.step_bar, tuned.step_temperature),
            _shares(clauses + context, tuned.clause_bar, tuned.temperature),
        ]
    )
    relevance = _shares(candidates.scores[None], -np.inf, tuned.temperature)[0]
    likely = np.flatnonzero(candidates.confidence >= config.selection.need_confidence)
    slots = list(dict.fromkeys([0, *likely.tolist()]))
    unserved = 1 - serves / serves.max(axis=1, keepdims=True)
    while len(slots) < min(tuned.depth, len(relevance)):
        gains = relevance + unserved[:, slots].prod(axis=1) @ serves
        gains[slots] = -1
        slots.append(int(gains.argmax()))
    return slots


def _scores(
    index: Index, candidates: Candidates, needs: Sequence[str], config: RetrievalConfig, *, embed: bool
) -> Scores:
    """A row for each need, of first-stage scores. Words alone count double, to keep the scale."""
    query = candidates.query
    holds = np.zeros((len(needs), len(query.terms)))
    places = {term: place for place, term in enumerate(query.terms)}
    for row, need in zip(holds, needs, strict=True):
        row[[places[term] for term in terms(need) if term in places]] = 1
    weights = holds * (candidates.term_weights * candidates.norm / query.emphasis)
    weights /= np.sqrt((weights**2).sum(axis=1, keepdims=True) + 0.1)
    signals = {
        "words": weights @ candidates.matches.T,
        "name": name_shares(index, query, candidates.numbers, holds) ** 2,
    }
    if not (embed and needs and index.encoder and candidates.vectors is not None):
        return 2 * weighted(config.retrieve_weights, signals)
    cosines = np.array([need.cosines(candidates.vectors) for need in in_parallel(index.encoder.read, needs)])
    return weighted(config.retrieve_weights, signals | {"meaning": cosines[:, 0], "phrase": cosines[:, 1]})


def _shares(scores: Scores, bar: float, temperature: float) -> Scores:
    """A softmax over each row, in which "no skill" takes part with the score `bar`."""
    best = scores.max(axis=1, keepdims=True)
    odds = np.exp((scores - best) / temperature)
    return np.asarray(odds / (odds.sum(axis=1, keepdims=True) + np.exp((bar - best) / temperature)))
