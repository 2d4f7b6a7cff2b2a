"""A library that may change while it is served: what every long-running door stands on."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from skillsurface.errors import SkillSurfaceError
from skillsurface.router import Router
from skillsurface.settings import Settings
from skillsurface.tasks.marks import Mark, Receipt


@dataclass(frozen=True)
class Status:
    ready: bool
    """Whether it can answer promptly. A stale answer counts, and has a note."""
    notes: tuple[str, ...] = ()
    """What is wrong just now, for readiness checks and for every answer."""
    learning: int = 0
    """How many examples are still being embedded, and so are not in use yet."""
    learned: int = 0
    """How many are in use."""


class Live(Protocol):
    """Safe to share between threads. Reading `router` or `status` never waits."""

    @property
    def router(self) -> Router:
        """The current version, swapped whole: read it once for each request. StoreError if there is none."""

    @property
    def status(self) -> Status: ...

    def start(self) -> None:
        """Return once it is ready, and follow changes from then on. Raises if it never can be."""

    def close(self) -> None:
        """Stop promptly, even while `start` is running. Closing twice does no harm."""

    def record_feedback(self, task: str, skills: Sequence[str]) -> Receipt:
        """Durable when it returns, and learned from soon after. No skills means that none fits."""

    def feedback(self) -> list[Mark]:
        """As it is stored now, oldest first."""

    def withdraw_feedback(self, reference: str) -> Mark:
        """Durable when it returns, and unlearned soon after."""

    def uses(self, mark: Mark) -> bool:
        """Whether `router` has learned this mark. It never waits."""


def warmed(router: Router) -> Router:
    """With its index open and its system prompt built, so that no request waits for either."""
    router.rank("warm up")
    with contextlib.suppress(SkillSurfaceError):  # such as pins over budget, which requests will hear of
        router.prompt()
    return router


def open_live(settings: Settings) -> Live:
    """Follows the catalogue in `settings.store` if there is one, else the skill folders."""
    from skillsurface.live.memory import use_one_heap

    use_one_heap()
    if settings.store:
        from skillsurface.live.replica import Replica

        return Replica(settings)
    from skillsurface.live.folders import LiveFolders

    return LiveFolders(settings)
