"""The examples that `teach` has stored. One file serves every project: skills find theirs by content."""

import hashlib
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from skillsurface.errors import SkillSurfaceError
from skillsurface.library import Library, Skill
from skillsurface.retrieval.ranking import Example, GeneratedExample
from skillsurface.settings import Settings
from skillsurface.tasks.journal import Journal
from skillsurface.tasks.task import Task

log = logging.getLogger(__name__)

SKILL, NEAR_MISS = "skill", "near-miss"


@dataclass(frozen=True)
class Batch:
    """The messages of one reply. None at all records that the reply could not be used."""

    kind: str
    """`skill`, for messages that need its one skill. Any other kind needs none of `skills`."""
    skills: tuple[str, ...]
    """Their names, without a plugin's prefix."""
    summary: str = ""
    """For `skill`: the hash of its description, which must still match for the messages to apply."""
    text: str = ""
    """For `skill`: the hash of its description and body, which says whether to write them again."""
    model: str = ""
    prompts: tuple[str, ...] = ()


def taught_path(settings: Settings) -> Path:
    return settings.data / "taught.jsonl"


def taught_examples(settings: Settings, library: Library) -> list[Example]:
    """What applies to this library, in today's ids."""
    return examples_in(read_batches(taught_path(settings)), library)


def unseen_by(suite: Iterable[Task], examples: Iterable[Example]) -> list[Example]:
    """The examples that a router may learn and still be scored on `suite`: none has a task's very words."""
    asked = {wording(task.prompt) for task in suite}
    return [example for example in examples if wording(example.prompt) not in asked]


def wording(prompt: str) -> frozenset[str]:
    """The same for messages that differ only in case, punctuation or word order."""
    return frozenset(re.findall(r"\w+", prompt.casefold()) or [prompt])


def append_batch(path: Path, batch: Batch) -> None:
    Journal(path).append(asdict(batch))


def read_batches(path: Path) -> list[Batch]:
    batches = []
    for line, record in Journal(path).numbered():
        try:
            kind, summary, text, model = (_text(record[key]) for key in ("kind", "summary", "text", "model"))
            batches.append(
                Batch(kind, _texts(record["skills"]), summary, text, model, _texts(record["prompts"]))
            )
        except (KeyError, TypeError):
            log.warning("%s, line %d is damaged and was skipped.", path, line)
    return batches


def examples_in(batches: Sequence[Batch], library: Library) -> list[Example]:
    """A message written for several skills has them all. One for a skill never counts as none."""
    if not (usable := [batch for batch in batches if batch.prompts]):
        return []
    gold: dict[str, tuple[str, ...]] = {}
    for skill, written in for_skills(usable, library):
        own = (skill.id,)
        for prompt in written[-1].prompts if written else ():
            gold[prompt] = gold[prompt] + own if prompt in gold else own
    for batch in for_no_skill(usable, library):
        for prompt in batch.prompts:
            gold.setdefault(prompt, ())
    return [GeneratedExample(prompt, ids) for prompt, ids in gold.items()]


def for_skills(batches: Iterable[Batch], library: Library) -> Iterator[tuple[Skill, list[Batch]]]:
    """Each routable skill with the batches written for it, oldest first."""
    by_summary: dict[str, list[Batch]] = {}
    for batch in batches:
        if batch.kind == SKILL:
            by_summary.setdefault(batch.summary, []).append(batch)
    for skill in library.skills:
        if skill.routable:
            alike, names = by_summary.get(summary_hash(skill), []), (bare_name(skill),)
            own = [batch for batch in alike if batch.skills == names]
            if alike and not own:  # renamed, or another skill with the same description: the body tells
                text = text_hash(skill, library)
                own = [batch for batch in alike if batch.text == text]
            yield skill, own


def for_no_skill(batches: Sequence[Batch], library: Library) -> Iterator[Batch]:
    """Whether a message needs a skill depends on the library, so it must have half of the batch's skills."""
    names = {bare_name(skill) for skill in library.skills}
    covered: set[tuple[str, str]] = set()
    for batch in reversed(batches):
        if batch.kind != SKILL and 2 * len(present := names.intersection(batch.skills)) >= len(batch.skills):
            covers = {(batch.kind, name) for name in (present if batch.kind == NEAR_MISS else [""])}
            if not covers <= covered:
                covered |= covers
                yield batch


def bare_name(skill: Skill) -> str:
    return skill.name.rpartition(":")[2]


def summary_hash(skill: Skill) -> str:
    """Not the skill's digest, which changes with the name that each agent gives it."""
    return _hash(skill.description, skill.when_to_use)


def text_hash(skill: Skill, library: Library) -> str:
    return _hash(skill.description, skill.when_to_use, body_of(skill, library))


def body_of(skill: Skill, library: Library) -> str:
    try:
        return library.body(skill)
    except SkillSurfaceError:  # deleted a moment ago
        return ""


def _hash(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode("utf-8", "replace")).hexdigest()[:16]


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _texts(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise TypeError
    return tuple(filter(str.strip, value))  # which raises TypeError for anything but text
