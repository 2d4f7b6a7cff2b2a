"""A run's findings as one value, which the terminal, JSON, CSV and HTML all draw on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from skillsurface.ablation.arms import SETUPS, Arm
from skillsurface.ablation.cell import PROXY_NOTE, UNSCORED, Cell, scope_note
from skillsurface.ablation.comparisons import ArmComparison, Setback, compare, identical_arms, setbacks
from skillsurface.ablation.conclusion import Score, conclusion
from skillsurface.ablation.estimate import AGENT_ASSUMPTION, ASSUMPTION, ArmEstimate, estimate
from skillsurface.ablation.metrics import ArmMetrics, measure
from skillsurface.ablation.misses import FindWords, Miss, explain_misses
from skillsurface.ablation.runner import Run
from skillsurface.evaluation import ROUTING
from skillsurface.models import how_to_price
from skillsurface.tasks import model_written_note

VERSION = 1

_UNREPORTED_CACHE_NOTE = "The provider reported no cached input, so cold means a system prompt's first use."


@dataclass(frozen=True)
class ArmSummary:
    arm: Arm
    metrics: ArmMetrics | None
    """None if the arm does not fit its budget."""
    unfit: str | None = None
    identical_to: Sequence[str] = ()

    def to_json(self) -> dict[str, Any]:
        head = {"arm": self.arm.name, **asdict(self.arm), "fits": self.metrics is not None}
        if self.metrics is None:
            return head | {"reason": self.unfit}
        return head | {"identical_to": list(self.identical_to), **asdict(self.metrics)}


@dataclass(frozen=True)
class EarlierResult:
    """What an arm scored under another routing."""

    arm: str
    right: int
    cells: int


@dataclass(frozen=True)
class AblationSummary:
    result: str
    model: str
    proxy: bool
    notes: Sequence[str]
    library_version: str
    skills: int
    retrieval: str | None
    settings: Mapping[str, Any]
    tasks: int
    trials: int
    cells: int
    pending: int
    """Cells that have not run, or met a provider's error."""
    last_error: str | None
    stopped: str | None
    cost: float | None
    arms: Sequence[ArmSummary]
    differences: Sequence[ArmComparison]
    worse_with_more_exposure: Sequence[Setback]
    misses: Sequence[Miss]
    not_comparable: Sequence[EarlierResult]
    routing: int = ROUTING

    @property
    def measured(self) -> list[tuple[str, ArmMetrics]]:
        return [(arm.arm.name, arm.metrics) for arm in self.arms if arm.metrics]

    @property
    def has_scores(self) -> bool:
        return any(metrics.accuracy for _, metrics in self.measured)

    def to_json(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            **vars(self),
            "arms": [arm.to_json() for arm in self.arms],
            "differences": [
                {"arm": pair.arm, "against": pair.against, **asdict(pair.difference)}
                for pair in self.differences
            ],
            "worse_with_more_exposure": [asdict(setback) for setback in self.worse_with_more_exposure],
            "misses": [asdict(miss) for miss in self.misses],
            "not_comparable": [asdict(earlier) for earlier in self.not_comparable],
        }


@dataclass(frozen=True)
class Preview:
    """What a dry run finds."""

    model: str
    proxy: bool
    notes: Sequence[str]
    cells: int
    pending: int
    cost: float | None
    cost_uncached: float | None
    arms: Sequence[ArmEstimate]
    unfit: Mapping[str, str]

    def to_json(self) -> dict[str, Any]:
        return {"version": VERSION, **asdict(self)}


