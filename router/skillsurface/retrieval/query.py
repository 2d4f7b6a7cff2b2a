"""A task, read for searching."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from skillsurface.retrieval.index import Scores, analyser
from skillsurface.retrieval.index.encoders import Encoder, QueryEmbedding, Vector
from skillsurface.retrieval.index.postings import short_codes

MAX_CHARACTERS = 6_000
_IN_FILE_NAME, _SMALL_NUMBER = 0.4, 0.3
_FILE_NAME = re.compile(r"(?<![\w./\\-])[\w./\\-]+\.[A-Za-z][A-Za-z0-9]{0,4}\b", re.ASCII)
_NUMBERS = re.compile(r"[0-9a-f-]{8,}|\d+")


@dataclass(frozen=True)
class Query:
    text: str
    terms: list[str]
    """Distinct, in order."""
    pairs: list[str]
    emphasis: Scores
    """How much each term counts, before its idf does."""
    size: float
    """About the number of distinct content words."""
    embedding: QueryEmbedding | None

    @property
    def vector(self) -> Vector | None:
        return self.embedding.whole if self.embedding else None

    @cached_property
    def places(self) -> NDArray[np.int16]:
        """By a term's short code, its position in `terms`; -1 for any other."""
        places = np.full(2**16, -1, np.int16)
        places[short_codes(np.array(list(map(analyser.term_key, self.terms)), np.uint32))] = range(
            len(self.terms)
        )
        return places

    @cached_property
    def pair_numbers(self) -> NDArray[np.intp]:
        """Each pair as first position * len(terms) + second position, sorted."""
        place = {term: position for position, term in enumerate(self.terms)}
        halves = (pair.split(" ") for pair in self.pairs)
        return np.array(
            sorted(place[first] * len(place) + place[second] for first, second in halves), np.intp
        )


def read_query(task: str, encoder: Encoder | None) -> Query:
    text = condense(task)
    sequence = analyser.terms(text)
    counts = Counter(sequence)
    shares = np.array([analyser.word_share(term) for term in counts])
    return Query(
        text,
        list(counts),
        list(dict.fromkeys(analyser.pairs(sequence))),
        shares * (1 + np.log(list(counts.values()))) * _discounts(text, counts),
        float(shares.sum()),
        encoder.read(text) if encoder else None,
    )


def _discounts(text: str, terms: Iterable[str]) -> list[float]:
    """Small numbers, and words found only in file names, tell less about a task than its prose does."""
    prose = set(analyser.terms(_FILE_NAME.sub(" ", text)))
    return [
        (1 if term in prose else _IN_FILE_NAME) * (_SMALL_NUMBER if term.isdigit() and len(term) < 3 else 1)
        for term in terms
    ]


def condense(task: str) -> str:
    """Bound the work on a long paste. The request is at one end, and a log repeats itself."""
    if len(task) <= MAX_CHARACTERS:
        return task
    half = MAX_CHARACTERS // 2
    ends = task if len(task) < 20 * half else f"{task[: 10 * half]}\n{task[-10 * half :]}"
    shapes: dict[str, str] = {}
    for line in ends.splitlines():
        shapes.setdefault(_NUMBERS.sub("", line), line)
    text = "\n".join(shapes.values())
    return text if len(text) <= MAX_CHARACTERS else f"{text[:half]}\n{text[-half:]}"
