"""Which pairs of skills a router will confuse, predicted from their texts alone.

Each skill's own sentences stand in for its requests. A sentence is taken out of its skill and scored
against the skill's neighbours; whoever wins it would win requests like it.
"""

import heapq
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skillsurface.audit.neighbours import Neighbours
from skillsurface.audit.profiles import Profile, Weights, read_profiles
from skillsurface.library import Skill
from skillsurface.progress import Progress
from skillsurface.retrieval.index import Numbers, Vectors, bm25f, quantisation, referrals
from skillsurface.router import Router

_NOISE = 0.06
"""How far a real request's scores may be from a sentence's."""
_KEPT = 12
_CLOSEST = 6
_CROWD = 5


@dataclass(frozen=True)
class Priors:
    """How much each further sign multiplies a risk. Zero turns one off."""

    meaning: float = 5.0
    """The victim's embedding is nearer to the rival's than the rival's other neighbours are."""
    description: float = 0.7
    """The rival holds as many of the description's words as any skill does."""
    breadth: float = 0.6
    """Many descriptions send requests to the victim, so it has many, and varied ones."""
    mentions: float = 0.5
    """The victim's instructions name the rival."""


class _RivalScores(NamedTuple):
    """A skill against its neighbours. Each array has an entry for each of them."""

    rivals: Numbers
    won: Weights
    """How many of the skill's requests it wins."""
    held: Weights
    """How much of the skill's description it holds."""


class Threat(NamedTuple):
    """Skills are given by their numbers in `Neighbours`."""

    victim: int
    rival: int
    risk: float


@dataclass(frozen=True)
class Survey:
    neighbours: Neighbours
    risks: Sequence[Mapping[int, float]]
    """For each skill, its worst rivals, with the risk of each."""
    closest: Sequence[Sequence[int]]
    """For each skill, its worst rival, then those that hold most of its description's words."""

    def skill(self, number: int) -> Skill:
        return self.neighbours.profiles[number].skill

    def pairs(self, count: int, observed: Mapping[tuple[int, int], int] | None = None) -> list[Threat]:
        """The riskiest pairs, each once: both ways add up. Observed misroutes come before any guess."""
        ceiling = 2 * max((risk for found in self.risks for risk in found.values()), default=1.0)
        risks = list(self.risks)
        for (victim, rival), misroutes in (observed or {}).items():
            risks[victim] = {**risks[victim], rival: risks[victim].get(rival, 0.0) + misroutes * ceiling}
        both_ways = (
            Threat(victim, rival, risk + back)
            for victim, found in enumerate(risks)
            for rival, risk in found.items()
            if (risk, rival) > (back := risks[rival].get(victim, 0.0), victim)
        )
        return heapq.nlargest(count, both_ways, key=lambda threat: threat.risk)


def survey(router: Router, progress: Progress, priors: Priors = Priors()) -> Survey:
    """The router's index must be complete. Exact copies of a skill take part once."""
    skills = router.retriever.index.corpus.skills
    total = 2 * len(skills)
    neighbours = Neighbours(*read_profiles(router.library, skills, lambda done, _: progress(done, total)))
    scored = []
    for victim in range(len(skills)):
        scored.append(_score_rivals(neighbours, victim))
        progress(len(skills) + victim + 1, total)
    nearness = _nearness(router.retriever.index.vectors, scored)
    referred = Counter(name for skill in skills for name in dict(referrals(skill.description)))
    worst, closest = [], []
    for victim, (profile, (rivals, won, held)) in enumerate(zip(neighbours.profiles, scored, strict=True)):
        mentions = np.array([profile.mentions.get(skills[rival].name, 0) for rival in rivals.tolist()])
        risks = np.sqrt(won) * np.exp(priors.meaning * nearness[victim])
        risks *= np.exp(priors.description * (held / held.max(initial=1e-9) - 1))
        risks *= (1 + mentions) ** priors.mentions * (1 + referred[profile.skill.name]) ** priors.breadth
        riskiest = np.argsort(-risks, kind="stable")[:_KEPT]
        kept = riskiest[risks[riskiest] > 0]
        worst.append(dict(zip(rivals[kept].tolist(), risks[kept].tolist(), strict=True)))
        slots = dict.fromkeys([*riskiest[:1], *np.argsort(-held, kind="stable")[:_CLOSEST]])
        closest.append(rivals[list(slots)].tolist())
    return Survey(neighbours, worst, closest)


def _nearness(vectors: Vectors | None, scored: Sequence[_RivalScores]) -> list[Weights]:
    """Each rival's cosine with the victim, less its mean with its own nearest few.

    In a family whose members are all alike, similarity says little about which two will be confused.
    """
    if not (vectors and scored):
        return [np.zeros_like(scores.won) for scores in scored]
    coded = vectors.of(np.arange(len(scored)))
    cosines = [
        quantisation.restore(coded[c.rivals]) @ quantisation.restore(coded[n]) for n, c in enumerate(scored)
    ]
    crowding = np.array([np.sort(found)[-_CROWD:].sum() / _CROWD for found in cosines])
    return [found - crowding[scores.rivals] for found, scores in zip(cosines, scored, strict=True)]


def _score_rivals(neighbours: Neighbours, victim: int) -> _RivalScores:
    profile = neighbours.profiles[victim]
    terms, slots = np.unique(np.append(profile.request_terms, profile.keywords), return_inverse=True)
    sizes, idf = profile.request_sizes, neighbours.idf(terms)
    requests = np.zeros((len(sizes), len(terms)), np.float32)
    requests[np.repeat(np.arange(len(sizes)), sizes), slots[: len(profile.request_terms)]] = 1
    requests *= idf / np.sqrt(sizes, dtype=np.float32)[:, None]
    keywords = np.zeros(len(terms), np.float32)
    keywords[slots[len(profile.request_terms) :]] = neighbours.idf(profile.keywords)

    rivals = neighbours.near(victim, terms, requests.sum(axis=0) + keywords)
    if not len(rivals):
        return _RivalScores(rivals, np.zeros(0, np.float32), np.zeros(0, np.float32))
    weights = neighbours.weights(rivals, terms)
    return _RivalScores(
        rivals, _won(profile, profile.inline.of(terms), requests, weights), weights @ keywords
    )


def _won(profile: Profile, counts: Weights, requests: Weights, rivals: Weights) -> Weights:
    without_request = bm25f.saturate(np.maximum(counts - profile.request_worth[:, None], 0))
    scores = np.column_stack([(requests * without_request).sum(axis=1), requests @ rivals.T])
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / _NOISE)
    shares = (odds / odds.sum(axis=1, keepdims=True) * (scores > 0))[:, 1:]
    return np.asarray(shares.sum(axis=0) / math.sqrt(max(1, len(requests))), np.float32)
