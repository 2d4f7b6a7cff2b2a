"""Which of the ranked candidates are worth suggesting, if any."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from skillsurface.library import Skill
from skillsurface.retrieval.candidates import Candidates
from skillsurface.retrieval.config import SelectionConfig
from skillsurface.retrieval.index import Corpus, Scores, read_document, terms

Decision = Literal["selected", "nothing fits", "unlikely", "copy", "too many"]
"""Why a candidate is selected, or is not."""


def chance_of_any(confidence: Scores) -> float:
    """Of the three likeliest, since many faint matches do not add up to a need."""
    return float(1 - np.prod(1 - np.sort(confidence)[-3:]))


def decide(
    confidence: Scores,
    least: float,
    config: SelectionConfig,
    are_copies: Callable[[int, int], bool] = lambda _slot, _other: False,
) -> list[Decision]:
    """First whether the message needs any of these skills, as close rivals share one chance; then which."""
    if not confidence.any() or chance_of_any(confidence) < least:
        return ["nothing fits"] * len(confidence)
    best = float(confidence.max())
    floor = min(best, max(config.least_confidence, config.least_share * best))
    decisions: list[Decision] = ["unlikely"] * len(confidence)
    picks: list[int] = []
    for slot in np.flatnonzero(confidence >= floor).tolist():
        if any(are_copies(slot, pick) for pick in picks):
            decisions[slot] = "copy"
        elif len(picks) == config.max_picks:
            decisions[slot] = "too many"
        else:
            decisions[slot] = "selected"
            picks.append(slot)
    return decisions


def select(
    corpus: Corpus, candidates: Candidates, least: float, config: SelectionConfig
) -> tuple[Candidates, list[Decision]]:
    """The first pick is ranked first, so that no ranking is too short to hold one."""
    decisions = decide(candidates.confidence, least, config, partial(_are_copies, corpus, candidates, config))
    if "selected" in decisions and (first := decisions.index("selected")):
        decisions.insert(0, decisions.pop(first))
        candidates = moved_up(candidates, [first], "likeliest")
    return candidates, decisions


def promoted(candidates: Candidates, leaders: Mapping[int, float]) -> Candidates:
    """With these documents at least so confident, and ranked just behind the first."""
    if not leaders:
        return candidates
    confidence = np.maximum(candidates.confidence, [leaders.get(n, 0) for n in candidates.numbers.tolist()])
    slots = np.flatnonzero(np.isin(candidates.numbers, [candidates.numbers[0], *leaders]))
    return moved_up(replace(candidates, confidence=confidence), slots.tolist(), "another need")


def moved_up(candidates: Candidates, slots: Sequence[int], signal: str) -> Candidates:
    """With these slots first. Scores must still descend, so `signal` gets what they gain."""
    order = np.array(list(dict.fromkeys([*slots, *range(len(candidates.numbers))])))
    scores = np.empty(len(order))
    scores[order] = np.maximum.accumulate(candidates.scores[order][::-1])[::-1]
    gained = candidates.signals.get(signal, 0) + (scores - candidates.scores)
    return replace(candidates, scores=scores, signals=candidates.signals | {signal: gained}).reordered(order)


def _are_copies(
    corpus: Corpus, candidates: Candidates, config: SelectionConfig, slot: int, other: int
) -> bool:
    first, second = (corpus.skills[candidates.numbers[position]] for position in (slot, other))
    if first.name == second.name:
        return True
    if candidates.vectors is not None:
        return bool(candidates.vectors[slot] @ candidates.vectors[other] > config.copy_cosine)
    words, others = _summary_terms(first), _summary_terms(second)
    return len(words & others) > config.copy_overlap * len(words | others)


@lru_cache(maxsize=4096)
def _summary_terms(skill: Skill) -> frozenset[str]:
    document = read_document(skill, "")
    return frozenset(terms(" ".join([document.name, *document.claims, *document.triggers])))
