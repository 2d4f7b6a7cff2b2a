"""The eval files that skills ship: what they are called, and which skill each one tests."""

import re
from dataclasses import replace
from pathlib import Path

from skillsurface.tasks.rows import Subject
from skillsurface.tasks.task import Task

_TRIGGER_FILE = re.compile(r"trigger|eval[-_](set|queries)", re.IGNORECASE)
_EVALS_FILE = re.compile(r"(?:^|[-_. ])eval(?:uation)?s$", re.IGNORECASE)
_NOT_A_NAME = re.compile(
    r"(?:^|[-_. ])(?:triggers?(?:[-_. ](?:evals?|tests?|queries))?|eval[-_ ](?:set|queries))$"
    r"|^eval(?:uation)?s?$|[-_. ]evals$",
    re.IGNORECASE,
)


def is_trigger_file(path: Path) -> bool:
    return bool(_TRIGGER_FILE.search(path.stem))


def is_eval_file(path: Path) -> bool:
    return is_trigger_file(path) or bool(_EVALS_FILE.search(path.stem))


def subject_of(path: Path) -> Subject | None:
    """The skill that a file is about: the one it lies in, or is named after, or its folder is."""
    folders = path.absolute().parents[:2]
    for folder in folders:
        if (folder / "SKILL.md").is_file():
            return Subject(folder.name, certain=is_eval_file(path))
    names = (path.stem, *(folder.name.removesuffix("-workspace") for folder in folders))
    name = next(filter(None, (_NOT_A_NAME.sub("", name) for name in names)), None)
    return Subject(name, certain=False) if name else None


def merge_triggers(tasks: list[Task]) -> list[Task]:
    """Fold "not this skill" into the other task with the same prompt, which siblings' files often share."""
    keepers = {task.prompt: index for index, task in enumerate(tasks) if task.avoid}
    keepers |= {task.prompt: index for index, task in enumerate(tasks) if task.gold}
    merged = dict(enumerate(tasks))
    for index, task in enumerate(tasks):
        if task.avoid and not task.gold and (keeper := keepers[task.prompt]) != index:
            del merged[index]
            kept = merged[keeper]
            wrong = (name for name in kept.avoid + task.avoid if name not in kept.gold)
            merged[keeper] = replace(kept, avoid=tuple(dict.fromkeys(wrong)))
    return list(merged.values())
