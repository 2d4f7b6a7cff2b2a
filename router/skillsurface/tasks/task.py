"""One task, and the skills that are right or wrong for it."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from skillsurface.errors import InputError

_WORDS_FOR_NO_SKILL = frozenset({"none", "(none)", "no skill", "null", "n/a", "na", "-", "–", "—"})


@dataclass(frozen=True)
class Task:
    id: str
    prompt: str
    gold: tuple[str, ...] = ()
    """Any one of these is a right first pick."""
    avoid: tuple[str, ...] = ()
    """These are wrong. With no `gold`, nothing else is known: any other pick, or none, is right."""
    answer: str | None = None
    """The expected result, for tasks that are judged by their outcome."""
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The row's other fields, such as `tags`."""
    source: str = field(default="", compare=False)
    """Where the task was written, for messages: `suite.csv, line 4`."""
    given_id: Any = field(default=None, compare=False)
    """The id with the JSON type that it had in the file, for echoing back."""
    tested: tuple[str, ...] = field(default=(), compare=False)
    """For a row of an eval file, what may be the name of the skill that it tests, likeliest first."""

    @property
    def is_model_written(self) -> bool:
        return self.extra.get("labelled_by") == "model"

    @property
    def needs_no_skill(self) -> bool:
        return not self.gold and not self.avoid

    def accepts(self, choice: str | None) -> bool:
        """Whether this skill, or None for no skill, is a right first pick."""
        if self.gold:
            return choice in self.gold
        return choice not in self.avoid if self.avoid else choice is None

    def to_json(self) -> dict[str, Any]:
        row: dict[str, Any] = {"id": self.id, "prompt": self.prompt, "gold": list(self.gold)}
        if self.avoid:
            row["avoid"] = list(self.avoid)
        if self.answer is not None:
            row["answer"] = self.answer
        return row | {key: value for key, value in self.extra.items() if key not in row}


@contextlib.contextmanager
def located(task: Task) -> Iterator[None]:
    """An InputError gains the task's file and line."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{task.source or f'Task {task.id}'}: {error}") from error


def resolve_gold(tasks: Iterable[Task], resolve: Callable[[str], str]) -> list[Task]:
    """The tasks with each skill name replaced by `resolve(name)`. Its InputError gains the task's line."""

    def ids(task: Task, names: tuple[str, ...]) -> tuple[str, ...]:
        found = []
        for name in names:
            try:
                found.append(_first_known(task.tested if name in task.tested else (name,), resolve))
            except InputError:
                # Only now is it certain that "none" is not some skill's name.
                if name.casefold() not in _WORDS_FOR_NO_SKILL:
                    raise
        return tuple(dict.fromkeys(found))

    def resolved(task: Task) -> Task:
        with located(task):
            return replace(task, gold=ids(task, task.gold), avoid=ids(task, task.avoid))

    return list(map(resolved, tasks))


def model_written_note(tasks: Iterable[Task]) -> str:
    """The sentence that a report owes its reader if a model wrote any of its tasks; else empty."""
    written = [task.is_model_written for task in tasks]
    if not any(written):
        return ""
    share = "The tasks are" if all(written) else f"{sum(written):,} of the {len(written):,} tasks are"
    return f"{share} model-written, so scores on people's own messages may be lower."


def _first_known(names: tuple[str, ...], resolve: Callable[[str], str]) -> str:
    """An eval file often keeps its skill's old name."""
    try:
        return resolve(names[0])
    except InputError:
        for other in names[1:]:
            with contextlib.suppress(InputError):
                return resolve(other)
        raise
