"""What a run achieved on tasks that it never learned from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from skillsurface.evaluation import ROUTING, Difference, paired_difference
from skillsurface.evolve.evaluator import Evaluator
from skillsurface.evolve.ledger import Ledger
from skillsurface.evolve.loop import Evolution
from skillsurface.evolve.spending import spent
from skillsurface.evolve.workspace import SUMMARY, Workspace
from skillsurface.library import Library, Skill
from skillsurface.settings import Settings
from skillsurface.tasks import Task, model_written_note, verdicts

_OPTIMISER = ("maintainer", "proposer")


@dataclass(frozen=True)
class BeforeAfter:
    """The share of the same tasks that two libraries got right."""

    before: float
    after: float
    difference: Difference


@dataclass(frozen=True)
class EvolveSummary:
    objective: str
    executor: str
    retrieval: str
    wiki: bool
    tasks: Mapping[str, int]
    rounds: int
    verdicts: Mapping[str, int]
    perfect: bool
    evolved: Sequence[str]
    validation: BeforeAfter
    test: BeforeAfter
    spent: Sequence[Mapping[str, Any]]
    optimiser_tokens: int
    """What the maintainer and the proposer used. The executor's tokens are in `spent`."""
    notes: Sequence[str]
    routing: int = ROUTING

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def compare(evaluator: Evaluator, before: Library, after: Library, tasks: Sequence[Task]) -> BeforeAfter:
    old, new = evaluator.score(before, tasks), evaluator.score(after, tasks)
    difference = paired_difference(new.by_task, old.by_task)
    assert difference, "a split is never empty"
    return BeforeAfter(old.right, new.right, difference)


def conclude(run: Evolution, settings: Settings) -> EvolveSummary:
    """Runs the test tasks, which nothing before this has, writes `summary.json`, and records verdicts."""
    evaluator, splits = run.evaluator, run.splits
    validation = compare(evaluator, run.original, run.library, splits.validation)
    test = compare(evaluator, run.original, run.library, splits.test)
    totals = spent(run.workspace.journal("usage"), settings.prices)
    summary = EvolveSummary(
        objective=run.manifest.objective,
        executor=evaluator.executor.name,
        retrieval=evaluator.retrieval,
        wiki=run.manifest.wiki,
        tasks={part: len(getattr(splits, part)) for part in ("train", "validation", "test", "guards")},
        rounds=len(run.ledger.done),
        verdicts=dict(Counter(str(entry.verdict) for entry in run.ledger.done)),
        perfect=run.is_perfect,
        evolved=sorted({entry.skill for entry in run.ledger.accepted}),
        validation=validation,
        test=test,
        spent=totals,
        optimiser_tokens=sum(row["input"] + row["output"] for row in totals if row["role"] in _OPTIMISER),
        notes=[note] if (note := model_written_note([*splits.validation, *splits.test])) else [],
    )
    run.workspace.write_json(SUMMARY, summary.to_json())
    for skill in evolved_skills(run.workspace, run.library):
        record_verdict(run.workspace, settings, skill, summary.executor, "validated", validation)
    return summary


def evolved_skills(workspace: Workspace, library: Library) -> list[Skill]:
    files = {workspace.skills / entry.file for entry in Ledger(workspace).accepted}
    return [skill for skill in library.skills if Path(skill.path) in files]


def record_verdict(
    workspace: Workspace,
    settings: Settings,
    skill: Skill,
    model: str,
    finding: verdicts.Effect,
    result: BeforeAfter,
) -> None:
    """It holds for the text: in the working copy now, and in the user's library once that is applied."""
    tasks = result.difference.tasks
    verdict = verdicts.Verdict(
        skill.qualified, skill.digest, model, finding, result.before, result.after, tasks
    )
    verdicts.record(replace(settings, skills=tuple(map(Path, workspace.manifest.roots))), verdict)
