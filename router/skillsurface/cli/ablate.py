"""`ablate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from skillsurface.ablation import terminal
from skillsurface.ablation.experiment import Experiment
from skillsurface.ablation.folder import REPORT, RunFolder
from skillsurface.ablation.outputs import write_outputs
from skillsurface.ablation.runner import Limits, finish, load_run
from skillsurface.ablation.setup import AblationConfig, demo_suites, open_experiment
from skillsurface.ablation.summary import outdated_note, preview, summarise
from skillsurface.audit.misroutes import winning_words
from skillsurface.cli import options
from skillsurface.cli.hooked import open_beside_hook
from skillsurface.cli.output import INTERRUPTED, console, print_json, progress, tell, tell_skipped
from skillsurface.errors import InputError, ProviderError
from skillsurface.hook.ablation import open_agent_experiment
from skillsurface.planner import DEFAULT_MAX_TURNS
from skillsurface.settings import load_settings, parse_mode


def ablate(
    suites: Annotated[
        list[Path] | None, Argument(metavar="SUITE", help="Labelled tasks. --demo brings its own.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where the results go. A run that is there is resumed.")
    ] = None,
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    mode: Annotated[
        list[str] | None,
        Option("--mode", metavar="MODE", help="A mode to run; repeat it. All six if not given."),
    ] = None,
    budget: Annotated[
        list[int] | None, Option(metavar="TOKENS", min=1, help="A budget to run each mode under; repeat it.")
    ] = None,
    size: Annotated[
        list[int] | None, Option(metavar="N", min=1, help="Run on a library of only N skills; repeat it.")
    ] = None,
    trials: Annotated[int, Option(metavar="N", min=1, max=1000, help="Runs of each task in each arm.")] = 1,
    model: options.Model = None,
    hook: Annotated[
        bool, Option("--hook", help="Compare --model agent:NAME alone, with the hook, and trimmed.")
    ] = False,
    base_url: options.BaseUrl = None,
    max_turns: Annotated[
        int, Option(metavar="N", min=1, help="Replies that the model gets for one task.")
    ] = DEFAULT_MAX_TURNS,
    concurrency: Annotated[int, Option(metavar="N", min=1, max=256, help="Cells to run at once.")] = 1,
    max_cost: Annotated[
        float | None,
        Option(metavar="DOLLARS", min=0, help="Stop before the runs in --out cost more than this."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Estimate tokens and cost, and run nothing.")] = False,
    examples: options.Examples = None,
    encoder: options.Encoder = None,
    counter: options.Counter = None,
    as_json: options.Json = False,
) -> None:
    """Measure what each exposure mode does to a planner. Without --model, a proxy stands in for one."""
    if not (suites or demo):
        raise InputError(
            "Give a suite of labelled tasks. Make one with `skillsurface tasks --out suite.jsonl`, "
            "or try: skillsurface ablate --demo --out ablation"
        )
    if out is None and not dry_run:
        raise InputError("Give --out DIR, a folder for the results.")
    modes = [parse_mode(word) for words in mode or () for word in words.split(",")]
    config = AblationConfig(suites or demo_suites(), modes, budget or (), size or (), trials, max_turns)
    settings = load_settings(
        skills=skills,
        demo=demo,
        skills_of=skills_of,
        model=model,
        base_url=base_url,
        examples=examples,
        encoder=encoder,
        counter=counter,
    )
    if base_url and not settings.model:
        raise InputError("--base-url needs a model to ask for: add --model openai:NAME or anthropic:NAME.")
    library = open_beside_hook(settings)
    tell_skipped(library)
    with progress("Embedding skills") as indexing:
        experiment = (open_agent_experiment if hook else open_experiment)(settings, library, config, indexing)
    if out is None or dry_run:
        _estimate(experiment, out, as_json)
    else:
        _run(experiment, out, Limits(concurrency, max_cost), as_json)


def _estimate(experiment: Experiment, out: Path | None, as_json: bool) -> None:
    outlook = preview(load_run(experiment, RunFolder(out, experiment) if out else None))
    if as_json:
        print_json(outlook.to_json())
    else:
        console().print(terminal.preview_view(outlook))


def _run(experiment: Experiment, out: Path, limits: Limits, as_json: bool) -> None:
    folder = RunFolder(out, experiment)
    with folder.held():
        run = load_run(experiment, folder)
        for routing in {cell.routing for cell in run.outdated.values()}:
            tell(
                f"warning: {outdated_note(run)} That version's reports are in {folder.keep_reports(routing)}."
            )
        if finished := experiment.size - len(run.pending()):
            tell(f"Resuming: {finished:,} of {experiment.size:,} cells are finished.")
        if not experiment.planner.is_proxy and (outlook := preview(run)).pending:
            tell(terminal.spending_line(outlook))
        with progress("Running cells") as report:
            finish(run, folder, limits, report)
        summary = summarise(run, winning_words)
        write_outputs(out, run, summary)
    if as_json:
        print_json(summary.to_json())
    elif summary.has_scores or not run.stop:
        console().print(terminal.summary_view(summary))
    tell(f"Report: {out / REPORT}")
    if run.stop:
        message = f"{run.stop.message} Finished cells are kept; repeat the command to go on."
        if run.stop.cause == "provider":
            raise ProviderError(message)
        tell(message)
        raise Exit(INTERRUPTED if run.stop.cause == "interrupt" else 1)
    if summary.cells and not summary.has_scores:
        raise Exit(1)
