"""The tokens that each role has used, noted call by call so that a killed run's are counted too."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from skillsurface.models import (
    DEFAULT_MAX_TOKENS,
    ChatModel,
    Message,
    Prices,
    Reply,
    Tool,
    Usage,
    cost,
    prices_for,
)
from skillsurface.tasks import Journal


@dataclass(frozen=True)
class Metered:
    model: ChatModel
    role: str
    journal: Journal
    max_tokens: int | None = None
    """Replaces each call's own limit."""

    @property
    def name(self) -> str:
        return self.model.name

    def chat(
        self,
        system: str,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        *,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        require_tool: bool = False,
    ) -> Reply:
        max_tokens = self.max_tokens or max_tokens
        reply = self.model.chat(system, messages, tools, max_tokens=max_tokens, require_tool=require_tool)
        self.journal.append({"role": self.role, "model": self.name, "usage": asdict(reply.usage)})
        return reply


def spent(journal: Journal, prices: Mapping[str, Prices]) -> list[dict[str, Any]]:
    """Totals for each role and model. `cost` is None where the settings give no prices."""
    calls: dict[tuple[str, str], list[Usage]] = {}
    for record in journal.read():
        calls.setdefault((record["role"], record["model"]), []).append(Usage(**record["usage"]))
    totals = []
    for (role, model), usages in calls.items():
        usage = sum(usages, Usage())
        tokens = {"calls": len(usages), "input": usage.total_input, "output": usage.output}
        totals.append(
            {"role": role, "model": model, **tokens, "cost": cost(usage, prices_for(model, prices))}
        )
    return totals
