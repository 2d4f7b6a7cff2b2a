"""The help of `hook`, which parses its own flags: loading Typer would slow every prompt."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from skillsurface.cli import options
from skillsurface.hook.client import DEFAULT_SECONDS, MAX_SECONDS, MIN_SECONDS, run_hook
from skillsurface.hook.flags import DEFAULT_IDLE_SECONDS

Bodies = Annotated[bool, Option("--bodies", help="Give a sure pick's instructions too, where they fit.")]
Timeout = Annotated[
    float,
    Option(
        "--timeout", metavar="SECONDS", min=MIN_SECONDS, max=MAX_SECONDS, help="Add nothing if it is late."
    ),
]
Idle = Annotated[
    float, Option("--idle", metavar="SECONDS", min=0, help="How long the resident process stays unused.")
]


def hook(
    skills: options.Skills = None,
    skills_of: options.SkillsOf = None,
    demo: options.Demo = False,
    project: Annotated[
        Path | None, Option(metavar="DIR", help="Use this folder's skillsurface.toml and default roots.")
    ] = None,
    bodies: Bodies = False,
    timeout: Timeout = DEFAULT_SECONDS,
    idle: Idle = DEFAULT_IDLE_SECONDS,
    stop: Annotated[bool, Option("--stop", help="End the resident process, until the next prompt.")] = False,
    examples: options.Examples = None,
    encoder: options.Encoder = None,
    for_model: options.ForModel = None,
) -> None:
    """Point a coding agent at the skills that fit each prompt. Set it up with install-hook.

    It reads the agent's event on stdin, takes no settings from the working folder, and always exits with 0.
    """
    run_hook(sys.argv[sys.argv.index("hook") + 1 :])
