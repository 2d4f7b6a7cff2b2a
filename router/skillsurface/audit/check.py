"""Everything that can be said of a library, worst first."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from skillsurface.audit import costs, overlaps
from skillsurface.audit.competition import Competition, autoload_matters
from skillsurface.audit.files import file_findings
from skillsurface.audit.finding import LEVELS, Finding, counted, silence, worst_first
from skillsurface.audit.gate import Baseline, regressions
from skillsurface.audit.orphans import orphan_findings, split_orphans
from skillsurface.audit.outcomes import Outcome, confusions, misroute_findings, route_tasks
from skillsurface.audit.rivals import Survey, survey
from skillsurface.audit.trials import Bench
from skillsurface.models import ChatModel
from skillsurface.progress import Progress
from skillsurface.retrieval.ranking import Retrieval
from skillsurface.router import Router
from skillsurface.tasks import Task

log = logging.getLogger(__name__)


def _quietly(_done: int, _total: int) -> None:
    pass


@dataclass(frozen=True)
class Scope:
    """What to check beyond the files, and who follows the work."""

    tasks: Sequence[Task] = ()
    baseline: Baseline | None = None
    model: ChatModel | None = None
    """Tries the remedies for real."""
    context: int = costs.DEFAULT_CONTEXT
    strict: bool = False
    """Whether any error or warning fails the check, and not only a regression."""
    progress: Progress = _quietly


@dataclass(frozen=True)
class Report:
    findings: Sequence[Finding]
    silenced: int
    passed: bool
    rivals: Sequence[overlaps.RivalPair]
    costliest: Sequence[costs.Cost]
    hosts: Sequence[costs.HostBudget]
    outcomes: Sequence[Outcome]
    skills: int
    counter: str
    library_version: str
    retrieval: Retrieval

    @property
    def counts(self) -> dict[str, int]:
        return {level: sum(found.level == level for found in self.findings) for level in LEVELS}

    @property
    def right(self) -> int:
        return sum(outcome.right for outcome in self.outcomes)

    def to_json(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "counts": self.counts | {"silenced": self.silenced, "skills": self.skills},
            "findings": [found.to_json() for found in self.findings],
            "rivals": [pair.to_json() for pair in self.rivals],
            "costliest": [cost.to_json() for cost in self.costliest],
            "hosts": [vars(host) for host in self.hosts],
            "tasks": {"total": len(self.outcomes), "right": self.right} if self.outcomes else None,
            "counter": self.counter,
            "library_version": self.library_version,
            "retrieval": self.retrieval,
        }


def check(router: Router, scope: Scope | None = None) -> Report:
    """Finishes the router's index first, so that the answer does not depend on what was cached."""
    scope, library = scope or Scope(), router.library
    router.index()
    tasks, orphans = split_orphans(library, scope.tasks) if scope.baseline else (scope.tasks, [])
    outcomes = route_tasks(router, tasks, scope.progress)
    of_tasks = list(_task_findings(router, outcomes, orphans, scope.baseline))
    surveyed = survey(router, scope.progress)
    pairs = overlaps.rival_pairs(surveyed, _observed(surveyed, outcomes))
    of_pairs = [
        *overlaps.duplicate_findings(library, surveyed),
        *_competition(router, surveyed, outcomes, scope),
    ]
    reported = {frozenset((found.skill, found.rival)) for found in (*of_tasks, *of_pairs)}
    costliest, hosts = costs.costliest(router), costs.host_budgets(library.skills, scope.context)
    everything = itertools.chain(
        of_tasks,
        of_pairs,
        overlaps.rival_findings([p for p in pairs if frozenset((p.skill.id, p.rival.id)) not in reported]),
        file_findings(library, router.settings.overrides),
        costs.cost_findings(costliest, router.counter.name),
        costs.host_findings(hosts, library.skills, scope.context),
    )
    findings, silenced = silence(everything, router.settings.silence)
    failed = any(f.code == "regression" or (scope.strict and f.level != "info") for f in findings)
    return Report(
        findings=worst_first(findings),
        silenced=silenced,
        passed=not failed,
        rivals=pairs,
        costliest=costliest,
        hosts=hosts,
        outcomes=outcomes,
        skills=len(library.skills),
        counter=router.counter.name,
        library_version=library.version,
        retrieval=router.retriever.index.retrieval,
    )


def _task_findings(
    router: Router, outcomes: Sequence[Outcome], orphans: Sequence[Task], baseline: Baseline | None
) -> Iterator[Finding]:
    lost: set[str] = set()
    if baseline:
        yield from orphan_findings(router.library, baseline, orphans)
        for found in regressions(router, outcomes, baseline):
            lost.update(row["id"] for row in found.evidence["tasks"])
            yield found
        if unknown := sum(not baseline.knows(outcome.task) for outcome in outcomes):
            log.warning(
                "The baseline lacks %s, which it cannot guard. Save it again.", counted(unknown, "task")
            )
    yield from misroute_findings(router, (o for o in outcomes if o.task.id not in lost))


def _observed(surveyed: Survey, outcomes: Sequence[Outcome]) -> dict[tuple[int, int], int]:
    numbers = surveyed.neighbours.numbers
    return {
        (numbers[owner], numbers[pick]): len(tasks)
        for (owner, pick), tasks in confusions(outcomes).items()
        if owner in numbers and pick in numbers
    }


def _competition(
    router: Router, surveyed: Survey, outcomes: Sequence[Outcome], scope: Scope
) -> Iterator[Finding]:
    if autoload_matters(router.settings):
        yield from Competition(
            router, surveyed, Bench(router, scope.model, scope.progress), outcomes
        ).findings()
