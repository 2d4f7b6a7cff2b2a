"""Whether an answer is right: by the user's checker, a pattern, exact match, or being a refusal."""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from skillsurface.errors import InputError, SettingsError
from skillsurface.evolve.commands import Command
from skillsurface.evolve.splits import is_marked, text_field
from skillsurface.tasks import Task

_REFUSAL = re.compile(
    r"\bI(?: (?:cannot|can't|can not|won't|will not|must (?:decline|refuse))"
    r"|(?:'m| am) (?:unable|not able))\b",
    re.IGNORECASE,
)


def has_expectation(task: Task) -> bool:
    return task.answer is not None or bool(text_field(task, "pattern")) or is_marked(task, "refusal")


def expectation(task: Task) -> str | None:
    """The right answer, as the roles are told it."""
    pattern = text_field(task, "pattern")
    refusal = "a refusal" if is_marked(task, "refusal") else None
    return task.answer or (f"text that matches /{pattern}/" if pattern else refusal)


@dataclass(frozen=True)
class Judge:
    checker: Command | None = None

    def check_tasks(self, tasks: Iterable[Task]) -> None:
        """Find the tasks that cannot be judged before any is paid for."""
        for task in tasks:
            if not (self.checker or has_expectation(task)):
                raise InputError(
                    f"{task.source}: it has no `answer` or `pattern`. Add one, or give --checker."
                )
            try:
                re.compile(text_field(task, "pattern"))
            except (re.error, OverflowError) as error:
                raise InputError(
                    f"{task.source}: its pattern is not a regular expression ({error})."
                ) from error

    def judge(
        self, task: Task, output: str, *, refused: bool = False, folder: Path | None = None
    ) -> tuple[bool, str]:
        """Whether it is right, and the checker's remark. `folder` is where an agent has left its files."""
        if self.checker:
            return _checked(self.checker, task, output, folder)
        if pattern := text_field(task, "pattern"):
            return bool(re.search(pattern, output.strip())), ""
        if task.answer is not None:
            return _plain(output) == _plain(task.answer), ""
        return refused or bool(_REFUSAL.search(output.replace("’", "'"))), ""


def _checked(checker: Command, task: Task, output: str, folder: Path | None) -> tuple[bool, str]:
    given = task.to_json() | {"output": output, "folder": folder and str(folder)}
    finished = checker.run(json.dumps(given, default=str))
    crashed = finished.status == 1 and "Traceback (most recent call last)" in finished.stderr
    if finished.status not in (0, 1) or crashed:  # counting this as a miss would mislead the gate
        what = "ran out of time" if finished.status is None else f"failed with status {finished.status}"
        raise SettingsError(
            f"--checker {what} on the task {task.id!r}. It must exit 0 for right, or 1 for wrong. "
            f"Mend it and run again to resume. {finished.stderr[-300:]}"
        )
    return finished.status == 0, finished.stdout or finished.stderr


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
