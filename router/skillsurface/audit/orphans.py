"""Tasks whose skill was there when the baseline was saved, and has since been broken, renamed or deleted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from skillsurface.audit.absent import locate
from skillsurface.audit.finding import Finding
from skillsurface.audit.gate import ACCEPT_ADVICE, Baseline
from skillsurface.audit.misroutes import task_rows
from skillsurface.errors import InputError
from skillsurface.library import Library
from skillsurface.tasks import Task
from skillsurface.wording import counted


def gold_id(library: Library, baseline: Baseline | None, name: str) -> str:
    """A skill that only the baseline has keeps its name, since its loss is a regression and not a typo."""
    if baseline and not library.candidates(name) and baseline.folder_of(name) is not None:
        return name
    return library.get(name).id


def split_orphans(library: Library, tasks: Sequence[Task]) -> tuple[list[Task], list[Task]]:
    """The tasks that can be routed, without any gold that is gone; and those with no gold left."""
    living, orphans = [], []
    for task in tasks:
        gold = tuple(name for name in task.gold if library.candidates(name))
        if gold or not task.gold:
            living.append(replace(task, gold=gold))
        else:
            orphans.append(task)
    return living, orphans


def orphan_findings(library: Library, baseline: Baseline, orphans: Sequence[Task]) -> Iterator[Finding]:
    by_owner: dict[str, list[Task]] = {}
    for task in orphans:
        by_owner.setdefault(task.gold[0], []).append(task)
    for owner, tasks in by_owner.items():
        try:
            path, state = locate(library, owner).path, "no longer loads under that name"
        except InputError:
            path, state = f"{baseline.folder_of(owner)}/SKILL.md", "is gone"
        message = f"{owner} {state}, and so loses {counted(len(tasks), 'task')}."
        fix = f"Restore it. {ACCEPT_ADVICE}"
        evidence = {"tasks": task_rows(tasks), "from": owner, "to": None}
        yield Finding("error", "regression", path, message, fix, owner, evidence=evidence, weight=len(tasks))
