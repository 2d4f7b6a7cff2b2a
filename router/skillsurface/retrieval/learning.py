"""Learn from labelled tasks, by kernel ridge regression on what the plain ranking gets wrong.

A fit reorders the skills that have examples among themselves. It lifts one over a skill without
examples only for a task that is close to one of its examples, so those keep their own tasks.
"""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from skillsurface.retrieval.candidates import Candidates
from skillsurface.retrieval.config import RetrievalConfig
from skillsurface.retrieval.index import (
    Corpus,
    Index,
    Scores,
    Vector,
    dense,
    lexical,
    quantisation,
    read_document,
)
from skillsurface.retrieval.index.encoders import unit
from skillsurface.retrieval.index.segments import Arrays
from skillsurface.retrieval.query import Query, read_query
from skillsurface.retrieval.ranking import Example
from skillsurface.retrieval.similarity import Similarity, tabulate

log = logging.getLogger(__name__)

FORMAT = 2
"""Raise this when the same examples would give another fit."""
MAX_EXAMPLES = 4_000
_KEPT_FITS = 4

Search = Callable[[Index, Query], Candidates]
"""Retrieves and reranks, with no help from examples."""


@dataclass(frozen=True)
class Fit:
    """Its columns are the documents in `numbers`, and last "none of them"."""

    arrays: Arrays
    config: RetrievalConfig

    def predict(self, query: Query) -> "Prediction":
        tuned, centroids = self.config.learning, self.arrays["centres"]
        similar = Similarity(self.arrays).to(query.text, query.vector)
        ridge = similar.astype(np.float32) @ self.arrays["dual"]
        learned = tuned.ridge_weight * ridge[:-1]
        if query.vector is not None and centroids.size:
            learned += tuned.centroid_weight * centroids @ query.vector
        lines, labels = self.arrays["labels"]
        lift = np.zeros(len(ridge))
        np.maximum.at(lift, labels, tuned.lift * ((similar[lines] - tuned.near) / (1 - tuned.near)) ** 3)
        return Prediction(self, ridge, learned, lift)


@dataclass(frozen=True)
class Prediction:
    """What a fit makes of one task, by column. It is a Reranker."""

    fit: Fit
    ridge: NDArray[np.floating]
    learned: NDArray[np.floating]
    lift: Scores

    @property
    def favoured(self) -> list[int]:
        """The documents that must be among the candidates."""
        columns = quantisation.best(self.learned + self.lift[:-1], self.fit.config.pool)
        return list(self.fit.arrays["numbers"][columns].tolist())

    def rerank(self, candidates: Candidates) -> Candidates:
        tuned, ridge, lift = self.fit.config.learning, self.ridge, self.lift
        numbers, (_, labels) = self.fit.arrays["numbers"], self.fit.arrays["labels"]
        scores, shift = candidates.scores.copy(), np.zeros(len(candidates.scores))
        if len(slots := np.flatnonzero(np.isin(candidates.numbers, numbers))):
            columns = numbers.searchsorted(candidates.numbers[slots])
            trust = min(1, np.count_nonzero(labels < len(numbers)) / len(numbers) / tuned.trusted_from)
            mixed = (scores[slots] + trust * self.learned[columns]) / (1 + trust)
            scores[slots] = mixed - mixed.max() + scores[slots].max() + lift[columns]
            shift[slots] = tuned.lift_odds * lift[columns] + tuned.ridge_odds * ridge[columns]
        shift -= tuned.lift_odds * lift[-1] + tuned.ridge_odds * max(0.0, float(ridge[-1]))
        odds = (candidates.confidence + 1e-3) / (1 - candidates.confidence + 1e-3) * np.exp(shift)
        signals = candidates.signals | {"examples": scores - candidates.scores}
        taught = replace(candidates, scores=scores, confidence=odds / (1 + odds), signals=signals)
        return taught.reordered(np.argsort(-scores, kind="stable"))


