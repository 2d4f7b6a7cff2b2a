"""`check`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from skillsurface.audit import check as audit
from skillsurface.audit import render
from skillsurface.audit.finding import Finding
from skillsurface.audit.gate import Baseline, without_personal_roots
from skillsurface.audit.host_lists import HostList
from skillsurface.audit.orphans import gold_id
from skillsurface.cli import options
from skillsurface.cli.hooked import is_usual, open_beside_hook
from skillsurface.cli.output import console, print_json, print_text, progress, tell, tell_skipped
from skillsurface.errors import InputError, NotFoundError, StoreError
from skillsurface.hook.status import HookStatus, hook_status, hooked_hosts
from skillsurface.hook.trim import is_trimmed
from skillsurface.hosts import Host, open_host
from skillsurface.library import Library, open_library
from skillsurface.models import connect
from skillsurface.retrieval.index import NO_ENCODER
from skillsurface.router import Router
from skillsurface.settings import Settings, load_settings
from skillsurface.tasks import Task, model_written_note, read_suite
from skillsurface.tasks.examples import file_examples
from skillsurface.tasks.marks import orphaned
from skillsurface.tasks.taught import unseen_by
from skillsurface.wording import counted

_PROMPT_SHOWN = 200


def check(
    suites: Annotated[
        list[Path] | None, Argument(metavar="SUITE", help="Labelled tasks, which sharpen the findings.")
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
        int | None,
        Option(
            metavar="TOKENS", min=1, help="The window by which agents cap their list, if not their default."
        ),
    ] = None,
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
    is_gate = strict or baseline or save_baseline  # which must answer alike on every machine
    if is_gate and not skills:
        settings = without_personal_roots(settings)
    saved = Baseline.read(baseline) if baseline else None
    if saved and saved.encoder == NO_ENCODER:
        settings = replace(settings, encoder=NO_ENCODER)
    library = open_library(settings) if is_gate else open_beside_hook(settings)
    if suites or not library.skills:
        tell_skipped(library)
    if strict and not (library.skills or library.diagnostics):
        raise InputError("There is no skill to check, and --strict must not pass on nothing. Give --skills.")
    tasks = _read_tasks(suites or [], library, saved)
    # Only the flag calls a model: one in the settings must not make a gate slow, costly or unrepeatable.
    planner = connect(model, settings.base_url) if model else None
    with progress("Indexing skills") as indexed:
        learned = unseen_by(tasks, file_examples(settings, library))
        router = Router(library, settings, examples=learned, progress=indexed)
        router.index(indexed)
    host = open_host(settings.skills_of, settings.folder) if settings.skills_of else None
    hook = hook_status(host, settings) if host and host.hooks_file else None
    local = [*_orphaned_feedback(settings, library), *_hook_findings(host, hook)]
    trimmed = bool(hook and hook.installed and hook.trimmed)
    hooked = hooked_hosts(settings) if is_usual(settings) and not is_gate else []
    shortened = [host.agent] if host and trimmed else [each.agent for each in hooked if is_trimmed(each)]
    with progress("Checking") as checked:
        config = audit.CheckConfig(tasks, saved, planner, context, strict, checked, local, shortened)
        report = audit.check(router, config)
    if save_baseline and report.passed:
        Baseline.of(router, report.results).write(save_baseline)
        tell(f"Saved the baseline of {counted(len(tasks), 'task')} to {save_baseline}.")
    if as_json:
        print_json(report.to_json() | {"hook": hook and hook.to_json()})
    else:
        lead = (
            [_list_line(report.hosts[0], trimmed), *([_hook_line(hook)] if hook else []), ""] if host else []
        )
        lines = render.annotations(report) if github else render.text_lines(report, console().width)
        print_text("\n".join([*lead, *lines]))
    tell(*filter(None, [model_written_note(tasks)]))
    if not report.passed:
        raise Exit(1)


def _list_line(found: HostList, trimmed: bool) -> str:
    if not found.entries:
        return f"{found.host}'s own list is off." if trimmed else f"{found.host} lists none of these skills."
    form = ", with no descriptions," if trimmed or not found.describes else ""
    overflow = ", and overflows" if found.overflows and not trimmed else ""
    cost = f"takes {found.tokens:,} tokens a request{overflow}"
    return f"{found.host}'s list of {counted(found.entries, 'skill')}{form} {cost}."


def _hook_line(hook: HookStatus) -> str:
    if not hook.installed:
        return "The hook is not installed."
    ran = f"last ran on {hook.last_run.time:%Y-%m-%d %H:%M}" if hook.last_run else "has no recorded run"
    return f"The hook is installed, and {ran}."


def _hook_findings(host: Host | None, hook: HookStatus | None) -> Iterator[Finding]:
    if host and hook and hook.problem and hook.fix:
        yield Finding(
            "warning", "hook", str(host.hooks_file), hook.problem, hook.fix, evidence=hook.to_json()
        )


def _orphaned_feedback(settings: Settings, library: Library) -> Iterator[Finding]:
    try:
        marks = orphaned(settings, library)
    except StoreError as error:
        tell(f"warning: Feedback was not checked. {error}")
        return
    for mark in marks:
        cause, _, fix = (mark.problem or "").partition(". ")
        evidence = {
            "tasks": [{"id": mark.id, "prompt": mark.prompt[:_PROMPT_SHOWN]}],
            "gold": list(mark.gold),
        }
        yield Finding(
            "warning", "orphaned-feedback", str(mark.path), f"{cause}.", fix, topic=mark.id, evidence=evidence
        )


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
