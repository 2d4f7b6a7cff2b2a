"""What users have said the right skill was."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from skillsurface.errors import InputError
from skillsurface.tasks.journal import Journal
from skillsurface.tasks.rows import Row, to_task
from skillsurface.tasks.task import Task

log = logging.getLogger(__name__)

FEEDBACK_FILE = "feedback.jsonl"
WITHDRAWN_FILE = "withdrawn.jsonl"
"""Apart from the log, so that the log stays a task file."""


class FeedbackLog:
    """An append-only task file. Nothing in it is ever rewritten: a correction is a later line."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._journal = Journal(self.path)
        self._withdrawn = Journal(self.path.with_name(WITHDRAWN_FILE))

    def append(self, prompt: str, gold: Iterable[str]) -> Task:
        """Record the right skills for a prompt, or none. The record is on disk when this returns."""
        if not prompt.strip():
            raise InputError("Feedback needs the task's text, and this is empty.")
        skills = (gold,) if isinstance(gold, str) else tuple(dict.fromkeys(gold))
        task = Task(os.urandom(6).hex(), prompt.strip(), skills, extra={"time": _now()})
        self._journal.append(task.to_json())
        return task

    def withdraw(self, task_id: str) -> None:
        self._withdrawn.append({"id": task_id, "time": _now()})

    def read(self) -> list[Task]:
        """The latest label on each prompt, oldest first, with its `time` in `extra`."""
        latest: dict[str, Task] = {}
        for line, record in self._journal.numbered():
            source = f"{self.path}, line {line}"
            fields = {key: value for key, value in record.items() if key not in ("version", "time")}
            try:
                task = to_task(
                    Row(line, fields), default_id=str(line), source=source, labelled=True, file_skill=None
                )
            except InputError as error:
                log.warning("%s was skipped: %s.", source, error)
                continue
            latest.pop(task.prompt, None)
            latest[task.prompt] = replace(task, extra={"time": str(record.get("time", ""))})
        withdrawn = {str(record.get("id")) for record in self._withdrawn.read()}
        return [task for task in latest.values() if task.id not in withdrawn]


def _now() -> str:
    """Exact enough to order two marks in different logs."""
    return datetime.now(UTC).isoformat(timespec="microseconds")
