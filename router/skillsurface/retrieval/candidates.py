"""The first stage: gather likely documents by words and by meaning, and score each on its own.

Scores are absolute: no signal is standardised over the library, so they mean the same for 1 skill or 80,000.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skillsurface.retrieval.config import RetrievalConfig
from skillsurface.retrieval.index import Index, Numbers, Scores, Vector, bm25f, quantisation, triggers
from skillsurface.retrieval.index.dense import Vectors
from skillsurface.retrieval.index.index import EMBED_AT_ONCE
from skillsurface.retrieval.index.lexical import Lookup
from skillsurface.retrieval.query import Query


@dataclass(frozen=True)
class Candidates:
    """Documents, best first. From `numbers` to `confidence`, each array has a row for each."""

    query: Query
    term_weights: Scores
    """For each of the query's terms: emphasis times idf, over `norm`."""
    norm: float
    documents: int
    """How many they were chosen from."""
    numbers: Numbers
    scores: Scores
    signals: dict[str, Scores]
    """Unweighted."""
    evidence: Scores
    """The first stage's score. Unlike a reranker's, it does not depend on the rivals."""
    matches: Scores
    """The document's BM25F weight for each of the query's terms."""
    vectors: Vector | None
    confidence: Scores
    """The chance that each is right. Zero until a reranker gives it."""
    disclaimed: tuple[int, ...] = ()
    """The documents that say they are not for this task."""

    @property
    def term_scores(self) -> Scores:
        """Each query term's part in the signal `words`."""
        return self.matches * self.term_weights

    def reordered(self, order: Numbers) -> "Candidates":
        return replace(
            self,
            numbers=self.numbers[order],
            scores=self.scores[order],
            signals={name: values[order] for name, values in self.signals.items()},
            evidence=self.evidence[order],
            matches=self.matches[order],
            confidence=self.confidence[order],
            vectors=None if self.vectors is None else self.vectors[order],
        )

    def followed_by(self, others: "Candidates", weights: Mapping[str, float]) -> "Candidates":
        """With others that were not retrieved. Scores must still descend, so a signal has what they lose."""
        own = weighted(weights, others.signals)
        scores = np.minimum.accumulate(np.minimum(own, self.scores.min(initial=np.inf)))
        theirs = others.signals | {"not retrieved": scores - own}
        above, below = np.zeros(len(self.numbers)), np.zeros(len(others.numbers))
        vectors = [each.vectors for each in (self, others) if each.vectors is not None]
        return replace(
            self,
            numbers=np.append(self.numbers, others.numbers),
            scores=np.append(self.scores, scores),
            signals={
                name: np.append(self.signals.get(name, above), theirs.get(name, below))
                for name in self.signals | theirs
            },
            evidence=np.append(self.evidence, others.evidence),
            matches=np.vstack([self.matches, others.matches]),
            confidence=np.append(self.confidence, others.confidence),
            vectors=np.vstack(vectors) if vectors else None,
        )


def retrieve(
    index: Index,
    query: Query,
    config: RetrievalConfig,
    count: int,
    include: Sequence[int] = (),
    exclude: Sequence[int] = (),
    among: Numbers | None = None,
) -> Candidates:
    """The best `count` documents or more, with those in `include` and none of those in `exclude`.

    With `among`, no other document takes part.
    """
    documents = len(index.corpus) + config.idf_prior
    lookup = index.words.lookup(query.terms)
    weights, norm = _term_weights(lookup, query.emphasis, query.size, documents)
    lexical = {"words": lookup.scores(weights)}
    if index.words.has_triggers:
        marked = index.words.lookup(triggers.marked(query.terms + query.pairs))
        emphasis = np.append(query.emphasis, np.full(len(query.pairs), config.trigger_pair_emphasis))
        lexical["triggers"] = marked.scores(_term_weights(marked, emphasis, query.size, documents)[0])

    count = max(count, config.pool) + len(exclude)
    sides = [_best(scores, count, among) for scores in lexical.values()]
    if index.vectors and query.vector is not None:
        sides.append(_nearest(index.vectors, query.vector, count, among))
    if among is not None:
        include = list(set(include).intersection(among.tolist()))
    gathered = set[int]().union(*(side.tolist() for side in sides))
    chosen = {*include, *index.corpus.in_use(gathered, among)}.difference(exclude)
    numbers = np.array(sorted(chosen), np.intp)

    signals = {name: scores[numbers] for name, scores in lexical.items()}
    if "triggers" in signals:
        said = frozenset(query.terms)
        for slot in np.flatnonzero(signals["triggers"]).tolist():
            signals["triggers"][slot] *= triggers.best_share(index.corpus.skills[numbers[slot]], said) ** 2
    signals["name"] = name_shares(index, query, numbers, query.strengths) ** 2
    vectors = None
    if index.vectors and query.embedding and len(numbers):
        vectors = quantisation.restore(index.vectors.of(numbers))
        signals["meaning"], signals["phrase"] = query.embedding.cosines(vectors)
    scores = weighted(config.retrieve_weights, signals)
    # Triggers may show on their own that a skill fits, but do not top up the other signals.
    # Otherwise every added example would tip some near miss into firing.
    triggered = config.retrieve_weights["triggers"] * signals.get("triggers", 0)
    evidence = np.maximum(scores - triggered, triggered) if "triggers" in signals else scores
    size = len(index.corpus if among is None else among)
    matches, unjudged = lookup.weights(numbers), np.zeros(len(numbers))
    found = Candidates(
        query, weights, norm, size, numbers, scores, signals, evidence, matches, vectors, unjudged
    )
    return found.reordered(np.lexsort((numbers, -scores)))


def weighted(weights: Mapping[str, float], signals: Mapping[str, Scores]) -> Scores:
    return np.asarray(sum(weights[name] * values for name, values in signals.items()))


def _best(scores: Scores, count: int, among: Numbers | None) -> Numbers:
    return (
        quantisation.best(scores, count) if among is None else among[quantisation.best(scores[among], count)]
    )


def _nearest(vectors: Vectors, query: Vector, count: int, among: Numbers | None) -> Numbers:
    if among is None:
        return vectors.nearest(query, count)
    if len(among) <= count:
        return among
    if vectors.missing and len(among) > EMBED_AT_ONCE:  # scoring them all would wait to embed them
        return np.intersect1d(vectors.nearest(query, count), among)
    # Codes order documents just as their restored vectors do.
    return among[quantisation.best(vectors.of(among) @ query, count)]


def _term_weights(lookup: Lookup, emphasis: Scores, size: float, documents: int) -> tuple[Scores, float]:
    """Emphasis times idf, over a norm that makes long tasks score like short ones; and that norm."""
    weights = emphasis * bm25f.idf(lookup.frequencies, documents)
    norm = math.sqrt(weights @ weights + 0.1) * max(1, size / 20) ** 0.25
    return weights / norm, norm


def name_shares(index: Index, query: Query, numbers: Numbers, strengths: Scores) -> Scores:
    """How much of each name is held by the query's terms, at these strengths; or by each row of them."""
    names = index.words.names(numbers)
    padded = np.concatenate([strengths, np.zeros((*strengths.shape[:-1], 1))], axis=-1)
    return np.asarray(padded[..., query.places[names]].sum(axis=-1) / np.maximum((names > 0).sum(axis=1), 1))
