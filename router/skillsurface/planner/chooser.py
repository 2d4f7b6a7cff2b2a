"""The planner as the last word in `route`."""

from dataclasses import dataclass

from skillsurface.errors import ProviderError
from skillsurface.exposure import Prompt
from skillsurface.models import ChatModel, connect
from skillsurface.planner.loop import ModelPlanner
from skillsurface.planner.trace import Ending
from skillsurface.tools import SkillFinder

_TIMEOUT = 60.0
"""Seconds for each reply. Someone is waiting, and the ranking has an answer ready."""
_MAX_TURNS = 3
_NO_CHOICE: dict[Ending, str] = {
    "answered": "It wrote text and called no tool. Check that its server supports tool calls.",
    "refused": "It refused the request.",
    "truncated": "Its reply was cut off.",
    "turn_cap": f"It had not committed after {_MAX_TURNS} turns.",
}


@dataclass(frozen=True)
class ModelChooser:
    """Whenever the model does not commit, `route` answers from the ranking."""

    model: ChatModel

    @classmethod
    def connect(cls, name: str, base_url: str | None) -> "ModelChooser":
        return cls(connect(name, base_url, timeout=_TIMEOUT, retries=0))

    @property
    def name(self) -> str:
        return self.model.name

    def choose(self, router: SkillFinder, prompt: Prompt) -> str | None:
        trace = ModelPlanner(self.model, router, _MAX_TURNS, shortlist=True).plan(prompt, prompt.task)
        if trace.ending != "committed":
            raise ProviderError(trace.error or _NO_CHOICE[trace.ending])
        return trace.choice
