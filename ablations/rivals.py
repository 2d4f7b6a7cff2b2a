"""Do `check`'s warnings predict real mistakes, and what does `check` cost?

    python ablations/rivals.py router DATA/routing             # against the router's misroutes
    python ablations/rivals.py model RESULTS                   # against a real model's
    python ablations/rivals.py cost DATA/routing --work DIR    # against a cold `index`

RESULTS is ablations/results/ablation.json, or the results.jsonl of `ablate --demo --model ...`.
Each writes ablations/results/rivals-NAME.json. Pairs are always ranked before any task is read.
"""

import argparse
import gzip
import heapq
import json
import math
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

from measured import command, embedding
from routing_scores import FOUR_SETS
from routing_sets import scaled_library
from routing_vectors import fill_vectors

from skillsurface.audit.check import check
from skillsurface.audit.clashes import is_inline
from skillsurface.audit.overlaps import rival_pairs
from skillsurface.audit.rivals import Priors, survey
from skillsurface.evaluation import route_suite
from skillsurface.evaluation.statistics import wilson
from skillsurface.library import Skill, library_of, open_library
from skillsurface.retrieval.index import IndexCache, load_encoder, terms
from skillsurface.router import Router
from skillsurface.settings import Settings, load_settings
from skillsurface.tasks import read_tasks

RESULTS = Path(__file__).parent / "results"

Pair = frozenset[str]
Misroute = tuple[Sequence[str], str]
"""The gold skills, and the pick."""


def pair(first: str, second: str) -> Pair:
    return frozenset((first, second))


def by_check(router: Router, priors: Priors) -> set[Pair]:
    pairs = rival_pairs(survey(router, lambda *_: None, priors), {})
    return {pair(found.skill.id, found.rival.id) for found in pairs}


def by_description(skills: Sequence[Skill]) -> set[Pair]:
    """The cosine of TF-IDF vectors of the descriptions, as other linters compare skills."""
    counts = {skill.id: Counter(terms(skill.description)) for skill in skills}
    frequency = Counter(term for found in counts.values() for term in found)
    vectors: dict[str, dict[str, float]] = {}
    for name, found in counts.items():
        weights = {t: (1 + math.log(n)) * math.log(len(skills) / frequency[t]) for t, n in found.items()}
        norm = math.hypot(*weights.values()) or 1
        vectors[name] = {term: weight / norm for term, weight in weights.items()}

    def cosine(names: tuple[str, str]) -> float:
        first, second = (vectors[name] for name in names)
        return sum(first[term] * second[term] for term in sorted(first.keys() & second.keys()))

    return {pair(*names) for names in heapq.nlargest(len(skills), combinations(vectors, 2), key=cosine)}


def coverage(misroutes: Sequence[Misroute], pairs: set[Pair]) -> dict[str, Any] | None:
    """A misroute is covered if the pick is paired with any of the gold."""
    covered = sum(any(pair(right, pick) in pairs for right in gold) for gold, pick in misroutes)
    if not misroutes:
        return None
    share = covered / len(misroutes)
    interval = [round(end, 3) for end in wilson(share, len(misroutes))]
    return {"covered": covered, "share": round(share, 3), "interval": interval}


def compare(misroutes: Sequence[Misroute], designs: Mapping[str, set[Pair]], skills: int) -> dict[str, Any]:
    possible = math.comb(skills, 2)
    missed_by_chance = [
        math.comb(possible - len(g), skills) / math.comb(possible, skills) for g, _ in misroutes
    ]
    commonest = Counter(pair(gold[0], pick) for gold, pick in misroutes).most_common(skills)
    return {
        "misroutes": len(misroutes),
        **{name: coverage(misroutes, pairs) for name, pairs in designs.items()},
        "chance": round(1 - sum(missed_by_chance) / len(misroutes), 3) if misroutes else None,
        "with hindsight": coverage(misroutes, {names for names, _ in commonest}),
    }


def misroutes_of(router: Router, path: Path) -> list[Misroute]:
    """Tasks that have a skill, and for which another is selected first."""
    known = {skill.id for skill in router.library.skills}
    tasks = [task for task in read_tasks(path) if known.intersection(task.gold)]
    return [(r.task.gold, r.pick) for r in route_suite(router, tasks) if r.pick and not r.right]


