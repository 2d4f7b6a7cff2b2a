"""A suite from a library's eval files, from transcripts and from a model. Each row says where it is from."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from skillsurface.audit.usage import labelled_turns
from skillsurface.errors import InputError
from skillsurface.library import Library, Skill
from skillsurface.request import checked_task
from skillsurface.settings import Agent
from skillsurface.tasks import Task, read_tasks, resolve_gold
from skillsurface.tasks.evals import is_eval_file, merge_triggers
from skillsurface.tasks.files import SUFFIXES, task_files
from skillsurface.tasks.taught import Batch, bare_name, examples_in, wording

log = logging.getLogger(__name__)

EVAL_FILE, TRANSCRIPT, MODEL = "eval-file", "transcript", "model"
_LEAST_WORDS = 4
"""After `/skill`, fewer are arguments and not a request."""


def from_eval_files(library: Library) -> list[Task]:
    """A file that cannot be read costs only itself, since every harness has a shape of its own."""
    tasks: list[Task] = []
    for file, skill in _eval_files(library).items():
        try:
            found = resolve_gold(_about(skill, read_tasks(file), library), lambda name: library.get(name).id)
        except InputError as error:
            log.warning("%s The file was left out.", error)
            continue
        place = Path(os.path.relpath(file, os.path.dirname(skill.directory))).as_posix()
        tasks += [_labelled(task, EVAL_FILE, place) for task in found]
    return merge_triggers(tasks)


def from_transcripts(agent: Agent, library: Library) -> list[Task]:
    """What the user typed, with the skills then used. Turns whose label would be a guess are left out."""
    labels: dict[frozenset[str], list[Task]] = {}
    for turn, used in labelled_turns(agent, library):
        gold = tuple(dict.fromkeys(skill.id for skill in used if skill.routable))
        only_arguments = turn.by_user and len(turn.prompt.split()) < _LEAST_WORDS
        if (gold or not (used or turn.follows_use)) and not only_arguments:
            labels.setdefault(wording(turn.prompt), []).append(Task("", turn.prompt.strip(), gold))
    # "Yes" leads to a skill one day and to none the next.
    steady = (tasks for tasks in labels.values() if len({bool(task.gold) for task in tasks}) == 1)
    return [_labelled(task, TRANSCRIPT, agent) for tasks in steady for task in tasks]


def from_model(batches: Sequence[Batch], model: str, library: Library) -> list[Task]:
    return [
        _labelled(Task("", each.prompt, each.gold), MODEL, model) for each in examples_in(batches, library)
    ]


def assemble(tasks: Iterable[Task]) -> list[Task]:
    """Each message once, with an id. The first source to have it labels it, with all the skills it names."""
    distinct: dict[frozenset[str], Task] = {}
    for task in filter(_can_be_routed, tasks):
        first = distinct.setdefault(key := wording(task.prompt), task)
        if first.extra["labelled_by"] == task.extra["labelled_by"]:
            gold = tuple(dict.fromkeys(first.gold + task.gold))
            distinct[key] = replace(first, gold=gold, avoid=tuple(s for s in first.avoid if s not in gold))
    numbers: Counter[str] = Counter()
    suite = []
    for task in distinct.values():
        numbers[origin := task.extra["labelled_by"]] += 1
        suite.append(replace(task, id=f"{origin}-{numbers[origin]}"))
    return suite


def _labelled(task: Task, origin: str, place: str) -> Task:
    """A row that says a model wrote it goes on saying so."""
    return replace(task, extra={"labelled_by": MODEL if task.is_model_written else origin, "from": place})


def _can_be_routed(task: Task) -> bool:
    try:
        return bool(checked_task(task.prompt))
    except InputError:
        return False


def _eval_files(library: Library) -> dict[Path, Skill]:
    """Each with its skill: the innermost, where one lies in another's folder."""
    owners: dict[Path, Skill] = {}
    for skill in sorted(library.skills, key=lambda skill: skill.directory):
        if skill.routable and not skill.is_command:
            owners |= dict.fromkeys(_files_of(Path(skill.directory)), skill)
    return owners


def _files_of(folder: Path) -> Iterator[Path]:
    """In a skill's folder, in waza's `evals/NAME` beside it or its root, or in skill-creator's workspace."""
    shared = [parent / "evals" for parent in folder.parents[:2]]
    for place in (
        folder,
        *(each / folder.name for each in shared),
        folder.with_name(f"{folder.name}-workspace"),
    ):
        for file in task_files(place):
            if len(file.relative_to(place).parts) <= 2 and is_eval_file(file):
                yield file
    named = (each / f"{folder.name}{suffix}" for each in shared if each.is_dir() for suffix in SUFFIXES)
    yield from filter(Path.is_file, named)


def _about(skill: Skill, tasks: Iterable[Task], library: Library) -> Iterator[Task]:
    """A file knows its skill by a plain name, which here may be outdated, shared, or behind a plugin's."""
    for task in tasks:
        outdated = [name for name in task.tested[:1] if not library.candidates(name)]
        own = {os.path.basename(skill.directory), bare_name(skill), *outdated}
        gold, avoid = (tuple(skill.id if n in own else n for n in names) for names in (task.gold, task.avoid))
        yield replace(task, gold=gold, avoid=avoid, tested=())