def preview(run: Run) -> Preview:
    experiment, pending = run.experiment, run.pending()
    arms, priced = estimate(experiment, pending), run.cost is not None
    notes = [PROXY_NOTE] if experiment.planner.is_proxy else [ASSUMPTION]
    if experiment.arms[0].mode in SETUPS:
        notes.append(AGENT_ASSUMPTION)
    if run.outdated:
        notes.append(outdated_note(run))
    if not priced and experiment.planner.name.startswith("agent:"):
        notes.append("Every call counts against the agent's own plan.")
    elif not (priced or experiment.planner.is_proxy):
        notes.append(f"There are no prices for this model. {how_to_price(experiment.planner.name)}")
    return Preview(
        model=experiment.planner.name,
        proxy=experiment.planner.is_proxy,
        notes=notes,
        cells=experiment.size,
        pending=len(pending),
        cost=sum(arm.cost or 0 for arm in arms) if priced else None,
        cost_uncached=sum(arm.cost_uncached or 0 for arm in arms) if priced else None,
        arms=arms,
        unfit={arm.name: reason for arm, reason in experiment.unfit.items()},
    )


def summarise(run: Run, find_words: FindWords) -> AblationSummary:
    experiment = run.experiment
    cells: dict[Arm, list[Cell]] = {arm: [] for arm in experiment.conditions}
    for cell in run.ordered():
        cells[cell.arm].append(cell)
    identical, is_warm = identical_arms(experiment), cache_test(run)

    def of_arm(arm: Arm) -> ArmSummary:
        if arm in experiment.unfit:
            return ArmSummary(arm, None, experiment.unfit[arm])
        metrics = measure(cells[arm], experiment.conditions[arm].values(), experiment.prices, is_warm)
        return ArmSummary(arm, metrics, identical_to=identical[arm])

    arms, differences = [of_arm(arm) for arm in experiment.arms], compare(cells)
    scores = [Score(e.arm, m.accuracy, m.total_tokens) for e in arms if (m := e.metrics) and m.accuracy]
    return AblationSummary(
        result=conclusion(scores, differences, identical, proxy=experiment.planner.is_proxy),
        model=experiment.planner.name,
        proxy=experiment.planner.is_proxy,
        notes=_notes(run),
        library_version=experiment.library.version,
        skills=len(experiment.library.skills),
        retrieval=experiment.retrieval,
        settings=dict(experiment.settings),
        tasks=len(experiment.tasks),
        trials=experiment.trials,
        cells=experiment.size,
        pending=len(run.pending()),
        last_error=next((cell.trace.error for cell in reversed(run.ordered()) if cell.trace.error), None),
        stopped=run.stop.message if run.stop else None,
        cost=run.cost,
        arms=arms,
        differences=differences,
        worse_with_more_exposure=setbacks(experiment, cells),
        misses=explain_misses(experiment, run.ordered(), find_words),
        not_comparable=_earlier_results(run),
    )


def outdated_note(run: Run) -> str:
    return (
        f"A version of skillsurface that routed differently made {len(run.outdated):,} of this folder's "
        "cells, which are not comparable with today's. They are kept, reported apart, and run once more."
    )


def _earlier_results(run: Run) -> list[EarlierResult]:
    by_arm: dict[str, list[bool]] = {}
    for cell in run.outdated.values():
        if cell.outcome not in UNSCORED:
            by_arm.setdefault(cell.key.arm, []).append(cell.outcome == "correct")
    return [EarlierResult(arm, sum(results), len(results)) for arm, results in by_arm.items()]


def cache_test(run: Run) -> Callable[[Cell], bool]:
    """Tells whether a cell began with its system prompt in the provider's cache."""
    if not run.usage.cache_read:
        return lambda cell: not cell.first

    def is_warm(cell: Cell) -> bool:
        # Arms can share a short prefix, so a few cached tokens do not make a call warm.
        prefix = run.experiment.conditions[cell.arm][cell.task.id].prefix_tokens
        return any(step.usage.cache_read > 0.75 * prefix for step in cell.trace.steps[:1])

    return is_warm


def _notes(run: Run) -> list[str]:
    notes = [scope_note(run.experiment.arms[0], proxy=run.experiment.planner.is_proxy)]
    if run.outdated:
        notes.append(outdated_note(run))
    if written := model_written_note(run.experiment.tasks):
        notes.append(written)
    if run.usage.total_input and not run.usage.cache_read:
        notes.append(_UNREPORTED_CACHE_NOTE)
    if run.experiment.retrieval == "lexical":
        notes.append("The ranking had no embedding model, and used words alone.")
    return notes
