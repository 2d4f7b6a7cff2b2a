"""A finished prompt, and the request parts that carry it to a provider."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

from skillsurface.exposure.plan import Form
from skillsurface.exposure.tokens import CLAUDE_MARGIN
from skillsurface.retrieval.ranking import Retrieval
from skillsurface.settings import Mode

Surface = Literal["inline", "listed", "named"]
"""The fullest first: the body, the name and description, or the name alone."""


@dataclass(frozen=True)
class Shown:
    """One skill that the model sees, and the most that it sees of it."""

    id: str
    surface: Surface
    reason: str
    form: Form
    """How its last appearance reads."""
    tokens: int
    """Its marginal cost, in both parts."""


@dataclass(frozen=True)
class Tokens:
    system: int
    turn: int
    counter: str
    overhead: int
    """What no skill accounts for: headings and instructions."""

    @property
    def total(self) -> int:
        return self.system + self.turn

    @property
    def claude(self) -> int:
        """What to allow for in Claude's tokens, which other counters undercount."""
        counts_claude = self.counter.startswith(("claude", "anthropic"))
        return self.total if counts_claude else math.ceil(self.total * CLAUDE_MARGIN)


@dataclass(frozen=True)
class Prompt:
    system: str
    """The same for every task, so that providers cache it."""
    turn: str
    """To append to the user's message."""
    task: str
    mode: Mode
    """The mode used: `retrieval` if the one asked for did not fit."""
    system_mode: Mode
    """The mode whose `system` this is. It differs from `mode` only in `auto`."""
    budget: int | None
    tokens: Tokens
    skills: tuple[Shown, ...]
    selected: tuple[str, ...]
    library_version: str
    retrieval: Retrieval
    notes: tuple[str, ...] = ()

    @property
    def message(self) -> str:
        """The user's message: the task, then `turn`."""
        return "\n\n".join(filter(None, (self.task, self.turn)))

    def for_anthropic(self, instructions: str = "") -> dict[str, Any]:
        """`system` and `messages` for `messages.create`, with the cache breakpoint after the skills."""
        request: dict[str, Any] = {"messages": self._user_messages()}
        if blocks := [{"type": "text", "text": text} for text in (instructions, self.system) if text.strip()]:
            request["system"] = [*blocks[:-1], blocks[-1] | {"cache_control": {"type": "ephemeral"}}]
        return request

    def for_openai(self, instructions: str = "") -> dict[str, Any]:
        """`messages` for `chat.completions.create`."""
        system = self._after(instructions)
        return {
            "messages": ([{"role": "system", "content": system}] if system else []) + self._user_messages()
        }

    def for_openai_responses(self, instructions: str = "") -> dict[str, Any]:
        """`instructions` and `input` for `responses.create`."""
        system = self._after(instructions)
        return ({"instructions": system} if system else {}) | {"input": self._user_messages()}

    def to_json(self) -> dict[str, Any]:
        return {
            "mode": self.mode,
            "system_mode": self.system_mode,
            "budget": self.budget,
            "system": self.system,
            "turn": self.turn,
            "tokens": asdict(self.tokens) | {"claude": self.tokens.claude},
            "skills": [vars(shown).copy() for shown in self.skills],
            "selected": list(self.selected),
            "library_version": self.library_version,
            "retrieval": self.retrieval,
            "notes": list(self.notes),
        }

    def _after(self, instructions: str) -> str:
        return "\n\n".join(filter(None, (instructions, self.system)))

    def _user_messages(self) -> list[dict[str, str]]:
        return [{"role": "user", "content": self.message}] if self.message else []
