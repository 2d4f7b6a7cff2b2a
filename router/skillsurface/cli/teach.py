"""`teach`, and the paid part of `tasks`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from skillsurface.cli import options
from skillsurface.cli.hooked import open_beside_hook
from skillsurface.cli.output import print_json, progress, tell, tell_skipped
from skillsurface.errors import InputError, ProviderError
from skillsurface.library import Library
from skillsurface.models import ChatModel, Usage, connect, cost, prices_for
from skillsurface.retrieval.ranking import Example
from skillsurface.router import Router
from skillsurface.settings import Settings, load_settings
from skillsurface.tasks.taught import SKILL, Batch, bare_name, read_batches, taught_examples, taught_path
from skillsurface.teaching.orders import Order, orders_for
from skillsurface.teaching.prompts import TEACHING, Style
from skillsurface.teaching.writing import DEFAULT_MAX_CALLS, Cap, Tally, Writer, expected_usage
from skillsurface.wording import counted

PerSkill = Annotated[
    int, Option(metavar="N", min=1, max=50, help="Messages for the model to write for each skill.")
]
MaxCalls = Annotated[int, Option(metavar="N", min=1, help="Stop after this many calls to the model.")]
MaxCost = Annotated[float | None, Option(metavar="DOLLARS", min=0, help="Stop before this run costs more.")]
Concurrency = Annotated[int, Option(metavar="N", min=1, max=64, help="Calls to make at once.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what it would take, and write nothing.")]

_MOST_NAMING = 0.25


def teach(
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    per_skill: PerSkill = TEACHING.per_skill,
    redo: Annotated[bool, Option("--redo", help="Also write again what another model wrote.")] = False,
    max_calls: MaxCalls = DEFAULT_MAX_CALLS,
    max_cost: MaxCost = None,
    concurrency: Concurrency = 1,
    dry_run: DryRun = False,
    encoder: options.Encoder = None,
    as_json: options.Json = False,
) -> None:
    """Have a model write example messages for each skill. Routing then learns from them."""
    settings = load_settings(
        skills=skills, demo=demo, skills_of=skills_of, model=model, base_url=base_url, encoder=encoder
    )
    if not (name := settings.model):
        raise InputError("Name the model that writes, as in: skillsurface teach --model agent:claude")
    library, path = open_skills(settings), taught_path(settings)
    stored = [batch for batch in read_batches(path) if not redo or batch.model == name.strip()]
    orders, outlook = prepare(settings, library, stored, replace(TEACHING, per_skill=per_skill), max_calls)
    if dry_run:
        if as_json:
            print_json({"estimate": outlook})
        return
    tally = write(settings, orders, Cap(max_calls, max_cost), path, concurrency)
    examples = taught_examples(settings, library)
    known = len({skill for example in examples for skill in example.gold})
    unneeded = sum(not example.gold for example in examples)
    if as_json:
        counts = {"skills": known, "examples": len(examples), "no_skill": unneeded, "path": str(path)}
        run = {"calls": tally.calls, "lost": len(tally.failures), "stopped": tally.stopped}
        print_json(counts | run | _spending(settings, tally.usage) | {"estimate": outlook})
    elif examples:
        routable = sum(skill.routable for skill in library.skills)
        print(f"Taught {known:,} of {routable:,} skills.")
        print(f"{len(examples):,} model-written examples, of which {unneeded:,} need no skill, are in {path}")
    _warn_of_templates(examples, library)
    stop_if_unfinished(tally)


def _warn_of_templates(examples: Sequence[Example], library: Library) -> None:
    """A weak model fills each skill's name into "I need help with ...", and routing learns the filler."""
    names = {skill.id: bare_name(skill).casefold() for skill in library.skills}
    pairs = [(names[skill], example.prompt.casefold()) for example in examples for skill in example.gold]
    naming = sum("-" in name and name in prompt for name, prompt in pairs)  # "pdf" is a word like any other
    if naming > _MOST_NAMING * len(pairs):
        tell(
            f"warning: {naming:,} of {len(pairs):,} examples for skills spell out the skill's name, which "
            "can make routing worse. Teach again with --redo and a stronger model."
        )


def open_skills(settings: Settings) -> Library:
    library = open_beside_hook(settings)
    if not any(skill.routable for skill in library.skills):
        raise InputError(
            "There are no skills to route. Give --skills DIR or --skills-of AGENT, or try --demo."
        )
    tell_skipped(library)
    return library


def prepare(
    settings: Settings,
    library: Library,
    stored: Sequence[Batch],
    style: Style,
    max_calls: int,
    sample: int | None = None,
) -> tuple[list[Order], dict[str, Any]]:
    """The calls that are still to be made, and what they are likely to take, which the user is told."""
    with progress("Reading skills") as report:
        orders = orders_for(Router(library, settings, examples=(), progress=report), stored, style, sample)
        usage = expected_usage(orders)
    skills = sum(order.blank.kind == SKILL for order in orders)
    if orders:
        capped = f" This run stops after {max_calls:,} (--max-calls)." if len(orders) > max_calls else ""
        subject = counted(skills, "skill") if skills else "messages that need no skill"
        tell(
            f"To write: {subject}, in {counted(len(orders), 'call')} to {settings.model}. "
            f"About {_in_words(settings, usage)}.{capped}"
        )
    else:
        tell("Nothing to write: no skill has changed.")
    return orders, {"skills": skills, "calls": len(orders)} | _spending(settings, usage)


def write(settings: Settings, orders: Sequence[Order], cap: Cap, path: Path, concurrency: int) -> Tally:
    if not orders:
        return Tally()
    model: ChatModel = connect(settings.model or "", settings.base_url)
    writer = Writer(model, prices_for(model.name, settings.prices), cap, path)
    try:
        with progress("Writing") as report:
            tally = writer.write(orders, report, concurrency)
    except KeyboardInterrupt:
        tell("Interrupted. What was written is kept; repeat the command to go on.")
        raise
    if tally.usage != Usage():
        tell(f"Used {_in_words(settings, tally.usage)}.")
    if tally.failures and not tally.fatal:
        tell(
            f"warning: Lost {len(tally.failures):,} of {counted(tally.calls, 'call')}. "
            f"The first: {tally.failures[0]}"
        )
    return tally


def stop_if_unfinished(tally: Tally, *advice: str) -> None:
    if tally.failures and not (tally.messages or tally.stopped):
        raise ProviderError("The model wrote nothing that could be used. Repeat the command, or try another.")
    if tally.stopped:
        message = f"{tally.stopped} What was written is kept; repeat the command to go on."
        if tally.fatal:
            raise ProviderError(message)
        tell(message, *advice)
        raise Exit(1)


def _spending(settings: Settings, usage: Usage) -> dict[str, Any]:
    dollars = cost(usage, prices_for(settings.model or "", settings.prices))
    return {"input": usage.total_input, "output": usage.output, "cost": dollars}


def _in_words(settings: Settings, usage: Usage) -> str:
    dollars = _spending(settings, usage)["cost"]
    unpriced = (
        "on the agent's own plan"
        if (settings.model or "").startswith("agent:")
        else "cost unknown: it has no prices in the settings"
    )
    price = unpriced if dollars is None else f"${dollars:,.{2 if dollars >= 0.1 else 4}f}"
    return f"{usage.total_input:,} tokens in and {usage.output:,} out ({price})"
