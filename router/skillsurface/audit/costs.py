"""What skills cost: the longest bodies, and the list that a host must fit into its own budget."""

import contextlib
import heapq
import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from skillsurface.audit.finding import Finding, about
from skillsurface.errors import StoreError
from skillsurface.library import Level, Skill
from skillsurface.router import Router

DEFAULT_CONTEXT = 200_000
COSTLY_TOKENS = 5_000
"""The most that the Agent Skills spec advises for a body."""
_COSTLIEST = 10
_COUNTED = 40
_HOST_TOKEN = 4
"""Hosts do not count tokens: they take one to be this many characters, or bytes."""


@dataclass(frozen=True)
class Cost:
    skill: Skill
    tokens: int
    """When it is inline."""

    def to_json(self) -> dict[str, object]:
        skill = self.skill
        return {"id": skill.id, "path": skill.path, "tokens": self.tokens, "autoload": skill.autoload}


@dataclass(frozen=True)
class HostBudget:
    host: str
    percent: int
    budget: int
    tokens: int
    """The whole list, by the host's own estimate."""
    fitting: int
    """How many entries fit whole, taken in the library's order."""


def costliest(router: Router) -> list[Cost]:
    """Only the largest files are counted, since counting a whole library takes longer than indexing it."""
    costs = []
    for skill in heapq.nlargest(_COUNTED, (s for s in router.library.skills if not s.hidden), key=_size):
        with contextlib.suppress(StoreError):
            costs.append(Cost(skill, router.counter.count(router.show(skill.id))))
    return heapq.nlargest(_COSTLIEST, costs, key=lambda cost: cost.tokens)


def cost_findings(costs: Sequence[Cost], counter: str) -> Iterator[Finding]:
    for cost in costs:
        if cost.tokens > COSTLY_TOKENS:
            skill = cost.skill
            message = f"{skill.id} takes {cost.tokens:,} tokens ({counter}) whenever it is inline."
            fix = f"Keep a body under {COSTLY_TOKENS:,} tokens: move the detail into references/."
            always = skill.pinned or (skill.autoload and skill.routable)
            evidence = {"tokens": cost.tokens, "counter": counter}
            level: Level = "warning" if always else "info"
            yield about(skill, level, "costly", message, fix, evidence=evidence, weight=cost.tokens)


def host_budgets(skills: Sequence[Skill], context: int) -> list[HostBudget]:
    """Hosts know nothing of our overrides, so a hidden skill still counts."""
    listed = [skill for skill in skills if not skill.manual_only]
    claude = [len(f"- {s.name}: {s.description} {s.when_to_use}".rstrip()) + 1 for s in listed]
    lines = (f"- {s.name}: {s.description[:1024]} (file: {s.folder}/SKILL.md)\n" for s in listed)
    codex = [len(line.encode("utf-8", "replace")) for line in lines]
    return [_fit("Claude Code", 1, claude, context), _fit("Codex", 2, codex, context)]


def host_findings(hosts: Sequence[HostBudget], skills: Sequence[Skill], context: int) -> Iterator[Finding]:
    listed = [skill for skill in skills if not skill.manual_only]
    longest = heapq.nlargest(3, listed, key=lambda skill: len(skill.description))
    for host in hosts:
        if host.tokens > host.budget:
            message = (
                f"The list of skills takes about {host.tokens:,} tokens, and {host.host} allows it "
                f"{host.budget:,} ({host.percent}% of a context of {context:,}). Only {host.fitting:,} of "
                f"{len(listed):,} entries fit whole; it shortens or drops descriptions, whatever the task."
            )
            fix = (
                f"Shorten the longest descriptions ({', '.join(skill.id for skill in longest)}), or have "
                "skills chosen for each task with `skillsurface install-hook`."
            )
            path, topic = longest[0].path, host.host.lower().replace(" ", "-")
            yield Finding("warning", "host-budget", path, message, fix, topic=topic, evidence=vars(host))


def _fit(host: str, percent: int, sizes: Sequence[int], context: int) -> HostBudget:
    budget = context * percent // 100
    fitting = bisect_right(list(accumulate(sizes)), budget * _HOST_TOKEN)
    return HostBudget(host, percent, budget, -(-sum(sizes) // _HOST_TOKEN), fitting)


def _size(skill: Skill) -> int:
    try:
        return os.path.getsize(skill.path)
    except OSError:
        return 0
