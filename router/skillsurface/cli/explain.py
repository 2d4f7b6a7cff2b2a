"""`explain`."""

import shlex
from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from skillsurface.audit import explain as audit
from skillsurface.cli import options
from skillsurface.cli.hooked import open_beside_hook, project_only_keys
from skillsurface.cli.output import print_json, print_table
from skillsurface.hook.advice import advise
from skillsurface.hook.conversations import Ledger
from skillsurface.hook.native import NativeSkills
from skillsurface.hook.status import hooked_hosts
from skillsurface.library import one_line
from skillsurface.router import Router
from skillsurface.settings import load_settings

_WORDS_SHOWN = 5
_SIGNALS_SHOWN = 2


def explain(
    task: Annotated[str, Argument(metavar="TASK", help=options.TASK_HELP)],
    skill: Annotated[
        str | None,
        Option("--skill", metavar="ID", help="The skill that you expected: its id, folder or path."),
    ] = None,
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
    """Say why each pick fires on a task, or why one skill does not."""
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
    router, text = Router(open_beside_hook(settings), settings, feedback=True), options.task_text(task)
    by_hook = None if mode or budget else _given_by_hook(router, text, for_model)
    answer = audit.explain(router, text, skill, for_model=for_model, by_hook=by_hook)
    if as_json:
        print_json(answer.to_json())
    elif isinstance(answer, audit.Overview):
        scores = [pick.score for pick in answer.picks if pick.score] or answer.closest
        _print([answer.message, *map(_headline, answer.picks)], scores, None, answer.notes)
    else:
        scores = [*answer.rivals, answer.score] if answer.score else []
        library = [word for root in skills or () for word in ("--skills", str(root))]
        library += ["--skills-of", skills_of] if skills_of else ["--demo"] * demo
        _print([_headline(answer)], scores, _with_commands(answer, library), answer.notes)


def _given_by_hook(router: Router, task: str, for_model: str | None) -> Sequence[str] | None:
    """None unless the library is that of an agent with the hook, and the project's file changes nothing."""
    settings = router.settings
    for host in hooked_hosts(settings) if settings.skills_of else ():
        if host.agent == settings.skills_of and not project_only_keys(settings):
            ledger, native = Ledger(settings.cache, None), NativeSkills(host, router.library, settings)
            return advise(router, task, ledger, native=native, for_model=for_model).given
    return None


def _headline(answer: audit.Explanation) -> str:
    return f"{(answer.cause or answer.stage).replace('-', ' ').capitalize()}: {answer.message}"


def _with_commands(answer: audit.Explanation, library: Sequence[str]) -> str | None:
    """The advice is the same at every door. Only here is a mark made by a command, on the same `library`."""
    if not answer.fix or answer.score is None or answer.stage == "out-of-budget":
        return answer.fix
    if answer.cause == "feedback":
        return f"{answer.fix} See `skillsurface feedback {shlex.join(['--list', *library])}`."
    if "mark it right" in answer.fix.lower():
        flags = shlex.join(["--skill", answer.skill, *library])
        return f"{answer.fix} To mark it, run `skillsurface feedback TASK {flags}`."
    return answer.fix


def _print(
    messages: Sequence[str], scores: Sequence[audit.SkillScore], fix: str | None, notes: Sequence[str]
) -> None:
    print("\n\n".join(map(one_line, messages)))
    if scores:
        print()
        headings = ("Rank", "Skill", "Confidence", "Score", "Largest signals", "Words shared with the task")
        print_table(headings, map(_row, scores))
    for label, text in (("Fix", fix), *(("Note", note) for note in notes)):
        if text:
            print()
            print(one_line(f"{label}: {text}"))


def _row(found: audit.SkillScore) -> tuple[object, ...]:
    parts = [(name, part) for name, part in found.signals.items() if name != "confidence"]
    largest = sorted(parts, key=lambda signal: -signal[1])[:_SIGNALS_SHOWN]
    signals = ", ".join(f"{name} {part:.2f}" for name, part in largest if round(part, 2))
    words = ", ".join(f"{word.word} ({'+'.join(word.fields)})" for word in found.words[:_WORDS_SHOWN])
    return (
        found.rank or "-",
        found.id,
        f"{found.confidence:.2f}",
        f"{found.score:.2f}",
        signals,
        words or "none",
    )
