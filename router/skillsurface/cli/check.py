"""`check`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from skillsurface.audit import check as audit
from skillsurface.audit import render
from skillsurface.audit.costs import DEFAULT_CONTEXT
from skillsurface.audit.finding import counted
from skillsurface.audit.gate import Baseline, without_personal_roots
from skillsurface.audit.orphans import gold_id
from skillsurface.cli import options
from skillsurface.cli.output import console, print_json, print_text, progress, tell, tell_skipped
from skillsurface.errors import InputError, NotFoundError
from skillsurface.library import Library, open_library
from skillsurface.models import connect
from skillsurface.retrieval.index import NO_ENCODER
from skillsurface.router import Router
from skillsurface.settings import load_settings
from skillsurface.tasks import Task, read_suite


def check(
    suites: Annotated[
        list[Path] | None, Argument(metavar="[SUITE]...", help="Labelled tasks, which sharpen the findings.")
    ] = None,
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    baseline: Annotated[
        Path | None,
        Option(metavar="FILE", help="Exit 1 if a changed skill costs tasks that went right here."),
    ] = None,
    save_baseline: Annotated[
        Path | None, Option(metavar="FILE", help="Record where the suite's tasks go, unless the check fails.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Also exit 1 on any error or warning.")] = False,
    context: Annotated[
        int, Option(metavar="TOKENS", min=1, help="The context window by which hosts cap their list.")
    ] = DEFAULT_CONTEXT,
    mode: options.Mode = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    examples: options.Examples = None,
    encoder: options.Encoder = None,
    counter: options.Counter = None,
    as_json: options.Json = False,
    github: Annotated[bool, Option("--github", help="Print annotations for GitHub Actions.")] = False,
) -> None:
    """Find what keeps skills from firing, worst first. With --model, that model tries the remedies."""
    if (baseline or save_baseline) and not suites:
        raise InputError("A baseline needs labelled tasks: skillsurface check SUITE --baseline FILE")
    if as_json and github:
        raise InputError("Give either --json or --github, not both.")
    settings = load_settings(
        skills=skills,
        demo=demo,
        skills_of=skills_of,
        mode=mode,
        base_url=base_url,
        examples=examples,
        encoder=encoder,
        counter=counter,
    )
    if not skills and (strict or baseline or save_baseline):
        settings = without_personal_roots(settings)
    saved = Baseline.read(baseline) if baseline else None
    if saved and saved.encoder == NO_ENCODER:
        settings = replace(settings, encoder=NO_ENCODER)
    library = open_library(settings)
    if suites or not library.skills:
        tell_skipped(library)
    if strict and not (library.skills or library.diagnostics):
        raise InputError("There is no skill to check, and --strict must not pass on nothing. Give --skills.")
    tasks = _read_tasks(suites or [], library, saved)
    # Only the flag calls a model: one in the settings must not make a gate slow, costly or unrepeatable.
    planner = connect(model, settings.base_url) if model else None
    with progress("Indexing skills") as indexed:
        router = Router(library, settings, progress=indexed)
        router.index(indexed)
    with progress("Checking") as checked:
        report = audit.check(router, audit.CheckConfig(tasks, saved, planner, context, strict, checked))
    if save_baseline and report.passed:
        Baseline.of(router, report.results).write(save_baseline)
        tell(f"Saved the baseline of {counted(len(tasks), 'task')} to {save_baseline}.")
    if as_json:
        print_json(report.to_json())
    else:
        print_text(
            "\n".join(render.annotations(report) if github else render.text_lines(report, console().width))
        )
    if not report.passed:
        raise Exit(1)


def _read_tasks(suites: list[Path], library: Library, baseline: Baseline | None) -> list[Task]:
    try:
        return read_suite(suites, lambda name: gold_id(library, baseline, name))
    except NotFoundError:
        raise
    except InputError as error:
        for path in suites:
            if path.name == "SKILL.md" or any(path.glob("SKILL.md")) or any(path.glob("*/SKILL.md")):
                folder = path if path.is_dir() else path.parent
                raise InputError(f"{error} To check the skills there, give --skills {folder}.") from error
        raise
