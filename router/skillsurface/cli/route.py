"""`route`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skillsurface.cli import options
from skillsurface.cli.routing import route_batch, route_one
from skillsurface.errors import InputError
from skillsurface.router import DEFAULT_TOP
from skillsurface.settings import load_settings


def route(
    task: Annotated[str | None, Argument(metavar="TASK", help=options.TASK_HELP)] = None,
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    top: Annotated[int, Option(metavar="N", help="How many skills to rank.")] = DEFAULT_TOP,
    batch: Annotated[
        Path | None, Option(metavar="FILE", help="Route each task in a file, and print JSON Lines.")
    ] = None,
    examples: options.Examples = None,
    encoder: options.Encoder = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    for_model: options.ForModel = None,
    as_json: options.Json = False,
) -> None:
    """Select the skills for a task. With --model, that model makes the final choice."""
    if (task is None) == (batch is None):
        raise InputError('Give either a task, as in `skillsurface route "trim this video"`, or --batch FILE.')
    settings = load_settings(
        skills=skills,
        demo=demo,
        skills_of=skills_of,
        examples=examples,
        encoder=encoder,
        model=model,
        base_url=base_url,
    )
    if task is not None:
        route_one(settings, options.task_text(task), top, for_model, as_json)
    elif batch:
        route_batch(settings, batch, top, for_model)
