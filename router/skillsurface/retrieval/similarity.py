"""How alike two requests are, from 0 to 1: by TF-IDF over their words and pairs, and by meaning."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from skillsurface.retrieval.index import Scores, Vector
from skillsurface.retrieval.index.analyser import every_word, term_key
from skillsurface.retrieval.index.segments import Arrays


def tabulate(texts: Sequence[str], vectors: Vector | None) -> Arrays:
    """The arrays of a `Similarity` to these texts: sorted postings, and vectors."""
    grams = [_grams(text) for text in texts]
    keys = np.concatenate([keys for keys, _ in grams])
    lines = np.repeat(np.arange(len(texts), dtype=np.int32), [len(keys) for keys, _ in grams])
    _, positions, frequencies = np.unique(keys, return_inverse=True, return_counts=True)
    weights = np.concatenate([counts for _, counts in grams]) * _idf(frequencies[positions], len(texts))
    weights /= np.sqrt(np.bincount(lines, weights**2, len(texts)))[lines]
    order = np.argsort(keys, kind="stable")
    width_zero = np.zeros((len(texts), 0), np.float32)
    return {
        "keys": keys[order],
        "lines": lines[order],
        "weights": weights[order].astype(np.float32),
        "vectors": width_zero if vectors is None else vectors,
    }


@dataclass(frozen=True)
class Similarity:
    arrays: Arrays

    def to(self, text: str, vector: Vector | None) -> Scores:
        """A figure for each tabulated text."""
        vectors = self.arrays["vectors"]
        keys, counts = _grams(text)
        starts, ends = self.arrays["keys"].searchsorted(keys), self.arrays["keys"].searchsorted(keys, "right")
        sizes = ends - starts
        weights = counts * _idf(sizes, len(vectors))
        weights /= math.sqrt(weights @ weights) or 1
        slots = np.repeat(ends - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
        products = self.arrays["weights"][slots] * weights.repeat(sizes)
        words = np.bincount(self.arrays["lines"][slots], products, len(vectors)).astype(np.float64)
        if vector is None or not vectors.size:
            return words
        cosines = vectors @ vector
        return np.asarray(0.5 * words + 0.25 * cosines + 0.25 * cosines**2)


def _grams(text: str) -> tuple[NDArray[np.uint32], Scores]:
    """Stop words stay: how a request is put says much about whose it is."""
    words = every_word(text) or [text]
    counts = Counter(map(term_key, [*words, *map(" ".join, pairwise(words))]))
    return np.array(list(counts), np.uint32), 1 + np.log(list(counts.values()))


def _idf(frequencies: NDArray[np.intp], texts: int) -> Scores:
    return np.asarray(1 + np.log((1 + texts) / (1 + frequencies)))
