"""`evolve` and `transfer`."""

from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from skillsurface.cli import options
from skillsurface.cli.hooked import open_beside_hook
from skillsurface.cli.output import INTERRUPTED, print_json, print_table, progress, tell, tell_skipped
from skillsurface.errors import ProviderError
from skillsurface.evolve.commands import DEFAULT_TIMEOUT
from skillsurface.evolve.executors import RouterExecutor
from skillsurface.evolve.loop import DEFAULT_ROUNDS
from skillsurface.evolve.results import BeforeAfter, EvolveSummary, conclude
from skillsurface.evolve.setup import Commands, EvolveConfig, open_evolution
from skillsurface.evolve.transfer import transfer as run_transfer
from skillsurface.evolve.workspace import Workspace
from skillsurface.progress import Progress
from skillsurface.settings import load_settings

_RESUME = "Finished work is kept; repeat the command to go on."
_ROLE_HELP = "The {}'s model, or `rules` for routing without one. By default, --model."

_Agent = Annotated[
    str | None,
    Option(
        metavar="COMMAND", help="Your agent as executor: it reads a prompt on stdin and prints its answer."
    ),
]
_AllowAgent = Annotated[
    bool, Option("--allow-agent", help="Let --agent act on instructions that a model wrote.")
]
_Checker = Annotated[
    str | None,
    Option(
        metavar="COMMAND",
        help="Judges an answer: it reads JSON on stdin, and exits 0 for right, 1 for wrong.",
    ),
]
_Timeout = Annotated[float, Option(metavar="SECONDS", min=0.1, help="For each run of --agent or --checker.")]


def evolve(
    suite: Annotated[
        Path, Argument(metavar="SUITE", help="Labelled tasks, as `tasks --out` writes, to train and test on.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The workspace. A run that is there is resumed.")],
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    rounds: Annotated[
        int, Option(metavar="N", min=0, help="Rounds in all, earlier ones included.")
    ] = DEFAULT_ROUNDS,
    objective: Annotated[
        str | None, Option(metavar="GOAL", help="routing or outcome. Outcome if every task has an answer.")
    ] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    maintainer: Annotated[
        str | None, Option(metavar="PROVIDER:NAME", help=_ROLE_HELP.format("maintainer"))
    ] = None,
    proposer: Annotated[
        str | None, Option(metavar="PROVIDER:NAME", help=_ROLE_HELP.format("proposer"))
    ] = None,
    optimiser_url: Annotated[
        str | None, Option(metavar="URL", help="The server of --maintainer and --proposer.")
    ] = None,
    agent: _Agent = None,
    allow_agent: _AllowAgent = False,
    checker: _Checker = None,
    timeout: _Timeout = DEFAULT_TIMEOUT,
    imports: Annotated[
        list[Path] | None,
        Option(
            "--import",
            metavar="PATH",
            help="A decision log or an ablation's folder, as raw traces; repeat it.",
        ),
    ] = None,
    no_wiki: Annotated[bool, Option("--no-wiki", help="Propose from each round's traces alone.")] = False,
    max_tokens: Annotated[
        int | None,
        Option(
            metavar="N", min=1, help="The longest reply of the maintainer or proposer; 4,096 if not given."
        ),
    ] = None,
    mode: options.Mode = None,
    budget: options.Budget = None,
    encoder: options.Encoder = None,
    as_json: options.Json = False,
) -> None:
    """Improve a copy of the skills from their traces, keeping only changes that pass a validation gate."""
    settings = load_settings(
        skills=skills,
        demo=demo,
        skills_of=skills_of,
        model=model,
        base_url=base_url,
        mode=mode,
        budget=budget,
        encoder=encoder,
    )
    library = open_beside_hook(settings)
    tell_skipped(library)
    commands = Commands(agent, allow_agent, checker, timeout)
    config = EvolveConfig(
        suite,
        objective,
        maintainer,
        proposer,
        optimiser_url,
        not no_wiki,
        imports or (),
        commands,
        max_tokens,
    )
    try:
        with open_evolution(settings, library, config, out, _watch) as run:
            if run.ledger.done:
                tell(f"Resuming after round {len(run.ledger.done)}.")
            if run.manifest.executor == RouterExecutor.name:
                tell("A round's score is the right skill's mean share of the ranking, on validation tasks.")
            for entry in run.rounds(rounds):
                tell(entry.line)
            summary = conclude(run, settings)
    except ProviderError as error:
        raise ProviderError(f"{error} {_RESUME}") from error
    except KeyboardInterrupt:
        tell(f"Interrupted. {_RESUME}")
        raise Exit(INTERRUPTED) from None
    if as_json:
        print_json(summary.to_json())
    else:
        _print_summary(summary, out)


def transfer(
    workspace: Annotated[Path, Argument(metavar="DIR", help="The workspace of `evolve`.")],
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    skill: Annotated[
        list[str] | None,
        Option(metavar="ID", help="A skill to test; repeat it. By default, each evolved one."),
    ] = None,
    agent: _Agent = None,
    allow_agent: _AllowAgent = False,
    checker: _Checker = None,
    timeout: _Timeout = DEFAULT_TIMEOUT,
    as_json: options.Json = False,
) -> None:
    """Test evolved skills on another model. --for-model then withholds those that hurt it."""
    settings = load_settings(model=model, base_url=base_url)
    commands = Commands(agent, allow_agent, checker, timeout)
    results = list(run_transfer(settings, Workspace.at(workspace), commands, skill or (), _watch))
    if as_json:
        print_json({"skills": list(map(asdict, results))})
    else:
        print(f"On {results[0].model}:\n")
        rows = ((result.skill, *_cells(result.comparison), result.finding) for result in results)
        print_table(("Skill", "Tasks", "Without", "With", "Points", "95% interval", "Finding"), rows)
    if any(result.finding == "hurts" for result in results):
        raise Exit(1)


def _watch() -> AbstractContextManager[Progress]:
    return progress("Running tasks")


def _print_summary(summary: EvolveSummary, out: Path) -> None:
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(summary.verdicts.items()))
    stopped = " Every validation task is right." if summary.perfect else ""
    played = f"Rounds: {summary.rounds} ({verdicts})." if verdicts else "No rounds were played."
    print(f"Objective: {summary.objective}. Executor: {summary.executor}. {played}{stopped}\n")
    rows = [
        ("validation", *_cells(summary.validation), "chose the changes"),
        ("test", *_cells(summary.test), summary.test.difference.verdict),
    ]
    print_table(("Split", "Tasks", "Right before", "Right after", "Points", "95% interval", "Verdict"), rows)
    for note in summary.notes:
        print(f"\n{note}")
    if summary.spent:
        used = f"{summary.optimiser_tokens:,} tokens"
        print(f"\nThe maintainer and the proposer used {used}. All tokens, by role:")
    for row in summary.spent:
        price = "" if row["cost"] is None else f", ${row['cost']:.2f}"
        print(f"  {row['role']} ({row['model']}): {row['input']:,} in, {row['output']:,} out{price}")
    if summary.test.after < summary.test.before:
        tell("warning: The evolved skills got fewer test tasks right than the originals did.")
    if summary.evolved:
        tell(f"To review the changes, and write them to your skills: skillsurface apply {out}")


def _cells(comparison: BeforeAfter) -> tuple[object, ...]:
    gap = comparison.difference
    interval = f"{100 * gap.low:+.1f} to {100 * gap.high:+.1f}"
    return (
        gap.tasks,
        f"{comparison.before:.1%}",
        f"{comparison.after:.1%}",
        f"{100 * gap.mean:+.1f}",
        interval,
    )
