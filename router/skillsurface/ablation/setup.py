"""Settings -> an Experiment that is ready to run."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from skillsurface.ablation.arms import competing, grid
from skillsurface.ablation.experiment import Experiment, prepare
from skillsurface.errors import InputError
from skillsurface.exposure import open_counter
from skillsurface.library import Library
from skillsurface.models import connect, prices_for, server_address
from skillsurface.planner import DEFAULT_MAX_TURNS, ModelPlanner, Planner, StandIn
from skillsurface.progress import Progress
from skillsurface.retrieval.index import IndexCache, load_encoder
from skillsurface.retrieval.ranking import Example
from skillsurface.router import Router
from skillsurface.settings import MODES, Mode, Settings, demo_path
from skillsurface.tasks import Task, read_suite
from skillsurface.tasks.examples import current_examples, file_examples
from skillsurface.tasks.taught import taught_examples, unseen_by

DEMO_SUITES = ("study.jsonl", "extended.jsonl")


@dataclass(frozen=True)
class AblationConfig:
    """What to run. No modes means all; no budgets, that of the settings; no sizes, the whole library."""

    suites: Sequence[Path]
    modes: Sequence[Mode] = ()
    budgets: Sequence[int] = ()
    sizes: Sequence[int] = ()
    trials: int = 1
    max_turns: int = DEFAULT_MAX_TURNS


def demo_suites() -> list[Path]:
    return [demo_path("ablations/suites") / name for name in DEMO_SUITES]


def open_experiment(
    settings: Settings, library: Library, config: AblationConfig, indexing: Progress
) -> Experiment:
    """Checks the suites, finishes the index and renders every prompt. Recorded feedback is not used."""
    tasks, examples = read_inputs(settings, library, config)
    sizes: list[int | None] = [min(size, len(competing(library))) for size in config.sizes]
    arms = grid(config.modes or MODES, config.budgets or [settings.budget], sizes or [None])
    model = connect(settings.model, settings.base_url) if settings.model else None
    stand_in = cache(partial(StandIn, settings))
    # Parts of the library are indexed in memory, so that they leave the whole one's cache alone.
    scratch = cache(lambda: IndexCache.in_memory(load_encoder(settings.encoder, settings.cache)))

    def equip(part: Library) -> tuple[Router, Planner]:
        index = None if part is library else scratch()
        router = Router(part, settings, examples=current_examples(examples, part), index=index)
        if any(arm.is_ranked for arm in arms):
            router.index(indexing)
        return router, ModelPlanner(model, router, config.max_turns) if model else stand_in()

    experiment = prepare(library, tasks, arms, equip, trials=config.trials)
    prices = prices_for(model.name, settings.prices) if model else None
    return replace(experiment, settings=recorded(settings, config, examples), prices=prices)


def read_inputs(
    settings: Settings, library: Library, config: AblationConfig
) -> tuple[list[Task], list[Example]]:
    """The tasks, and what the router may learn without being taught any of them."""
    if not library.skills:
        raise InputError("There are no skills to ablate. Give --skills DIR, or try --demo.")
    tasks = read_suite(config.suites, lambda name: library.get(name).id)
    known = [*taught_examples(settings, library), *file_examples(settings, library)]
    return tasks, unseen_by(tasks, known)


def recorded(settings: Settings, config: AblationConfig, examples: Sequence[Example]) -> dict[str, object]:
    return {
        "counter": open_counter(settings).name,
        "format": settings.format,
        "load_with": settings.load_with,
        "encoder": settings.encoder,
        "examples": _digest([[example.prompt, example.gold] for example in examples]),
        "examples_learned": len(examples),
        "list_confidence": settings.list_confidence,
        "inline_confidence": settings.inline_confidence,
        "max_turns": config.max_turns if settings.model else None,
        "base_url": _digest(settings.model and server_address(settings.model, settings.base_url)),
    }


def _digest(value: object) -> str | None:
    """For what is too long to record, or too private: reports get passed around."""
    return f"sha256:{hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]}" if value else None
