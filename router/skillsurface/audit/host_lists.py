"""The list of skills that an agent sends by itself: what it costs, and what its budget takes from it."""

import heapq
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from skillsurface.audit.finding import Finding, some_of
from skillsurface.exposure.tokens import Estimate, TokenCounter
from skillsurface.hosts import HOSTS, Host, open_host
from skillsurface.library import Library
from skillsurface.router import Router
from skillsurface.settings import Agent
from skillsurface.wording import counted

_BUDGETED: tuple[Agent, ...] = ("claude", "codex")
_NAMED = 12
# Words in a sentence are one token each; the words of a name or a path break up more.
_TOKEN = re.compile(
    r" [A-Z]?[a-z]{1,12}|[^\n\w]?(?:[A-Z]?[a-z]{1,4}|[A-Z]{1,2})|\d{1,3}| ?[^\w\s]{1,2}\n?|\s+|."
)


@dataclass(frozen=True)
class HostList:
    host: str
    agent: str
    tokens: int
    """What it sends, by our counter."""
    entries: int
    fitting: int
    """The entries that the budget leaves whole."""
    describes: bool
    undescribed: tuple[str, ...]
    """The ids of the skills whose descriptions the budget removes or cuts."""
    dropped: tuple[str, ...]
    wanted: int
    """What the whole list would take. Like `budget`, it is in tokens as the agent estimates them."""
    budget: int | None
    percent: float | None
    context: int | None

    @property
    def overflows(self) -> bool:
        return self.fitting < self.entries

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def host_lists(router: Router, context: int | None) -> list[HostList]:
    """That of the library's own agent. For plain folders, those of the two with a budget, as they ship."""
    settings = router.settings
    if settings.skills_of:
        hosts = [open_host(settings.skills_of, settings.folder)]
    else:
        hosts = [HOSTS[agent](configured=False) for agent in _BUDGETED]
    return [_predict(host, router, context) for host in hosts]


def overflow_findings(lists: Sequence[HostList], router: Router) -> Iterator[Finding]:
    roots = router.settings.skills
    for found in lists:
        if found.overflows and not (roots and _is_only_for_others(roots, found.agent)):
            yield _overflow(found, router.library)


def _is_only_for_others(roots: Sequence[Path], agent: str) -> bool:
    """Whether every root is where another agent looks, as `~/.claude/skills` is to Codex."""
    own: set[str] = set()
    others: set[str] = set()
    for name in _BUDGETED:
        paths = HOSTS[name](Path(), configured=False).root_paths
        (own if name == agent else others).update(map(os.path.realpath, paths))
    return set(map(str, roots)) <= others - own


def _overflow(found: HostList, library: Library) -> Finding:
    # Agents count tokens in their own way, so their figures would seem to contradict `tokens`.
    need = f"{found.wanted / found.budget:,.0%} of that" if found.budget else "more"
    message = (
        f"{found.host} gives its list {found.percent:g}% of a context of {found.context:,} tokens, "
        f"and the whole list needs {need}."
    )
    losses = {
        "left out altogether": found.dropped,
        "shown with no description, or a cut one": found.undescribed,
    }
    for loss, ids in losses.items():
        if ids:
            verb = "is" if len(ids) == 1 else "are"
            message += (
                f" Whatever the task, {counted(len(ids), 'skill')} {verb} {loss}: {some_of(ids, _NAMED)}."
            )
    listed = (skill for skill in library.skills if not skill.manual_only)
    longest = heapq.nlargest(3, listed, key=lambda skill: len(skill.description))
    own = f"shorten the longest descriptions ({', '.join(skill.id for skill in longest)})"
    fix = (
        f"Have skills chosen for each task with `skillsurface install-hook {found.agent} --write --trim`, "
        f"or {own if found.describes else 'switch some off'}."
    )
    topic = found.host.lower().replace(" ", "-")
    return Finding(
        "warning", "host-budget", longest[0].path, message, fix, topic=topic, evidence=found.to_json()
    )


def list_counter(counter: TokenCounter) -> Callable[[str], int]:
    """The usual estimate guards a hard cap, so it errs high: by a quarter, on a list of names."""
    return (lambda text: len(_TOKEN.findall(text))) if counter.name == Estimate.name else counter.count


def _predict(host: Host, router: Router, context: int | None) -> HostList:
    """Agents know nothing of our overrides, so a hidden skill still counts."""
    skills = router.library.skills
    listing, ids = host.listing(skills, context=context), {skill.path: skill.id for skill in skills}
    dropped = dict.fromkeys(ids[skill.path] for skill in listing.dropped)
    undescribed = tuple(ids[skill.path] for skill in listing.undescribed if ids[skill.path] not in dropped)
    budget = listing.budget
    return HostList(
        host=host.title,
        agent=host.agent,
        tokens=listing.tokens(list_counter(router.counter)),
        entries=listing.entries,
        fitting=listing.entries - len(undescribed) - len(dropped),
        describes=listing.describes,
        undescribed=undescribed,
        dropped=tuple(dropped),
        wanted=listing.wanted,
        budget=budget,
        percent=round(100 * budget / listing.context, 2) if budget is not None and listing.context else None,
        context=listing.context,
    )
