"""Settings -> an Evolution that is ready to run, and the test of its skills on another model."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skillsurface.errors import InputError, SettingsError, did_you_mean
from skillsurface.evolve.applying import unknown_to
from skillsurface.evolve.bench import Bench, Watch
from skillsurface.evolve.commands import DEFAULT_TIMEOUT, Command
from skillsurface.evolve.executors import (
    AgentExecutor,
    Executor,
    ModelExecutor,
    PlannerExecutor,
    RouterExecutor,
)
from skillsurface.evolve.imports import read_traces
from skillsurface.evolve.judge import Judge, has_expectation
from skillsurface.evolve.ledger import Ledger
from skillsurface.evolve.loop import Evolution, Team
from skillsurface.evolve.model_roles import ModelMaintainer, ModelProposer
from skillsurface.evolve.raw import IMPORTED
from skillsurface.evolve.results import Comparison, Summary, compare, summarise, unevolved, without
from skillsurface.evolve.rules import RuleMaintainer, RuleProposer
from skillsurface.evolve.spending import Metered
from skillsurface.evolve.splits import Splits, split_tasks
from skillsurface.evolve.workspace import Manifest, Workspace, digest
from skillsurface.library import Library, Skill
from skillsurface.models import ChatModel, connect
from skillsurface.request import checked_task
from skillsurface.settings import Settings
from skillsurface.tasks import Task, read_suite, read_tasks, verdicts

log = logging.getLogger(__name__)

OBJECTIVES = ("routing", "outcome")
RULES = "rules"
"""In place of a role's model."""
_MAX_NAMED = 5


@dataclass(frozen=True)
class Commands:
    """The user's own programs. They come only from flags."""

    agent: str | None = None
    allow_agent: bool = False
    checker: str | None = None
    timeout: float = DEFAULT_TIMEOUT

    @property
    def checker_digest(self) -> str | None:
        return digest(self.checker) if self.checker else None

    def judge(self) -> Judge:
        return Judge(Command.parse("--checker", self.checker, self.timeout) if self.checker else None)


@dataclass(frozen=True)
class Design:
    """What to run. `settings.model` is the executor, and plays each role that has no model of its own."""

    suite: Path
    objective: str | None = None
    maintainer: str | None = None
    proposer: str | None = None
    optimiser_url: str | None = None
    wiki: bool = True
    imports: Sequence[Path] = ()
    commands: Commands = Commands()
    max_tokens: int | None = None
    """For one reply of the maintainer or proposer."""


@dataclass(frozen=True)
class Transfer:
    skill: str
    model: str
    finding: verdicts.Finding
    comparison: Comparison


@contextlib.contextmanager
def open_evolution(
    settings: Settings, library: Library, design: Design, out: Path, watch: Watch = iter
) -> Iterator[Evolution]:
    """Checks everything before it writes anything, then makes the workspace or resumes it."""
    workspace = Workspace.at(out)
    workspace.check_usable(settings.skills)
    objective, splits = _read_suite(design, library)
    executor = _executor(objective, settings, design.commands, workspace)
    maintainer, proposer = _role_models(objective, settings, design, workspace)
    imported = [trace for path in design.imports for trace in read_traces(path, library, splits.train)]
    roots = list(map(str, settings.skills))
    exposure = (settings.mode, settings.budget, settings.encoder)
    manifest = Manifest(
        objective, executor.name, design.wiki, splits.digest, roots, *exposure, design.commands.checker_digest
    )
    with workspace.held():
        if _has_begun(workspace):
            workspace.check_same(manifest)
            if unknown := unknown_to(workspace, library):
                log.warning(
                    "This run goes on with its own copy, which lacks your changes to %s. "
                    "Give another --out to start from them.",
                    ", ".join(skill.id for skill in unknown[:_MAX_NAMED])
                    + " and more" * (len(unknown) > _MAX_NAMED),
                )
        else:
            workspace.create(manifest, library, splits.validation + splits.test)
        team = Team(
            Bench(workspace, settings, executor, watch),
            ModelMaintainer(maintainer) if maintainer else RuleMaintainer(),
            ModelProposer(proposer) if proposer else RuleProposer(),
        )
        run = Evolution(workspace, splits, team)
        if skipped := len(imported) - len(run.raw.add(IMPORTED, imported)):
            log.warning("%d traces were not imported: they are here already, or are held-out tasks.", skipped)
        yield run


def conclude(run: Evolution, settings: Settings) -> Summary:
    """The result on the test tasks. Notes which model each evolved skill was validated on."""
    summary = summarise(run, settings.prices)
    for skill in _evolved(run.workspace, run.library):
        _record(run.workspace, settings, skill, summary.executor, "validated", summary.validation)
    return summary


def transfer(
    settings: Settings,
    workspace: Workspace,
    commands: Commands,
    names: Sequence[str] = (),
    watch: Watch = iter,
) -> Iterator[Transfer]:
    """Test skills, by default the evolved ones, on the held-out tasks with another executor.

    An outcome is compared with having no such skill, since withholding it is the remedy. Routing to a
    missing skill cannot succeed, so there the comparison is with the skill's first text.
    """
    manifest = workspace.manifest
    if not (settings.model or commands.agent):
        raise InputError("Give the model to test on: --model PROVIDER:NAME.")
    if manifest.checker != commands.checker_digest:
        raise InputError("Give the same --checker as the run had, or none if it had none.")
    settings = replace(settings, mode=manifest.mode, budget=manifest.budget, encoder=manifest.encoder)
    executor = _executor(manifest.objective, settings, commands, workspace, role="transfer")
    with workspace.held():
        Ledger(workspace).roll_back_unjudged()
        bench = Bench(workspace, settings, executor, watch)
        library, original = bench.load(workspace.skills), bench.load(workspace.original)
        tasks = read_tasks(workspace.held_out)
        if not (skills := list(map(library.get, names)) or _evolved(workspace, library)):
            raise InputError(f"No skill has evolved in {workspace.path}. Name one to test with --skill.")
        for skill in skills:
            outcome = manifest.objective == "outcome"
            baseline = without(library, skill) if outcome else unevolved(library, skill, original)
            comparison = compare(bench, baseline, library, tasks)
            findings: dict[str, verdicts.Finding] = {"better": "helps", "worse": "hurts"}
            finding = findings.get(comparison.difference.verdict, "unclear")
            if outcome:
                _record(workspace, settings, skill, executor.name, finding, comparison)
            yield Transfer(skill.id, executor.name, finding, comparison)


