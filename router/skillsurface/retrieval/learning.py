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
from skillsurface.retrieval.selection import least_evidence
from skillsurface.retrieval.similarity import Similarity, tabulate

log = logging.getLogger(__name__)

FORMAT = 1
"""Raise this when the same examples would give another fit."""
MAX_EXAMPLES = 4_000
_KEPT_FITS = 4
_RECALL_LIFT = 0.05

Search = Callable[[Index, Query], Candidates]
"""Retrieves and reranks, with no help from examples."""


@dataclass(frozen=True)
class Fit:
    """Its columns are the documents in `numbers`, and last "none of them"."""

    arrays: Arrays
    config: RetrievalConfig
    documents: int

    @property
    def strictness(self) -> float:
        return float(self.arrays["strictness"][0])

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
        scores, evidence = candidates.scores.copy(), candidates.evidence.copy()
        recalled = bool(lift[:-1].max(initial=0) > _RECALL_LIFT)
        if len(slots := np.flatnonzero(np.isin(candidates.numbers, numbers))):
            columns = numbers.searchsorted(candidates.numbers[slots])
            trust = min(1, np.count_nonzero(labels < len(numbers)) / len(numbers) / tuned.trusted_from)
            mixed = (scores[slots] + trust * self.learned[columns]) / (1 + trust)
            scores[slots] = mixed - mixed.max() + scores[slots].max() + lift[columns]
            evidence[slots] += lift[columns]
            needed = least_evidence(self.fit.documents, by_meaning=candidates.vectors is not None)
            if candidates.evidence.max() < needed and ridge[columns].max() > tuned.convinced:
                # No skill's own text claims this task, so the examples take it from nobody.
                slot = slots[ridge[columns].argmax()]
                scores[slot] = max(scores[slot], scores.max() + needed / 2)
                evidence[slot], recalled = max(evidence[slot], 1.5 * needed), True
        evidence -= lift[-1] + tuned.doubt * max(0.0, float(ridge[-1])) * evidence.clip(min=0.5)
        signals = candidates.signals | {"examples": scores - candidates.scores}
        taught = replace(candidates, scores=scores, evidence=evidence, signals=signals, recalled=recalled)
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
    return Fit(segment.arrays, config, len(index.corpus))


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
    evidence = np.zeros(len(labelled))
    for line, (prompt, _) in enumerate(labelled):
        found = search(plain, read_query(prompt, index.encoder if index.vectors else None))
        texts.append(found.query.text)
        embeddings += [] if found.query.vector is None else [found.query.vector]
        believed[line], evidence[line] = _beliefs(found, column, config.rerank_depth), found.evidence.max()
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
    usual = least_evidence(len(index.corpus), by_meaning=plain.vectors is not None)
    return {
        **table,
        "numbers": numbers,
        "labels": np.transpose(labels),
        # Half of what the ranking knows already is taken off, so that the model spends itself on mistakes.
        "dual": np.linalg.solve(kernel, targets - 0.5 * believed).astype(np.float32),
        "centres": unit(targets[:, :-1].T @ vectors),
        "strictness": np.array([_strictness(evidence / usual, targets[: len(labelled), -1] > 0)]),
    }


def _beliefs(found: Candidates, column: dict[int, int], depth: int) -> Scores:
    """The plain ranking's odds on each labelled document."""
    odds = np.exp(8 * (found.scores - found.scores[0]))
    beliefs = np.zeros(len(column) + 1)
    for number, share in zip(found.numbers[:depth].tolist(), odds / odds.sum(), strict=False):
        if number in column:
            beliefs[column[number]] = share
    return beliefs


def _strictness(evidence: Scores, unfit: NDArray[np.bool_]) -> float:
    """Move the bar to stop most none-of-thems but few real tasks, as far as their number warrants."""
    if not unfit.any():
        return 1.0
    ceiling = np.quantile(evidence[~unfit], 0.1) if np.count_nonzero(~unfit) >= 10 else 1.2
    wanted = np.clip(min(np.quantile(evidence[unfit], 0.8), ceiling), 1, 1.4)
    return float(1 + (wanted - 1) * unfit.sum() / (unfit.sum() + 10))
