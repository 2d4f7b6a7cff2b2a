"""`feedback`."""

from collections.abc import Sequence
from typing import Annotated, Any

from typer import Argument, Option

from skillsurface.cli import options
from skillsurface.cli.hooked import open_beside_hook
from skillsurface.cli.output import print_json, print_table, print_text, tell
from skillsurface.errors import InputError
from skillsurface.library.skill import one_line
from skillsurface.settings import Settings
from skillsurface.tasks import marks
from skillsurface.tasks.examples import record_feedback
from skillsurface.tasks.marks import Mark

_MAX_PROBLEMS = 10
_MAX_TASK_SHOWN = 80


def feedback(
    task: Annotated[str | None, Argument(metavar="TASK", help=options.TASK_HELP)] = None,
    skill: Annotated[
        list[str] | None, Option(metavar="ID", help="The right skill. Repeat it if several would do.")
    ] = None,
    none: Annotated[bool, Option("--none", help="No skill fits this task.")] = False,
    listing: Annotated[bool, Option("--list", help="List the feedback on this library.")] = False,
    remove: Annotated[
        str | None, Option(metavar="MARK", help="Take feedback back, by its id or its task.")
    ] = None,
    adopt: Annotated[
        str | None, Option(metavar="MARK", help="Use unplaced feedback, and all given with it, here.")
    ] = None,
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    store: options.Store = None,
    catalogue: options.Catalogue = None,
    as_json: options.Json = False,
) -> None:
    """Say which skill was right for a task. Routing learns from it at once."""
    marking = task is not None or bool(skill) or none
    if marking + listing + (remove is not None) + (adopt is not None) != 1:
        raise InputError("Give one of: a task with --skill ID or --none, --list, --remove or --adopt.")
    if marking and (task is None or bool(skill) == none):
        raise InputError("Give a task, and either --skill ID, or --none if no skill fits.")
    settings = options.folders_or_store(skills, demo, skills_of=skills_of, store=store, catalogue=catalogue)
    if task is not None:
        _record(settings, options.task_text(task), skill or (), as_json)
    elif remove is not None:
        _remove(settings, remove, as_json)
    elif adopt is None:
        _list(_marks(settings), as_json)
    elif settings.store:
        raise InputError("--adopt is for skill folders. A catalogue's feedback is never unplaced.")
    else:
        _list(marks.adopt(settings, open_beside_hook(settings), adopt), as_json)


def _record(settings: Settings, task: str, skills: Sequence[str], as_json: bool) -> None:
    place: dict[str, Any]
    if settings.store:
        from skillsurface.store.feedback import opened

        with opened(settings) as (log, connection, library):
            receipt = log.record(connection, library, task, skills)
        place, where = {"catalogue": settings.catalogue}, f"the catalogue {settings.catalogue!r}"
    else:
        receipt = record_feedback(settings, open_beside_hook(settings), task, skills)
        place, where = {"path": str(receipt.mark.path)}, str(receipt.mark.path)
    if as_json:
        print_json(receipt.to_json() | place)
    else:
        print_text(f"Recorded {_said(receipt.mark)} in {where}")
        tell(*receipt.notes)


def _remove(settings: Settings, reference: str, as_json: bool) -> None:
    if settings.store:
        from skillsurface.store.feedback import opened

        with opened(settings) as (log, connection, library):
            mark = log.withdraw(connection, library, reference)
    else:
        mark = marks.withdraw(settings, open_beside_hook(settings), reference)
    if as_json:
        print_json(mark.to_json())
    else:
        print_text(f"Took back {_said(mark)} for: {one_line(mark.prompt)[:_MAX_TASK_SHOWN]}")


def _said(mark: Mark) -> str:
    """After a verb, a bare "no skill" would read as if nothing had been done."""
    return mark.label if mark.gold else '"no skill fits"'


def _marks(settings: Settings) -> list[Mark]:
    if not settings.store:
        return marks.read_marks(settings, open_beside_hook(settings))
    from skillsurface.store.feedback import opened

    with opened(settings) as (log, connection, library):
        return log.marks(connection, library)


def _list(found: Sequence[Mark], as_json: bool) -> None:
    newest = found[::-1]
    if as_json:
        print_json({"feedback": [mark.to_json() for mark in newest]})
    elif not found:
        print("This library has no feedback. Give some with `skillsurface feedback TASK --skill ID`.")
    else:
        rows = ((mark.id, mark.time[:10], mark.label, mark.state, mark.prompt[:500]) for mark in newest)
        print_table(("Mark", "Given", "Skill", "State", "Task"), rows, clip_last=True)
        tell(*list(dict.fromkeys(mark.problem for mark in newest if mark.problem))[:_MAX_PROBLEMS])
