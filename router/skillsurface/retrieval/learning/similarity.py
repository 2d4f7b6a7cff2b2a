"""How alike two requests are, from 0 to 1: by TF-IDF over their words and pairs, and by meaning."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from skillsurface.retrieval.index import Codes, Numbers, Vector, quantisation
from skillsurface.retrieval.index.analyser import every_word, term_key

Keys = NDArray[np.uint32]
Weights = NDArray[np.float32]

_SHORTLIST = 192
_MAX_GRAMS = 256
_MAX_POSTINGS = 10_000


@dataclass(frozen=True)
class Texts:
    """Some texts' grams, end to end, with each text's number of grams and its vector."""

    keys: Keys
    counts: NDArray[np.uint8]
    sizes: NDArray[np.int32]
    vectors: Codes
    """Of width 0 where there is no encoder."""

    @classmethod
    def joined(cls, parts: Sequence["Texts"]) -> "Texts":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, rows: Numbers) -> "Texts":
        slots = _ranges(np.cumsum(self.sizes)[rows], self.sizes[rows])
        return Texts(self.keys[slots], self.counts[slots], self.sizes[rows], self.vectors[rows])


@dataclass(frozen=True)
class Neighbours:
    """The texts that are most like a task."""

    rows: Numbers
    similarity: Weights
    """Of each to the task."""
    kernel: Weights
    """Of each to each."""
    vectors: Vector | None


class Similarity:
    """Finds a task's neighbours in a time that hardly grows with the number of texts."""

    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._ends = np.cumsum(texts.sizes)
        self._count = len(texts.sizes)
        # One sort of keys and slots together is several times quicker than an argsort.
        packed = np.sort(texts.keys.astype(np.uint64) << 32 | np.arange(len(texts.keys), dtype=np.uint64))
        self._sorted_keys, order = (packed >> 32).astype(np.uint32), packed.astype(np.uint32)
        runs = np.diff(np.flatnonzero(np.r_[True, self._sorted_keys[1:] != self._sorted_keys[:-1], True]))
        rows = np.repeat(np.arange(self._count, dtype=np.int32), texts.sizes)
        weights = np.empty(len(order), np.float32)
        weights[order] = self._idf(runs).repeat(runs)
        weights *= _tf(texts.counts)
        weights /= np.sqrt(np.add.reduceat(weights**2, self._ends - texts.sizes)).repeat(texts.sizes)
        self._weights, self._posted_rows, self._posted_weights = weights, rows[order], weights[order]
        self._signs = _signs(texts.vectors)

    def neighbours(self, text: str, vector: Vector | None, count: int) -> Neighbours:
        keys, counts = grams(text)
        starts, ends = self._sorted_keys.searchsorted(keys), self._sorted_keys.searchsorted(keys, "right")
        weights = _tf(counts) * self._idf(ends - starts)
        weights /= math.sqrt(weights @ weights)
        rows, words = self._by_words(weights, ends, ends - starts)
        vectors = cosines = None
        if vector is not None and self._texts.vectors.size:
            rows = np.union1d(rows, self._by_meaning(vector))
            vectors = quantisation.restore(self._texts.vectors[rows])
            cosines = vectors @ vector
        best = quantisation.best(_blend(words[rows], cosines), count)
        products = self._products(rows[best], keys, weights)
        if vectors is not None and vector is not None:
            vectors = np.vstack([vectors[best], vector])
            cosines = vectors @ vectors.T
        alike = _blend(products, cosines)
        return Neighbours(
            rows[best], alike[-1, :-1], alike[:-1, :-1], None if vectors is None else vectors[:-1]
        )

    def _by_words(self, weights: Weights, ends: Numbers, sizes: Numbers) -> tuple[Numbers, Weights]:
        """A shortlist, and every text's product with the task's rarest grams."""
        rare = np.argsort(sizes)
        rare = rare[np.cumsum(sizes[rare]) <= max(_MAX_POSTINGS, sizes[rare[0]])]
        slots = _ranges(ends[rare], sizes[rare])
        products = np.zeros(self._count, np.float32)
        np.add.at(
            products,
            self._posted_rows[slots],
            self._posted_weights[slots] * weights[rare].repeat(sizes[rare]),
        )
        rows = np.flatnonzero(products > 0)
        return rows[quantisation.best(products[rows], _SHORTLIST)], products

    def _by_meaning(self, vector: Vector) -> Numbers:
        """A shortlist, by the signs of the components alone."""
        differing = np.bitwise_count(self._signs ^ _signs(quantisation.quantise(vector)[None]))
        return quantisation.best(-differing.sum(axis=0, dtype=np.int16).astype(np.float32), _SHORTLIST)

    def _products(self, rows: Numbers, keys: Keys, weights: Weights) -> Weights:
        """Between these texts and the task, which comes last. Only the grams that two share count."""
        sizes = self._texts.sizes[rows]
        slots = _ranges(self._ends[rows], sizes)
        _, distinct, uses = np.unique(
            np.append(self._texts.keys[slots], keys), return_inverse=True, return_counts=True
        )
        columns = np.cumsum(uses > 1) * (uses > 1)  # all the others land in column 0
        table = np.zeros((len(rows) + 1, columns.max() + 1), np.float32)
        lines = np.arange(len(table)).repeat(np.append(sizes, len(keys)))
        table[lines, columns[distinct]] = np.append(self._weights[slots], weights)
        table[:, 0] = 0
        products = table @ table.T
        np.fill_diagonal(products, 1)
        return products

    def _idf(self, frequencies: Numbers) -> Weights:
        return np.asarray(1 + np.log((1 + self._count) / (1 + frequencies)), np.float32)


def grams(text: str) -> tuple[Keys, NDArray[np.uint8]]:
    """Stop words stay: how a request is put says much about whose it is."""
    words = every_word(text) or [text]
    counts = Counter(map(term_key, [*words, *map(" ".join, pairwise(words))]))
    keys, times = np.array(list(counts), np.uint32), np.minimum(list(counts.values()), 255).astype(np.uint8)
    kept = np.argsort(keys)[:_MAX_GRAMS]  # of a long text, the same sample wherever it recurs
    return keys[kept], times[kept]


def _tf(counts: NDArray[np.uint8]) -> Weights:
    return np.asarray(1 + np.log(counts, dtype=np.float32))


def _blend(words: Weights, cosines: Weights | None) -> Weights:
    return words if cosines is None else np.asarray(0.5 * words + 0.25 * cosines * (1 + cosines))


def _signs(codes: Codes) -> NDArray[np.uint64]:
    """A bit for each component, and a column for each vector."""
    bits = np.packbits(codes > 127, axis=1)
    padded = np.zeros((len(bits), -(-bits.shape[1] // 8) * 8), np.uint8)
    padded[:, : bits.shape[1]] = bits
    return np.ascontiguousarray(padded.view(np.uint64).T)


def _ranges(ends: NDArray[np.integer], sizes: NDArray[np.integer]) -> Numbers:
    """The positions in some ranges, end to end."""
    return np.asarray(np.repeat(ends - np.cumsum(sizes), sizes) + np.arange(sizes.sum()))
