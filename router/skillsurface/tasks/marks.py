"""Feedback as it bears on one library, wherever on this machine it was given."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from skillsurface.errors import NotFoundError, StoreError
from skillsurface.library import Library, Skill
from skillsurface.retrieval.ranking import Example
from skillsurface.settings import Settings
from skillsurface.tasks.feedback import FEEDBACK_FILE, WITHDRAWN_FILE, FeedbackLog
from skillsurface.tasks.locating import claim, locate
from skillsurface.tasks.origins import ORIGIN_FILE, Locator, data_files
from skillsurface.tasks.task import Task

log = logging.getLogger(__name__)

State = Literal["used", "unroutable", "orphaned", "unplaced"]
"""`orphaned`: its skills are gone. `unplaced`: it may be about this library, but nothing shows that."""


@dataclass(frozen=True)
class Mark:
    """One piece of feedback."""

    id: str
    prompt: str
    gold: tuple[str, ...]
    """As stored. Empty means that no skill fits."""
    time: str
    skills: tuple[Skill, ...] = ()
    """Those of `gold` that the library has today."""
    path: Path | None = None
    """The log that holds it, unless a catalogue does."""
    placed: bool = True

    @property
    def state(self) -> State:
        if not self.placed:
            return "unplaced"
        if not self.gold or any(skill.routable for skill in self.skills):
            return "used"
        return "unroutable" if self.skills else "orphaned"

    @property
    def label(self) -> str:
        return ", ".join([skill.id for skill in self.skills] or map(_shortened, self.gold)) or "no skill"

    @property
    def problem(self) -> str | None:
        """Why routing does not learn all of it, and what to do."""
        if self.state == "unplaced":
            return (
                f"Feedback for {self.label} was given on roots that cannot be found, so it is not used. "
                f"If it is about this library, run `skillsurface feedback --adopt {self.id}`."
            )
        if self.state == "orphaned":
            return (
                f"Feedback names {self.label}, which is gone or does not load, so it is not used. "
                f"Restore the skill, mark the task again, or run `skillsurface feedback --remove {self.id}`."
            )
        causes = [
            f"{skill.id} is {'hidden' if skill.hidden else 'manual only'}, so it cannot be routed to."
            for skill in self.skills
            if not skill.routable
        ]
        return " ".join([*causes, "The mark takes effect if that changes."]) if causes else None

    def to_json(self) -> dict[str, Any]:
        row = {key: getattr(self, key) for key in ("id", "prompt", "time", "state", "problem")}
        return row | {"gold": list(self.gold), "skills": [skill.id for skill in self.skills]}


@dataclass(frozen=True)
class Receipt:
    """What became of new feedback."""

    mark: Mark
    replaced: Mark | None

    @property
    def notes(self) -> list[str]:
        notes = [self.replaced and f"This replaces the earlier mark on this task: {self.replaced.label}."]
        return [note for note in (*notes, self.mark.problem) if note]

    def to_json(self) -> dict[str, Any]:
        replaced = self.replaced and self.replaced.to_json()
        return self.mark.to_json() | {"replaced": replaced, "notes": self.notes}


def read_marks(settings: Settings, library: Library) -> list[Mark]:
    """The mark that counts on each task, oldest first. One that can be used beats a later one that cannot."""
    latest: dict[str, Mark] = {}
    for mark in sorted(_all_marks(settings, library), key=lambda mark: (_applies(mark), mark.time)):
        latest[mark.prompt] = mark
    return sorted(latest.values(), key=lambda mark: mark.time)


def as_examples(marks: Iterable[Mark]) -> list[Example]:
    return [
        Example(mark.prompt, tuple(skill.id for skill in mark.skills)) for mark in filter(_applies, marks)
    ]


def orphaned(settings: Settings, library: Library) -> list[Mark]:
    return [mark for mark in read_marks(settings, library) if not _applies(mark)]


def record(settings: Settings, library: Library, example: Example) -> Receipt:
    """On disk when it returns. The example's skills are qualified ids."""
    prompt, path = example.prompt.strip(), settings.library_data / FEEDBACK_FILE
    earlier = [mark for mark in _all_marks(settings, library, prompt) if mark.placed]
    task = FeedbackLog(path).append(prompt, example.gold)
    claim(library, path.parent, task.gold)
    mark = Mark(task.id, prompt, task.gold, task.extra["time"], tuple(map(library.get, task.gold)), path)
    return Receipt(mark, max(earlier, key=lambda mark: mark.time, default=None))


def withdraw(settings: Settings, library: Library, reference: str) -> Mark:
    """Take back a mark, and those that it replaced, so that the task has none."""
    chosen = pick(read_marks(settings, library), reference)
    for mark in list(_all_marks(settings, library, chosen.prompt)):
        if mark.path and (mark.placed or mark == chosen):
            FeedbackLog(mark.path).withdraw(mark.id)
    return chosen


def adopt(settings: Settings, library: Library, reference: str) -> list[Mark]:
    """Say that a mark, and all that were given on the same roots, are about this library."""
    chosen = pick(read_marks(settings, library), reference)
    if chosen.path:
        claim(library, chosen.path.parent, _ids(FeedbackLog(chosen.path).read()))
    return [mark for mark in read_marks(settings, library) if mark.path == chosen.path]


def pick(marks: Sequence[Mark], reference: str) -> Mark:
    """By its id, or by its task."""
    for mark in reversed(marks):
        if reference.strip() in (mark.id, mark.prompt):
            return mark
    raise NotFoundError(
        f"No feedback has the id or task {reference[:200]!r}. See `skillsurface feedback --list`."
    )


def watched_files(settings: Settings) -> list[Path]:
    """`read_marks` gives the same for the same library until one of these changes."""
    return [
        path for name in (FEEDBACK_FILE, WITHDRAWN_FILE, ORIGIN_FILE) for path in data_files(settings, name)
    ]


def _shortened(qualified: str) -> str:
    name, _, folder = qualified.rpartition("@")
    return name if name == folder else qualified


def _applies(mark: Mark) -> bool:
    return mark.state in ("used", "unroutable")


def _all_marks(settings: Settings, library: Library, prompt: str | None = None) -> Iterator[Mark]:
    for path in data_files(settings, FEEDBACK_FILE):
        try:
            tasks = FeedbackLog(path).read()
            if wanted := [task for task in tasks if prompt in (None, task.prompt)]:
                yield from _marks_in(path, wanted, locate(settings, library, path.parent, _ids(tasks)))
        except StoreError as error:
            if path.parent == settings.library_data:
                raise
            log.warning("Feedback given on other roots was skipped. %s", error)


def _marks_in(path: Path, tasks: Sequence[Task], locator: Locator) -> Iterator[Mark]:
    """Leaves out what is about another library's skills."""
    ids, origin = _ids(tasks), locator.origin
    found = {name: skill for name in ids if (skill := locator.find(name))}
    elsewhere = {name for name, anchor in origin.anchors.items() if os.path.exists(anchor.path)}
    lost = not any(map(os.path.isdir, origin.roots))
    may_be_ours = lost and (not ids or any(map(locator.library.find_stored, ids)))
    for task in tasks:
        skills = tuple({found[name].id: found[name] for name in task.gold if name in found}.values())
        mark = Mark(task.id, task.prompt, task.gold, task.extra["time"], skills, path)
        if skills or locator.trusts_names or (locator.shares_a_root and elsewhere.isdisjoint(task.gold)):
            yield mark
        elif may_be_ours and not locator.shares_a_root:
            yield replace(mark, placed=False)


def _ids(tasks: Iterable[Task]) -> set[str]:
    return {name for task in tasks for name in task.gold}
