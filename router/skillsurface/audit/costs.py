"""What the longest bodies cost."""

import contextlib
import heapq
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skillsurface.audit.finding import Finding, about
from skillsurface.errors import StoreError
from skillsurface.library import Level, Skill
from skillsurface.router import Router

COSTLY_TOKENS = 5_000
"""The most that the Agent Skills spec advises for a body."""
_COSTLIEST = 10
_COUNTED = 40


@dataclass(frozen=True)
class Cost:
    skill: Skill
    tokens: int
    """When it is inline."""

    def to_json(self) -> dict[str, object]:
        skill = self.skill
        return {"id": skill.id, "path": skill.path, "tokens": self.tokens, "autoload": skill.autoload}


def costliest(router: Router) -> list[Cost]:
    """Only the largest files are counted, since counting a whole library takes longer than indexing it."""
    costs = []
    for skill in heapq.nlargest(_COUNTED, (s for s in router.library.skills if not s.hidden), key=_size):
        with contextlib.suppress(StoreError):
            costs.append(Cost(skill, router.counter.count(router.show(skill.id))))
    return heapq.nlargest(_COSTLIEST, costs, key=lambda cost: cost.tokens)


def cost_findings(costs: Sequence[Cost], counter: str, *, autoloads: bool) -> Iterator[Finding]:
    for cost in costs:
        if cost.tokens > COSTLY_TOKENS:
            skill = cost.skill
            message = f"{skill.id} takes {cost.tokens:,} tokens ({counter}) whenever it is inline."
            fix = f"Keep a body under {COSTLY_TOKENS:,} tokens: move the detail into references/."
            always = skill.pinned or (autoloads and skill.autoload and skill.routable)
            evidence = {"tokens": cost.tokens, "counter": counter}
            level: Level = "warning" if always else "info"
            yield about(skill, level, "costly", message, fix, evidence=evidence, weight=cost.tokens)


def _size(skill: Skill) -> int:
    try:
        return os.path.getsize(skill.path)
    except OSError:
        return 0
