"""What the examples nearest to a task say of each skill, by kernel ridge regression on those alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from skillsurface.retrieval.config import RetrievalConfig
from skillsurface.retrieval.index import Codes, Corpus, Index, Numbers, quantisation
from skillsurface.retrieval.learning.prediction import NONE, Prediction, Taught, Vote
from skillsurface.retrieval.learning.similarity import Similarity, Texts
from skillsurface.retrieval.learning.store import ExampleStore
from skillsurface.retrieval.query import Query
from skillsurface.retrieval.ranking import Example, GeneratedExample

_MOST_VOTES = 8
_LEAST_VETO = 0.1
"""Beside a person's vote of this weight, a model's examples have none."""


@dataclass(frozen=True)
class _Labelled:
    """Examples with distinct prompts. A label is a document's number, or NONE."""

    examples: list[Example]
    labels: list[tuple[int, ...]]


class Fit:
    def __init__(self, texts: Texts, labelled: _Labelled, documents: int, config: RetrievalConfig) -> None:
        self._config = config
        self._similarity = Similarity(texts)
        self._examples, self._labels = labelled.examples, labelled.labels
        self._generated = np.array([isinstance(example, GeneratedExample) for example in self._examples])
        self._taught = _taught(labelled.labels, texts.vectors, documents)

    def predict(self, query: Query) -> Prediction:
        tuned = self._config.learning
        vector = query.vector if self._taught.centroids.size else None
        near = self._similarity.neighbours(query.text, vector, tuned.neighbours)
        generated, similarity = self._generated[near.rows], near.similarity.astype(float)
        noise = np.where(generated, tuned.generated_ridge, tuned.ridge)
        shares = np.linalg.solve(near.kernel + np.diag(noise), similarity)

        labelled = [self._labels[row] for row in near.rows.tolist()]
        lines, labels = _flattened(labelled)
        ridge, nearest = np.zeros((2, len(self._taught.counts)))
        np.add.at(ridge, labels, shares[lines])
        np.maximum.at(nearest, labels, similarity[lines])

        # Nothing up to `near`, 1 at `even`, and so much for the same task that no other example matters.
        closeness = (similarity - tuned.near).clip(min=0) / (1 - similarity).clip(min=1e-3)
        weights = (closeness * (1 - tuned.even) / (tuned.even - tuned.near)) ** 3
        if weights[~generated].max(initial=0) >= _LEAST_VETO:
            weights[generated] = 0
        voters = quantisation.best(weights, _MOST_VOTES).tolist()
        votes = [Vote(labelled[line], float(weights[line])) for line in voters if weights[line]]
        example = self._examples[near.rows[(weights if votes else similarity).argmax()]] if labelled else None
        return Prediction(
            self._config, self._taught, vector, near.vectors, shares, ridge, nearest, votes, example
        )


def learn(index: Index, config: RetrievalConfig, examples: Sequence[Example]) -> Fit | None:
    """It embeds only the prompts that the cache has never seen."""
    labelled = _labelled(index.corpus, examples)
    if not (labelled.examples and len(index.corpus)):
        return None
    texts = ExampleStore(index.cache).read([example.prompt for example in labelled.examples])
    return Fit(texts, labelled, len(index.corpus), config)


def _labelled(corpus: Corpus, examples: Sequence[Example]) -> _Labelled:
    """A prompt's latest label counts, and a person's before a model's. Unroutable skills teach nothing."""

    @cache
    def labels(gold: tuple[str, ...]) -> tuple[int, ...]:
        skills = (skill for skill in map(corpus.library.get, gold) if skill.routable)
        return tuple(sorted(set(corpus.numbers_of(skills)))) if gold else (NONE,)

    by_people_last = sorted(examples, key=lambda example: not isinstance(example, GeneratedExample))
    labelled = _Labelled([], [])
    for example in {example.prompt: example for example in by_people_last}.values():
        if found := labels((example.gold,) if isinstance(example.gold, str) else tuple(example.gold)):
            labelled.examples.append(example)
            labelled.labels.append(found)
    return labelled


def _taught(labelled: Sequence[tuple[int, ...]], vectors: Codes, documents: int) -> Taught:
    lines, labels = _flattened(labelled)
    labels %= documents + 1
    counts = np.bincount(labels, minlength=documents + 1)
    centroids = np.zeros((len(counts), vectors.shape[1]), np.float32)
    if vectors.size:
        present, ends = np.flatnonzero(counts), np.cumsum(counts)
        groups = np.split(vectors[lines[np.argsort(labels)]], ends[present[:-1]])
        sums = np.array([group.sum(axis=0, dtype=np.uint32) for group in groups], np.float32)
        means = (sums / counts[present, None]).round().astype(np.uint8)
        centroids[present] = quantisation.restore(means)
    skills = int(np.count_nonzero(counts[:NONE]))
    return Taught(counts, centroids, int(counts[:NONE].sum()) / max(1, skills))


def _flattened(labelled: Sequence[tuple[int, ...]]) -> tuple[Numbers, Numbers]:
    """Every label, and the line that it is on."""
    lines = np.arange(len(labelled)).repeat(np.fromiter(map(len, labelled), np.intp))
    return lines, np.fromiter(chain.from_iterable(labelled), np.intp)
