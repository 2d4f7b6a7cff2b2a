"""Runs tasks on a version of the library, and never pays for the same result twice."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean

from skillsurface.errors import NotFoundError
from skillsurface.evolve.executors import Executor
from skillsurface.evolve.raw import RawTrace
from skillsurface.evolve.workspace import PURPOSE, Workspace
from skillsurface.library import Library, Skill, SkillSource, load_library
from skillsurface.models import ContextLimitError
from skillsurface.retrieval.index import IndexCache
from skillsurface.retrieval.index.encoders import load_encoder
from skillsurface.router import Router
from skillsurface.settings import Settings
from skillsurface.tasks import Task
from skillsurface.tasks.records import read_records

Watch = Callable[[Sequence[Task]], Iterable[Task]]
"""Hands out the tasks that are about to run, and so can show how far they have got."""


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


class Bench:
    """Its results are kept under `gate/`, which no role reads."""

    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        executor: Executor,
        watch: Watch,
    ) -> None:
        self.executor = executor
        self.watch: Watch = iter if executor.is_free else watch
        self._settings = replace(settings, skills=(workspace.skills,), load_with="tool")
        encoder = load_encoder(settings.encoder, settings.cache)
        self._cache = IndexCache.in_memory(encoder)
        self._router: Router | None = None
        self._journal = None if executor.is_free else workspace.journal("gate/results")
        stored = read_records(self._journal, RawTrace) if self._journal else ()
        self._results = {(trace.model, trace.skills, trace.task): trace for trace in stored}

    @property
    def retrieval(self) -> str:
        return "full" if self._cache.encoder else "lexical"

    def load(self, root: Path) -> Library:
        library = load_library([root], self._settings.overrides)
        return replace(library, source=_WithoutPurposes(library.source))

    def run(self, library: Library, task: Task) -> RawTrace:
        if self._router is None or self._router.library is not library:
            # The cache outlasts each version, so only an edited skill is indexed again.
            index = self._cache.open(library)
            self._router = Router(library, self._settings, examples=(), index=index)
            self._router.index()
        try:
            trace = self.executor.run(self._router, task)
        except ContextLimitError as error:  # skills too long for the model do cost it the task
            trace = RawTrace(task.id, task.prompt, self.executor.name, False, remark=str(error))
        return replace(trace, skills=library.version)

    def score(self, library: Library, tasks: Sequence[Task]) -> Scored:
        return Scored(tuple(self._result(library, task) for task in self.watch(tasks)))

    def _result(self, library: Library, task: Task) -> RawTrace:
        key = (self.executor.name, library.version, task.id)
        if key not in self._results:
            self._results[key] = self.run(library, task)
            if self._journal:
                self._journal.append(asdict(self._results[key]))
        return self._results[key]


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
