"""`feedback`."""

from typing import Annotated

from typer import Argument, Option

from skillsurface.cli import options
from skillsurface.cli.output import print_json
from skillsurface.errors import InputError
from skillsurface.library import open_library
from skillsurface.tasks.examples import FEEDBACK_FILE, record_feedback


def feedback(
    task: Annotated[str, Argument(metavar="TASK", help=options.TASK_HELP)],
    skill: Annotated[
        list[str] | None, Option(metavar="ID", help="The right skill. Repeat it if several would do.")
    ] = None,
    none: Annotated[bool, Option("--none", help="No skill fits this task.")] = False,
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    store: options.Store = None,
    catalogue: options.Catalogue = None,
    as_json: options.Json = False,
) -> None:
    """Say which skill was right for a task. Routing learns from it at once."""
    if bool(skill) == none:
        raise InputError("Give either --skill ID, or --none if no skill fits.")
    settings = options.folders_or_store(skills, demo, skills_of=skills_of, store=store, catalogue=catalogue)
    text, gold = options.task_text(task), skill or ()
    if settings.store:
        from skillsurface.live.replica import send_feedback

        example, key, place = send_feedback(settings, text, gold), "catalogue", settings.catalogue
    else:
        example = record_feedback(settings, open_library(settings), text, gold)
        key, place = "path", str(settings.library_data / FEEDBACK_FILE)
    if as_json:
        print_json({"prompt": example.prompt, "gold": list(example.gold), key: place})
    else:
        where = f"the catalogue {place!r}" if settings.store else place
        print(f"Recorded {', '.join(gold) or 'no skill'} in {where}")
