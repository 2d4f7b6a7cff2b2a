"""The labelled tasks that a Router learns from: the examples file, and recorded feedback."""

import contextlib
import hashlib
import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from skillsurface.errors import SkillSurfaceError
from skillsurface.library import Library
from skillsurface.request import checked_task
from skillsurface.retrieval.ranking import Example, GeneratedExample
from skillsurface.settings import Settings
from skillsurface.tasks import marks, read_tasks, resolve_gold
from skillsurface.textfiles import replacing

_CACHED_FROM_BYTES = 200_000
_PARSED_FILE = "examples-v1.json"


def file_examples(settings: Settings, library: Library) -> list[Example]:
    """An unknown skill here is an error, since the user can mend the file."""
    if not settings.examples:
        return []
    path = Path(settings.examples)
    rows = _cached_rows(path, library, settings.library_cache / _PARSED_FILE)
    return [(GeneratedExample if written else Example)(prompt, tuple(gold)) for prompt, gold, written in rows]


def _cached_rows(path: Path, library: Library, cache: Path) -> list[tuple[str, tuple[str, ...], bool]]:
    """Checking each row of a large file takes longer than a route, so it is done once for the same names."""
    key = None
    with contextlib.suppress(OSError, ValueError, TypeError):
        if path.stat().st_size >= _CACHED_FROM_BYTES:
            names = ascii((path.name, [(skill.id, skill.qualified) for skill in library.skills])).encode()
            with path.open("rb") as file:
                key = hashlib.file_digest(file, lambda: hashlib.sha256(names)).hexdigest()
            cached_key, cached = json.loads(cache.read_bytes())
            if cached_key == key:
                return list(cached)
    tasks = resolve_gold(read_tasks(path), lambda name: library.get(name).id)
    rows = [
        (each.prompt, each.gold, each.is_model_written) for each in tasks if each.gold or each.needs_no_skill
    ]
    if key:
        with contextlib.suppress(OSError, SkillSurfaceError), replacing(cache, durable=False) as draft:
            draft.write(json.dumps([key, rows]).encode())
    return rows


def feedback_examples(settings: Settings, library: Library) -> list[Example]:
    return marks.as_examples(marks.read_marks(settings, library))


def current_examples(stored: Iterable[Example], library: Library) -> list[Example]:
    """Stored examples in today's ids. Those about skills that are gone wait, unused, for their return."""
    examples = []
    for example in stored:
        gold = tuple(skill.id for reference in example.gold if (skill := library.find_stored(reference)))
        if gold or not example.gold:
            examples.append(replace(example, gold=gold))
    return examples


def as_feedback(library: Library, task: str, skills: Iterable[str]) -> Example:
    """Feedback in the form that is stored: checked, and with qualified ids."""
    return Example(checked_task(task), tuple(dict.fromkeys(library.get(skill).qualified for skill in skills)))


def qualified_examples(settings: Settings, library: Library) -> list[Example]:
    """The examples file in the stored form, so that it outlasts changes to the library."""
    return [
        replace(each, gold=as_feedback(library, each.prompt, each.gold).gold)
        for each in file_examples(settings, library)
    ]


def record_feedback(settings: Settings, library: Library, task: str, skills: Iterable[str]) -> marks.Receipt:
    """On disk when it returns. No skills means that none fits."""
    return marks.record(settings, library, as_feedback(library, task, skills))
