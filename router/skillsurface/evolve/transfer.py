"""What one evolved skill does for another model."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from skillsurface.errors import InputError
from skillsurface.evaluation import lock_folder
from skillsurface.evolve.evaluator import Evaluator, Watch
from skillsurface.evolve.ledger import Ledger
from skillsurface.evolve.results import BeforeAfter, compare, evolved_skills, record_verdict
from skillsurface.evolve.setup import Commands, open_executor
from skillsurface.evolve.workspace import Workspace
from skillsurface.library import Library, Skill
from skillsurface.settings import Settings
from skillsurface.tasks import read_tasks, verdicts


@dataclass(frozen=True)
class Transfer:
    skill: str
    model: str
    finding: verdicts.Effect
    comparison: BeforeAfter


def transfer(
    settings: Settings,
    workspace: Workspace,
    commands: Commands,
    names: Sequence[str] = (),
    watch: Watch = contextlib.nullcontext,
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
    executor = open_executor(manifest.objective, settings, commands, workspace, role="transfer")
    with lock_folder(workspace.path):
        Ledger(workspace).roll_back_unjudged()
        evaluator = Evaluator(workspace, settings, executor, watch)
        library, original = evaluator.load(workspace.skills), evaluator.load(workspace.original)
        tasks = read_tasks(workspace.held_out)
        if not (skills := list(map(library.get, names)) or evolved_skills(workspace, library)):
            raise InputError(f"No skill has evolved in {workspace.path}. Name one to test with --skill.")
        for skill in skills:
            outcome = manifest.objective == "outcome"
            baseline = _without(library, skill) if outcome else _unevolved(library, skill, original)
            comparison = compare(evaluator, baseline, library, tasks)
            findings: dict[str, verdicts.Effect] = {"better": "helps", "worse": "hurts"}
            finding = findings.get(comparison.difference.verdict, "unclear")
            if outcome:
                record_verdict(workspace, settings, skill, executor.name, finding, comparison)
            yield Transfer(skill.id, executor.name, finding, comparison)


def _without(library: Library, skill: Skill) -> Library:
    return replace(library, skills=tuple(other for other in library.skills if other is not skill))


def _unevolved(library: Library, skill: Skill, original: Library) -> Library:
    """The library with one skill as it was at first, or without it if it is new."""
    first = [old for old in original.skills if old.qualified == skill.qualified]
    return replace(library, skills=(*_without(library, skill).skills, *first))