def learn(index: Index, config: RetrievalConfig, examples: Sequence[Example], search: Search) -> Fit | None:
    """From the cache, where this library has been taught the same before."""
    labelled = _labelled(index.corpus, examples)
    if not labelled:
        return None
    vectors = index.vectors and index.encoder and (index.encoder.name, index.vectors.missing > 0)
    state = (FORMAT, lexical.FORMAT, dense.FORMAT, config, index.corpus.library.version, vectors, labelled)
    key, store = hashlib.sha256(ascii(state).encode()).hexdigest(), index.cache.fits
    kept = store.all()
    segment = next((segment for segment in kept if segment.digests == [key]), None)
    if segment is None:
        for outdated in kept if len(kept) >= _KEPT_FITS else ():
            store.remove(outdated)
        segment = store.add([key], _fit(index, config, labelled, search))
    return Fit(segment.arrays, config)


def _labelled(corpus: Corpus, examples: Sequence[Example]) -> list[tuple[str, list[int]]]:
    """Each distinct prompt with its latest gold documents. Skills that are never routed teach nothing."""
    latest: dict[str, list[int]] = {}
    for prompt, gold in ((example.prompt, example.gold) for example in examples):
        skills = map(corpus.library.get, [gold] if isinstance(gold, str) else gold)
        numbers = sorted({corpus.numbers[skill.digest] for skill in skills if skill.routable})
        latest.pop(prompt, None)
        if numbers or not gold:
            latest[prompt] = numbers
    if len(latest) > MAX_EXAMPLES:
        log.warning(
            "Learning from the last %d of %d examples, which is the limit.", MAX_EXAMPLES, len(latest)
        )
    return list(latest.items())[-MAX_EXAMPLES:] if len(corpus) else []


def _fit(
    index: Index, config: RetrievalConfig, labelled: Sequence[tuple[str, list[int]]], search: Search
) -> Arrays:
    """A line for each example, then one for each labelled skill's own summary."""
    numbers = np.array(sorted({number for _, gold in labelled for number in gold}), np.intp)
    column = {number: position for position, number in enumerate(numbers.tolist())}
    labels = [
        (line, column.get(n, len(numbers))) for line, (_, gold) in enumerate(labelled) for n in gold or [-1]
    ]
    targets = np.zeros((len(labelled) + len(numbers), len(numbers) + 1), np.float32)
    targets[tuple(np.transpose(labels))] = 1
    targets[len(labelled) :, :-1] = np.eye(len(numbers))
    believed = targets.copy()

    # Ranking by meaning on an unfinished index would embed every example's candidates.
    plain = index if index.vectors and not index.vectors.missing else replace(index, vectors=None)
    texts: list[str] = []
    embeddings: list[Vector] = []
    for line, (prompt, _) in enumerate(labelled):
        found = search(plain, read_query(prompt, index.encoder if index.vectors else None))
        texts.append(found.query.text)
        embeddings += [] if found.query.vector is None else [found.query.vector]
        believed[line] = _beliefs(found, column, config.rerank_depth)
    documents = [read_document(index.corpus.skills[number], "") for number in column]
    texts += [f"{document.spaced_name} {document.summary}" for document in documents]
    if index.vectors and column:
        embeddings += list(quantisation.restore(index.vectors.of(numbers)))

    table = tabulate(texts, np.stack(embeddings) if embeddings else None)
    vectors = table["vectors"]
    kernel = np.stack(
        [Similarity(table).to(text, vector) for text, vector in zip(texts, vectors, strict=True)]
    )
    kernel[np.diag_indices(len(kernel))] += config.learning.ridge
    return {
        **table,
        "numbers": numbers,
        "labels": np.transpose(labels),
        # Half of what the ranking knows already is taken off, so that the model spends itself on mistakes.
        "dual": np.linalg.solve(kernel, targets - 0.5 * believed).astype(np.float32),
        "centres": unit(targets[:, :-1].T @ vectors),
    }


def _beliefs(found: Candidates, column: dict[int, int], depth: int) -> Scores:
    """The plain ranking's odds on each labelled document."""
    odds = np.exp(8 * (found.scores - found.scores[0]))
    beliefs = np.zeros(len(column) + 1)
    for number, share in zip(found.numbers[:depth].tolist(), odds / odds.sum(), strict=False):
        if number in column:
            beliefs[column[number]] = share
    return beliefs
