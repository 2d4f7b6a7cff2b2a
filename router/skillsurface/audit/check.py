"""Everything that can be said of a library, worst first."""

import itertools
import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from skillsurface.audit import costs, overlaps
from skillsurface.audit.competition import Competition, autoload_matters
from skillsurface.audit.files import file_findings
from skillsurface.audit.finding import LEVELS, OF_THIS_MACHINE, Finding, silence, worst_first
from skillsurface.audit.gate import Baseline, regressions
from skillsurface.audit.host_lists import HostList, host_lists, overflow_findings
from skillsurface.audit.misroutes import confusions, misroute_findings
from skillsurface.audit.orphans import orphan_findings, split_orphans
from skillsurface.audit.rivals import Survey, survey
from skillsurface.audit.trials import TrialRunner
from skillsurface.evaluation import TaskResult, route_suite
from skillsurface.models import ChatModel
from skillsurface.progress import Progress
from skillsurface.retrieval.ranking import Retrieval
from skillsurface.router import Router
from skillsurface.tasks import Task
from skillsurface.wording import counted

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CheckConfig:
    """What to check beyond the files, and who follows the work."""

    tasks: Sequence[Task] = ()
    baseline: Baseline | None = None
    model: ChatModel | None = None
    """Tries the remedies for real."""
    context: int | None = None
    """The model's window, if not that of each agent's default model."""
    strict: bool = False
    """Whether any error or warning fails the check, and not only a regression."""
    progress: Progress = lambda _done, _total: None
    local: Sequence[Finding] = ()
    """What the caller found on this machine."""
    trimmed: Collection[str] = ()
    """The agents whose lists were shrunk on purpose, for the hook to make up for it."""


@dataclass(frozen=True)
class Report:
    findings: Sequence[Finding]
    silenced: int
    passed: bool
    rivals: Sequence[overlaps.RivalPair]
    costliest: Sequence[costs.Cost]
    hosts: Sequence[HostList]
    results: Sequence[TaskResult]
    skills: int
    counter: str
    library_version: str
    retrieval: Retrieval

    @property
    def counts(self) -> dict[str, int]:
        return {level: sum(found.level == level for found in self.findings) for level in LEVELS}

    @property
    def right(self) -> int:
        return sum(result.right for result in self.results)

    def to_json(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "counts": self.counts | {"silenced": self.silenced, "skills": self.skills},
            "findings": [found.to_json() for found in self.findings],
            "rivals": [pair.to_json() for pair in self.rivals],
            "costliest": [cost.to_json() for cost in self.costliest],
            "hosts": [host.to_json() for host in self.hosts],
            "tasks": {"total": len(self.results), "right": self.right} if self.results else None,
            "counter": self.counter,
            "library_version": self.library_version,
            "retrieval": self.retrieval,
        }


def check(router: Router, config: CheckConfig | None = None) -> Report:
    """Finishes the router's index first, so that the answer does not depend on what was cached."""
    config, library = config or CheckConfig(), router.library
    router.index()
    tasks, orphans = split_orphans(library, config.tasks) if config.baseline else (config.tasks, [])
    results = route_suite(router, tasks, config.progress)
    of_tasks = list(_task_findings(router, results, orphans, config.baseline))
    surveyed = survey(router, config.progress)
    pairs = overlaps.rival_pairs(surveyed, _observed(surveyed, results))
    of_pairs = list(overlaps.duplicate_findings(library, surveyed))
    autoloads = not router.settings.skills_of or "mode" in router.settings.given  # an agent inlines nothing
    if autoloads and autoload_matters(router.settings):
        runner = TrialRunner(router, config.model, config.progress)
        of_pairs += Competition(router, surveyed, runner, results).findings()
    reported = {frozenset((found.skill, found.rival)) for found in (*of_tasks, *of_pairs)}
    costliest, hosts = costs.costliest(router), host_lists(router, config.context)
    everything = itertools.chain(
        of_tasks,
        of_pairs,
        overlaps.rival_findings([p for p in pairs if frozenset((p.skill.id, p.rival.id)) not in reported]),
        file_findings(library, router.settings, config.progress, autoloads=autoloads),
        costs.cost_findings(costliest, router.counter.name, autoloads=autoloads),
        overflow_findings([host for host in hosts if host.agent not in config.trimmed], router),
        config.local,
    )
    findings, silenced = silence(everything, router.settings.silence)
    gating = (found for found in findings if found.code not in OF_THIS_MACHINE)
    failed = any(f.code == "regression" or (config.strict and f.level != "info") for f in gating)
    findings = worst_first(findings)
    if router.settings.skills_of:
        findings.sort(key=lambda found: found.code != "host-budget")
    return Report(
        findings=findings,
        silenced=silenced,
        passed=not failed,
        rivals=pairs,
        costliest=costliest,
        hosts=hosts,
        results=results,
        skills=len(library.skills),
        counter=router.counter.name,
        library_version=library.version,
        retrieval=router.retriever.index.retrieval,
    )


def _task_findings(
    router: Router, results: Sequence[TaskResult], orphans: Sequence[Task], baseline: Baseline | None
) -> Iterator[Finding]:
    lost: set[str] = set()
    if baseline:
        yield from orphan_findings(router.library, baseline, orphans)
        for found in regressions(router, results, baseline):
            lost.update(row["id"] for row in found.evidence["tasks"])
            yield found
        if unknown := sum(not baseline.knows(result.task) for result in results):
            log.warning(
                "The baseline lacks %s, which it cannot guard. Save it again.", counted(unknown, "task")
            )
    yield from misroute_findings(router, (result for result in results if result.task.id not in lost))


def _observed(surveyed: Survey, results: Sequence[TaskResult]) -> dict[tuple[int, int], int]:
    numbers = surveyed.neighbours.numbers
    return {
        (numbers[owner], numbers[pick]): len(tasks)
        for (owner, pick), tasks in confusions(results).items()
        if owner in numbers and pick in numbers
    }
