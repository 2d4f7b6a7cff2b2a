"""Why each miss happened: how the right skill and the chosen one were shown, ranked and matched."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, Protocol

from skillsurface.ablation.cell import UNSCORED, Cell
from skillsurface.ablation.experiment import Condition, Experiment
from skillsurface.library import Skill
from skillsurface.router import Router
from skillsurface.tasks import Task

MAX_RANK = 20

Cause = Literal[
    "not_shown",
    "suggested",
    "competition",
    "outranked",
    "only_named",
    "passed_over",
    "own_choice",
    "undecided",
]
CAUSES: dict[Cause, str] = {
    "not_shown": "The right skill was never shown.",
    "suggested": "The router suggested the wrong skill.",
    "competition": "The wrong skill was inline, and the right one was not.",
    "outranked": "The wrong skill matches the request better.",
    "only_named": "Only the right skill's name was shown.",
    "passed_over": "The right skill was shown, and passed over.",
    "own_choice": "The planner chose it without a suggestion.",
    "undecided": "The planner ran out of turns.",
}


class _Word(Protocol):
    @property
    def word(self) -> str: ...


FindWords = Callable[[Router, Sequence[Task], Skill], Sequence[_Word]]
"""The words of these tasks on which a skill scores most."""


@dataclass(frozen=True)
class Standing:
    """What the router makes of one skill for one task, whether or not the arm uses that."""

    skill: str
    rank: int | None = None
    """None past MAX_RANK."""
    confidence: float | None = None
    """None for a skill that the router cannot pick."""
    words: tuple[str, ...] = ()
    surface: str | None = None


@dataclass(frozen=True)
class Miss:
    """One wrong choice for one task in one arm, however many trials made it."""

    task: str
    arm: str
    cause: Cause
    gold: Standing | None
    """The best ranked of the right skills."""
    choice: Standing | None


def explain_misses(experiment: Experiment, cells: Iterable[Cell], find_words: FindWords) -> list[Miss]:
    """In the suite's order."""

    @cache
    def ranked(router: Router, prompt: str, skill: str) -> Standing:
        return _standing(router, Task("", prompt), skill, find_words)

    def standing(condition: Condition, skill: str) -> Standing:
        found = ranked(condition.router, condition.task.prompt, skill)
        return replace(found, surface=condition.surface(skill))

    misses: dict[str, dict[Miss, None]] = {task.id: {} for task in experiment.tasks}
    for cell in (cell for cell in cells if cell.outcome not in ("correct", *UNSCORED)):
        condition = experiment.conditions[cell.arm][cell.task.id]
        golds = [standing(condition, skill) for skill in cell.task.gold]
        gold = min(golds, key=_place, default=None)
        choice = standing(condition, cell.trace.choice) if cell.trace.choice else None
        cause = _cause(cell, condition, gold, choice)
        misses[cell.task.id][Miss(cell.task.id, cell.arm.name, cause, gold, choice)] = None
    return [miss for of_task in misses.values() for miss in of_task]


def _standing(router: Router, task: Task, skill_id: str, find_words: FindWords) -> Standing:
    skill = next((skill for skill in router.library.candidates(skill_id) if skill.routable), None)
    if skill is None:
        return Standing(skill_id)
    _, ranking, result = router.examine(router.read(task.prompt), top=MAX_RANK, include=[skill])
    places = ((place, match) for place, match in enumerate(ranking.ranked, 1) if match.id == skill.id)
    rank, match = next(places, (None, None))
    confidence = match.confidence if match else round(result.evidence(skill).confidence, 4)
    return Standing(skill_id, rank, confidence, tuple(w.word for w in find_words(router, [task], skill)))


def _place(standing: Standing) -> int:
    return standing.rank or MAX_RANK + 1


def _cause(cell: Cell, condition: Condition, gold: Standing | None, choice: Standing | None) -> Cause:
    """The first that holds, from the prompt's doing to the planner's."""
    if cell.trace.ending == "turn_cap" and not choice:
        return "undecided"
    if gold and not gold.surface and set(cell.task.gold).isdisjoint(cell.trace.seen):
        return "not_shown"
    picks = condition.prompt.selected
    if choice and choice.skill in picks and not (gold and gold.skill in picks[: picks.index(choice.skill)]):
        return "suggested"
    if gold and choice and choice.surface == "inline" != gold.surface:
        return "competition"
    if gold and choice and _place(choice) < _place(gold):
        return "outranked"
    if gold:
        return "only_named" if gold.surface == "named" else "passed_over"
    return "own_choice"
