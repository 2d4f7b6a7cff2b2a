"""Arms side by side: paired differences, identical prompts, and tasks that more exposure made worse."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import get_args

from skillsurface.ablation.arms import SETUPS, Arm
from skillsurface.ablation.cell import UNSCORED, Cell
from skillsurface.ablation.experiment import Experiment
from skillsurface.ablation.metrics import scores
from skillsurface.evaluation import Difference, paired_difference
from skillsurface.exposure import Prompt
from skillsurface.exposure.prompt import Surface

CellsByArm = Mapping[Arm, Sequence[Cell]]
_SURFACES = get_args(Surface)


@dataclass(frozen=True)
class ArmComparison:
    arm: str
    against: str
    difference: Difference


@dataclass(frozen=True)
class Setback:
    """A task that went worse in `more`, which showed all that `less` did, and something besides."""

    task: str
    more: str
    less: str
    accuracy_more: float
    accuracy_less: float
    gold: tuple[str, ...]
    choice: str | None
    """The commonest wrong one in `more`."""
    competition: bool
    """Whether that choice was inline while no gold skill was."""


def compare(cells: CellsByArm) -> list[ArmComparison]:
    """Each pair of arms that differ in one setting. A baseline is what its pairs are against."""
    scored = {arm: scores(cells[arm]) for arm in sorted(cells, key=lambda arm: not arm.is_baseline)}
    return [
        ArmComparison(arm.name, baseline.name, difference)
        for baseline, arm in itertools.combinations(scored, 2)
        if arm.differs_in_one_setting(baseline)
        and (difference := paired_difference(scored[arm], scored[baseline]))
    ]


def identical_arms(experiment: Experiment) -> dict[Arm, list[str]]:
    """For each arm, the others that give every task the same prompt and tools, byte for byte."""
    texts = {
        arm: {task: (c.prompt.system, c.prompt.turn, c.opening) for task, c in conditions.items()}
        for arm, conditions in experiment.conditions.items()
    }
    return {
        arm: [other.name for other in texts if other != arm and texts[other] == texts[arm]] for arm in texts
    }


def setbacks(experiment: Experiment, cells: CellsByArm) -> list[Setback]:
    """The greatest loss first, and lexical competition before an equal loss."""
    trials: dict[str, dict[Arm, list[Cell]]] = {task.id: {} for task in experiment.tasks}
    for cell in itertools.chain.from_iterable(cells.values()):
        if cell.outcome not in UNSCORED:
            trials[cell.task.id].setdefault(cell.arm, []).append(cell)
    found = []
    for task in experiment.tasks:
        by_arm = trials[task.id]
        accuracy = {arm: fmean(cell.outcome == "correct" for cell in by_arm[arm]) for arm in by_arm}
        prompts = {arm: experiment.conditions[arm][task.id].prompt for arm in by_arm}
        for more, less in itertools.permutations(by_arm, 2):
            comparable = more.differs_in_one_setting(less) and accuracy[more] < accuracy[less]
            if comparable and _exposure(more, prompts[more]) > _exposure(less, prompts[less]):
                wrong = Counter(cell.trace.choice for cell in by_arm[more] if cell.outcome != "correct")
                choice = wrong.most_common(1)[0][0]
                inline = {skill.id for skill in prompts[more].skills if skill.surface == "inline"}
                competition = bool(task.gold) and choice in inline and inline.isdisjoint(task.gold)
                sides = (more.name, less.name, accuracy[more], accuracy[less])
                found.append(Setback(task.id, *sides, task.gold, choice, competition))
    return sorted(found, key=lambda loss: (loss.accuracy_more - loss.accuracy_less, not loss.competition))


def _exposure(arm: Arm, prompt: Prompt) -> set[tuple[str, str]]:
    """A superset shows no skill less, and one more. Token counts cannot tell that."""
    # A hook's pick is pointed out, which an entry in the agent's own list is not.
    picks = {(skill, "suggested") for skill in prompt.selected if arm.mode in SETUPS}
    return picks | {
        (skill.id, surface)
        for skill in prompt.skills
        for surface in _SURFACES[_SURFACES.index(skill.surface) :]
    }
