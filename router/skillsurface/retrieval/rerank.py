"""The second stage: reorder the best few candidates by what sets each apart from the others."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Protocol

import numpy as np

from skillsurface.library import Skill
from skillsurface.retrieval.candidates import Candidates, weighted
from skillsurface.retrieval.config import RetrievalConfig
from skillsurface.retrieval.index import Index, Numbers, Scores, bm25f, terms
from skillsurface.retrieval.index.document import read_document, referrals
from skillsurface.retrieval.query import Query

_SUMMARY_PAIR_WORTH = 2
_DISCLAIMED_SHARE, _DISCLAIMED_WORTH = 0.35, 0.4


class Reranker(Protocol):
    def rerank(self, candidates: Candidates) -> Candidates:
        """The same documents, best first, with new scores. Each new signal needs a weight in the config."""


@dataclass(frozen=True)
class LexicalReranker:
    index: Index
    config: RetrievalConfig

    def rerank(self, candidates: Candidates) -> Candidates:
        size, depth = len(candidates.numbers), self.config.rerank_depth
        signals = dict(candidates.signals)
        for name, values in self._signals(candidates, depth).items():
            signals[name] = np.append(values, np.zeros(size - len(values)))
        evidence = candidates.evidence
        if disclaimed := self._disclaimed(candidates, depth):
            kept = np.where(np.isin(np.arange(size), disclaimed), _DISCLAIMED_WORTH, 1)
            signals, evidence = {name: values * kept for name, values in signals.items()}, evidence * kept
        scores, order = weighted(self.config.final_weights, signals), np.arange(size)
        order[:depth] = np.argsort(-scores[:depth], kind="stable")
        scores[order] = np.minimum.accumulate(scores[order])  # only the best few change places
        numbers = tuple(candidates.numbers[disclaimed].tolist())
        ranked = replace(candidates, scores=scores, signals=signals, evidence=evidence, disclaimed=numbers)
        return ranked.reordered(order)

    def _disclaimed(self, candidates: Candidates, depth: int) -> list[int]:
        """Those whose "not for" covers much of the task, and more of it than their claims do."""
        weights = dict(zip(candidates.query.terms, candidates.term_weights.tolist(), strict=True))
        least, slots = _DISCLAIMED_SHARE * sum(weights.values()), []
        for slot, number in enumerate(candidates.numbers[:depth].tolist()):
            claimed, refused = _scope(self.index.corpus.skills[number])
            against = sum(weights[term] for term in refused.intersection(weights))
            if against > least and against > 2 * sum(weights[term] for term in claimed.intersection(weights)):
                slots.append(slot)
        return slots

    def _signals(self, candidates: Candidates, depth: int) -> dict[str, Scores]:
        """Each word and pair of the task is one vote, shared among the documents that have it."""
        query, norm = candidates.query, candidates.norm
        numbers, found = candidates.numbers[:depth], candidates.matches[:depth]
        if not (len(numbers) and query.terms):
            return {}
        paired, best_lines = self._read(query, candidates.term_weights, numbers)
        # In a long task, stray words pile up on whichever document has the longest body.
        brevity = min(1.0, 20 / query.size)
        return {
            "own words": found @ (query.emphasis / (found.sum(axis=0) + 0.5)) / norm * brevity,
            "own pairs": paired @ (1 / (paired.sum(axis=0) + 1)) / norm,
            "best line": best_lines,
            "referrals": self._referred(query, candidates.term_weights, numbers),
        }

    def _read(self, query: Query, term_weights: Scores, numbers: Numbers) -> tuple[Scores, Scores]:
        """One pass over all their texts: each one's weight for each pair, and the score of its best line."""
        sequences, heads = self.index.words.sequences(numbers)
        starts = np.cumsum([0, *map(len, sequences)])
        text = np.concatenate(sequences)
        line_ends = np.flatnonzero(text == 0)
        places = query.places.take(text)
        hits = np.flatnonzero(places >= 0)
        term, owner = places[hits].astype(np.intp), np.searchsorted(starts, hits, "right") - 1

        line = np.searchsorted(line_ends, hits)
        distinct = np.sort(line * len(term_weights) + term)
        distinct = distinct[np.append(True, distinct[1:] != distinct[:-1])[: len(distinct)]]
        lines, line_terms = np.divmod(distinct, len(term_weights))
        present = np.bincount(lines, term_weights[line_terms], len(line_ends) + 1)
        best_lines = np.maximum.reduceat(present, np.searchsorted(line_ends, starts[:-1]))

        wanted = query.pair_numbers
        first = np.flatnonzero(np.diff(hits) == 1)
        pair = term[first] * len(term_weights) + term[first + 1]
        slot = np.searchsorted(wanted, pair)
        asked = np.append(wanted, -1)[slot] == pair
        first, slot = first[asked], slot[asked]
        body_starts = starts[:-1] + heads
        body_lines = np.searchsorted(line_ends, starts[1:]) - np.searchsorted(line_ends, body_starts)
        body_worth = bm25f.BODY.worth(starts[1:] - body_starts - body_lines)
        worth = np.where(
            hits[first] < body_starts[owner[first]], _SUMMARY_PAIR_WORTH, body_worth[owner[first]]
        )
        counts = np.bincount(owner[first] * len(wanted) + slot, worth, len(sequences) * len(wanted))
        return (counts / (counts + 1)).reshape(len(sequences), len(wanted)), best_lines

    def _referred(self, query: Query, term_weights: Scores, numbers: Numbers) -> Scores:
        """A rival's "for X, use Y" is evidence for Y."""
        skills = [self.index.corpus.skills[number] for number in numbers]
        sent = [referral for skill in skills for referral in _referrals(skill.description)]
        weights = dict(zip(query.terms, term_weights.tolist(), strict=True))
        scores = np.zeros(len(skills))
        for slot, skill in enumerate(skills if sent else ()):
            about = {term for name, said in sent if f"-{skill.name}".endswith(name) for term in said}
            scores[slot] = sum(weight for term, weight in weights.items() if term in about)
        return scores


@lru_cache(maxsize=8192)
def _scope(skill: Skill) -> tuple[frozenset[str], frozenset[str]]:
    """The terms of its name and claims, and those that only its disclaimers have."""
    document = read_document(skill, "")
    claimed = frozenset(terms(f"{document.name} {document.summary}"))
    return claimed, frozenset(terms(" ".join(document.disclaimers))) - claimed


@lru_cache(maxsize=8192)
def _referrals(description: str) -> list[tuple[str, list[str]]]:
    """Names start with a dash here, since authors often leave out the prefix that siblings share."""
    return [(f"-{name}", terms(text)) for name, text in referrals(description)]
