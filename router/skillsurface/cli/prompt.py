"""`prompt`."""

from collections.abc import Mapping
from typing import Annotated, Any, get_args

from typer import Argument, Option

from skillsurface.cli import options
from skillsurface.cli.hooked import open_beside_hook
from skillsurface.cli.output import print_json, print_table, print_text, tell, tell_skipped
from skillsurface.errors import InputError
from skillsurface.exposure import Prompt
from skillsurface.exposure.prompt import Surface
from skillsurface.router import Router
from skillsurface.settings import MODES, load_settings

_MAX_COMPARED = 40
_REQUEST_PARTS = {
    "anthropic": Prompt.for_anthropic,
    "openai": Prompt.for_openai,
    "openai-responses": Prompt.for_openai_responses,
}


def prompt(
    task: Annotated[str | None, Argument(metavar="TASK", help=options.TASK_HELP)] = None,
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    mode: options.Mode = None,
    budget: options.Budget = None,
    loaded: Annotated[
        list[str] | None, Option(metavar="ID", help="A skill that the conversation has already. Repeat it.")
    ] = None,
    compare: Annotated[bool, Option("--compare", help="Print what each mode costs, not the prompt.")] = False,
    request: Annotated[
        str | None,
        Option(metavar="API", help="Print request parts as JSON: anthropic, openai or openai-responses."),
    ] = None,
    format: Annotated[
        str | None, Option(metavar="NAME", help="markdown (the default), or xml for <available_skills>.")
    ] = None,
    load_with: Annotated[
        str | None,
        Option(metavar="HOW", help="How the model loads a skill: command (the default), tool or path."),
    ] = None,
    counter: options.Counter = None,
    base_url: options.BaseUrl = None,
    examples: options.Examples = None,
    encoder: options.Encoder = None,
    for_model: options.ForModel = None,
    as_json: options.Json = False,
) -> None:
    """Build the skills part of a prompt, inside a token budget. With no task, only its system part."""
    if request not in (None, *_REQUEST_PARTS):
        raise InputError(f"--request takes anthropic, openai or openai-responses, not {request!r}.")
    text = None if task is None else options.task_text(task)
    rendering: dict[str, Any] = {"mode": mode, "budget": budget, "format": format, "load_with": load_with}
    rendering |= {"counter": counter, "base_url": base_url}
    settings = load_settings(
        skills=skills, demo=demo, skills_of=skills_of, examples=examples, encoder=encoder, **rendering
    )
    router = Router(open_beside_hook(settings), settings, feedback=True)
    tell_skipped(router.library)
    if not compare:
        _print_prompt(router.prompt(text, loaded=loaded or (), for_model=for_model), request, as_json)
        return
    message = router.read(text, for_model=for_model, optional=True)
    ranking = router.search(message)[1] if message.task else None
    prompts: dict[str, Prompt] = {
        name: router.render(message, ranking, mode=name, loaded=loaded or ()) for name in MODES
    }
    if as_json:
        print_json({"modes": {name: built.to_json() for name, built in prompts.items()}})
    else:
        _print_costs(prompts)


def _print_prompt(built: Prompt, request: str | None, as_json: bool) -> None:
    tell(*(f"note: {note}" for note in built.notes))
    if as_json and not request:
        print_json(built.to_json())
        return
    if request:
        print_json(_REQUEST_PARTS[request](built))
    else:
        print_text("\n\n".join(filter(None, (built.system, built.turn))))
    tokens = built.tokens
    margin = f"; allow {tokens.claude:,} on Claude" if request == "anthropic" else ""
    tell(f"{built.mode}: {tokens.system:,} system + {tokens.turn:,} turn tokens ({tokens.counter}){margin}")


def _print_costs(prompts: Mapping[str, Prompt]) -> None:
    def totals(name: str, built: Prompt) -> list[object]:
        surfaces, tokens = [shown.surface for shown in built.skills], built.tokens
        costs = (tokens.overhead, tokens.system, tokens.turn, tokens.total)
        counts = (*map(surfaces.count, get_args(Surface)), *costs)
        label = name if built.mode == name else f"{name} (over budget: {built.mode})"
        label = f"auto (as {built.system_mode})" if name == "auto" else label
        return [label, *(f"{count:,}" for count in counts)]

    columns = ("Mode", "Inline", "Listed", "Named", "Overhead", "System", "Turn", "Total")
    print_table(columns, (totals(name, built) for name, built in prompts.items()))
    costs = [{shown.id: shown.tokens for shown in built.skills} for built in prompts.values()]
    ids = sorted(set().union(*costs), key=lambda id_: (-max(cost.get(id_, 0) for cost in costs), id_))
    print()
    rows = (
        [id_, *(f"{cost[id_]:,}" if id_ in cost else "" for cost in costs)] for id_ in ids[:_MAX_COMPARED]
    )
    print_table(("Skill's marginal cost", *prompts), rows)
    rest = f" These are the {_MAX_COMPARED} costliest of {len(ids):,}." if len(ids) > _MAX_COMPARED else ""
    print(f"\nCounted by {prompts['auto'].tokens.counter}.{rest}")
