"""A run's result in one sentence."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skillsurface.ablation.arms import Arm
from skillsurface.ablation.comparisons import ArmComparison
from skillsurface.evaluation import Interval
from skillsurface.wording import counted

_REAL = "unlikely to be chance"


class Score(NamedTuple):
    arm: Arm
    accuracy: Interval
    tokens: float

    def __str__(self) -> str:
        return f"{self.accuracy.mean:.0%} at {self.tokens:,.0f}"


def conclusion(
    scores: Sequence[Score],
    differences: Sequence[ArmComparison],
    identical: Mapping[Arm, Sequence[str]],
    *,
    proxy: bool,
) -> str:
    """The most accurate arm, and of those the cheapest, against the baseline and the cheapest of all."""
    if not scores:
        return "No task was scored."
    best, *others = sorted(scores, key=lambda score: (-round(score.accuracy.mean, 9), score.tokens))
    others = [other for other in others if other.arm.name not in identical[best.arm]]  # a gap there is noise
    tasks = counted(best.accuracy.tasks, "task")
    result = f"{best.accuracy.mean:.0%} of {tasks} right at {best.tokens:,.0f} tokens a task"
    planner = "With a proxy for a model, " if proxy else "With this model, "
    if not others:
        return f"{planner}{best.arm.name} got {result}."
    verdicts = {frozenset((pair.arm, pair.against)): pair.difference.verdict for pair in differences}

    def against(rival: Score) -> str:
        verdict = verdicts.get(frozenset((best.arm.name, rival.arm.name)))
        gap = f" ({_REAL if verdict in ('better', 'worse') else verdict})" if verdict else ""
        return f"{rival} for {rival.arm.name}{gap}"

    baselines = (other for other in others if other.arm.is_baseline and other.arm.limits == best.arm.limits)
    rivals = [*baselines, min(scores, key=lambda score: score.tokens)]
    named = dict.fromkeys(rival for rival in rivals if rival in others) or others[:1]
    return f"{planner}{best.arm.name} did best, with {result}, against {' and '.join(map(against, named))}."
