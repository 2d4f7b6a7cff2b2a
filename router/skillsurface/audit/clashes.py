"""Predict, from texts alone, which inlined skills draw the requests of which listed ones."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from skillsurface.audit.claims import read_claims
from skillsurface.audit.overlaps import FEWEST_WORDS
from skillsurface.audit.rivals import Survey
from skillsurface.library import Skill
from skillsurface.retrieval.index import read_document, terms
from skillsurface.router import Router
from skillsurface.tasks import Task

MAX_READ = 300
"""Only so many suspects, those that pull most, are read line by line."""
_SUSPECT_PULL = 0.18
_PLAIN_PULL = 0.45
_PLAIN_PULL_WITHOUT_MEANING = 0.3
_SAME_MEANING = 0.5
_LINES = 3
_RIVALS_EACH = 2
_MAX_PASSAGE = 200


@dataclass(frozen=True)
class Clash:
    """Skills are given by their numbers in the survey."""

    victim: int
    rival: int
    pull: float
    passage: str | None = None
    """The rival's line that draws most."""
    tasks: tuple[Task, ...] = ()
    """Labelled tasks that the rival was seen to take."""


def is_inline(skill: Skill) -> bool:
    return skill.autoload or skill.pinned


def predicted_clashes(router: Router, survey: Survey) -> Iterator[Clash]:
    reported: Counter[int] = Counter()
    for suspect in heapq.nlargest(MAX_READ, _suspects(survey), key=lambda clash: clash.pull):
        if reported[suspect.victim] < _RIVALS_EACH and (passage := _passage(router, survey, suspect)):
            reported[suspect.victim] += 1
            yield replace(suspect, passage=passage[:_MAX_PASSAGE])


def _suspects(survey: Survey) -> Iterator[Clash]:
    for victim, closest in enumerate(survey.closest):
        for rival in () if is_inline(survey.skill(victim)) else closest:
            if is_inline(survey.skill(rival)):
                pull = survey.neighbours.pull(victim, rival, victim_inline=False)
                if pull >= _SUSPECT_PULL:
                    yield Clash(victim, rival, pull)


def _passage(router: Router, survey: Survey, suspect: Clash) -> str | None:
    """A long body holds many words by chance. It draws only if they stand together, or mean the same."""
    shared = survey.neighbours.shared(suspect.victim, suspect.rival)
    claims = read_claims(router.library, survey.skill(suspect.rival))
    held = {line: shared.keys() & terms(line) for line in (claims.summary, *claims.body.split("\n"))}
    lines = heapq.nlargest(_LINES, held, key=lambda line: sum(shared[term] for term in sorted(held[line])))
    together = sorted(set[str]().union(*(held[line] for line in lines)))
    if len(together) < FEWEST_WORDS:
        return None
    pull = suspect.pull * sum(shared[term] for term in together) / sum(shared.values())
    if not (encoder := router.retriever.index.encoder):
        return lines[0] if pull >= _PLAIN_PULL_WITHOUT_MEANING else None
    if pull >= _PLAIN_PULL:
        return lines[0]
    purpose = encoder.encode(read_document(survey.skill(suspect.victim), "").summary)
    return next(
        (line for line in lines if held[line] and purpose @ encoder.encode(line) >= _SAME_MEANING), None
    )
