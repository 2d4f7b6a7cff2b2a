"""The list of skills that an agent sends by itself: what it costs, and what its budget takes from it."""

import heapq
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from skillsurface.audit.finding import Finding, some_of
from skillsurface.exposure.tokens import Estimate, TokenCounter
from skillsurface.hosts import HOSTS, Host, open_host
from skillsurface.library import Library
from skillsurface.router import Router
from skillsurface.wording import counted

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
        hosts = [HOSTS["claude"](configured=False), HOSTS["codex"](configured=False)]
    return [_predict(host, router, context) for host in hosts]


def overflow_findings(found: HostList, library: Library, *, trimmed: bool) -> Iterator[Finding]:
    """A list that was `trimmed` overflows on purpose."""
    if not found.overflows or trimmed:
        return
    message = (
        f"{found.host} allows its list {found.budget:,} tokens ({found.percent:g}% of a context of "
        f"{found.context:,}), and by its own estimate the list needs {found.wanted:,}."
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
    yield Finding(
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
