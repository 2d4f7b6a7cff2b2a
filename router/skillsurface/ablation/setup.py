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
from skillsurface.exposure import RANKED_MODES, open_counter
from skillsurface.library import Library
from skillsurface.models import connect, prices_for, server_address
from skillsurface.planner import DEFAULT_MAX_TURNS, ModelPlanner, Planner, StandIn
from skillsurface.progress import Progress
from skillsurface.retrieval.index import IndexCache, load_encoder
from skillsurface.retrieval.ranking import Example
from skillsurface.router import Router
from skillsurface.settings import MODES, Mode, Settings, demo_path
from skillsurface.tasks import read_suite
from skillsurface.tasks.examples import current_examples, file_examples

DEMO_SUITES = ("study.jsonl", "extended.jsonl")


@dataclass(frozen=True)
class AblationConfig:
    """What to run. No modes means all five; no budgets, that of the settings; no sizes, the whole library."""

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
    if not library.skills:
        raise InputError("There are no skills to ablate. Give --skills DIR, or try --demo.")
    tasks = read_suite(config.suites, lambda name: library.get(name).id)
    sizes: list[int | None] = [min(size, len(competing(library))) for size in config.sizes]
    arms = grid(config.modes or MODES, config.budgets or [settings.budget], sizes or [None])
    examples = file_examples(settings, library)
    model = connect(settings.model, settings.base_url) if settings.model else None
    stand_in = cache(partial(StandIn, settings))
    # Parts of the library are indexed in memory, so that they leave the whole one's cache alone.
    scratch = cache(lambda: IndexCache.in_memory(load_encoder(settings.encoder, settings.cache)))

    def equip(part: Library) -> tuple[Router, Planner]:
        index = None if part is library else scratch()
        router = Router(part, settings, examples=current_examples(examples, part), index=index)
        if any(arm.mode in RANKED_MODES for arm in arms):
            router.index(indexing)
        return router, ModelPlanner(model, router, config.max_turns) if model else stand_in()

    experiment = prepare(library, tasks, arms, equip, trials=config.trials)
    prices = prices_for(model.name, settings.prices) if model else None
    return replace(experiment, settings=_recorded(settings, config, examples), prices=prices)


def _recorded(settings: Settings, config: AblationConfig, examples: Sequence[Example]) -> dict[str, object]:
    return {
        "counter": open_counter(settings).name,
        "format": settings.format,
        "load_with": settings.load_with,
        "encoder": settings.encoder,
        "examples": _digest([[example.prompt, example.gold] for example in examples]),
        "max_turns": config.max_turns if settings.model else None,
        "base_url": _digest(settings.model and server_address(settings.model, settings.base_url)),
    }


def _digest(value: object) -> str | None:
    """For what is too long to record, or too private: reports get passed around."""
    return f"sha256:{hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]}" if value else None
