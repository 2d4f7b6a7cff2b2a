"""Whether the router's pick, or a planner's, was right."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from skillsurface.evaluation.loop import run_suite
from skillsurface.progress import Progress
from skillsurface.router import Router
from skillsurface.tasks import Task, located

if TYPE_CHECKING:
    from skillsurface.planner import Trace

Outcome = Literal["correct", "misroute", "discovery_failure", "false_fire", "undecided", "declined", "error"]


@dataclass(frozen=True)
class TaskResult:
    task: Task
    pick: str | None
    """The first that is selected."""

    @property
    def right(self) -> bool:
        return self.task.accepts(self.pick)

    @property
    def owner(self) -> str | None:
        return next(iter(self.task.gold), None)


def route_suite(router: Router, tasks: Sequence[Task], progress: Progress | None = None) -> list[TaskResult]:
    def route(task: Task) -> TaskResult:
        with located(task):
            return TaskResult(task, next(iter(router.rank(task.prompt).selected), None))

    return list(run_suite(tasks, route, progress))


def outcome_of(task: Task, trace: "Trace") -> Outcome:
    if trace.error is not None:
        return "error"
    if trace.ending in ("refused", "truncated"):
        return "declined"
    if trace.choice is None and task.gold:
        return "discovery_failure"
    if trace.ending == "turn_cap":
        return "undecided"
    if task.accepts(trace.choice):
        return "correct"
    return "misroute" if task.gold else "false_fire"
