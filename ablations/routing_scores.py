"""A routing set as a library with tasks, and the router's score on it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from routing_sets import Text, read_set_tasks, read_skills, write_library

from skillsurface import Example, Router
from skillsurface.evaluation.statistics import wilson
from skillsurface.tasks import Task
from skillsurface.textfiles import write_text

FOUR_SETS = ("uipath", "nvidia", "triggers", "metatool")


@dataclass(frozen=True)
class Dataset:
    """A set's tasks over its own skills, which come first in `skills`."""

    root: Path
    skills: Sequence[Text]
    own: int
    tasks: Sequence[Task]

    def is_gold(self, position: int, task: Task) -> bool:
        return position < self.own and self.skills[position].name in task.gold

    def router(self, examples: Iterable[Task] = (), **settings: Any) -> Router:
        taught = [Example(task.prompt, task.gold) for task in examples]
        router = Router.load(self.root, examples=taught, cache=self.root.parent / "cache", **settings)
        router.index()
        return router


def prepare(data: Path, work: Path, name: str, *, distractors: bool = False) -> Dataset:
    own = read_skills(data, name)
    skills = own + (read_skills(data, "distractors") if distractors else [])
    root = write_library(work / f"{name}-{len(skills)}" / "skills", skills)
    return Dataset(root, skills, len(own), read_set_tasks(data, name))


def hit_rates(dataset: Dataset, rankings: Iterable[tuple[Task, Sequence[int]]]) -> dict[str, Any]:
    hits = [[dataset.is_gold(position, task) for position in ranked] for task, ranked in rankings]
    hit1 = fmean(any(row[:1]) for row in hits)
    interval = [round(bound, 3) for bound in wilson(hit1, len(hits))]
    return {
        "tasks": len(hits),
        "hit1": hit1,
        "hit1_interval": interval,
        "hit5": fmean(any(row[:5]) for row in hits),
    }


def score_router(dataset: Dataset, router: Router, *, prompts: bool = False) -> dict[str, Any]:
    def positions(ids: Iterable[str]) -> list[int]:
        return [int(router.library.get(id_).folder.rpartition("-")[2]) for id_ in ids]

    def has_gold(ids: Iterable[str], task: Task) -> bool:
        return any(dataset.is_gold(position, task) for position in positions(ids))

    answers = [(task, router.route(task.prompt)) for task in dataset.tasks if task.gold]
    figures = hit_rates(dataset, ((task, positions(m.id for m in answer.ranked)) for task, answer in answers))
    figures["selected"] = fmean(has_gold(answer.selected, task) for task, answer in answers)
    figures["picks"] = fmean(len(answer.selected) for _, answer in answers)
    if unfit := [task for task in dataset.tasks if not task.gold]:
        figures["abstained"] = fmean(not router.route(task.prompt).selected for task in unfit)
    if prompts:
        shown = ((task, router.prompt(task.prompt).skills) for task, _ in answers)
        figures["inline"] = fmean(
            has_gold((s.id for s in row if s.surface == "inline"), task) for task, row in shown
        )
    return figures


def save(out: Path, results: object) -> None:
    rounded = json.loads(json.dumps(results), parse_float=lambda text: round(float(text), 3))
    write_text(out, json.dumps(rounded, indent=1) + "\n")
    print(out)
