"""Which of the ranked documents are worth showing in full, if any."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from skillsurface.library import Skill
from skillsurface.retrieval import smalltalk
from skillsurface.retrieval.candidates import Candidates
from skillsurface.retrieval.config import RetrievalConfig
from skillsurface.retrieval.index import Index, read_document, terms
from skillsurface.retrieval.index.analyser import word_share


class Selection(NamedTuple):
    slots: list[int]
    """Positions in the ranking."""
    threshold: float
    """The least score that is selected. Above the best score, if nothing fits."""


def least_evidence(documents: int, *, by_meaning: bool) -> float:
    """The best of many skills matches by chance, so a large library must show more."""
    needed = min(0.5, 0.36 + 0.04 * math.log10(max(documents, 1)))
    return needed if by_meaning else needed / 3


@dataclass(frozen=True)
class Selector:
    index: Index
    config: RetrievalConfig
    candidates: Candidates
    strictness: float = 1.0
    """What examples have made of the usual bar."""

    def select(self) -> Selection:
        candidates, rules = self.candidates, self.config.selection
        if not len(candidates.numbers):
            return Selection([], 0.0)
        best = float(candidates.scores[0])
        needed = self.strictness * least_evidence(
            len(self.index.corpus), by_meaning=candidates.vectors is not None
        )
        if not self._anything_fits(needed):
            return Selection(
                [], best + max(0.01, needed - float(candidates.evidence[: self.config.rerank_depth].max()))
            )
        is_long = candidates.query.size > rules.long_task
        threshold = min(best, max(best - rules.margin * (2 if is_long else 1), rules.least_share * best))
        slots: list[int] = []
        for slot in range(min(len(candidates.numbers), 2 * self.config.rerank_depth)):
            wanted = candidates.scores[slot] >= threshold or self._meets_another_need(slot, slots, needed)
            if wanted and not any(self._are_copies(slot, other) for other in slots):
                slots.append(slot)
            if len(slots) == rules.max_picks + is_long:
                break
        return Selection(slots, threshold)

    def _anything_fits(self, needed: float) -> bool:
        candidates, query = self.candidates, self.candidates.query
        evidence = candidates.evidence[: self.config.rerank_depth]
        topical = set(query.terms) - smalltalk.TERMS
        if candidates.recalled or sum(map(word_share, topical)) > self.config.selection.short_task:
            return bool(evidence.max() >= needed)
        # A word or two is in some body of any large library: a summary must have it, or the encoder be sure.
        shared = [topical & _summary_terms(self._skill(slot)) for slot in range(len(evidence))]
        named = np.array([sum(map(word_share, words)) >= 0.5 for words in shared])
        if not (topical and self.index.encoder and query.embedding and candidates.vectors is not None):
            caution = min(2.0, 1 + math.log10(len(self.index.corpus)) / 3)  # some summary has any word, too
            return bool((named & (evidence >= caution * needed)).any())
        as_small_talk, _ = query.embedding.cosines(smalltalk.centre(self.index.encoder)[None])
        lead = candidates.signals["meaning"][: self.config.rerank_depth] - as_small_talk
        # To an English encoder, any two texts in another language look alike.
        sure = (lead > 0.05) & query.text.isascii()
        return bool(((evidence >= needed) & (sure | named & (lead > -0.1))).any())

    def _meets_another_need(self, slot: int, picked: list[int], needed: float) -> bool:
        """It fits on its own, and by words of the task that the picks so far leave unanswered."""
        if (
            slot >= self.config.rerank_depth
            or self.candidates.recalled
            or self.candidates.evidence[slot] < needed
        ):
            return False
        parts = self.candidates.term_scores
        unanswered = (parts[slot] - parts[picked].max(axis=0)).clip(min=0).sum()
        return bool(unanswered >= max(self.config.selection.another_need, parts[slot].sum() / 2))

    def _are_copies(self, slot: int, other: int) -> bool:
        first, second = self._skill(slot), self._skill(other)
        if first.name == second.name:
            return True
        if self.candidates.vectors is not None:
            return bool(
                self.candidates.vectors[slot] @ self.candidates.vectors[other]
                > self.config.selection.copy_cosine
            )
        words, others = _summary_terms(first), _summary_terms(second)
        return len(words & others) > self.config.selection.copy_overlap * len(words | others)

    def _skill(self, slot: int) -> Skill:
        return self.index.corpus.skills[int(self.candidates.numbers[slot])]


@lru_cache(maxsize=4096)
def _summary_terms(skill: Skill) -> frozenset[str]:
    document = read_document(skill, "")
    return frozenset(terms(" ".join([document.name, *document.claims, *document.triggers])))
