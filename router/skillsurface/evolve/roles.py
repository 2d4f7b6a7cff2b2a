"""The maintainer and the proposer, and all that each is allowed to read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from skillsurface.evolve.ledger import Round
from skillsurface.evolve.proposal import Change, Proposal
from skillsurface.evolve.raw import Raw, RawTrace
from skillsurface.evolve.wiki import Pattern, Rejected, Wiki
from skillsurface.library import Library


class Maintainer(Protocol):
    def update(self, sample: Sequence[RawTrace], wiki: Wiki) -> Sequence[Pattern | Rejected]:
        """New and revised patterns, and why any of its output could not be read as one."""


@dataclass(frozen=True)
class ProposerContext:
    """What the proposer works from. Nothing in it leads to a validation or test task."""

    objective: str
    router_picks: bool
    """Whether the executor is the router itself, and not a model or an agent."""
    library: Library
    traces: Sequence[RawTrace]
    """The training tasks as the current skills do them, and any imported traces."""
    sample: Sequence[RawTrace]
    raw: Raw
    wiki: Wiki | None
    history: Sequence[Round]
    """Empty when the wiki is off."""
    prepare: Callable[[Proposal], Change]
    """Raises Rejected for a proposal that breaks a rule, or that the gate has turned down before."""


class Proposer(Protocol):
    def propose(self, context: ProposerContext) -> Proposal | None:
        """None to change nothing. Raises Rejected for output that is not a proposal."""
