"""What a run achieved on tasks that it never learned from, and what one skill does for another model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from skillsurface.evaluation.statistics import Difference, paired_difference
from skillsurface.evolve.bench import Bench
from skillsurface.evolve.loop import Evolution
from skillsurface.evolve.spending import spent
from skillsurface.library import Library, Skill
from skillsurface.models import Prices
from skillsurface.tasks import Task

_OPTIMISER = ("maintainer", "proposer")


@dataclass(frozen=True)
class Comparison:
    """The share of the same tasks that two libraries got right."""

    before: float
    after: float
    difference: Difference


@dataclass(frozen=True)
class Summary:
    objective: str
    executor: str
    retrieval: str
    wiki: bool
    tasks: Mapping[str, int]
    rounds: int
    verdicts: Mapping[str, int]
    perfect: bool
    evolved: Sequence[str]
    validation: Comparison
    test: Comparison
    spent: Sequence[Mapping[str, Any]]
    optimiser_tokens: int
    """What the maintainer and the proposer used. The executor's tokens are in `spent`."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def compare(bench: Bench, before: Library, after: Library, tasks: Sequence[Task]) -> Comparison:
    old, new = bench.score(before, tasks), bench.score(after, tasks)
    difference = paired_difference(new.by_task, old.by_task)
    assert difference, "a split is never empty"
    return Comparison(old.right, new.right, difference)


def summarise(run: Evolution, prices: Mapping[str, Prices]) -> Summary:
    """Runs the test tasks, which nothing before this has, and writes `summary.json`."""
    bench, splits = run.team.bench, run.splits
    validation = compare(bench, run.original, run.library, splits.validation)
    test = compare(bench, run.original, run.library, splits.test)
    totals = spent(run.workspace.journal("usage"), prices)
    summary = Summary(
        objective=run.manifest.objective,
        executor=bench.executor.name,
        retrieval=bench.retrieval,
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
    )
    run.workspace.write_json("summary.json", summary.to_json())
    return summary


def without(library: Library, skill: Skill) -> Library:
    return replace(library, skills=tuple(other for other in library.skills if other is not skill))


def unevolved(library: Library, skill: Skill, original: Library) -> Library:
    """The library with one skill as it was at first, or without it if it is new."""
    first = [old for old in original.skills if old.qualified == skill.qualified]
    return replace(library, skills=(*without(library, skill).skills, *first))
