"""Settings -> an Evolution that is ready to run."""

import contextlib
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from skillsurface.errors import InputError, SettingsError, did_you_mean
from skillsurface.evaluation import ROUTING, lock_folder
from skillsurface.evolve.applying import unknown_to
from skillsurface.evolve.commands import DEFAULT_TIMEOUT, Command
from skillsurface.evolve.evaluator import Evaluator, Watch
from skillsurface.evolve.executors import (
    AgentExecutor,
    Executor,
    ModelExecutor,
    PlannerExecutor,
    RouterExecutor,
)
from skillsurface.evolve.imports import read_traces
from skillsurface.evolve.judge import Judge, has_expectation
from skillsurface.evolve.loop import Evolution
from skillsurface.evolve.model_roles import ModelMaintainer, ModelProposer
from skillsurface.evolve.raw import IMPORTED
from skillsurface.evolve.rules import RuleMaintainer, RuleProposer
from skillsurface.evolve.spending import Metered
from skillsurface.evolve.splits import Splits, split_tasks
from skillsurface.evolve.workspace import SUMMARY, Workspace, WorkspaceManifest, digest, put, read_if_there
from skillsurface.library import Library, skill_roots
from skillsurface.models import ChatModel, connect
from skillsurface.request import checked_task
from skillsurface.settings import Settings
from skillsurface.tasks import Task, located, read_suite, read_tasks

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
class EvolveConfig:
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


@contextlib.contextmanager
def open_evolution(
    settings: Settings,
    library: Library,
    config: EvolveConfig,
    out: Path,
    watch: Watch = contextlib.nullcontext,
) -> Iterator[Evolution]:
    """Checks everything before it writes anything, then makes the workspace or resumes it."""
    if settings.skills_of:
        raise InputError(
            "evolve works on a copy of your folders, which would lose the agent's names for its skills. "
            f"Give --skills with the folders that are yours: {', '.join(map(str, skill_roots(settings)))}."
        )
    workspace = Workspace.at(out)
    workspace.check_usable(settings.skills)
    objective, splits = _read_suite(config, library)
    executor = open_executor(objective, settings, config.commands, workspace)
    maintainer, proposer = _role_models(objective, settings, config, workspace)
    imported = [trace for path in config.imports for trace in read_traces(path, library, splits.train)]
    roots = list(map(str, settings.skills))
    exposure = (settings.mode, settings.budget, settings.encoder)
    manifest = WorkspaceManifest(
        objective,
        executor.name,
        config.wiki,
        splits.digest,
        roots,
        *exposure,
        config.commands.checker_digest,
        routing=ROUTING,
    )
    with lock_folder(workspace.path):
        if _has_begun(workspace):
            workspace.check_same(manifest)
            _set_aside_earlier_routing(workspace)
            if unknown := unknown_to(workspace, library):
                log.warning(
                    "This run goes on with its own copy, which lacks your changes to %s. "
                    "Give another --out to start from them.",
                    ", ".join(skill.id for skill in unknown[:_MAX_NAMED])
                    + " and more" * (len(unknown) > _MAX_NAMED),
                )
        else:
            workspace.create(manifest, library, splits.validation + splits.test)
        run = Evolution(
            workspace,
            splits,
            Evaluator(workspace, settings, executor, watch),
            ModelMaintainer(maintainer) if maintainer else RuleMaintainer(),
            ModelProposer(proposer) if proposer else RuleProposer(),
        )
        if skipped := len(imported) - len(run.raw.add(IMPORTED, imported)):
            log.warning("%d traces were not imported: they are here already, or are held-out tasks.", skipped)
        yield run


def _has_begun(workspace: Workspace) -> bool:
    """A run that got no result at all, as with a mistyped model, may start over with other settings."""
    results = ("raw/*.jsonl", "gate/results.jsonl", "rounds.jsonl")
    return workspace.exists and any(any(workspace.path.glob(pattern)) for pattern in results)


def _set_aside_earlier_routing(workspace: Workspace) -> None:
    if (routing := workspace.manifest.routing) == ROUTING:
        return
    log.warning(
        "This run began under a version of skillsurface that routed differently. Its changes and its wiki "
        "are kept, but scores are measured afresh, and cannot be compared with those of that time."
    )
    summary = read_if_there(workspace.path / SUMMARY)
    with contextlib.suppress(ValueError):
        if summary and json.loads(summary).get("routing", routing) != ROUTING:
            put(workspace.path / f"summary-routing-{routing}.json", summary)


def _read_suite(config: EvolveConfig, library: Library) -> tuple[str, Splits]:
    tasks = read_tasks(config.suite, labelled=False) if config.suite.name != "-" else []
    if not tasks:
        raise InputError(
            f"{config.suite} holds no tasks. Make some with: skillsurface tasks --out suite.jsonl"
        )
    labelled = _is_labelled(config.suite)
    expected = list(map(has_expectation, tasks))
    judged = config.commands.checker or config.commands.agent or (all if labelled else any)(expected)
    objective = config.objective or ("outcome" if judged else "routing")
    if objective not in OBJECTIVES:
        raise InputError(
            f"--objective is routing or outcome, not {objective!r}.{did_you_mean(objective, OBJECTIVES)}"
        )
    if objective == "routing" or labelled:
        tasks = read_suite([config.suite], lambda name: library.get(name).id)
    if objective == "outcome":
        config.commands.judge().check_tasks(tasks)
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
        with located(task):
            checked_task(task.prompt)
        if first.setdefault(task.id, task) is not task:
            raise InputError(
                f"{task.source}: the id {task.id!r} is also at {first[task.id].source}; change one."
            )


def open_executor(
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
    objective: str, settings: Settings, config: EvolveConfig, workspace: Workspace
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
        url = (config.optimiser_url if own or not settings.model else None) or (
            settings.base_url if shares_server else None
        )
        return Metered(connect(name, url), role, workspace.journal("usage"), config.max_tokens)

    proposer = open_model("proposer", config.proposer, config.maintainer)
    return open_model("maintainer", config.maintainer, config.proposer), proposer
