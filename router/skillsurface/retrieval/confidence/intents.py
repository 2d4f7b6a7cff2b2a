"""What a message to an agent is about, whatever the library: one of some common intents, or none.

It bridges wordings that share no word, as "the page goes blank" and "use when debugging" do, and it
tells a request from talk that merely mentions a commit or a test. All are softmax regressions.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from skillsurface.library import Skill
from skillsurface.retrieval.index import Numbers, Scores, Vector, read_document
from skillsurface.retrieval.index.analyser import every_word, term_key
from skillsurface.retrieval.index.segments import Arrays

_MAX_CHARACTERS = 1_200


def grams(text: str) -> Counter[int]:
    """Hashed words and pairs. Stop words, the opening and a question mark all tell what is wanted."""
    words = every_word(text[:_MAX_CHARACTERS])
    return Counter(map(term_key, [*words, *map(" ".join, pairwise(["^", *words])), *["?"] * ("?" in text)]))


def tf_idf(counts: Counter[int], keys: NDArray[np.uint32], idf: Vector) -> tuple[Numbers, Scores]:
    """The rows of the known grams, and their weights as a unit vector."""
    wanted = np.array(list(counts), np.uint32)
    rows = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    known = keys[rows] == wanted
    weights = ((1 + np.log(list(counts.values()))) * idf[rows])[known]
    return rows[known], weights / (math.sqrt(weights @ weights) or 1)


def about(skill: Skill) -> str:
    document = read_document(skill, "")
    return f"{document.spaced_name} {document.spaced_name} {document.summary}"


class Intents:
    """Each matrix has a column for each intent, and last for none. Two heads have just yes and no.

    `need` was fitted on messages to coding agents, and `task` also on requests in other fields.
    """

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self._keys, self._idf = arrays["keys"], arrays["idf"]
        self._of_skill = lru_cache(maxsize=4096)(self._read_skill)

    def features(
        self, text: str, skills: Sequence[Skill], vectors: tuple[Vector, Vector] | None
    ) -> dict[str, Scores | float]:
        """`vectors` are the message's and the skills', and only the default encoder's will do."""
        counts = grams(text)
        rows, weights = tf_idf(counts, self._keys, self._idf)
        vector = vectors[0] if vectors else None
        intents, need, task = (
            self._predict(head, rows, weights, vector) for head in ("intent", "need", "task")
        )
        worded = np.sqrt(np.stack([self._of_skill(skill) for skill in skills]) @ intents[:-1])
        found: dict[str, Scores | float] = {
            "need": _log_odds(need[0]),
            "task": _log_odds(task[0]),
            "any intent": _log_odds(1 - intents[-1]),
            "clearest intent": float(intents[:-1].max()),
            "familiar": len(rows) / max(1, len(counts)),
            "intent by words": worded,
            "best intent by words": float(worded.max()),
        }
        if vectors:
            cosines = vectors[1] @ self._arrays["centroids"].T
            expected = cosines @ intents[:-1] / intents[:-1].sum()
            # A skill serves the intents that it is nearest to, if it is near at all.
            serves = np.exp(10 * (cosines - cosines.max(axis=1, keepdims=True))) * (
                (cosines - 0.3) / 0.4
            ).clip(0, 1)
            served = np.sqrt(serves @ intents[:-1])
            found |= {"intent cosine": expected, "intent lag": expected - expected.max()}
            commonness = cosines.max(axis=1)  # low for a product's own skills, which talk seldom means
            found |= {"common skill": commonness, "common rivals": float(commonness.mean())}
            found |= {"intent served": served, "best intent served": float(served.max())}
        return found

    def knows_any(self, terms: Sequence[str]) -> bool:
        return len(tf_idf(Counter(map(term_key, terms)), self._keys, self._idf)[0]) > 0

    def _read_skill(self, skill: Skill) -> Scores:
        return self._predict("intent", *tf_idf(grams(about(skill)), self._keys, self._idf), None)[:-1]

    def _predict(self, head: str, rows: Numbers, weights: Scores, vector: Vector | None) -> Scores:
        name = f"{head}.{'words' if vector is None else 'both'}"
        logits = weights @ self._arrays[f"{name}.grams"][rows] * self._arrays[f"{name}.scale"]
        logits += self._arrays[f"{name}.bias"]
        if vector is not None:
            logits += vector @ self._arrays[f"{name}.vector"]
        odds = np.exp(logits - logits.max())
        return np.asarray(odds / odds.sum())


def _log_odds(chance: float) -> float:
    return math.log((chance + 1e-4) / (1 - chance + 1e-4))
