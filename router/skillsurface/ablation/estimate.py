"""What the cells still to run are likely to cost, worked out with no call to the model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from skillsurface.ablation.arms import Arm
from skillsurface.ablation.experiment import Condition, Experiment
from skillsurface.exposure import Estimate
from skillsurface.models import Usage, cost

_CALLS = 2
_OUTPUT_TOKENS = 100
_LOADED_TOKENS = 1500  # a little above the median body in public libraries

ASSUMPTION = (
    f"Each cell is taken to make {_CALLS} calls, load one skill of {_LOADED_TOKENS:,} tokens and write "
    f"{_OUTPUT_TOKENS} tokens a call. A model that thinks at length, or uses all of its turns, costs more."
)
AGENT_ASSUMPTION = "The agent's own instructions and tools come on top, at thousands of tokens a call."


@dataclass(frozen=True)
class ArmEstimate:
    """Totals over an arm's pending cells."""

    arm: str
    cells: int
    input: int
    output: int
    cost: float | None
    """If the provider caches the system prompt."""
    cost_uncached: float | None


def estimate(experiment: Experiment, pending: Iterable[tuple[Condition, int]]) -> list[ArmEstimate]:
    usage = dict.fromkeys(experiment.conditions, Usage())
    cells: Counter[Arm] = Counter()
    sent: set[tuple[str, bool]] = set()
    for condition, _ in pending:
        cells[condition.arm] += 1
        usage[condition.arm] += expected_usage(condition, cached=condition.prefix in sent)
        sent.add(condition.prefix)
    prices = experiment.prices
    return [
        ArmEstimate(
            arm.name,
            cells[arm],
            used.total_input,
            used.output,
            cost(used, prices),
            cost(Usage(used.total_input, used.output), prices),
        )
        for arm, used in usage.items()
    ]


def expected_usage(condition: Condition, *, cached: bool) -> Usage:
    """`cached` says whether an earlier cell has sent the same system prompt."""
    if condition.planner.is_proxy:
        return Usage()
    tokens = condition.prompt.tokens
    is_claude = condition.planner.name.startswith(("anthropic:", "agent:claude"))
    scale = tokens.claude / tokens.total if is_claude and tokens.total else 1.0
    prefix = round(scale * condition.prefix_tokens)
    message = round(scale * (tokens.turn + Estimate().count(condition.task.prompt)))
    writes = 0 if cached else 1
    return Usage(
        input=_CALLS * message + _OUTPUT_TOKENS + _LOADED_TOKENS,
        output=_CALLS * _OUTPUT_TOKENS,
        cache_read=(_CALLS - writes) * prefix,
        cache_write=writes * prefix,
    )
