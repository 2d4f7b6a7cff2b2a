"""`explain`."""

from typing import Annotated

from typer import Argument, Option

from skillsurface.audit import explain as audit
from skillsurface.cli import options
from skillsurface.cli.output import print_json, print_table
from skillsurface.library import one_line, open_library
from skillsurface.router import Router
from skillsurface.settings import load_settings

_WORDS_SHOWN = 5
_SIGNALS_SHOWN = 2


def explain(
    task: Annotated[str, Argument(metavar="TASK", help=options.TASK_HELP)],
    skill: Annotated[
        str, Option("--skill", metavar="ID", help="The skill that you expected: its id, folder or path.")
    ],
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    mode: options.Mode = None,
    budget: options.Budget = None,
    examples: options.Examples = None,
    encoder: options.Encoder = None,
    counter: options.Counter = None,
    for_model: options.ForModel = None,
    as_json: options.Json = False,
) -> None:
    """Say why a skill does or does not fire on a task."""
    settings = load_settings(
        skills=skills,
        demo=demo,
        skills_of=skills_of,
        mode=mode,
        budget=budget,
        examples=examples,
        encoder=encoder,
        counter=counter,
    )
    answer = audit.explain(
        Router(open_library(settings), settings, feedback=True),
        options.task_text(task),
        skill,
        for_model=for_model,
    )
    if as_json:
        print_json(answer.to_json())
        return
    print(one_line(f"{answer.stage.replace('-', ' ').capitalize()}: {answer.message}"))
    if answer.score:
        print()
        rows = map(_row, (*answer.rivals, answer.score))
        print_table(("Rank", "Skill", "Score", "Largest signals", "Words shared with the task"), rows)
    for label, text in (("Fix", answer.fix), *(("Note", note) for note in answer.notes)):
        if text:
            print()
            print(one_line(f"{label}: {text}"))


def _row(found: audit.SkillScore) -> tuple[object, ...]:
    largest = sorted(found.signals.items(), key=lambda signal: -signal[1])[:_SIGNALS_SHOWN]
    signals = ", ".join(f"{name} {part:.2f}" for name, part in largest if round(part, 2))
    words = ", ".join(f"{word.word} ({'+'.join(word.fields)})" for word in found.words[:_WORDS_SHOWN])
    return found.rank or "-", found.id, f"{found.score:.2f}", signals, words or "none"
