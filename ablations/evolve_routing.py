"""Evolve a routing set's skills on its examples with no model, then route its tasks from the files alone.

    python ablations/evolve_routing.py DATA [--set uipath] [--rounds 100]

It runs with the wiki and without it. DATA is a data folder as described in routing_sets.py.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from routing_sets import read_set_tasks, read_skills, write_library

from skillsurface.evaluation import paired_difference
from skillsurface.evolve.proposal import text_of
from skillsurface.evolve.results import conclude
from skillsurface.evolve.setup import EvolveConfig, open_evolution
from skillsurface.library import open_library
from skillsurface.router import Router
from skillsurface.settings import Settings
from skillsurface.tasks import Task
from skillsurface.textfiles import write_text

Scores = dict[str, list[float]]


def measure(settings: Settings, tasks: Sequence[Task]) -> tuple[Scores, float]:
    """Hit@1 by task, and the share of no-skill tasks on which the router abstained."""
    router = Router(open_library(settings), settings)
    router.index()
    rankings = [(task, router.rank(task.prompt)) for task in tasks]
    hits = {t.id: [float(any(m.id in t.gold for m in r.ranked[:1]))] for t, r in rankings if t.gold}
    return hits, fmean(not ranking.selected for task, ranking in rankings if not task.gold)


def evolve(settings: Settings, config: EvolveConfig, out: Path, rounds: int) -> dict[str, Any]:
    started, cpu_started = time.perf_counter(), time.process_time()
    with open_evolution(settings, open_library(settings), config, out) as run:
        for _ in run.rounds(rounds):
            pass
        summary = conclude(run, settings)
    return {
        "seconds": round(time.perf_counter() - started),
        "cpu_seconds": round(time.process_time() - cpu_started),
        "verdicts": summary.verdicts,
        "skills_changed": len(summary.evolved),
        "triggers": sum(len(text_of(skill).triggers) for skill in run.library.skills),
        "own_test_split": asdict(summary.test),
    }


def figures(hits: Scores, abstained: float) -> dict[str, float]:
    return {"hit1": round(fmean(hit for (hit,) in hits.values()), 3), "abstained": round(abstained, 3)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", default="uipath")
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/evolve-routing.json")
    arguments = parser.parse_args()

    tasks = read_set_tasks(arguments.data, arguments.set)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch).resolve()
        root = write_library(work / "skills", read_skills(arguments.data, arguments.set))
        settings = Settings(skills=(root,), cache=work / "cache", data=work / "data")
        before, abstained = measure(settings, tasks)
        results: dict[str, Any] = {"set": arguments.set, "rounds": arguments.rounds}
        results["before"] = figures(before, abstained)
        for arm, wiki in (("wiki", True), ("no wiki", False)):
            config = EvolveConfig(arguments.data / arguments.set / "examples.jsonl", wiki=wiki)
            run = evolve(settings, config, work / arm, arguments.rounds)
            after, abstained = measure(replace(settings, skills=(work / arm / "skills",)), tasks)
            gain = paired_difference(after, before)
            results[arm] = figures(after, abstained) | {"gain": gain and asdict(gain)} | run
            print(arm, json.dumps(results[arm]), flush=True)
            write_text(arguments.out, json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
