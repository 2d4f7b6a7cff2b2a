"""Put requests to a planner, under the library's own exposure and under each remedy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from skillsurface.audit.remedy import Tally
from skillsurface.errors import ProviderError
from skillsurface.evaluation import TaskResult, run_suite
from skillsurface.library import Skill
from skillsurface.models import ChatModel
from skillsurface.planner import ModelPlanner, Planner, StandIn
from skillsurface.progress import Progress
from skillsurface.retrieval.index import IndexCache
from skillsurface.router import Router
from skillsurface.settings import Mode
from skillsurface.tasks import Task

_ROUTERS_KEPT = 16


@dataclass(frozen=True)
class Trial:
    results: tuple[TaskResult, ...]
    """Without the tasks on which the provider failed."""
    tokens: int
    """The prompt's size, on average."""

    def tally(self, victim: Skill, rival: Skill) -> Tally:
        taken = len(self.taken(victim, rival))
        return Tally(sum(result.right for result in self.results), taken, len(self.results))

    def taken(self, victim: Skill, rival: Skill) -> list[Task]:
        taken = (result.task for result in self.results if result.pick == rival.id and not result.right)
        return [task for task in taken if victim.id in task.gold]


class TrialRunner:
    """With no model, the planner is the offline stand-in. No choice is asked for twice."""

    def __init__(self, router: Router, model: ChatModel | None, progress: Progress) -> None:
        self._router = router
        self._model = model
        self._progress = progress
        self._choices: dict[tuple[str, Mode, str], str | None] = {}
        # Findings share trials, and a new router must count its whole prompt again.
        self._router_of = lru_cache(_ROUTERS_KEPT)(self._open)
        self.planner = model.name if model else StandIn.name
        self.predicts = model is None

    def run(self, skills: Sequence[Skill], mode: Mode, tasks: Sequence[Task]) -> Trial:
        router = self._router_of(tuple(skills), mode)
        planner: Planner = ModelPlanner(self._model, router) if self._model else self._stand_in
        tokens: list[int] = []

        def plan(task: Task) -> TaskResult | None:
            prompt = router.prompt(task.prompt, mode=mode)
            tokens.append(prompt.tokens.total)
            key = (router.library.version, mode, task.prompt)
            if key not in self._choices:
                trace = planner.plan(prompt, task.prompt)
                if trace.fatal:
                    raise ProviderError(trace.error)
                if trace.error:
                    return None
                self._choices[key] = trace.choice
            return TaskResult(task, self._choices[key])

        results = tuple(filter(None, run_suite(tasks, plan, self._progress)))
        return Trial(results, round(sum(tokens) / max(1, len(tasks))))

    def _open(self, skills: tuple[Skill, ...], mode: Mode) -> Router:
        whole = self._router
        library = replace(whole.library, skills=skills)
        # A budget would turn `default` into `retrieval`, and that is not what is on trial.
        settings = replace(whole.settings, budget=whole.settings.budget if mode == "auto" else None)
        if self._model:
            settings = replace(settings, load_with="tool")
        return Router(library, settings, examples=(), index=self._cache)

    @cached_property
    def _stand_in(self) -> StandIn:
        return StandIn(self._router.settings)

    @cached_property
    def _cache(self) -> IndexCache:
        return IndexCache.in_memory(self._router.retriever.index.encoder)
