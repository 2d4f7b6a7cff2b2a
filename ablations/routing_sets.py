"""Routing sets as skill folders, for the benchmarks.

A data folder holds one folder a set, with `skills.jsonl.gz` ({"name", "description", "body", "source"})
and `tasks.jsonl`, and a set named `distractors` that has no tasks.
"""

import gzip
import json
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from skillsurface.library.skill import one_line
from skillsurface.tasks import Task, read_tasks


class Text(NamedTuple):
    name: str
    description: str
    body: str


def read_skills(data: Path, name: str) -> list[Text]:
    with gzip.open(data / name / "skills.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [Text(row["name"], row["description"], row["body"]) for row in map(json.loads, lines)]


def read_set_tasks(data: Path, name: str, file: str = "tasks.jsonl") -> list[Task]:
    return read_tasks(data / name / file)


def folder_name(position: int, skill: Text) -> str:
    """Unique, and a valid name under the Agent Skills spec."""
    slug = re.sub(r"[^a-z0-9]+", "-", skill.name.lower())[:40].strip("-") or "skill"
    return f"{slug}-{position}"


def write_library(root: Path, skills: Iterable[Text], *, unique_names: bool = False) -> Path:
    """Kept if it is there already, so that its index is too."""
    done = root.with_name(f"{root.name}.done")
    if not done.exists():
        for position, skill in enumerate(skills):
            folder = root / folder_name(position, skill)
            folder.mkdir(parents=True, exist_ok=True)
            name = folder.name if unique_names else skill.name
            header = [json.dumps(one_line(text), ensure_ascii=False) for text in (name, skill.description)]
            text = "---\nname: {}\ndescription: {}\n---\n\n".format(*header) + skill.body
            (folder / "SKILL.md").write_text(f"{text}\n", "utf-8")
        done.touch()
    return root


def varied(pool: Sequence[Text], size: int) -> Iterator[tuple[Text, int, int]]:
    """The pool, then blends of its skills: no two alike, of the same lengths, and with new rare words.

    Each comes with the positions of its two parents.
    """
    yield from ((skill, position, position) for position, skill in enumerate(pool[:size]))
    chance = random.Random(0)
    for _ in range(size - len(pool)):
        one, other = chance.sample(range(len(pool)), 2)
        first, second = pool[one], pool[other]
        coined = ["".join(chance.choices("abcdefghiklmnoprstuvy", k=7)) for _ in range(10)]
        description = _blend(first.description.split(" "), second.description.split(" "), chance)
        body = _blend(first.body.split("\n"), second.body.split("\n"), chance)
        blend = Text(first.name, " ".join([*description, coined[0]]), "\n".join([*body, " ".join(coined)]))
        yield blend, one, other


def _blend(first: list[str], second: list[str], chance: random.Random) -> list[str]:
    share = chance.uniform(0.5, 0.9)
    return first[: round(len(first) * share)] + second[round(len(second) * share) :]


def real_skills(data: Path) -> list[Text]:
    return read_skills(data, "nvidia") + read_skills(data, "distractors")


def scaled_skills(data: Path, size: int) -> Iterator[Text]:
    return (skill for skill, _, _ in varied(real_skills(data), size))


def scaled_library(data: Path, work: Path, size: int) -> Path:
    return write_library(work / f"scale-{size}" / "skills", scaled_skills(data, size), unique_names=True)
