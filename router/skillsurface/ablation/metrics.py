"""What one arm scored and cost."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import get_args

import numpy as np

from skillsurface.ablation.cell import OUTCOMES, UNSCORED, Cell
from skillsurface.ablation.experiment import Condition
from skillsurface.evaluation import Interval, Outcome, cluster_interval
from skillsurface.exposure.prompt import Surface
from skillsurface.models import Prices, Usage, cost


@dataclass(frozen=True)
class PromptTokens:
    """Means over the tasks, in the counter's tokens. `overhead` is the part that no skill accounts for."""

    system: float
    turn: float
    overhead: float
    planner: float
    """Its own instructions and tool definitions, which come on top of the prompt."""
    skills: Mapping[str, float]
    total: float
    """`system` and `turn`."""


@dataclass(frozen=True)
class NoSkillCost:
    """What an arm does to the tasks that need no skill. Every token of their prompts is wasted."""

    tasks: int
    suggested: int
    """Tasks for which the router picked a skill."""
    cells: int
    false_fires: int
    system: float
    turn: float


@dataclass(frozen=True)
class Spend:
    """Means for one cell, over all of its calls, in the provider's tokens."""

    input: float
    cached_input: float
    output: float
    cost: float | None


@dataclass(frozen=True)
class Latency:
    """Seconds from the task to the commitment."""

    cells: int
    median: float | None
    p95: float | None


@dataclass(frozen=True)
class Confusion:
    """How often tasks with these right answers ended in this choice."""

    gold: tuple[str, ...]
    avoid: tuple[str, ...]
    choice: str | None
    outcome: Outcome
    count: int


@dataclass(frozen=True)
class ArmMetrics:
    """`usage`, `latency` and `tool_calls` are None unless a model ran."""

    accuracy: Interval | None
    outcomes: Mapping[Outcome, int]
    gold_never_shown: int
    """Misses in which neither the prompt nor a search showed a gold skill."""
    total_tokens: float
    """For one task: input and output over all of a model's calls, or else the prompt's."""
    tokens: PromptTokens
    surfaces: Mapping[str, float]
    """How many skills a prompt has on each, on average."""
    no_skill: NoSkillCost | None
    usage: Spend | None
    latency: Mapping[str, Latency] | None
    """Under `cold` and `warm`."""
    tool_calls: Mapping[str, float] | None
    """Means for one cell: under `total`, and under each tool's name."""
    confusion: Sequence[Confusion]


def scores(cells: Iterable[Cell]) -> dict[str, list[float]]:
    """One or zero for each scored trial, by task."""
    by_task: dict[str, list[float]] = {}
    for cell in cells:
        if cell.outcome not in UNSCORED:
            by_task.setdefault(cell.task.id, []).append(float(cell.outcome == "correct"))
    return by_task


def measure(
    cells: Sequence[Cell],
    conditions: Collection[Condition],
    prices: Prices | None,
    is_warm: Callable[[Cell], bool],
) -> ArmMetrics:
    counts = Counter(cell.outcome for cell in cells)
    scored = [cell for cell in cells if cell.outcome not in UNSCORED]
    timed = [cell for cell in scored if not cell.trace.proxy]
    confusion = Counter((c.task.gold, c.task.avoid, c.trace.choice, c.outcome) for c in scored)
    tokens, usage = _prompt_tokens(conditions), _spend(timed, prices) if timed else None
    surfaces = Counter(shown.surface for condition in conditions for shown in condition.prompt.skills)
    return ArmMetrics(
        accuracy=cluster_interval(scores(cells)),
        outcomes={outcome: counts[outcome] for outcome in OUTCOMES},
        gold_never_shown=sum(map(_gold_never_shown, scored)),
        total_tokens=usage.input + usage.output if usage else tokens.total,
        tokens=tokens,
        surfaces={surface: surfaces[surface] / len(conditions) for surface in get_args(Surface)},
        no_skill=_no_skill_cost(scored, conditions),
        usage=usage,
        latency=_latencies(timed, is_warm) if timed else None,
        tool_calls=_tool_calls(timed) if timed else None,
        confusion=[Confusion(*key, count) for key, count in confusion.most_common()],
    )


def _prompt_tokens(conditions: Collection[Condition]) -> PromptTokens:
    prompts = [condition.prompt for condition in conditions]
    shares: Counter[str] = Counter()
    for prompt in prompts:
        shares.update({skill.id: skill.tokens for skill in prompt.skills})
    return PromptTokens(
        system=fmean(prompt.tokens.system for prompt in prompts),
        turn=fmean(prompt.tokens.turn for prompt in prompts),
        overhead=fmean(prompt.tokens.overhead for prompt in prompts),
        planner=fmean(condition.framing for condition in conditions),
        skills={skill: tokens / len(prompts) for skill, tokens in shares.most_common() if tokens},
        total=fmean(prompt.tokens.total for prompt in prompts),
    )


def _no_skill_cost(scored: Sequence[Cell], conditions: Collection[Condition]) -> NoSkillCost | None:
    prompts = {c.task.id: c.prompt for c in conditions if c.task.needs_no_skill}
    if not prompts:
        return None
    outcomes = [cell.outcome for cell in scored if cell.task.id in prompts]
    return NoSkillCost(
        tasks=len(prompts),
        suggested=sum(bool(prompt.selected) for prompt in prompts.values()),
        cells=len(outcomes),
        false_fires=outcomes.count("false_fire"),
        system=fmean(prompt.tokens.system for prompt in prompts.values()),
        turn=fmean(prompt.tokens.turn for prompt in prompts.values()),
    )


def _gold_never_shown(cell: Cell) -> bool:
    return (
        cell.outcome != "correct" and bool(cell.task.gold) and set(cell.task.gold).isdisjoint(cell.trace.seen)
    )


def _spend(cells: Sequence[Cell], prices: Prices | None) -> Spend:
    usages = [cell.trace.usage for cell in cells]
    total = cost(sum(usages, Usage()), prices)
    return Spend(
        input=fmean(usage.total_input for usage in usages),
        cached_input=fmean(usage.cache_read for usage in usages),
        output=fmean(usage.output for usage in usages),
        cost=None if total is None else total / len(cells),
    )


def _latencies(cells: Sequence[Cell], is_warm: Callable[[Cell], bool]) -> dict[str, Latency]:
    seconds: dict[str, list[float]] = {"cold": [], "warm": []}
    for cell in cells:
        seconds["warm" if is_warm(cell) else "cold"].append(cell.trace.seconds or 0.0)
    return {key: _latency(times) for key, times in seconds.items()}


def _latency(seconds: Sequence[float]) -> Latency:
    median, p95 = np.percentile(seconds, (50, 95)).tolist() if seconds else (None, None)
    return Latency(len(seconds), median, p95)


def _tool_calls(cells: Sequence[Cell]) -> dict[str, float]:
    counts = Counter(call.name for cell in cells for step in cell.trace.steps for call in step.calls)
    return {name: count / len(cells) for name, count in {**counts, "total": counts.total()}.items()}
