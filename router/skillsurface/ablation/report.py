"""One HTML file that needs no server, network or other file."""

import functools
import json
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import jinja2

from skillsurface.ablation import chart, tables
from skillsurface.ablation.cell import MEANINGS, UNSCORED, Cell
from skillsurface.ablation.experiment import Condition
from skillsurface.ablation.metrics import ArmMetrics
from skillsurface.ablation.misses import CAUSES, Miss
from skillsurface.ablation.runner import Run
from skillsurface.ablation.summary import AblationSummary, cache_test
from skillsurface.ablation.tables import NO_SKILL, Table
from skillsurface.evaluation import Outcome
from skillsurface.exposure import Shown
from skillsurface.tasks import Task

_MOST_SKILL_ROWS = 50
_WIDEST_MATRIX = 30


@dataclass(frozen=True)
class Square:
    """One task in one arm: a place in the grid, and the panel that it opens."""

    anchor: str
    condition: Condition
    trials: list[Cell]

    @property
    def typical(self) -> Cell:
        """A trial with the commonest result; a scored one if there is any, and a miss in a tie."""
        cells = [cell for cell in self.trials if cell.outcome not in UNSCORED] or self.trials
        counts = Counter(cell.trace.choice for cell in cells)
        return max(cells, key=lambda cell: (counts[cell.trace.choice], cell.outcome != "correct"))

    @property
    def is_clean(self) -> bool:
        return all(cell.outcome == "correct" for cell in self.trials)

    def surface(self, skill: str) -> str:
        return self.condition.surface(skill) or "not shown"

    @property
    def picks(self) -> list[Shown]:
        shown = {shown.id: shown for shown in self.condition.prompt.skills}
        return [shown[pick] for pick in self.condition.prompt.selected if pick in shown]


@dataclass(frozen=True)
class Matrix:
    columns: list[str]
    rows: dict[str, dict[str, tuple[int, Outcome]]]


class Texts:
    """Long texts as lists of shared pieces: one skill's body turns up in hundreds of prompts."""

    def __init__(self) -> None:
        self._texts: dict[str, int] = {}

    def number(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))

    def to_json(self) -> dict[str, Any]:
        pieces: dict[str, int] = {}
        split = (re.split(r"(?=\n\n#|\n\n<)", text) for text in self._texts)
        texts = [[pieces.setdefault(piece, len(pieces)) for piece in text] for text in split]
        return {"texts": texts, "pieces": list(pieces)}


def render(run: Run, summary: AblationSummary) -> str:
    grid = _grid(run)
    misses: dict[tuple[str, str, str | None], Miss] = {
        (miss.task, miss.arm, miss.choice.skill if miss.choice else None): miss for miss in summary.misses
    }
    return _template().render(
        summary=summary,
        charts=chart.lay_out(summary),
        grid=grid,
        misses=misses,
        requests={task.id: task.prompt for task in run.experiment.tasks},
        anchors={(task.id, s.condition.arm.name): s.anchor for task, squares in grid for s in squares},
        shares=_share_table(summary),
        matrices=[(name, matrix) for name, metrics in summary.measured if (matrix := _matrix(metrics))],
        texts=Texts(),
        is_warm=cache_test(run),
    )


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skillsurface.ablation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    environment.filters |= {"whole": tables.whole, "seconds": tables.seconds, "dollars": tables.dollars}
    environment.filters["json"] = functools.partial(json.dumps, ensure_ascii=False)
    environment.globals |= {"tables": tables, "meanings": MEANINGS, "causes": CAUSES}
    return environment.get_template("report.html")


def _grid(run: Run) -> list[tuple[Task, list[Square]]]:
    experiment = run.experiment
    grid = []
    for row, task in enumerate(experiment.tasks, 1):
        squares = []
        for column, conditions in enumerate(experiment.conditions.values(), 1):
            keys = (conditions[task.id].key(trial) for trial in range(1, experiment.trials + 1))
            trials = [run.cells[key] for key in keys if key in run.cells]
            squares.append(Square(f"trace-{row}-{column}", conditions[task.id], trials))
        grid.append((task, squares))
    return grid


def _share_table(summary: AblationSummary) -> Table:
    shares = [metrics.tokens.skills for _, metrics in summary.measured]
    skills = {skill for arm in shares for skill in arm}
    dearest = sorted(skills, key=lambda skill: (-max(arm.get(skill, 0) for arm in shares), skill))
    rows = [
        [skill, *(tables.whole(arm.get(skill, 0)) for arm in shares)] for skill in dearest[:_MOST_SKILL_ROWS]
    ]
    title = "Each skill's share of the prompt, in tokens"
    if len(skills) > _MOST_SKILL_ROWS:
        title += f" (the costliest {_MOST_SKILL_ROWS}; summary.json has all)"
    return Table(title, ["Skill", *(name for name, _ in summary.measured)], rows, range(1, len(shares) + 1))


def _matrix(metrics: ArmMetrics) -> Matrix | None:
    """None if it would be empty, or too wide to read."""
    rows: dict[str, dict[str, tuple[int, Outcome]]] = {}
    for entry in sorted(
        metrics.confusion, key=lambda entry: (len(entry.gold) != 1, not entry.gold, entry.gold)
    ):
        row = rows.setdefault(tables.expectation(entry.gold, entry.avoid), {})
        choice = entry.choice or NO_SKILL
        row[choice] = (entry.count + row.get(choice, (0,))[0], entry.outcome)
    named = {skill for entry in metrics.confusion for skill in (*entry.gold, entry.choice) if skill}
    return Matrix([*sorted(named), NO_SKILL], rows) if rows and len(named) <= _WIDEST_MATRIX else None
