"""`decisions`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from skillsurface.cli import options
from skillsurface.cli.output import print_json, print_table, print_text, tell
from skillsurface.errors import InputError
from skillsurface.library import Library, open_library
from skillsurface.live import open_live
from skillsurface.settings import Settings
from skillsurface.tasks.examples import feedback_examples

if TYPE_CHECKING:
    from skillsurface.tasks.decisions import Summary

_MAX_ROWS = 40


def decisions(
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Write the tasks to a new suite: .jsonl, .yaml or .csv.")
    ] = None,
    store: options.Store = None,
    catalogue: options.Catalogue = None,
    as_json: options.Json = False,
) -> None:
    """Show which skills fire and which never do, from the log of `serve --log-decisions`."""
    from skillsurface.tasks import write_tasks
    from skillsurface.tasks.decisions import DecisionLog, as_suite, summarise

    if export and export.exists():
        raise InputError(f"{export} exists, and may hold corrected labels. Name a new file.")
    settings = options.folders_or_store(skills, demo, skills_of=skills_of, store=store, catalogue=catalogue)
    library, log = _library(settings), DecisionLog.open(settings)
    if export:
        tasks = as_suite(
            log.history(library), library, () if settings.store else feedback_examples(settings, library)
        )
        if not tasks:
            raise InputError(f"{log.path} holds no tasks. Run `skillsurface serve --log-decisions` first.")
        write_tasks(export, tasks)
        unchecked = sum(task.extra["labelled_by"] == "router" for task in tasks)
        tell(
            f"Wrote {len(tasks):,} tasks to {export}. Check the {unchecked:,} labelled by the router itself."
        )
    summary = summarise(log.history(library), library)
    if as_json:
        print_json(summary.to_json() | {"path": str(log.path)})
    elif not export:
        _print_summary(summary)


def _library(settings: Settings) -> Library:
    if not settings.store:
        return open_library(settings)
    with contextlib.closing(open_live(settings)) as live:
        live.start()
        return live.router.library


def _print_summary(summary: "Summary") -> None:
    if not summary.decisions:
        print("No decisions are logged for this library. Run `skillsurface serve --log-decisions`.")
        return
    print(f"{summary.decisions:,} tasks since {summary.since}; no skill fitted {summary.abstained:,}.\n")
    rows = [(f.id, f"{f.selected:,}", f"{f.first:,}", f.last_time) for f in summary.fired[:_MAX_ROWS]]
    if rows:
        print_table(("Skill", "Selected", "First pick", "Last selected"), rows)
    never = summary.never_fired
    print_text(f"\nNever fired ({len(never):,}): {', '.join(never[:_MAX_ROWS])}" if never else "\nAll fired.")
    if max(len(summary.fired), len(never)) > _MAX_ROWS:
        print(f"Each list stops at {_MAX_ROWS}; --json has them all.")
