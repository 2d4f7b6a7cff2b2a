"""Runs tasks on a version of the library, and never pays for the same result twice."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean

from skillsurface.errors import NotFoundError
from skillsurface.evaluation import ROUTING, run_suite
from skillsurface.evolve.executors import Executor
from skillsurface.evolve.raw import RawTrace
from skillsurface.evolve.workspace import PURPOSE, Workspace
from skillsurface.library import Library, Skill, SkillSource, load_library
from skillsurface.models import ContextLimitError
from skillsurface.progress import Progress
from skillsurface.retrieval.index import IndexCache, load_encoder
from skillsurface.router import Router
from skillsurface.settings import Settings
from skillsurface.tasks import Task, read_records

Watch = Callable[[], AbstractContextManager[Progress | None]]
"""Opens a progress display for one batch of tasks."""


@dataclass(frozen=True)
class Scored:
    traces: tuple[RawTrace, ...]

    @property
    def score(self) -> float:
        """Rounded as the pages show it, so that a change is never kept for a gain that nobody can see."""
        return round(fmean(trace.score for trace in self.traces), 4)

    @property
    def right(self) -> float:
        return fmean(bool(trace.passed) for trace in self.traces)

    @property
    def by_task(self) -> dict[str, list[float]]:
        return {trace.task: [float(bool(trace.passed))] for trace in self.traces}


class Evaluator:
    """Its results are kept under `gate/`, which no role reads."""

    def __init__(self, workspace: Workspace, settings: Settings, executor: Executor, watch: Watch) -> None:
        self.executor = executor
        self._watch: Watch = nullcontext if executor.is_free else watch
        self._settings = replace(settings, skills=(workspace.skills,), load_with="tool")
        encoder = load_encoder(settings.encoder, settings.cache)
        self._cache = IndexCache.in_memory(encoder)
        self._router: Router | None = None
        self._journal = None if executor.is_free else workspace.journal("gate/results")
        stored = read_records(self._journal, RawTrace) if self._journal else ()
        self._results = {
            (trace.model, trace.skills, trace.task): trace for trace in stored if trace.routing == ROUTING
        }

    @property
    def retrieval(self) -> str:
        return "full" if self._cache.encoder else "lexical"

    def load(self, root: Path) -> Library:
        library = load_library([root], self._settings.overrides)
        return replace(library, source=_WithoutPurposes(library.source))

    def run(self, library: Library, tasks: Sequence[Task]) -> Iterator[RawTrace]:
        with self._watch() as progress:
            yield from run_suite(tasks, partial(self._execute, library), progress)

    def score(self, library: Library, tasks: Sequence[Task]) -> Scored:
        keys = {task.id: (self.executor.name, library.version, task.id) for task in tasks}
        for trace in self.run(library, [task for task in tasks if keys[task.id] not in self._results]):
            self._results[keys[trace.task]] = trace
            if self._journal:
                self._journal.append(asdict(trace))
        return Scored(tuple(self._results[key] for key in keys.values()))

    def _execute(self, library: Library, task: Task) -> RawTrace:
        if self._router is None or self._router.library is not library:
            # The cache outlasts each version, so only an edited skill is indexed again.
            self._router = Router(library, self._settings, examples=(), index=self._cache)
            self._router.index()
        try:
            trace = self.executor.run(self._router, task)
        except ContextLimitError as error:  # skills too long for the model do cost it the task
            trace = RawTrace(task.id, task.prompt, self.executor.name, False, remark=str(error))
        return replace(trace, skills=library.version, routing=ROUTING)


@dataclass(frozen=True)
class _WithoutPurposes:
    """PURPOSE.md tells of the wiki, so an executor's tools must not open it."""

    source: SkillSource

    def body(self, skill: Skill, *, exact: bool = False) -> str:
        return self.source.body(skill, exact=exact)

    def file(self, skill: Skill, relative: str) -> bytes:
        if os.path.basename(os.path.normpath(relative.replace("\\", "/"))).casefold() == PURPOSE.casefold():
            raise NotFoundError(f"{skill.id} has no file {relative[:200]!r} inside its folder.")
        return self.source.file(skill, relative)
