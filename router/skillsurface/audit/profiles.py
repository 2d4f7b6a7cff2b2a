"""Each skill's claims as weighted terms, by the index's vocabulary and formula.

Its postings will not do here: they count "not for" sentences in bodies, and cannot leave a body out.
"""

import itertools
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skillsurface.audit.claims import Claims, PseudoQuery, read_claims
from skillsurface.library import Library, Skill
from skillsurface.progress import Progress
from skillsurface.retrieval.index import Vocabulary, bm25f, term_key, terms

Terms = NDArray[np.int32]
Weights = NDArray[np.float32]

_BATCH = 25
_MAX_VOCABULARY = 200_000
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
    summary: Terms
    keywords: Terms
    """The terms of its name and description that say what it is for."""
    keyword_stems: tuple[str, ...]
    request_terms: Terms
    request_sizes: Terms
    request_worth: Weights
    """What each request's words count for in `inline`."""
    mentions: dict[str, int]
    """How often its body names each other skill."""


def read_profiles(library: Library, skills: Sequence[Skill], progress: Progress) -> tuple[list[Profile], int]:
    """A profile of each skill, and how many terms they have between them."""
    profiler, profiles = _Profiler(library, skills), list[Profile]()
    for start in range(0, len(skills), _BATCH):
        profiles += profiler.read(skills[start : start + _BATCH])
        progress(len(profiles), len(skills))
    return profiles, len(profiler.numbers)


class _Profiler:
    def __init__(self, library: Library, skills: Sequence[Skill]) -> None:
        self.numbers: defaultdict[int, int] = defaultdict(itertools.count().__next__)
        """By term key, in the order in which they were first read."""
        self._library, self._vocabulary = library, Vocabulary()
        # A name of one word is too often just that word.
        self._names = {skill.name.encode("utf-8", "replace") for skill in skills if "-" in skill.name}
        self._requests = min(_MOST_REQUESTS, max(_FEWEST_REQUESTS, _REQUESTS_IN_ALL // max(1, len(skills))))

    def read(self, skills: Sequence[Skill]) -> Iterator[Profile]:
        claims = [read_claims(self._library, skill) for skill in skills]
        requests = [each.requests(self._requests) for each in claims]
        texts = [
            [each.name, each.summary, each.body, *(request.text for request in asked)]
            for each, asked in zip(claims, requests, strict=True)
        ]
        numbered = iter(self._numbered(itertools.chain(*texts)))
        for skill, each, asked, own in zip(skills, claims, requests, texts, strict=True):
            yield self._profile(skill, each, asked, [next(numbered) for _ in own])

    def _numbered(self, texts: Iterable[str]) -> list[Terms]:
        if len(self._vocabulary) > _MAX_VOCABULARY:
            self._vocabulary = Vocabulary()
        keys, sizes = self._vocabulary.read(texts)
        is_term = keys != 0
        distinct, firsts, slots = np.unique(keys, return_index=True, return_inverse=True)
        numbers, order = np.empty(len(distinct), np.int32), firsts.argsort()
        numbers[order] = list(map(self.numbers.__getitem__, distinct[order].tolist()))
        ends = np.append(0, np.cumsum(is_term))[np.cumsum(sizes)]
        return np.split(numbers[slots[is_term]], ends[:-1])

    def _profile(
        self, skill: Skill, claims: Claims, requests: list[PseudoQuery], read: list[Terms]
    ) -> Profile:
        """`read` has the terms of its name, summary and body, and then of each request."""
        name, summary, body = (
            (found, float(field.worth(np.asarray(len(found)))))
            for found, field in zip(read, (bm25f.NAME, bm25f.SUMMARY, bm25f.BODY), strict=False)
        )
        kept = [
            (distinct, (body if request.from_body else summary)[1])
            for request, found in zip(requests, read[3:], strict=True)
            if len(distinct := set(found.tolist())) > 1
        ]
        stems = set(terms(f"{claims.name} {claims.summary}")) - _FORMULA
        keywords = dict(sorted((self.numbers[term_key(stem)], sys.intern(stem)) for stem in stems))
        words = claims.body.encode("utf-8", "replace").translate(_KEEPING_NAMES).split()
        return Profile(
            skill,
            _bag(name, summary),
            _bag(name, summary, body),
            np.unique(summary[0]),
            np.array(list(keywords), np.int32),
            tuple(keywords.values()),
            np.array([term for found, _ in kept for term in found], np.int32),
            np.array([len(found) for found, _ in kept], np.int32),
            np.array([worth for _, worth in kept], np.float32),
            Counter(map(bytes.decode, filter(self._names.__contains__, words))),
        )


def _bag(*fields: tuple[Terms, float]) -> Bag:
    """From each field's terms, and what one occurrence there counts for."""
    distinct, slots = np.unique(np.concatenate([found for found, _ in fields]), return_inverse=True)
    worths = np.concatenate([np.full(len(found), worth) for found, worth in fields])
    return Bag(distinct, np.bincount(slots, worths, len(distinct)).astype(np.float32))
