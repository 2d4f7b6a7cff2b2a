"""Everything that a run will send, worked out before anything is spent."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from skillsurface.ablation.arms import Arm, libraries_of_size
from skillsurface.ablation.cell import CellKey
from skillsurface.errors import InputError, SettingsError
from skillsurface.exposure import Prompt, Shown
from skillsurface.library import Library
from skillsurface.models import Prices
from skillsurface.planner import ModelPlanner, Planner, outline
from skillsurface.router import Router
from skillsurface.tasks import Task, located

Equip = Callable[[Library], tuple[Router, Planner]]
"""Gives the router and the planner for a library, which may be a part of the whole one."""


@dataclass(frozen=True)
class Condition:
    """One task as one arm presents it."""

    arm: Arm
    task: Task
    prompt: Prompt
    planner: Planner
    framing: int
    """Tokens of the planner's own instructions and tool definitions."""
    router: Router

    @property
    def opening(self) -> str:
        """What the planner sends around the prompt and the task. The stand-in sends nothing."""
        if not isinstance(self.planner, ModelPlanner):
            return ""
        return outline(self.prompt, self.planner.router.library)

    @property
    def prefix(self) -> tuple[str, bool]:
        """Tells apart what a provider caches: the system prompt, and whether the tools include search."""
        return self.prompt.system, self.arm.is_ranked

    @property
    def prefix_tokens(self) -> int:
        return self.prompt.tokens.system + self.framing

    @property
    def retrieval(self) -> str | None:
        """What the ranking had to work with, if the arm uses it."""
        return self.prompt.retrieval if self.arm.is_ranked else None

    def surface(self, skill: str) -> str | None:
        return next((shown.surface for shown in self.prompt.skills if shown.id == skill), None)

    def key(self, trial: int) -> CellKey:
        return CellKey(self.arm.name, self.task.id, trial)


@dataclass(frozen=True)
class Experiment:
    library: Library
    tasks: Sequence[Task]
    arms: Sequence[Arm]
    trials: int
    planner: Planner
    conditions: Mapping[Arm, Mapping[str, Condition]]
    """For each arm that fits, by task id."""
    unfit: Mapping[Arm, str]
    """Why each of the other arms is not run."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What else could change a result. A run resumes only under the same."""
    prices: Prices | None = None

    def cells(self) -> Iterator[tuple[Condition, int]]:
        """Arm by arm, so that each system prompt stays in the provider's cache while it is needed."""
        for conditions in self.conditions.values():
            for trial in range(1, self.trials + 1):
                yield from ((condition, trial) for condition in conditions.values())

    @property
    def size(self) -> int:
        return len(self.conditions) * len(self.tasks) * self.trials

    @property
    def retrieval(self) -> str | None:
        return next((condition.retrieval for condition, _ in self.cells() if condition.retrieval), None)


def prepare(
    library: Library, tasks: Sequence[Task], arms: Sequence[Arm], equip: Equip, *, trials: int = 1
) -> Experiment:
    """Render every prompt. An arm whose mode does not fit its budget is set aside, with the reason."""
    if not tasks or not arms or trials < 1:
        raise InputError("An ablation needs at least one task, one arm and one trial.")
    conditions: dict[Arm, dict[str, Condition]] = {arm: {} for arm in arms}
    unfit: dict[Arm, str] = {}
    shown: dict[tuple[Shown, ...], tuple[Shown, ...]] = {}
    for size in dict.fromkeys(arm.size for arm in arms):
        for part, served in libraries_of_size(library, tasks, size):
            router, planner = equip(part)
            for arm in (arm for arm in arms if arm.size == size and arm not in unfit):
                if reason := _why_unfit(router, arm):
                    unfit[arm] = reason
                    continue
                framing = _framing(router, planner, arm)
                for task in served:
                    with located(task):
                        prompt = router.prompt(task.prompt, mode=arm.mode, budget=arm.budget)
                    # Most tasks are shown the same skills, and a long list is worth holding once.
                    prompt = replace(prompt, skills=shown.setdefault(prompt.skills, prompt.skills))
                    conditions[arm][task.id] = Condition(arm, task, prompt, planner, framing, router)
    fitting = {arm: by_task for arm, by_task in conditions.items() if arm not in unfit}
    return Experiment(library, tasks, arms, trials, planner, fitting, unfit)


def _why_unfit(router: Router, arm: Arm) -> str | None:
    try:
        if router.prompt(mode=arm.mode, budget=arm.budget).mode == arm.mode:
            return None
    except SettingsError as error:  # the pinned skills alone are over the budget
        return str(error)
    return f"Its system prompt does not fit the budget of {arm.budget:,} tokens."


def _framing(router: Router, planner: Planner, arm: Arm) -> int:
    if not isinstance(planner, ModelPlanner):
        return 0
    prompt = router.prompt(mode=arm.mode, budget=arm.budget)
    return max(0, router.counter.count(planner.opening_prompt(prompt, "").text) - prompt.tokens.total)
