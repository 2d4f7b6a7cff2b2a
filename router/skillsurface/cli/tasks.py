"""`tasks`."""

import hashlib
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from skillsurface.cli import options, teach
from skillsurface.cli.output import print_json, print_table, tell
from skillsurface.errors import InputError
from skillsurface.hosts import HOSTS
from skillsurface.settings import Agent, Settings, load_settings
from skillsurface.tasks import Task, write_tasks
from skillsurface.tasks.rows import MAX_ROWS
from skillsurface.tasks.taught import read_batches
from skillsurface.teaching import suite
from skillsurface.teaching.prompts import SUITE
from skillsurface.teaching.writing import DEFAULT_MAX_CALLS, Cap


def tasks(
    out: Annotated[Path, Option(metavar="FILE", help="A new file: .jsonl, .json, .yaml or .csv.")],
    transcripts: Annotated[
        str | None,
        Option(metavar="AGENT", help="Add what you typed to this agent, and the skill that it used."),
    ] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    per_skill: teach.PerSkill = SUITE.per_skill,
    sample: Annotated[
        int | None, Option(metavar="N", min=1, help="Have the model write for only this many of the skills.")
    ] = None,
    max_calls: teach.MaxCalls = DEFAULT_MAX_CALLS,
    max_cost: teach.MaxCost = None,
    concurrency: teach.Concurrency = 1,
    dry_run: teach.DryRun = False,
    encoder: options.Encoder = None,
    as_json: options.Json = False,
) -> None:
    """Build a suite from the library's eval files, an agent's transcripts, and what --model writes."""
    _refuse_to_overwrite(out)
    _check_folder(out)
    if base_url and not model:
        raise InputError("--base-url needs a model to ask for: add --model openai:NAME or anthropic:NAME.")
    if sample and not model:
        raise InputError("--sample limits what a model writes: add --model, or leave it out.")
    settings = load_settings(
        skills=skills, demo=demo, skills_of=skills_of, model=model, base_url=base_url, encoder=encoder
    )
    library = teach.open_skills(settings)
    found = suite.from_eval_files(library)
    if transcripts:
        found += suite.from_transcripts(_agent(transcripts), library)
    draft, outlook = _draft_path(settings, out), None
    if model:  # only the flag, since a model in the settings must not make this command cost money
        style = replace(SUITE, per_skill=per_skill)
        orders, outlook = teach.prepare(settings, library, read_batches(draft), style, max_calls, sample)
        if not dry_run:
            tally = teach.write(settings, orders, Cap(max_calls, max_cost), draft, concurrency)
            teach.stop_if_unfinished(
                tally, f"{out} is not written until every call is made. For a smaller suite, add --sample N."
            )
        found += suite.from_model(read_batches(draft), model, library)
    rows = suite.assemble(found)
    if not dry_run:
        _save(out, rows)
        draft.unlink(missing_ok=True)
    origins = Counter(task.extra["labelled_by"] for task in rows)
    if as_json:
        path = None if dry_run else str(out)
        print_json({"path": path, "tasks": len(rows), "labelled_by": origins, "estimate": outlook})
    elif rows:
        _print_summary(rows, list(origins))
        print(f"\n{'Would write' if dry_run else 'Wrote'} {len(rows):,} tasks to {out}")
    if origins[suite.TRANSCRIPT] and not dry_run:
        tell(f"note: {out} holds your own messages. Read it before you share it, or give it to a model.")


def _agent(name: str) -> Agent:
    for agent in HOSTS:
        if agent == name.strip().lower():
            return agent
    raise InputError(f"--transcripts takes one of {', '.join(HOSTS)}, not {name!r}.")


def _draft_path(settings: Settings, out: Path) -> Path:
    """Where the model's batches wait until the suite is whole, so that a stopped run can go on."""
    key = hashlib.sha256(os.fsencode(f"{out.absolute()}\0{settings.model}")).hexdigest()[:16]
    return settings.cache / "suites" / f"{key}.jsonl"


def _refuse_to_overwrite(out: Path) -> None:
    if out.exists() and (not out.is_file() or out.stat().st_size):
        raise InputError(f"{out} exists, and labels are never overwritten. Give --out a new file's name.")


def _check_folder(out: Path) -> None:
    """Before the model is paid, since its work is kept for this name only."""
    nearest = next(folder for folder in out.absolute().parents if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"Cannot write {out}: {nearest} is not a folder that you can write in.")


def _save(out: Path, rows: list[Task]) -> None:
    if not rows:
        raise InputError(
            "No tasks were found. Have a model write some with --model agent:claude, "
            "or take your own messages with --transcripts claude."
        )
    if len(rows) > MAX_ROWS:
        tell(f"warning: A suite may hold {MAX_ROWS:,} tasks, so split {out} before you use it.")
    _refuse_to_overwrite(out)  # again, as the model may have taken an hour
    write_tasks(out, rows)


def _print_summary(rows: list[Task], origins: list[str]) -> None:
    def line(origin: str) -> tuple[object, ...]:
        own = [task for task in rows if task.extra["labelled_by"] == origin]
        skills = {skill for task in own for skill in task.gold}
        return origin, f"{len(own):,}", f"{len(skills):,}", f"{sum(task.needs_no_skill for task in own):,}"

    print_table(("Labelled by", "Tasks", "Skills covered", "Need no skill"), map(line, origins))
