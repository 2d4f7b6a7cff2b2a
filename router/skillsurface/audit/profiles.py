"""Each skill's claims as weighted terms, by the index's own formula.

The index will not do here: it counts "not for" sentences in bodies, and cannot leave a body out.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skillsurface.audit.claims import Claims, read_claims
from skillsurface.library import Library, Skill
from skillsurface.progress import Progress
from skillsurface.retrieval.index.analyser import terms, word_terms
from skillsurface.retrieval.index.bm25f import BODY, K1, NAME, SUMMARY, Field

Terms = NDArray[np.int32]
Weights = NDArray[np.float32]

_REQUESTS_IN_ALL = 50_000
_FEWEST_REQUESTS, _MOST_REQUESTS = 16, 100
_KEEPING_NAMES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == ord("-") else 32 for byte in range(256)
)
# Descriptions are written to a formula, and two that share only the formula share nothing.
_FORMULA = frozenset(
    terms(
        """use used user skill tool task when whenever what which how ask want need request mention say
        trigger help include provide handle work given give get make run like one all each every other more
        up out via e g etc file new existing"""
    )
)


@dataclass(frozen=True, slots=True)
class Bag:
    """Distinct terms, in order, with their counts weighted by field."""

    terms: Terms
    counts: Weights

    def of(self, wanted: Terms) -> Weights:
        if not len(self.terms):
            return np.zeros(len(wanted), np.float32)
        slots = np.minimum(np.searchsorted(self.terms, wanted), len(self.terms) - 1)
        return np.where(self.terms[slots] == wanted, self.counts[slots], np.float32(0))


@dataclass(frozen=True, slots=True)
class Profile:
    skill: Skill
    listed: Bag
    """What its line in the list shows."""
    inline: Bag
    telling: Terms
    """The terms of its name and description that say what it is for."""
    request_terms: Terms
    request_sizes: Terms
    request_worth: Weights
    """What each request's words count for in `inline`."""
    mentions: dict[str, int]
    """How often its body names each other skill."""


class _FieldTerms(NamedTuple):
    """A term may come more than once."""

    terms: Terms
    counts: Weights
    worth: float
    """What one occurrence counts for."""


class _Vocabulary(dict[bytes, tuple[int, ...]]):
    """Numbers terms, and stems each word just once."""

    def __init__(self) -> None:
        self.numbers = {term: number for number, term in enumerate(sorted(_FORMULA))}

    def __missing__(self, word: bytes) -> tuple[int, ...]:
        if b"-" in word:
            found = [number for part in word.split(b"-") if part for number in self[part]]
        else:
            found = [self.numbers.setdefault(term, len(self.numbers)) for term in word_terms(word)]
        self[word] = numbers = tuple(found)
        return numbers

    def distinct(self, text: str) -> set[int]:
        return set(chain.from_iterable(map(self.__getitem__, _words(text))))

    def field(self, words: Mapping[bytes, int], field: Field) -> _FieldTerms:
        found = list(map(self.__getitem__, words))
        sizes = np.fromiter(map(len, found), np.intp, len(found))
        counts = np.fromiter(words.values(), np.float32, len(found)).repeat(sizes)
        numbers = np.fromiter(chain.from_iterable(found), np.int32, len(counts))
        return _FieldTerms(numbers, counts, float(field.worth(np.asarray(counts.sum()))))


def saturated(counts: Weights) -> Weights:
    return np.asarray(counts / (counts + K1), np.float32)


def read_profiles(
    library: Library, skills: Sequence[Skill], progress: Progress
) -> tuple[list[Profile], list[str]]:
    """A profile of each skill, and the terms by number."""
    vocabulary = _Vocabulary()
    # A name of one word is too often just that word.
    names = {skill.name.encode("utf-8", "replace") for skill in skills if "-" in skill.name}
    requests = min(_MOST_REQUESTS, max(_FEWEST_REQUESTS, _REQUESTS_IN_ALL // max(1, len(skills))))
    profiles = []
    for done, skill in enumerate(skills, 1):
        profiles.append(_profile(skill, read_claims(library, skill), requests, vocabulary, names))
        progress(done, len(skills))
    return profiles, list(vocabulary.numbers)


def _profile(skill: Skill, claims: Claims, count: int, vocabulary: _Vocabulary, names: set[bytes]) -> Profile:
    body_words = Counter(_words(claims.body))
    name = vocabulary.field(Counter(_words(claims.name)), NAME)
    summary = vocabulary.field(Counter(_words(claims.summary)), SUMMARY)
    body = vocabulary.field(body_words, BODY)
    requests = [
        (found, (body if request.from_body else summary).worth)
        for request in claims.requests(count)
        if len(found := vocabulary.distinct(request.text)) > 1
    ]
    listed = _bag(name, summary)
    return Profile(
        skill,
        listed,
        _bag(name, summary, body),
        listed.terms[listed.terms >= len(_FORMULA)],
        np.fromiter(chain.from_iterable(found for found, _ in requests), np.int32),
        np.array([len(found) for found, _ in requests], np.int32),
        np.array([worth for _, worth in requests], np.float32),
        {word.decode(): body_words[word] for word in names.intersection(body_words)},
    )


def _words(text: str) -> list[bytes]:
    """Cut as the index cuts, but not yet at hyphens, so that skills' names stay whole."""
    return text.encode("utf-8", "replace").translate(_KEEPING_NAMES).split()


def _bag(*fields: _FieldTerms) -> Bag:
    distinct, slots = np.unique(np.concatenate([field.terms for field in fields]), return_inverse=True)
    counts = np.concatenate([field.counts * field.worth for field in fields])
    return Bag(distinct, np.bincount(slots, counts, len(distinct)).astype(np.float32))
