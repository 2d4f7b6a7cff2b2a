"""The arms of an ablation, and the smaller libraries that an arm with a size runs on."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from skillsurface.exposure import RANKED_MODES
from skillsurface.library import Library, Skill
from skillsurface.settings import Mode
from skillsurface.tasks import Task

Setup = Literal["alone", "hook", "trimmed"]
"""In place of a mode, when the user's own agent makes the prompt."""
SETUPS: tuple[Setup, ...] = get_args(Setup)


@dataclass(frozen=True)
class Arm:
    mode: Mode | Setup
    budget: int | None = None
    size: int | None = None
    """How many skills compete. None is the whole library."""

    @property
    def name(self) -> str:
        return f"{self.mode} {self.limits}".strip()

    @property
    def limits(self) -> str:
        limits = (("budget", self.budget), ("size", self.size))
        return " ".join(f"{key}={value}" for key, value in limits if value is not None)

    @property
    def is_ranked(self) -> bool:
        """Whether its turn holds the router's picks."""
        return self.mode in (*RANKED_MODES, "hook", "trimmed")

    @property
    def is_baseline(self) -> bool:
        return self.mode in ("default", "alone")

    def differs_in_one_setting(self, other: "Arm") -> bool:
        return (self.mode != other.mode) + (self.budget != other.budget) + (self.size != other.size) == 1


def grid(modes: Sequence[Mode], budgets: Sequence[int | None], sizes: Sequence[int | None]) -> list[Arm]:
    """Every combination, once."""
    combinations = itertools.product(sizes, budgets, modes)
    return list(dict.fromkeys(Arm(mode, budget, size) for size, budget, mode in combinations))


def competing(library: Library) -> list[Skill]:
    """The skills that a size counts. Pinned, hidden and manual-only ones are outside the ablation."""
    return [skill for skill in library.skills if skill.routable and not skill.pinned]


def libraries_of_size(
    library: Library, tasks: Sequence[Task], size: int | None
) -> Iterator[tuple[Library, list[Task]]]:
    """Libraries of `size` skills, each with the tasks that it serves.

    A task always meets the skills that it names, so every size runs every task. Tasks share a library
    while their skills fit in it, which keeps the system prompt cacheable. The other places are filled
    in one fixed, shuffled order.
    """
    pool = competing(library)
    if size is None or size >= len(pool):
        yield library, list(tasks)
        return
    pool.sort(key=lambda skill: hashlib.sha256(skill.qualified.encode("utf-8", "replace")).digest())
    shuffled = [skill.id for skill in pool]
    for needed, served in _groups(tasks, set(shuffled), size):
        dropped = set([skill for skill in shuffled if skill not in needed][size - len(needed) :])
        yield replace(library, skills=tuple(s for s in library.skills if s.id not in dropped)), served


def _groups(tasks: Sequence[Task], pool: set[str], size: int) -> list[tuple[set[str], list[Task]]]:
    groups: list[tuple[set[str], list[Task]]] = []
    for task in tasks:
        named = set([skill for skill in task.gold + task.avoid if skill in pool][:size])
        for needed, served in groups:
            if len(needed | named) <= size:
                needed.update(named)
                served.append(task)
                break
        else:
            groups.append((named, [task]))
    return groups
