"""One task under every mode, with the skills that each leaves out and why."""

import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from skillsurface.errors import ProviderError, StoreError
from skillsurface.exposure import Prompt
from skillsurface.exposure.plan import DEFAULT_BUDGET
from skillsurface.library import Skill
from skillsurface.library.set_aside import why_set_aside
from skillsurface.request import Request
from skillsurface.retrieval.ranking import Ranking
from skillsurface.router import Router
from skillsurface.service.requests import MAX_BUDGET
from skillsurface.settings import MODES, Mode

RANKED = 20
MAX_OTHERS = 30
"""How many skills are described that neither rank nor show in any mode."""
MAX_MEASURED = 500
"""Of a larger library, a mode's whole cost is estimated from a sample of this many skills."""
_MAX_REMEMBERED = 256


@dataclass(frozen=True)
class Compared:
    id: str
    path: str
    kind: str
    description: str
    rank: int | None
    score: float | None
    confidence: float | None
    why_hidden: str
    """The reason, in the modes that do not show it."""


@dataclass(frozen=True)
class Cost:
    tokens: int
    estimated: bool


@dataclass(frozen=True)
class Comparison:
    modes: dict[Mode, Prompt]
    """By the mode asked for."""
    server_mode: Mode
    ranking: Ranking | None
    skills: tuple[Compared, ...]
    """Best match first."""
    total: int
    """How many skills the library has. Those not in `skills` are hidden in every mode."""
    would_cost: dict[Mode, Cost]
    """For each mode that is over the budget, its `system` without one."""

    def to_json(self) -> dict[str, Any]:
        return {
            "modes": {mode: prompt.to_json() for mode, prompt in self.modes.items()},
            "server_mode": self.server_mode,
            "ranking": self.ranking.to_json() if self.ranking else None,
            "skills": [vars(skill).copy() for skill in self.skills],
            "total": self.total,
            "would_cost": {mode: vars(cost).copy() for mode, cost in self.would_cost.items()},
        }


class WholeCosts:
    """Remembered, since measuring takes seconds, and each mark makes a new Router of the same library."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Cost] = {}

    def of(self, router: Router, mode: Mode, for_model: str | None) -> Cost | None:
        key = (router.library.version, router.withheld(for_model), mode)
        if cost := self._known.get(key) or _whole_cost(router, mode, for_model):
            if len(self._known) >= _MAX_REMEMBERED:
                self._known.clear()
            self._known[key] = cost
        return cost


def compare(
    router: Router,
    task: str | None,
    *,
    budget: int | None = None,
    loaded: Collection[str] = (),
    history: Sequence[str] = (),
    for_model: str | None = None,
    whole_costs: WholeCosts | None = None,
) -> Comparison:
    """Every mode gets the same budget, so that a huge library is never rendered whole."""
    budget = budget or router.settings.budget or DEFAULT_BUDGET
    request = router.read(task, for_model=for_model, optional=True)
    ranking = router.search(request, top=RANKED, history=history)[1] if request.task else None
    modes = {mode: router.render(request, ranking, mode=mode, budget=budget, loaded=loaded) for mode in MODES}
    places = {
        match.id: (rank, match.score, match.confidence)
        for rank, match in enumerate(ranking.ranked if ranking else (), 1)
    }
    ids = dict.fromkeys([*places, *(shown.id for prompt in modes.values() for shown in prompt.skills)])
    others = list(islice((skill.id for skill in router.library.skills if skill.id not in ids), MAX_OTHERS))
    barred = {skill.id: "already loaded" for id_ in loaded for skill in router.library.candidates(id_)}
    barred |= dict.fromkeys(request.mask.withheld, f"known to hurt {for_model}")
    barred |= {skill.id: "the task rules it out" for skill in request.forbidden}
    skills = []
    for skill in map(router.library.get, [*ids, *others]):
        rank, score, confidence = places.get(skill.id, (None, None, None))
        why = barred.get(skill.id) or _why_hidden(router, skill, ranking, rank)
        skills.append(
            Compared(skill.id, skill.path, skill.kind, skill.description, rank, score, confidence, why)
        )
    over = [mode for mode, prompt in modes.items() if prompt.mode != mode]
    whole_costs = whole_costs or WholeCosts()
    costs = {mode: cost for mode in over if (cost := whole_costs.of(router, mode, for_model))}
    return Comparison(modes, router.settings.mode, ranking, tuple(skills), len(router.library.skills), costs)


def _whole_cost(router: Router, mode: Mode, for_model: str | None) -> Cost | None:
    """None if a body cannot be read, or a provider's counter refuses so long a text."""
    skills = router.library.skills
    sample = skills[:: math.ceil(len(skills) / MAX_MEASURED) or 1]
    estimated = len(sample) < len(skills)
    measured = router.allowing([skill.id for skill in sample]) if estimated else router
    try:
        tokens = measured.render(
            Request(mask=measured.mask(for_model)), None, mode=mode, budget=MAX_BUDGET
        ).tokens
    except (ProviderError, StoreError):
        return None
    scale = len(skills) / len(sample) if estimated else 1
    return Cost(tokens.overhead + round((tokens.system - tokens.overhead) * scale), estimated)


def _why_hidden(router: Router, skill: Skill, ranking: Ranking | None, rank: int | None) -> str:
    if skill.hidden:
        return "hidden by an override"
    if skill.manual_only:
        return "shown only when the task names it"
    if ranking is None:
        return "there is no task to match"
    if skill.id in ranking.selected:
        return "picked, but the budget has no room for it"
    if aside := why_set_aside(router.library, skill):
        return f"{aside}, so picked only when the task names it"
    if not ranking.selected:
        return "no skill matches the task well enough"
    if rank is None:
        return "not among the best matches"
    if ranking.ranked[rank - 1].confidence >= router.settings.list_confidence:
        return f"ranked {rank}, and the picks above it cover the task"
    return f"ranked {rank}, and not likely enough to suggest"
