"""A summary as tables of plain text, worded once for both the terminal and the HTML report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillsurface.ablation.comparisons import Setback
from skillsurface.ablation.metrics import ArmMetrics, Latency
from skillsurface.ablation.misses import CAUSES, MAX_RANK, Miss, Standing
from skillsurface.ablation.summary import AblationSummary, Preview
from skillsurface.evaluation import Outcome
from skillsurface.wording import counted

NO_SKILL = "no skill"
_NOTHING = "-"
_MISS_HEADINGS: dict[Outcome, str] = {
    "misroute": "Misroutes",
    "discovery_failure": "Discovery failures",
    "false_fire": "False fires",
}
_RARE_HEADINGS: dict[Outcome, str] = {"undecided": "Undecided", "declined": "Declined", "error": "Errors"}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: range = range(0)
    """The columns that align to the right."""
    squares: Sequence[tuple[str, str]] = ()
    """For each row, the task and the arm whose trace explains it."""


def headline(summary: AblationSummary) -> str:
    planner = f"{summary.model} (a proxy, not a model)" if summary.proxy else summary.model
    sizes = (
        counted(summary.skills, "skill"),
        counted(summary.tasks, "task"),
        counted(summary.trials, "trial"),
    )
    return f"{planner}: {', '.join(sizes)}"


def accuracy_table(summary: AblationSummary) -> Table:
    seen = {
        outcome for _, metrics in summary.measured for outcome, count in metrics.outcomes.items() if count
    }
    headings = _MISS_HEADINGS | {outcome: text for outcome, text in _RARE_HEADINGS.items() if outcome in seen}
    rows = [
        [
            entry.arm.name,
            *_accuracy(metrics),
            whole(metrics.total_tokens),
            *(str(metrics.outcomes[outcome]) for outcome in headings),
        ]
        if (metrics := entry.metrics)
        else [entry.arm.name, "does not fit", *[_NOTHING] * (3 + len(headings))]
        for entry in summary.arms
    ]
    header = ["Arm", "Accuracy", "95% interval", "Right", "Total tokens", *headings.values()]
    return Table("Selection (proxy)" if summary.proxy else "Selection", header, rows, range(1, len(header)))


def token_table(summary: AblationSummary) -> Table:
    header = ["Arm", "System", "Turn", "Prompt total", "Fixed overhead"]
    rows = [
        [
            name,
            *map(
                whole,
                (metrics.tokens.system, metrics.tokens.turn, metrics.tokens.total, metrics.tokens.overhead),
            ),
        ]
        for name, metrics in summary.measured
    ]
    title = f"Tokens for one task (prompt by {summary.settings.get('counter', 'the counter')}"
    if not summary.proxy:
        priced = summary.cost is not None
        header += ["Planner overhead", "Total input", "Cached input", "Output", *["Cost"] * priced]
        title += ", usage by the provider"
        for row, (_, metrics) in zip(rows, summary.measured, strict=True):
            used = metrics.usage
            row.append(whole(metrics.tokens.planner))
            row.extend(map(whole, (used.input, used.cached_input, used.output)) if used else [_NOTHING] * 3)
            row.extend([dollars(used.cost if used else None)] * priced)
    return Table(f"{title})", header, rows, range(1, len(header)))


def surface_table(summary: AblationSummary) -> Table:
    rows = [[name, *(f"{count:,.1f}" for count in m.surfaces.values())] for name, m in summary.measured]
    return Table(
        "Skills on each surface, for one task", ["Arm", "Inline", "Listed", "Named"], rows, range(1, 4)
    )


def no_skill_table(summary: AblationSummary) -> Table:
    rows = [
        [
            entry.arm.name,
            f"{waste.false_fires}/{waste.cells}",
            f"{waste.suggested}/{waste.tasks}" if entry.arm.is_ranked else _NOTHING,
            *map(whole, (waste.system + waste.turn, waste.turn)),
        ]
        for entry in summary.arms
        if entry.metrics and (waste := entry.metrics.no_skill)
    ]
    header = ["Arm", "False fires", "Router suggested", "Wasted tokens", "Uncached"]
    return Table("Messages that need no skill", header, rows, range(1, len(header)))


def earlier_table(summary: AblationSummary) -> Table:
    rows = [[earlier.arm, f"{earlier.right}/{earlier.cells}"] for earlier in summary.not_comparable]
    return Table("Under earlier routing (not comparable)", ["Arm", "Right"], rows, range(1, 2))


def latency_table(summary: AblationSummary) -> Table:
    header = [
        "Arm",
        "Cold cells",
        "Cold median",
        "Cold p95",
        "Warm cells",
        "Warm median",
        "Warm p95",
        "Tool calls",
    ]
    rows = [
        [name, *_latency(latency["cold"]), *_latency(latency["warm"]), f"{calls['total']:.2f}"]
        for name, metrics in summary.measured
        if (latency := metrics.latency) and (calls := metrics.tool_calls)
    ]
    return Table("Time and calls to choose (the commitment is one call)", header, rows, range(1, len(header)))


def difference_table(summary: AblationSummary, *, brief: bool = False) -> Table:
    """Every pair. If `brief`, modes are compared only with the first baseline."""
    modes = {entry.arm.name: entry.arm.mode for entry in summary.arms}
    identical = {(entry.arm.name, other) for entry in summary.arms for other in entry.identical_to}
    pairs = [
        pair
        for pair in summary.differences
        if not brief or modes[pair.against] in (modes[pair.arm], modes[summary.differences[0].against])
    ]
    rows = [
        [
            pair.arm,
            pair.against,
            _points(gap.mean),
            f"{_points(gap.low)} to {_points(gap.high)}",
            str(gap.wins),
            str(gap.losses),
            "identical prompts" if (pair.arm, pair.against) in identical else gap.verdict,
        ]
        for pair in pairs
        if (gap := pair.difference)
    ]
    header = ["Arm", "Against", "Points", "95% interval", "Won", "Lost", "Verdict"]
    return Table("Paired differences in accuracy, task by task", header, rows, range(2, 6))


def setback_table(summary: AblationSummary) -> Table:
    """One row for each task and losing arm, with all the leaner arms that beat it."""
    groups: dict[tuple[str, str], list[Setback]] = {}
    for setback in summary.worse_with_more_exposure:
        groups.setdefault((setback.task, setback.more), []).append(setback)

    def scored(arm: str, accuracy: float) -> str:
        return f"{arm} ({accuracy:.0%})" if summary.trials > 1 else arm

    rows = [
        [
            task,
            scored(more, group[0].accuracy_more),
            ", ".join(scored(setback.less, setback.accuracy_less) for setback in group),
            (group[0].choice or NO_SKILL) + (" (inline; the gold skill was not)" * group[0].competition),
        ]
        for (task, more), group in groups.items()
    ]
    header = ["Task", "Worse in", "Than in", "Chose"]
    return Table("Tasks on which more exposure did worse", header, rows, squares=list(groups))


def grouped_misses(summary: AblationSummary) -> list[tuple[Miss, dict[str, list[str]]]]:
    """Each wrong choice once, with its causes in words, and the arms in which each held."""
    groups: dict[object, tuple[Miss, dict[str, list[str]]]] = {}
    for miss in summary.misses:
        sides = (side and replace(side, surface=None) for side in (miss.gold, miss.choice))
        _, causes = groups.setdefault((miss.task, *sides), (miss, {}))
        causes.setdefault(CAUSES[miss.cause], []).append(miss.arm)
    return list(groups.values())


def miss_table(summary: AblationSummary) -> Table:
    def side(standing: Standing | None) -> str:
        return f"{standing.skill}: {evidence(standing)}" if standing else NO_SKILL

    def why(causes: dict[str, list[str]]) -> str:
        return " ".join(f"{cause.removesuffix('.')} ({', '.join(arms)})." for cause, arms in causes.items())

    rows = [[m.task, why(causes), side(m.gold), side(m.choice)] for m, causes in grouped_misses(summary)]
    return Table("Misses", ["Task", "Why", "Expected", "Chose"], rows)


def evidence(standing: Standing) -> str:
    if standing.confidence is None:
        return "not one that the router can pick"
    rank = f"rank {standing.rank}" if standing.rank else f"not in the first {MAX_RANK}"
    words = ", ".join(f'"{word}"' for word in standing.words) or "no word"
    return f"{rank}, confidence {standing.confidence:.2f}, shares {words}"


def mistake_table(summary: AblationSummary) -> Table:
    """The confusion table's wrong entries, commonest first."""
    counts: dict[tuple[str, str], dict[str, int]] = {}
    for name, metrics in summary.measured:
        for entry in (entry for entry in metrics.confusion if entry.outcome != "correct"):
            pair = (expectation(entry.gold, entry.avoid), entry.choice or NO_SKILL)
            by_arm = counts.setdefault(pair, {})
            by_arm[name] = by_arm.get(name, 0) + entry.count
    ordered = sorted(counts.items(), key=lambda item: -sum(item[1].values()))
    rows = [
        [*pair, ", ".join(f"{arm} ({count})" for arm, count in by_arm.items())] for pair, by_arm in ordered
    ]
    return Table("Wrong choices", ["Expected", "Chose", "In (times)"], rows)


