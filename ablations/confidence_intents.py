"""Fit the intent and need classifiers of `retrieval/confidence/intents.py`."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from confidence_cases import (
    SETS,
    WRITTEN,
    open_set,
    read_rows,
    set_messages,
    traffic_messages,
    written_messages,
)
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from skillsurface.library import Library, library_of
from skillsurface.retrieval.confidence.intents import about, grams, tf_idf
from skillsurface.retrieval.index import Encoder, IndexCache, Vector, quantisation
from skillsurface.retrieval.index.encoders import unit

_REAL_WEIGHT = 2
# The inverse strength of each head's L2 penalty, and how much the vector counts beside the words.
_HEADS = {"intent": (20, 0.7), "need": (3, 0.3), "task": (1, 0.5)}


@dataclass(frozen=True)
class IntentData:
    counts: Sequence[Counter[int]]
    vectors: Vector
    targets: NDArray[np.float32]
    """A column for each intent, and last for none, times the row's weight."""
    is_task: NDArray[np.float32]
    """1 for a routing set's task that needs a skill, and -1 for one that needs none. It has no intent."""
    folds: NDArray[np.intp]
    centroids: Vector

    @classmethod
    def of(cls, data: Path, work: Path, encoder: Encoder) -> "IntentData":
        """A real message takes the intents that are nearest to its gold skills."""
        traffic, library = traffic_messages(data), open_set(data, work, "traffic")
        tasks = [message for name in SETS for message in set_messages(data, name)[::2]]
        rows = read_rows(WRITTEN / "skills.jsonl")
        names = list(dict.fromkeys(row["intent"] for row in rows))
        written = library_of(
            (f"{row['name']}{'-' * n}", row["description"], "") for n, row in _numbered(rows)
        )
        serves = np.array([[row["intent"] == name for row in rows] for name in names], np.float32)
        centroids = unit(serves @ _vectors(written, encoder))
        nearest = (_vectors(library, encoder) @ centroids.T).argmax(axis=1)
        intent_of = {skill.name: names[at] for skill, at in zip(library.skills, nearest, strict=True)}
        labelled: list[tuple[str, Collection[str], int, float]] = [
            *(
                (about(skill), [row["intent"]], -1, 1)
                for skill, row in zip(written.skills, rows, strict=True)
            ),
            *((m.text, m.gold, m.fold, 1) for m in written_messages()),
            *(
                (m.text, {intent_of[g] for g in m.gold}, m.fold, _REAL_WEIGHT)
                for m in traffic
                if not m.unsure
            ),
            *((m.text, (), m.fold, 0) for m in tasks),
        ]
        targets = np.zeros((len(labelled), len(names) + 1), np.float32)
        for target, (_, gold, _, weight) in zip(targets, labelled, strict=True):
            target[[names.index(intent) for intent in gold] or -1] = weight / max(1, len(gold))
        is_task = np.zeros(len(labelled), np.float32)
        is_task[len(labelled) - len(tasks) :] = [1 if message.gold else -1 for message in tasks]
        texts = [text for text, *_ in labelled]
        vectors = np.stack([encoder.read(text).whole for text in texts])
        return cls(
            list(map(grams, texts)),
            vectors,
            targets,
            is_task,
            np.array([row[2] for row in labelled]),
            centroids,
        )

    def fit(self, held_out: Collection[int] = ()) -> dict[str, NDArray[Any]]:
        kept = np.flatnonzero(~np.isin(self.folds, list(held_out))).tolist()
        # The sets' own vocabulary would not carry over to other libraries.
        frequencies = Counter(key for row in kept if not self.is_task[row] for key in self.counts[row])
        keys = np.array(sorted(key for key, count in frequencies.items() if count > 1), np.uint32)
        idf = (1 + np.log((1 + len(kept)) / (1 + np.array([frequencies[key] for key in keys])))).astype(
            np.float32
        )
        columns, weights = zip(*(tf_idf(self.counts[row], keys, idf) for row in kept), strict=True)
        starts = np.cumsum([0, *map(len, columns)])
        words = sparse.csr_array(
            (np.concatenate(weights).astype(np.float32), np.concatenate(columns), starts),
            (len(kept), len(keys)),
        )
        intents = self.targets[kept]
        targets = {"intent": intents, "need": np.c_[intents[:, :-1].sum(axis=1), intents[:, -1]]}
        targets["task"] = targets["need"] + np.c_[self.is_task[kept] > 0, self.is_task[kept] < 0]
        arrays: dict[str, NDArray[Any]] = {"keys": keys, "idf": idf, "centroids": self.centroids}
        for head, (slack, emphasis) in _HEADS.items():
            for inputs, vectors in (
                ("words", self.vectors[kept, :0]),
                ("both", emphasis * self.vectors[kept]),
            ):
                matrix = _softmax_regression(words, vectors, targets[head], slack)
                scale = np.abs(matrix[: len(keys)]).max(axis=0) / 127
                arrays[f"{head}.{inputs}.grams"] = np.rint(matrix[: len(keys)] / scale).astype(np.int8)
                arrays[f"{head}.{inputs}.scale"], arrays[f"{head}.{inputs}.bias"] = scale, matrix[-1]
                arrays[f"{head}.{inputs}.vector"] = np.float32(emphasis) * matrix[len(keys) : -1]
        return arrays


def _numbered(rows: Sequence[dict[str, str]]) -> list[tuple[int, dict[str, str]]]:
    """Each with the number of its earlier namesakes, since a library's names must differ."""
    return [([other["name"] for other in rows[:at]].count(row["name"]), row) for at, row in enumerate(rows)]


def _vectors(library: Library, encoder: Encoder) -> Vector:
    index = IndexCache.at(None, encoder).open(library)
    assert index.vectors
    return quantisation.restore(index.vectors.of(np.array(index.corpus.numbers_of(library.skills))))


def _softmax_regression(words: Any, vectors: Vector, targets: NDArray[np.float32], slack: float) -> Vector:
    """Rows for the words, the vector and the bias. Unlike scikit-learn's, it takes soft targets."""
    dense, weights = np.c_[vectors, np.ones(len(vectors), np.float32)], targets.sum(axis=1, keepdims=True)
    split, transposed = words.shape[1], words.T.tocsr()

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        matrix = flat.reshape(-1, targets.shape[1]).astype(np.float32)
        logs = special.log_softmax(words @ matrix[:split] + dense @ matrix[split:], axis=1)
        errors = np.exp(logs) * weights - targets
        gradient = np.vstack([transposed @ errors, dense.T @ errors]) + matrix / slack
        return float((matrix**2).sum() / 2 / slack - (targets * logs).sum()), gradient.ravel().astype(
            np.float64
        )

    start = np.zeros((split + dense.shape[1]) * targets.shape[1])
    found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 40, "maxcor": 4})
    return np.asarray(found.x.reshape(-1, targets.shape[1]), np.float32)
