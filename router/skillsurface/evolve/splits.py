"""Which tasks are learned from, which judge each change, and which are kept for the final result."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

from skillsurface.errors import InputError, did_you_mean
from skillsurface.evolve.workspace import digest
from skillsurface.settings import parse_truth
from skillsurface.tasks import Task
from skillsurface.tasks.rows import plain_name

_NAMES = {"training": "train", "val": "validation", "valid": "validation", "dev": "validation"}
_PARTS = ("train", "validation", "test")
# 70%, 20% and 10%, spread out so that even three tasks fill all three parts.
_DEAL = [_PARTS[int(digit)] for digit in "01200100000200100100"]


@dataclass(frozen=True)
class Splits:
    train: tuple[Task, ...]
    validation: tuple[Task, ...]
    test: tuple[Task, ...]
    guards: tuple[Task, ...]
    """The training and validation tasks that must never go from right to wrong."""

    @property
    def held_out(self) -> frozenset[str]:
        """The `prompt_key` of each task that the maintainer and the proposer must not see."""
        return frozenset(prompt_key(task.prompt) for task in self.validation + self.test)

    @property
    def digest(self) -> str:
        parts = {part: [task.to_json() for task in getattr(self, part)] for part in _PARTS}
        return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def prompt_key(prompt: str) -> str:
    """Equal for requests that differ only in case, spacing or punctuation."""
    return " ".join(re.findall(r"\w+", prompt.casefold())) or prompt


def text_field(task: Task, name: str) -> str:
    """One of a task's other fields, however its heading was spelled; empty if it has none."""
    value = next((value for key, value in task.extra.items() if plain_name(key) == name), None)
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value).strip()


def is_marked(task: Task, mark: str) -> bool:
    """Whether it has `mark: true`, or the mark among its tags."""
    tags = re.findall(r"[\w-]+", text_field(task, "tags").casefold())
    return bool(parse_truth(text_field(task, mark))) or mark in tags


def split_tasks(tasks: Sequence[Task]) -> Splits:
    """Deal the tasks out skill by skill. The same suite always splits the same way, in any order."""
    copies: dict[str, list[Task]] = {}
    for task in tasks:
        copies.setdefault(prompt_key(task.prompt), []).append(task)
    parts: dict[str, list[Task]] = {part: [] for part in _PARTS}
    deal = cycle(_DEAL)
    for key in sorted(copies, key=lambda key: (min(t.gold for t in copies[key]), digest(key))):
        parts[_chosen_part(copies[key]) or next(deal)] += sorted(copies[key], key=lambda task: task.id)
    if empty := [part for part in _PARTS if not parts[part]]:
        raise InputError(
            f"The suite leaves no {' or '.join(empty)} tasks. Give at least three different tasks, "
            "or give each task a `split` of train, validation or test."
        )
    # In a suite that names no skill at all, an empty `gold` says nothing.
    labelled = any(task.gold or task.avoid for task in tasks)
    guards = [
        task
        for task in parts["train"] + parts["validation"]
        if is_marked(task, "guard") or is_marked(task, "refusal") or (labelled and not task.gold)
    ]
    return Splits(tuple(parts["train"]), tuple(parts["validation"]), tuple(parts["test"]), tuple(guards))


def _chosen_part(copies: Sequence[Task]) -> str | None:
    """The part that the suite itself asks for. Copies of a request stay together, or it would leak."""
    chosen = None
    for task in copies:
        word = text_field(task, "split").casefold()
        part = _NAMES.get(word, word)
        if part and part not in _PARTS:
            raise InputError(
                f"{task.source}: the split {word!r} is not one of {', '.join(_PARTS)}."
                f"{did_you_mean(word, _PARTS)}"
            )
        if part and chosen not in (None, part):
            raise InputError(f"{task.source}: the same request is in both {chosen} and {part}; keep one.")
        chosen = part or chosen
    marked = any(is_marked(task, "guard") or is_marked(task, "refusal") for task in copies)
    return chosen or ("validation" if marked else None)
