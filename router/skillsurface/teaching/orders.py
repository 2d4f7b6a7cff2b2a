"""Which batches a library still lacks, and the request for each."""

import hashlib
import heapq
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

from skillsurface.errors import InputError
from skillsurface.library import Skill
from skillsurface.router import Router
from skillsurface.tasks import taught
from skillsurface.tasks.taught import NEAR_MISS, SKILL, Batch
from skillsurface.teaching import prompts
from skillsurface.teaching.prompts import EVERYDAY, Style

T = TypeVar("T")

_RIVALS = 3
_GROUP = 5
"""Skills that share one batch of near misses."""
_NAMES_SHOWN = 60
_MOST_EVERYDAY = 25


@dataclass(frozen=True)
class Order:
    """One call to the model."""

    blank: Batch
    """The batch, as yet without its messages."""
    count: int
    compose: Callable[[], str]

    @cached_property
    def request(self) -> str:
        """Made when it is needed, since finding a skill's rivals takes a search."""
        return self.compose()


def orders_for(
    router: Router, stored: Sequence[Batch], style: Style, sample: int | None = None
) -> list[Order]:
    """In an order that leaves a balanced set wherever a run stops. What failed before comes last.

    A `sample` is that many skills: the same ones in every run, and all among those of a larger sample.
    """
    library = router.library
    usable = [batch for batch in stored if batch.prompts]
    skills: list[Skill] = []
    for_skill: dict[str, Order] = {}
    wanted = list(taught.for_skills(usable, library))
    if sample:
        wanted = heapq.nsmallest(sample, wanted, key=lambda pair: _shuffled(pair[0]))
    for skill, written in wanted:
        skills.append(skill)
        if taught.text_hash(skill, library) not in {batch.text for batch in written}:
            for_skill[skill.id] = _skill_order(router, skill, style)
    no_skill = list(taught.for_no_skill(usable, library))
    covered = {name for batch in no_skill if batch.kind == NEAR_MISS for name in batch.skills}
    uncovered = [skill for skill in skills if taught.bare_name(skill) not in covered]
    kinds = [kind for kind in EVERYDAY if skills and all(batch.kind != kind for batch in no_skill)]
    rounds = itertools.zip_longest(
        _groups(list(for_skill.values())),
        ([_near_miss_order(router, group, style)] for group in _groups(uncovered)),
        ([_everyday_order(kind, skills, style)] for kind in kinds),
        fillvalue=(),
    )
    orders = [order for each in rounds for part in each for order in part]
    failures = {(b.kind, b.skills, b.text): turn for turn, b in enumerate(stored) if not b.prompts}
    return sorted(orders, key=lambda o: failures.get((o.blank.kind, o.blank.skills, o.blank.text), -1))


def _skill_order(router: Router, skill: Skill, style: Style) -> Order:
    library, count = router.library, style.per_skill

    def compose() -> str:
        return prompts.ask_for_skill(
            skill, taught.body_of(skill, library), _rivals(router, skill), count, style
        )

    return Order(
        Batch(SKILL, _names([skill]), taught.summary_hash(skill), taught.text_hash(skill, library)),
        count,
        compose,
    )


def _near_miss_order(router: Router, group: Sequence[Skill], style: Style) -> Order:
    count = max(3, len(group) * style.per_skill // 4)

    def compose() -> str:
        rivals = {
            rival.id: rival for skill in group for rival in _rivals(router, skill) if rival not in group
        }
        return prompts.ask_for_near_misses(group, list(rivals.values()), count, style)

    return Order(Batch(NEAR_MISS, _names(group)), count, compose)


def _everyday_order(kind: str, skills: Sequence[Skill], style: Style) -> Order:
    """Together, about a third as many messages as the skills have."""
    shown = skills[:: math.ceil(len(skills) / _NAMES_SHOWN)]
    count = min(
        _MOST_EVERYDAY, max(3, style.per_skill // 2, len(skills) * style.per_skill // (3 * len(EVERYDAY)))
    )
    return Order(
        Batch(kind, _names(shown)), count, partial(prompts.ask_for_everyday, kind, shown, count, style)
    )


def _rivals(router: Router, skill: Skill) -> list[Skill]:
    """The skills that the router ranks highest for this one's own description."""
    try:
        ranked = router.rank(skill.description[:1000], top=_RIVALS + 1).ranked
    except InputError:  # it is empty, or calls a skill that is not here
        return []
    return [router.library.get(match.id) for match in ranked if match.id != skill.id][:_RIVALS]


def _shuffled(skill: Skill) -> bytes:
    return hashlib.sha256(skill.id.encode(errors="replace")).digest()


def _names(skills: Sequence[Skill]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(taught.bare_name, skills)))


def _groups(items: Sequence[T]) -> list[Sequence[T]]:
    return [items[start : start + _GROUP] for start in range(0, len(items), _GROUP)]