def _has_begun(workspace: Workspace) -> bool:
    """A run that got no result at all, as with a mistyped model, may start over with other settings."""
    results = ("raw/*.jsonl", "gate/results.jsonl", "rounds.jsonl")
    return workspace.exists and any(any(workspace.path.glob(pattern)) for pattern in results)


def _read_suite(design: Design, library: Library) -> tuple[str, Splits]:
    tasks = read_tasks(design.suite, labelled=False) if design.suite.name != "-" else []
    if not tasks:
        raise InputError(f"{design.suite} holds no tasks. Give a file of them.")
    labelled = _is_labelled(design.suite)
    expected = list(map(has_expectation, tasks))
    judged = design.commands.checker or design.commands.agent or (all if labelled else any)(expected)
    objective = design.objective or ("outcome" if judged else "routing")
    if objective not in OBJECTIVES:
        raise InputError(
            f"--objective is routing or outcome, not {objective!r}.{did_you_mean(objective, OBJECTIVES)}"
        )
    if objective == "routing" or labelled:
        tasks = read_suite([design.suite], lambda name: library.get(name).id)
    if objective == "outcome":
        design.commands.judge().check_tasks(tasks)
    _check_tasks(tasks)
    return objective, split_tasks(tasks)


def _is_labelled(suite: Path) -> bool:
    """Tasks that are judged by their outcome need not name a skill."""
    try:
        return bool(read_tasks(suite))
    except InputError:
        return False


def _check_tasks(tasks: Sequence[Task]) -> None:
    first: dict[str, Task] = {}
    for task in tasks:
        try:
            checked_task(task.prompt)
        except InputError as error:
            raise InputError(f"{task.source}: {error}") from error
        if first.setdefault(task.id, task) is not task:
            raise InputError(
                f"{task.source}: the id {task.id!r} is also at {first[task.id].source}; change one."
            )


def _executor(
    objective: str, settings: Settings, commands: Commands, workspace: Workspace, role: str = "executor"
) -> Executor:
    if objective == "routing" and (commands.agent or commands.checker):
        raise InputError("--agent and --checker judge outcomes, and this run's objective is routing.")
    if commands.agent:
        if not commands.allow_agent:
            raise SettingsError(
                "--agent would act on instructions that a model wrote, with all your rights. "
                "Run it in a sandbox, and add --allow-agent."
            )
        command = Command.parse("--agent", commands.agent, commands.timeout)
        name = f"agent:{Path(command.arguments[0]).stem}-{digest(commands.agent)[:6]}"
        return AgentExecutor(command, commands.judge(), name)
    if not settings.model:
        if objective == "outcome":
            raise InputError(
                "Outcomes need an executor: give --model or --agent. Or give --objective routing."
            )
        return RouterExecutor()
    model = Metered(connect(settings.model, settings.base_url), role, workspace.journal("usage"))
    return PlannerExecutor(model) if objective == "routing" else ModelExecutor(model, commands.judge())


def _role_models(
    objective: str, settings: Settings, design: Design, workspace: Workspace
) -> tuple[ChatModel | None, ChatModel | None]:
    """The maintainer's and the proposer's; None for the rules."""

    def open_model(role: str, own: str | None, other: str | None) -> ChatModel | None:
        name = own or settings.model or (other if objective == "outcome" else None) or RULES
        if name == RULES:
            if objective == "outcome":
                raise InputError(f"For outcomes the {role} must be a model. Give --{role} PROVIDER:NAME.")
            return None
        # Another provider's key must not be sent to the executor's server.
        shares_server = name.partition(":")[0] == (settings.model or name).partition(":")[0]
        url = (design.optimiser_url if own or not settings.model else None) or (
            settings.base_url if shares_server else None
        )
        return Metered(connect(name, url), role, workspace.journal("usage"), design.max_tokens)

    proposer = open_model("proposer", design.proposer, design.maintainer)
    return open_model("maintainer", design.maintainer, design.proposer), proposer


def _evolved(workspace: Workspace, library: Library) -> list[Skill]:
    files = {workspace.skills / entry.file for entry in Ledger(workspace).accepted}
    return [skill for skill in library.skills if Path(skill.path) in files]


def _record(
    workspace: Workspace,
    settings: Settings,
    skill: Skill,
    model: str,
    finding: verdicts.Finding,
    result: Comparison,
) -> None:
    """For the working copy and for the user's library, where it holds once the text is applied."""
    tasks = result.difference.tasks
    verdict = verdicts.Verdict(
        skill.qualified, skill.digest, model, finding, result.before, result.after, tasks
    )
    for roots in ((workspace.skills,), tuple(map(Path, workspace.manifest.roots))):
        verdicts.record(replace(settings, skills=roots), verdict)