def estimate_table(preview: Preview) -> Table:
    columns = 2 if preview.proxy else 4 if preview.cost is None else 6
    header = ["Arm", "Cells", "Input tokens", "Output tokens", "Cost cached", "Cost uncached"]
    rows = [
        [
            arm.arm,
            *map(whole, (arm.cells, arm.input, arm.output)),
            *map(dollars, (arm.cost, arm.cost_uncached)),
        ]
        for arm in preview.arms
    ]
    return Table("Still to run", header[:columns], [row[:columns] for row in rows], range(1, columns))


def remarks(summary: AblationSummary) -> list[str]:
    """What a reader must know about the arms, and about what did not run."""
    lines = [f"{entry.arm.name} was not run. {entry.unfit}" for entry in summary.arms if entry.unfit]
    named: set[str] = set()
    for entry in summary.arms:
        if entry.identical_to and entry.arm.name not in named:
            named.update(entry.identical_to)
            others = " and ".join(entry.identical_to)
            lines.append(f"{entry.arm.name} has prompts identical to those of {others}.")
    if summary.pending:
        lines.append(
            f"{summary.pending:,} of {counted(summary.cells, 'cell')} met a provider's error or did not run. "
            "They count as neither hits nor misses; repeat the command to finish them."
        )
    if summary.last_error and not summary.stopped:
        lines.append(f"The last error: {summary.last_error}")
    return lines


def expectation(gold: Sequence[str], avoid: Sequence[str]) -> str:
    return " or ".join(gold) or (f"not {' or '.join(avoid)}" if avoid else NO_SKILL)


def whole(number: float) -> str:
    return f"{number:,.0f}"


def dollars(amount: float | None) -> str:
    return _NOTHING if amount is None else f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"


def seconds(duration: float | None) -> str:
    return _NOTHING if duration is None else f"{duration:.1f} s" if duration >= 10 else f"{duration:.2f} s"


def _accuracy(metrics: ArmMetrics) -> list[str]:
    if (score := metrics.accuracy) is None:
        return [_NOTHING] * 3
    scored = sum(entry.count for entry in metrics.confusion)
    return [
        f"{score.mean:.0%}",
        f"{score.low * 100:.0f}-{score.high:.0%}",
        f"{metrics.outcomes['correct']}/{scored}",
    ]


def _latency(latency: Latency) -> list[str]:
    return [str(latency.cells), seconds(latency.median), seconds(latency.p95)]


def _points(gap: float) -> str:
    return f"{round(gap * 100):+d}" if round(gap * 100) else "0"