def open_set(folder: Path) -> Router:
    with gzip.open(folder / "skills.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = {row["name"]: row for row in map(json.loads, lines)}
    library = library_of((name, row["description"], row["body"]) for name, row in rows.items())
    cache = IndexCache.in_memory(load_encoder(Settings().encoder))
    router = Router(library, Settings(), index=cache)
    router.index()
    return router


def against_router(data: Path) -> dict[str, Any]:
    results = {}
    for name in FOUR_SETS:
        router = open_set(data / name)
        skills = router.library.skills
        designs = {
            "check": by_check(router, Priors()),
            "sentences alone": by_check(router, Priors(meaning=0, description=0, breadth=0, mentions=0)),
            "description overlap": by_description(skills),
        }
        for tasks in ("tasks", "examples"):
            if (path := data / name / f"{tasks}.jsonl").exists():
                found = compare(misroutes_of(router, path), designs, len(skills))
                results[f"{name}/{tasks}"] = {"skills": len(skills), **found}
    return results


def against_model(results: Path) -> dict[str, Any]:
    """By mode. The run must have been made on the example library, or a part of it."""
    text = results.read_text(encoding="utf-8")
    rows = (
        list(map(json.loads, text.splitlines())) if results.suffix == ".jsonl" else json.loads(text)["cells"]
    )
    router = Router.load(demo=True)
    report, library = check(router), router.library
    designs = {
        "warnings": {
            pair(found.skill, found.rival) for found in report.findings if found.skill and found.rival
        },
        "check": {pair(found.skill.id, found.rival.id) for found in report.rivals},
        "description overlap": by_description(library.skills),
    }
    by_mode: dict[str, list[Misroute]] = {}
    for row in rows:
        misroutes = by_mode.setdefault(row["mode"], [])
        if row["outcome"] == "misroute":
            misroutes.append((row["gold"], row["choice"]))
    by_mode["every mode"] = [misroute for misroutes in by_mode.values() for misroute in misroutes]
    by_mode["default, listed to inline"] = [
        (gold, pick)
        for gold, pick in by_mode.get("default", ())
        if is_inline(library.get(pick)) and not is_inline(library.get(gold[0]))
    ]
    return {
        "cells": len(rows),
        "pairs": {name: len(pairs) for name, pairs in designs.items()},
        **{mode: compare(found, designs, len(library.skills)) for mode, found in by_mode.items()},
    }


def cost(data: Path, work: Path, size: int) -> dict[str, Any]:
    """Whole commands, as a user runs them. But the vectors are made up, and their cost is a sample's."""
    root = scaled_library(data, work, size)
    settings = load_settings(skills=[root], project=None, cache=work / "cache")
    with tempfile.TemporaryDirectory() as folder:
        cold = replace(settings, cache=Path(folder))
        _, words = command("index", "--skills", root, "--encoder", "none", cache=cold.cache)
        library = open_library(settings)
        fill_vectors(data, library, settings)
        for vectors in settings.library_cache.glob("vectors-*"):
            shutil.copytree(vectors, cold.library_cache / vectors.name)
        embedded = embedding(library)
        report, checked = command("check", "--skills", root, cache=cold.cache)
    return {
        "skills": report["counts"]["skills"],
        "retrieval": report["retrieval"],
        "cold index of words": words,
        "embedding": embedded,
        "check, warm index": checked,
        "ratio to a cold index": {
            key: round(checked[key] / (words[key] + embedded[key]), 2) for key in ("seconds", "cpu_seconds")
        },
        "findings": Counter(found["code"] for found in report["findings"]),
        "load_average": round(os.getloadavg()[1], 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=("router", "model", "cost"))
    parser.add_argument("path", type=Path)
    parser.add_argument("--work", type=Path, help="for cost: keeps the library and its vectors")
    parser.add_argument("--size", type=int, default=80_000, help="for cost")
    given = parser.parse_args()
    if given.study == "cost":
        results = cost(given.path, given.work or parser.error("cost needs --work"), given.size)
    else:
        results = (against_router if given.study == "router" else against_model)(given.path)
    text = json.dumps(results, indent=1)
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"rivals-{given.study}.json").write_text(f"{text}\n", encoding="utf-8")
    print(text)
