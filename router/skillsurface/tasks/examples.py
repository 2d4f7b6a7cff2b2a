"""The labelled tasks that a Router learns from: the examples file, and recorded feedback."""

from collections.abc import Iterable
from dataclasses import replace

from skillsurface.library import Library
from skillsurface.request import checked_task
from skillsurface.retrieval.ranking import Example, GeneratedExample
from skillsurface.settings import Settings
from skillsurface.tasks import marks, read_tasks, resolve_gold
from skillsurface.tasks.feedback import FEEDBACK_FILE as FEEDBACK_FILE


def file_examples(settings: Settings, library: Library) -> list[Example]:
    """An unknown skill here is an error, since the user can mend the file."""
    if not settings.examples:
        return []
    tasks = resolve_gold(read_tasks(settings.examples), lambda name: library.get(name).id)
    return [
        (GeneratedExample if task.is_model_written else Example)(task.prompt, task.gold)
        for task in tasks
        if task.gold or task.needs_no_skill
    ]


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
