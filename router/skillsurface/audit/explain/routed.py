"""One task, searched once and rendered: all that an explanation draws on."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from skillsurface.audit.explain.values import SkillScore, Thresholds
from skillsurface.audit.words import body_of, excerpt, shared_words
from skillsurface.exposure import RANKED_MODES, Prompt, Shown
from skillsurface.library import Skill
from skillsurface.request import Request
from skillsurface.retrieval.query import condense
from skillsurface.retrieval.ranking import Ranking
from skillsurface.retrieval.result import SearchResult
from skillsurface.router import DEFAULT_TOP, Router

_RANKS_SHOWN = 100


@dataclass(frozen=True)
class Routed:
    router: Router
    request: Request
    """As it was understood."""
    ranking: Ranking
    result: SearchResult
    prompt: Prompt
    included: Sequence[Skill]
    by_hook: Collection[str] | None = None
    """What an agent's hook gives, if picks reach the model through that, and not through `prompt`."""

    @property
    def picks(self) -> tuple[str, ...]:
        return self.ranking.selected

    @cached_property
    def order(self) -> list[str]:
        """The router's own ranking, in which a named skill has no head start."""
        return [match.id for match in self.result.ranking(_RANKS_SHOWN).ranked]

    @cached_property
    def untaught(self) -> SearchResult | None:
        """What the search finds without feedback and examples. None if there are none."""
        if "examples" not in self.result.candidates.signals:
            return None
        include = [*self.included, *map(self.router.library.get, self.order[:DEFAULT_TOP])]
        return self.router.retriever.search(self.request, DEFAULT_TOP, include, taught=False)

    @cached_property
    def words(self) -> str:
        return condense(self.request.query)

    @property
    def thresholds(self) -> Thresholds:
        settings = self.router.settings
        return Thresholds(self.result.chance_of_any, settings.list_confidence, settings.inline_confidence)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self._readings(), *self.ranking.notes, *self.prompt.notes]))

    def shown(self, skill_id: str) -> Shown | None:
        return next((entry for entry in self.prompt.skills if entry.id == skill_id), None)

    def standing(self, skill: Skill) -> SkillScore:
        """It must be a candidate."""
        found = self.result.evidence(skill)
        words = shared_words(found.terms, self.words, skill, body_of(self.router.library, skill))
        rank = self.order.index(skill.id) + 1 if skill.id in self.order else None
        return SkillScore(skill.id, rank, found.score, found.confidence, found.signals, tuple(words))

    def _readings(self) -> Iterator[str]:
        if earlier := self.request.earlier:
            yield f"The task is read as a follow-up to {excerpt(earlier.standalone)}."
        if needs := self.request.needs:
            yield f"The task is also ranked need by need: {', '.join(map(excerpt, needs))}."
        if self.request.brief:
            yield "The task is long, so the best few places go to skills for its different parts."
        if self.request.pasted:
            yield "What is pasted or quoted in the task counts for less than the user's own words."
        if self.prompt.mode not in RANKED_MODES:
            yield f"In {self.prompt.mode} mode the model chooses alone, and the ranking only predicts it."
        if model := self.router.settings.model:
            yield f"This is the ranking's answer. In `route`, {model} has the last word."


def route_once(
    router: Router,
    request: Request,
    skill: Skill | None,
    *,
    mode: str | None,
    budget: int | None,
    loaded: Collection[str],
    history: Sequence[str],
) -> Routed:
    """The search that `prompt` makes, with `skill` among the candidates if it could ever be one."""
    include = (
        [skill]
        if skill and request.mask.offers(skill) and not request.mask.why_set_aside(router.library, skill)
        else []
    )
    request, ranking, result = router.examine(request, top=DEFAULT_TOP, history=history, include=include)
    prompt = router.render(request, ranking, mode=mode, budget=budget, loaded=loaded)
    return Routed(router, request, ranking, result, prompt, include)
