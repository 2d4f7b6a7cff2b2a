"""Puts the two plans together as a Prompt, and remembers what does not depend on the task."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from typing import get_args

from skillsurface.errors import InputError
from skillsurface.exposure.plan import (
    DEFAULT_BUDGET,
    RANKED_MODES,
    Entry,
    Form,
    Materials,
    SentSystem,
    SystemPlan,
    plan_system,
)
from skillsurface.exposure.prompt import Prompt, Shown, Surface, Tokens
from skillsurface.exposure.surfaces import Surfaces
from skillsurface.exposure.tokens import TokenCounter
from skillsurface.exposure.turn import Pick, TurnPlan, Wanted, plan_turn
from skillsurface.library import Library, Skill
from skillsurface.request import Mask, Request
from skillsurface.retrieval.ranking import Ranking
from skillsurface.settings import Mode

_REMEMBERED_COUNTS = 20_000
_REMEMBERED_SYSTEMS = 64
_SURFACES: dict[Form, Surface] = {
    "body": "inline",
    "reminder": "inline",
    "outline": "listed",
    "line": "listed",
    "pointer": "named",
    "name": "named",
}


class PromptBuilder:
    def __init__(
        self, library: Library, counter: TokenCounter, surfaces: Surfaces, inline_confidence: float
    ) -> None:
        self.counter = counter
        self._library = library
        self._inline_confidence = inline_confidence
        self._counts: dict[bytes, int] = {}
        self._materials = Materials(surfaces, self._count, library.body)
        self._planned = lru_cache(maxsize=_REMEMBERED_SYSTEMS)(self._plan_system)

    def mode_used(self, mode: Mode, budget: int | None, mask: Mask, sent: SentSystem | None = None) -> Mode:
        system = self._system(mode, budget, mask, sent)
        return "auto" if mode == "auto" else system.mode

    def build(
        self,
        request: Request,
        ranking: Ranking | None,
        mode: Mode,
        budget: int | None,
        loaded: Collection[str],
        sent: SentSystem | None = None,
    ) -> Prompt:
        """`ranking` is used only in the modes that call for one."""
        if ranking is None or self.mode_used(mode, budget, request.mask, sent) not in RANKED_MODES:
            ranking = self._unranked
        wanted = Wanted(request.named, list(self._picks(request, ranking)), loaded)
        return self._build(request, ranking, mode, budget, wanted, sent)

    def shortlist(self, task: str, skills: Sequence[Skill], mask: Mask) -> Prompt:
        """A prompt that lists the candidates as equals, so that none outshines the rest."""
        return self._build(
            Request(task, mask=mask),
            self._unranked,
            "retrieval",
            None,
            Wanted(picks=[Pick(skill, "a candidate") for skill in skills]),
            None,
        )

    def _picks(self, request: Request, ranking: Ranking) -> Iterator[Pick]:
        confidences = {match.id: match.confidence for match in ranking.ranked}
        # Overlapping skills can each be near certain, and their bodies would compete.
        bodies = max(1, len(request.needs))
        for position, skill in enumerate(map(self._library.get, ranking.selected), 1):
            if skill in request.named:
                continue
            reason = f"the router's pick {position}, with confidence {confidences[skill.id]:.2f}"
            if confidences[skill.id] < self._inline_confidence:
                yield Pick(skill, reason)
            elif bodies:
                bodies -= 1
                yield Pick(skill, reason, inline=True)
            else:
                yield Pick(skill, f"{reason}; each need gets one body")

    @property
    def _unranked(self) -> Ranking:
        return Ranking((), (), self._library.version, "lexical")

    def _build(
        self,
        request: Request,
        ranking: Ranking,
        asked: Mode,
        budget: int | None,
        wanted: Wanted,
        sent: SentSystem | None,
    ) -> Prompt:
        system = self._system(asked, budget, request.mask, sent)
        mode = self.mode_used(asked, budget, request.mask, sent)
        budget = budget or (DEFAULT_BUDGET if mode in RANKED_MODES else None)
        turn = plan_turn(wanted, system, budget, self._materials)
        notes = [*request.notes, *ranking.notes, *turn.notes]
        if mode == "retrieval" != asked:
            notes.insert(0, f"{asked} does not fit the budget of {budget:,} tokens; using retrieval.")
        shown = _merged([*self._shares(system), *self._shares(turn)])
        overhead = system.tokens + turn.tokens - sum(skill.tokens for skill in shown)
        return Prompt(
            system=system.text,
            turn=turn.text,
            task=request.task,
            mode=mode,
            system_mode=system.mode,
            budget=budget,
            tokens=Tokens(system.tokens, turn.tokens, self.counter.name, overhead),
            skills=shown,
            selected=ranking.selected,
            library_version=self._library.version,
            retrieval=ranking.retrieval,
            notes=tuple(dict.fromkeys(notes)),
        )

    def _system(self, mode: Mode, budget: int | None, mask: Mask, sent: SentSystem | None) -> SystemPlan:
        plan = self._planned(mode, budget, mask)
        if sent is None or sent.text == plan.text:
            return plan
        # It shows another version of the library, so nothing is assumed of what it holds.
        tokens = self._count(sent.text)
        limit = budget or (DEFAULT_BUDGET if mode in RANKED_MODES or sent.mode != mode else tokens)
        if tokens > limit:
            raise InputError(
                f"This session's `system` takes {tokens:,} tokens, over the budget of {limit:,}. "
                "Start a new session."
            )
        return SystemPlan(sent.mode, (), sent.text, tokens, sent.text)

    def _plan_system(self, mode: Mode, budget: int | None, mask: Mask) -> SystemPlan:
        skills = [
            skill for skill in filter(mask.allows, self._library.skills) if skill.id not in mask.withheld
        ]
        return plan_system(skills, mode, budget, self._materials, partial(mask.why_set_aside, self._library))

    def _shares(self, part: SystemPlan | TurnPlan) -> list[tuple[Entry, int]]:
        """Each entry's part of the tokens that the bare frame does not account for.

        In proportion to its own count, since the counts of pieces never quite add up to the whole's.
        """
        entries = part.entries
        spent = max(0, part.tokens - self._count(part.frame))
        # Names are too many, and too short, to be worth a counter's call each.
        sizes = (
            len(entry.text) / 4 if entry.form == "name" else self._count(entry.text) for entry in entries
        )
        running = list(accumulate(sizes, initial=0.0))
        marks = [round(spent * mark / (running[-1] or 1)) for mark in running]
        return [(entry, end - start) for entry, (start, end) in zip(entries, pairwise(marks), strict=True)]

    def _count(self, text: str) -> int:
        """Remembered, because a counter may be a provider's API."""
        if not text:
            return 0
        key = hashlib.sha256(text.encode("utf-8", "replace")).digest()[:16]
        if (count := self._counts.get(key)) is None:
            if len(self._counts) >= _REMEMBERED_COUNTS:
                self._counts.clear()
            count = self._counts[key] = self.counter.count(text)
        return count


def _merged(shares: Sequence[tuple[Entry, int]]) -> tuple[Shown, ...]:
    """One row a skill. The turn has the last word on one that is in both parts."""
    shown: dict[str, Shown] = {}
    for entry, tokens in shares:
        skill_id = entry.skill.id
        total = tokens + (shown[skill_id].tokens if skill_id in shown else 0)
        surface = _SURFACES[entry.form]
        if skill_id in shown:
            surface = min(surface, shown[skill_id].surface, key=get_args(Surface).index)
        shown[skill_id] = Shown(skill_id, surface, entry.reason, entry.form, total)
    return tuple(shown.values())
