"""A model's last word on a ranking."""

from dataclasses import replace
from typing import Protocol

from skillsurface.errors import InputError, ProviderError
from skillsurface.exposure import Prompt, PromptBuilder
from skillsurface.request import Request
from skillsurface.retrieval.ranking import Ranking, led_by
from skillsurface.tools import SkillFinder

SHORTLIST = 8
"""How many candidates a chooser is shown."""


class Chooser(Protocol):
    """Has the last word in `route`. A planner on a real model is one."""

    @property
    def name(self) -> str: ...

    def choose(self, router: SkillFinder, prompt: Prompt) -> str | None:
        """A skill's id, or None if no skill fits. Raises ProviderError if it cannot say."""


def ask(
    chooser: Chooser, router: SkillFinder, builder: PromptBuilder, request: Request, ranking: Ranking
) -> Ranking:
    """The ranking, led by the choice; or as it was, with a note, if the chooser made none."""
    ids = dict.fromkeys([*ranking.selected, *(match.id for match in ranking.ranked[:SHORTLIST])])
    try:
        prompt = builder.shortlist(request.query, list(map(router.library.get, ids)), request.mask)
        choice = chooser.choose(router, replace(prompt, retrieval=ranking.retrieval))
        skills = [router.library.get(choice)] if choice else []
        if not all(map(request.mask.offers, skills)):
            raise InputError(f"It chose {choice!r}, which is not on offer.")
    except (ProviderError, InputError) as error:
        note = f"{chooser.name} did not choose, so this answer is the ranking's. {error}"
        return replace(ranking, notes=(*ranking.notes, note))
    return led_by(ranking, skills, chooser.name)
