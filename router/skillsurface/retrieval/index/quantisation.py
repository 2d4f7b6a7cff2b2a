"""Vectors as one byte a dimension, in the layout of faiss's uniform 8-bit quantiser."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from skillsurface.retrieval.index.corpus import Numbers
from skillsurface.retrieval.index.encoders import Vector

Codes = NDArray[np.uint8]
Search = Callable[[Vector, int], tuple[Vector, Numbers]]
"""A query and a count -> the cosines and rows of the nearest, in any order."""

FAISS_FROM = 6_000
"""Rows. Below this a plain product is as quick, and saves importing faiss."""
_SPREAD = 8
"""The range covered, in multiples of a unit vector's typical component."""


def quantise(vectors: Vector) -> Codes:
    limit = _limit(vectors.shape[-1])
    return np.asarray(np.clip((vectors + limit) / (2 * limit) * 255, 0, 255), np.uint8)


def restore(codes: Codes) -> Vector:
    limit = _limit(codes.shape[-1])
    return np.asarray(codes * np.float32(2 * limit / 255) + np.float32(limit / 255 - limit), np.float32)


def searcher(codes: Codes) -> Search:
    """Exhaustive either way, so no neighbour is missed."""
    if len(codes) >= FAISS_FROM:
        return _faiss_searcher(codes)
    vectors = restore(codes)

    def search(query: Vector, count: int) -> tuple[Vector, Numbers]:
        cosines = np.vecdot(vectors, query)  # one product would wake BLAS's threads, which stall under load
        rows = best(cosines, count)
        return cosines[rows], rows

    return search


def best(scores: NDArray[np.floating], count: int) -> Numbers:
    """The positions of the highest scores, in any order."""
    return np.arange(len(scores)) if count >= len(scores) else np.argpartition(-scores, count)[:count]


def _faiss_searcher(codes: Codes) -> Search:
    import faiss

    width = codes.shape[1]
    index = faiss.IndexScalarQuantizer(
        width, faiss.ScalarQuantizer.QT_8bit_uniform, faiss.METRIC_INNER_PRODUCT
    )
    faiss.copy_array_to_vector(np.array([-_limit(width), 2 * _limit(width)], np.float32), index.sq.trained)
    index.is_trained = True
    index.add_sa_codes(np.ascontiguousarray(codes))

    def search(query: Vector, count: int) -> tuple[Vector, Numbers]:
        faiss.omp_set_num_threads(1)  # for this thread: one query cannot be shared out
        cosines, rows = index.search(query[None], min(count, len(codes)))
        return cosines[0], rows[0]

    return search


def _limit(width: int) -> float:
    return float(min(1.0, _SPREAD / width**0.5))
