"""Runs the cells that are still missing, within a spending cap, and stops when going on is useless."""

import itertools
from dataclasses import dataclass, field
from typing import Literal

from skillsurface.ablation.cell import Cell, CellKey
from skillsurface.ablation.estimate import expected_usage
from skillsurface.ablation.experiment import Condition, Experiment
from skillsurface.ablation.folder import Outdated, RunFolder
from skillsurface.errors import SettingsError
from skillsurface.evaluation import run_suite
from skillsurface.models import Usage, cost, how_to_price
from skillsurface.progress import Progress

MAX_ERRORS_IN_A_ROW = 8
"""After this many, the rest of an arm is left for a later run."""

StopCause = Literal["provider", "cap", "interrupt"]


@dataclass(frozen=True)
class Limits:
    concurrency: int = 1
    max_cost: float | None = None
    """Dollars, for all the runs in one folder together."""


@dataclass(frozen=True)
class EarlyStop:
    cause: StopCause
    message: str


@dataclass
class Run:
    """What a folder holds."""

    experiment: Experiment
    cells: dict[CellKey, Cell] = field(default_factory=dict)
    """The latest attempt at each."""
    usage: Usage = field(default_factory=Usage)
    """Of every attempt, since a failed one is paid for too."""
    stop: EarlyStop | None = None
    outdated: dict[CellKey, Outdated] = field(default_factory=dict)
    """Reported apart, and run again."""

    def add(self, cell: Cell | Outdated) -> None:
        if isinstance(cell, Outdated):
            self.outdated[cell.key] = cell
            self.usage += cell.usage
            return
        self.cells[cell.key] = cell
        self.usage += cell.trace.usage

    def pending(self) -> list[tuple[Condition, int]]:
        finished = {key for key, cell in self.cells.items() if cell.outcome != "error"}
        return [(c, trial) for c, trial in self.experiment.cells() if c.key(trial) not in finished]

    def ordered(self) -> list[Cell]:
        """The cells as planned, whichever finished first."""
        keys = (condition.key(trial) for condition, trial in self.experiment.cells())
        return [self.cells[key] for key in keys if key in self.cells]

    @property
    def cost(self) -> float | None:
        return None if self.experiment.planner.is_proxy else cost(self.usage, self.experiment.prices)


def load_run(experiment: Experiment, folder: RunFolder | None) -> Run:
    run = Run(experiment)
    for cell in folder.attempts() if folder else ():
        run.add(cell)
    return run


def finish(run: Run, folder: RunFolder, limits: Limits, progress: Progress) -> None:
    """Add the pending cells to `run` and to the folder. If it stops early, `run.stop` says why."""
    planner = run.experiment.planner
    if limits.max_cost is not None and run.cost is None and not planner.is_proxy:
        raise SettingsError(f"--max-cost needs the model's prices. {how_to_price(planner.name)}")
    pending, total = run.pending(), run.experiment.size
    done = total - len(pending)
    progress(done, total)
    scheduler = _Scheduler(run, limits.max_cost)
    try:
        for _, arm in itertools.groupby(pending, key=lambda case: case[0].arm):
            scheduler.start_arm()
            for cell in run_suite(
                list(arm), scheduler.ask, threads=limits.concurrency, admit=scheduler.admit
            ):
                folder.save(cell)
                scheduler.record(cell)
                progress(done := done + 1, total)
    except KeyboardInterrupt:
        run.stop = EarlyStop("interrupt", "Interrupted.")


class _Scheduler:
    """Decides when a cell may start."""

    def __init__(self, run: Run, max_cost: float | None) -> None:
        self._run, self._max_cost = run, max_cost
        self._firsts: dict[tuple[str, bool], CellKey] = {}
        self._priming = False
        self.start_arm()

    def start_arm(self) -> None:
        self._errors_in_a_row, self._dearest = 0, 0.0

    def admit(self, case: tuple[Condition, int], running: int) -> bool:
        condition, trial = case
        if self._run.stop or (running and self._priming):
            return False
        if not self._affordable(condition, running):
            if not running:
                spent = f"${self._run.cost:.4f} of the ${self._max_cost:g} cap is spent"
                self._run.stop = EarlyStop(
                    "cap", f"{spent}, and the next cell could pass it. Raise --max-cost."
                )
            return False
        if self._errors_in_a_row >= MAX_ERRORS_IN_A_ROW:
            return False
        # The first with each prefix fills the cache for the others, and finds a wrong key with one request.
        self._priming = condition.prefix not in self._firsts
        self._firsts.setdefault(condition.prefix, condition.key(trial))
        return True

    def ask(self, case: tuple[Condition, int]) -> Cell:
        condition, trial = case
        trace = condition.planner.plan(condition.prompt, condition.task.prompt)
        first = self._firsts[condition.prefix] == condition.key(trial)
        return Cell(condition.arm, condition.task, trial, trace, first)

    def record(self, cell: Cell) -> None:
        self._run.add(cell)
        self._dearest = max(self._dearest, cost(cell.trace.usage, self._run.experiment.prices) or 0.0)
        self._errors_in_a_row = self._errors_in_a_row + 1 if cell.outcome == "error" else 0
        if cell.trace.fatal:
            self._run.stop = EarlyStop("provider", cell.trace.error or "The provider failed.")

    def _affordable(self, condition: Condition, running: int) -> bool:
        """Whether the cap holds if this cell, and each one running, is as dear as any so far in the arm."""
        spent = self._run.cost
        if self._max_cost is None or spent is None:
            return True
        expected = cost(expected_usage(condition, cached=False), self._run.experiment.prices) or 0.0
        return spent + (running + 1) * (self._dearest or expected) <= self._max_cost
