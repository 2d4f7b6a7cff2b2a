"""Intervals and comparisons in which a task, however many trials it had, counts once.

Scores are given by task: `{task id: [one score for each trial]}`, each from 0 to 1.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, variance
from typing import Literal

CONFIDENCE = 0.95
_ALPHA = 1 - CONFIDENCE
_Z = NormalDist().inv_cdf(1 - _ALPHA / 2)
_NEGLIGIBLE = 0.1

Scores = Mapping[str, Sequence[float]]
Conclusion = Literal["better", "worse", "no difference seen", "too few tasks to tell"]


@dataclass(frozen=True)
class Interval:
    """A mean over tasks, with its 95% interval."""

    mean: float
    low: float
    high: float
    tasks: int


@dataclass(frozen=True)
class Difference:
    """One side minus the other, over the tasks that both have."""

    mean: float
    low: float
    high: float
    tasks: int
    wins: int
    losses: int
    p_value: float
    verdict: Conclusion


def wilson(share: float, size: float) -> tuple[float, float]:
    """Wilson's interval for a proportion. Unlike mean ± error, it has width at 6 right of 6."""
    if size <= 0:
        return 0.0, 1.0
    spread = _Z * math.sqrt(share * (1 - share) / size + _Z**2 / (4 * size**2))
    centre, scale = share + _Z**2 / (2 * size), 1 + _Z**2 / size
    low, high = (centre - spread) / scale, (centre + spread) / scale
    return (0.0 if share == 0 else low), (1.0 if share == 1 else high)


def cluster_interval(scores: Scores) -> Interval | None:
    """The mean of the tasks' means, or None if nothing was scored.

    The interval is Wilson's with the number of tasks as the sample size. A task's mean varies no more
    than one right-or-wrong trial does, so this is safe however strongly its trials are correlated.
    """
    means = list(_means(scores).values())
    if not means:
        return None
    mean = fmean(means)
    return Interval(mean, *wilson(mean, len(means)), tasks=len(means))


def paired_difference(first: Scores, second: Scores) -> Difference | None:
    """`first` minus `second`, task by task, or None if they share no task.

    The interval is Student's, on the tasks' differences. The verdict comes from an exact sign test,
    which stays honest on a handful of tasks, where Student's interval is too narrow.
    """
    ours, theirs = _means(first), _means(second)
    gaps = [ours[task] - theirs[task] for task in ours if task in theirs]
    if not gaps:
        return None
    wins, losses = sum(gap > 1e-12 for gap in gaps), sum(gap < -1e-12 for gap in gaps)
    mean, p_value = fmean(gaps), sign_test(wins, losses)
    low, high = _difference_interval(gaps)
    verdict: Conclusion = "too few tasks to tell"
    if p_value < _ALPHA and mean * (wins - losses) > 0:
        verdict = "better" if wins > losses else "worse"
    elif max(-low, high, _unseen_share(len(gaps))) <= _NEGLIGIBLE:
        verdict = "no difference seen"
    return Difference(mean, low, high, len(gaps), wins, losses, p_value, verdict)


def sign_test(wins: int, losses: int) -> float:
    """The two-sided chance of a split this uneven from fair coins. With one trial, it is McNemar's test."""
    total = wins + losses
    tail = sum(math.comb(total, count) for count in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << total))


def student_bound(freedom: int) -> float:
    """The t that 95% of Student's distribution lies within, by bisection on the angle atan(t / √freedom)."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _student_share(angle, freedom) < CONFIDENCE else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _student_share(angle: float, freedom: int) -> float:
    """The finite series for whole degrees of freedom (Abramowitz and Stegun, 26.7.3 and 26.7.4)."""
    odd, cosine = freedom % 2, math.cos(angle)
    term, total = cosine**odd, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total


def _means(scores: Scores) -> dict[str, float]:
    return {task: fmean(trials) for task, trials in scores.items() if trials}


def _unseen_share(size: int) -> float:
    """However alike this many tasks were, this share of other tasks could still go any way."""
    return 1 - wilson(1.0, size)[0]


def _difference_interval(gaps: list[float]) -> tuple[float, float]:
    size, mean = len(gaps), fmean(gaps)
    if size < 2:
        return -1.0, 1.0
    if max(gaps) - min(gaps) < 1e-12:
        unseen = _unseen_share(size)
        return mean * (1 - unseen) - unseen, mean * (1 - unseen) + unseen
    margin = student_bound(size - 1) * math.sqrt(variance(gaps) / size)
    return max(-1.0, mean - margin), min(1.0, mean + margin)
