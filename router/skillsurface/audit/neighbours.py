"""Which skills could be taken for which, found without comparing all pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skillsurface.audit.profiles import Bag, Profile, Terms, Weights
from skillsurface.retrieval.config import DEFAULT_CONFIG
from skillsurface.retrieval.index import Numbers, bm25f

CHAMPIONS = 48
"""Skills kept for each term: those in which it weighs most. This bounds the work for one skill."""
CANDIDATES = 32
_BATCH = 4_000
"""Skills whose postings are sorted at once. All of a large library's would take gigabytes."""


class _Postings(NamedTuple):
    terms: Terms
    weights: Weights
    skills: NDArray[np.int32]

    @classmethod
    def of(cls, bags: Sequence[Bag], first: int) -> "_Postings":
        terms = np.concatenate([np.zeros(0, np.int32), *(bag.terms for bag in bags)])
        counts = np.concatenate([np.zeros(0, np.float32), *(bag.counts for bag in bags)])
        skills = np.arange(first, first + len(bags), dtype=np.int32)
        return cls(terms, bm25f.saturate(counts), skills.repeat([len(bag.terms) for bag in bags]))

    def champions_with(self, other: "_Postings") -> "_Postings":
        """By term, the heaviest first."""
        terms, skills = np.append(self.terms, other.terms), np.append(self.skills, other.skills)
        weights = np.append(self.weights, other.weights)
        # Positive floats order as their bits do, and one key sorts far quicker than two.
        order = np.argsort((terms.astype(np.int64) << 32) - weights.view(np.int32), kind="stable")
        ordered = terms[order]
        is_kept = np.ones(len(order), bool)
        is_kept[CHAMPIONS:] = ordered[CHAMPIONS:] != ordered[:-CHAMPIONS]
        return _Postings(ordered[is_kept], weights[order[is_kept]], skills[order[is_kept]])


class Neighbours:
    def __init__(self, profiles: Sequence[Profile], term_count: int) -> None:
        self.profiles = profiles
        self.numbers = {profile.skill.id: number for number, profile in enumerate(profiles)}
        self._frequencies = np.zeros(term_count, np.intp)
        kept = _Postings.of([], 0)
        for start in range(0, len(profiles), _BATCH):
            added = _Postings.of([profile.inline for profile in profiles[start : start + _BATCH]], start)
            self._frequencies += np.bincount(added.terms, minlength=term_count)
            kept = kept.champions_with(added)
        _, self._weights, self._skills = kept
        sizes = np.minimum(self._frequencies, CHAMPIONS)
        self._starts = np.cumsum(sizes) - sizes
        self._idfs = bm25f.idf(self._frequencies, len(profiles) + DEFAULT_CONFIG.idf_prior).astype(np.float32)
        # Scratch space, by term and by skill, which spares each look-up a sort.
        self._columns = np.full(term_count, -1, np.int32)
        self._places = np.zeros(len(profiles), np.intp)

    def idf(self, terms: Terms) -> Weights:
        return self._idfs[terms]

    def near(self, number: int, terms: Terms, emphasis: Weights) -> Numbers:
        """The other skills that hold most of these terms."""
        sizes = np.minimum(self._frequencies[terms], CHAMPIONS)
        slots = np.repeat(self._starts[terms] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        found = self._skills[slots]
        self._places[found] = np.arange(len(found))
        scores = np.bincount(
            self._places[found], self._weights[slots] * np.repeat(emphasis, sizes), len(found)
        )
        places = np.flatnonzero((scores > 0) & (found != number))
        if len(places) > CANDIDATES:
            places = places[scores[places] >= np.partition(scores[places], -CANDIDATES)[-CANDIDATES]]
        best = places[np.lexsort((found[places], -scores[places]))[:CANDIDATES]]
        return np.asarray(found[best], np.intp)

    def weights(self, numbers: Numbers, terms: Terms) -> Weights:
        """A row for each of these skills, with its weight for each of these distinct terms."""
        bags = [self.profiles[number].inline for number in numbers.tolist()]
        self._columns[terms] = np.arange(len(terms))
        columns = self._columns.take(np.concatenate([bag.terms for bag in bags]))
        self._columns[terms] = -1
        found = np.flatnonzero(columns >= 0)
        rows = np.repeat(np.arange(len(bags)), [len(bag.terms) for bag in bags])[found]
        counts = np.zeros((len(bags), len(terms)), np.float32)
        counts[rows, columns[found]] = np.concatenate([bag.counts for bag in bags])[found]
        return bm25f.saturate(counts)

    def draw(
        self, victim: int, rival: int, *, victim_inline: bool, rival_inline: bool
    ) -> tuple[Weights, float]:
        """What the rival scores on each of the victim's keywords, and the victim on all of them."""
        own, other = self.profiles[victim], self.profiles[rival]
        terms = own.keywords
        # The idf among the others: in a small library, sharing a word would itself make it common.
        elsewhere = self._frequencies[terms] - 1 - (other.inline.of(terms) > 0)
        idf = np.log((len(self.profiles) - 1) / (elsewhere + 0.5)).astype(np.float32)
        drawn = idf * bm25f.saturate((other.inline if rival_inline else other.listed).of(terms))
        return drawn, float(idf @ bm25f.saturate((own.inline if victim_inline else own.listed).of(terms)))

    def pull(
        self, victim: int, rival: int, *, victim_inline: bool = True, rival_inline: bool = True
    ) -> float:
        """The rival's score on the victim's own words, as a share of the victim's."""
        drawn, own = self.draw(victim, rival, victim_inline=victim_inline, rival_inline=rival_inline)
        return float(drawn.sum()) / own if own else 0.0

    def shared(self, victim: int, rival: int) -> dict[str, float]:
        drawn, _ = self.draw(victim, rival, victim_inline=True, rival_inline=True)
        stems = self.profiles[victim].keyword_stems
        return {stem: weight for stem, weight in zip(stems, drawn.tolist(), strict=True) if weight}

    def overlap(self, first: Terms, second: Terms, least: float) -> float:
        """Jaccard's index, with rare terms counting for more. Zero if it is under `least`."""
        smaller, larger = sorted(float(self.idf(terms).sum()) for terms in (first, second))
        if not smaller or smaller < least * larger:
            return 0.0
        both = float(self.idf(np.intersect1d(first, second, assume_unique=True)).sum())
        share = both / (smaller + larger - both)
        return share if share >= least else 0.0
