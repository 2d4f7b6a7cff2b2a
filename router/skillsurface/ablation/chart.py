"""Where each mark goes in the report's charts of accuracy against tokens."""

import math
from dataclasses import dataclass

from skillsurface.ablation.conclusion import Score
from skillsurface.ablation.summary import AblationSummary

_LINE, _CHARACTER, _GAP = 15, 7.6, 10  # a label's height and letter width, and its distance from its dot
_LINEAR_RANGE = 50
"""Inlining a large library takes so many times the other arms' tokens that they would all lie on the axis."""

_Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Frame:
    """A chart's size, and its scales: tokens from `start` to `end`, and percent from `floor` to 100."""

    width: int
    height: int
    step: int
    end: int
    floor: int
    start: int = 0
    """If not 0, the scale is logarithmic, and each tick is `step` times the last."""
    left = 52
    top = 16

    @property
    def right(self) -> int:
        return self.width - 16

    @property
    def bottom(self) -> int:
        return self.height - 48

    def x(self, tokens: float) -> float:
        share = math.log(tokens / self.start, self.end / self.start) if self.start else tokens / self.end
        return round(self.left + (self.right - self.left) * share, 1)

    def y(self, share: float) -> float:
        return round(
            self.bottom - (self.bottom - self.top) * (share * 100 - self.floor) / (100 - self.floor), 1
        )

    @property
    def x_ticks(self) -> list[tuple[float, str]]:
        if self.start:
            steps = round(math.log(self.end / self.start, self.step))
            ticks = [self.start * self.step**power for power in range(steps + 1)]
        else:
            ticks = list(range(0, self.end + 1, self.step))
        return [(self.x(tick), f"{tick:,}") for tick in ticks]

    @property
    def y_ticks(self) -> list[tuple[float, str]]:
        ticks = range(self.floor, 101, 20 if self.floor < 40 else 10)
        return [(self.y(tick / 100), f"{tick}%") for tick in ticks]


@dataclass(frozen=True)
class Point:
    mode: str
    caption: str
    x: float
    y: float
    y_low: float
    y_high: float
    label_x: float
    label_y: float


@dataclass(frozen=True)
class Chart:
    title: str
    frame: Frame
    points: list[Point]


def lay_out(summary: AblationSummary) -> list[Chart]:
    """One for each budget and size that was scored, all on the same scales. One chart for all is a tangle."""
    panels: dict[str, list[Score]] = {}
    for entry in summary.arms:
        if (metrics := entry.metrics) and metrics.accuracy:
            score = Score(entry.arm, metrics.accuracy, metrics.total_tokens)
            panels.setdefault(entry.arm.limits, []).append(score)
    if not panels:
        return []
    frame = _frame([result for results in panels.values() for result in results], alone=len(panels) == 1)
    return [Chart(title, frame, _points(results, frame)) for title, results in panels.items()]


def _frame(results: list[Score], *, alone: bool) -> Frame:
    width, height, steps = (960, 380, 5) if alone else (520, 280, 4)
    least, most = min(result.tokens for result in results), max(result.tokens for result in results)
    floor = min(80, 20 * math.floor(min(result.accuracy.low for result in results) * 5))
    if least >= 1 and most > _LINEAR_RANGE * least:
        start, end = 10 ** math.floor(math.log10(least)), 10 ** math.ceil(math.log10(most))
        return Frame(width, height, 10, end, floor, start)
    step = _round_step(max(most, 10) / steps)
    return Frame(width, height, step, step * (math.floor(most * 1.03 / step) + 1), floor)


def _points(results: list[Score], frame: Frame) -> list[Point]:
    dots = [(frame.x(result.tokens), frame.y(result.accuracy.mean)) for result in results]
    taken = [(x - 6, y - 6, x + 6, y + 6) for x, y in dots]
    points = []
    for (arm, score, tokens), (x, y) in zip(results, dots, strict=True):
        taken.append(label := _free_box(x, y, len(arm.mode) * _CHARACTER, taken, frame))
        caption = f"{arm.name}: {score.mean:.0%} at {tokens:,.0f} tokens"
        whisker = frame.y(score.low), frame.y(score.high)
        points.append(Point(arm.mode, caption, x, y, *whisker, round(label[0], 1), round(label[3] - 3, 1)))
    return points


def _round_step(rough: float) -> int:
    power: int = 10 ** math.floor(math.log10(rough))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)


def _free_box(x: float, y: float, width: float, taken: list[_Box], frame: Frame) -> _Box:
    """The nearest place beside a dot that is inside the plot and covers nothing."""
    boxes = [
        (left, y + (row - 0.5) * _LINE, left + width, y + (row + 0.5) * _LINE)
        for row in sorted(range(-12, 13), key=abs)
        for left in (x + _GAP, x - _GAP - width)
    ]
    inside = [
        box
        for box in boxes
        if box[0] >= frame.left and box[2] <= frame.width and box[1] >= 0 and box[3] <= frame.bottom
    ]
    return next((box for box in inside if not any(_overlap(box, other) for other in taken)), boxes[0])


def _overlap(a: _Box, b: _Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
