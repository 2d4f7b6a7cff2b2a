"""Fit how examples reorder the candidates, and score each set with weights fitted on the others.

    python ablations/learning_fit.py DATA WORK [--write]

Each set's tasks are put to its library after several kinds of teaching. Where a set has no examples of its
own, half of its tasks teach the other half. Chances before teaching come from confidence models that have
not seen the task. They are kept in WORK/held-out-*.json, so delete those when that model changes.
"""

import argparse
import json
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import mean

import confidence_fit
import numpy as np
from confidence_cases import FOLDS, Case, collect, open_set, read_rows
from confidence_intents import IntentData
from routing_vectors import default_encoder
from scipy.optimize import minimize

from skillsurface.request import Mask, read_request
from skillsurface.retrieval.candidates import Candidates
from skillsurface.retrieval.confidence.intents import Intents
from skillsurface.retrieval.confidence.model import Variant, predict
from skillsurface.retrieval.config import DEFAULT_CONFIG, RetrievalConfig
from skillsurface.retrieval.index import Encoder, Index, IndexCache, Scores
from skillsurface.retrieval.learning import learn
from skillsurface.retrieval.learning.prediction import WEIGHTS, Prediction
from skillsurface.retrieval.ranking import Example
from skillsurface.retrieval.rerank import LexicalReranker
from skillsurface.retrieval.retriever import Retriever
from skillsurface.retrieval.selection import decide
from skillsurface.settings import Settings

HALVED = ("pm", "golang", "triggers", "researcher")
SETS = ("uipath", "metatool", "traffic", *HALVED)
PENALTY = 2e-5
HALVED_WEIGHT = 0.3
"""For a set whose tasks teach each other, since they are more alike than examples and messages are."""
LESSER_TASKS = 150
"""How many tasks are tried after a kind of teaching that is derived from another."""

Chances = dict[str, dict[str, dict[str, float]]]
"""By set, task and skill."""


@dataclass(frozen=True)
class Task:
    gold: frozenset[int]
    candidates: Candidates
    """The whole library, as it ranks without examples."""


@dataclass(frozen=True)
class RoutedSet:
    name: str
    index: Index
    tasks: Sequence[Task]
    examples: Mapping[str, Sequence[Example]]


@dataclass(frozen=True)
class Trial:
    """One set after one kind of teaching."""

    set: str
    teaching: str
    cases: Sequence[tuple[Task, Prediction]]


def held_out_chances(
    cases: Sequence[Case], without: Callable[[frozenset[int]], Intents], variant: Variant
) -> Chances:
    """The shipped confidence model has seen these tasks, and examples would seem to add little to it."""
    chances: Chances = {}
    for fold in range(FOLDS):
        arrays, intents = confidence_fit.fit(cases, without, variant, [fold]), without(frozenset([fold]))
        for case in cases:
            if case.message.fold == fold and case.kind == "own":
                found = predict(arrays, variant, confidence_fit.features_of(case, intents, variant))
                by_id = dict(zip((skill.id for skill in case.skills), found.tolist(), strict=True))
                chances.setdefault(case.library, {})[case.text] = by_id
    return chances


def read_chances(data: Path, work: Path, encoder: Encoder | None) -> Chances:
    variant: Variant = "default" if encoder else "words"
    path = work / f"held-out-{variant}.json"
    if not path.exists():
        intents = IntentData.of(data, work, default_encoder())
        without = cache(lambda folds: Intents(intents.fit(folds)))
        path.write_text(json.dumps(held_out_chances(list(collect(data, work, encoder)), without, variant)))
    return dict(json.loads(path.read_text()))


def route_set(data: Path, work: Path, name: str, encoder: Encoder | None) -> RoutedSet:
    folder = data / name if name == "traffic" else data / "routing" / name
    library = open_set(data, work, name)
    index = IndexCache.at(work / f"index-{name}", encoder).open(library)
    retriever = Retriever(index, rerankers=[LexicalReranker(index, DEFAULT_CONFIG)])
    retriever.complete()

    def read(path: Path) -> list[Example]:
        rows = (row for row in read_rows(path) if row.get("need") != "maybe")
        return [
            Example(row["prompt"], tuple(s.id for s in library.skills if s.name in row["gold"]))
            for row in rows
        ]

    asked = read(folder / ("messages.jsonl" if name == "traffic" else "tasks.jsonl"))
    files = [folder / "generated.jsonl", folder / "examples.jsonl"]
    examples = {path.stem: read(path) for path in files if path.exists()}
    if not examples:
        random.Random(0).shuffle(asked)
        examples, asked = {"half of the tasks": asked[::2]}, asked[1::2]
    tasks, chances = [], read_chances(data, work, encoder)[name]
    for example in asked:
        found = retriever.search(read_request(library, example.prompt, Mask()), len(index.corpus)).candidates
        if by_id := chances.get(found.query.subject):
            gold = frozenset(index.corpus.numbers_of(map(library.get, example.gold)))
            tasks.append(Task(gold, judged(found, index, by_id)))
    return RoutedSet(name, index, tasks, examples)


def judged(found: Candidates, index: Index, chances: Mapping[str, float]) -> Candidates:
    confidence = np.array([chances.get(index.corpus.skills[number].id, 0.0) for number in found.numbers])
    scores = found.scores + DEFAULT_CONFIG.confidence_weight * confidence
    return replace(found, scores=scores, confidence=confidence).reordered(np.argsort(-scores, kind="stable"))


def trials(routed: RoutedSet, config: RetrievalConfig = DEFAULT_CONFIG) -> Iterator[Trial]:
    chance = random.Random(0)
    ids = [skill.id for skill in routed.index.corpus.skills]

    def of_some_skills(examples: Sequence[Example], share: float) -> list[Example]:
        some = set(chance.sample(ids, round(share * len(ids))))
        return [example for example in examples if example.gold and some.issuperset(example.gold)]

    for kind, examples in routed.examples.items():
        teachings = {
            kind: examples,
            "only for skills": of_some_skills(examples, 1),
            "half of the skills": of_some_skills(examples, 0.5),
            "a few skills": of_some_skills(examples, 0.15),
            "uneven": of_some_skills(examples, 0.3) + chance.sample(examples, len(examples) // 5),
            "one a skill": chance.sample(examples, min(len(examples), len(ids))),
            "ten in all": chance.sample(examples, 10),
        }
        for teaching, taught in teachings.items():
            tasks = routed.tasks
            if teaching != kind:
                tasks = chance.sample(tasks, min(len(tasks), LESSER_TASKS))
            if fit := learn(routed.index, config, taught):
                yield Trial(routed.name, teaching, [(t, fit.predict(t.candidates.query)) for t in tasks])


@dataclass(frozen=True)
class Table:
    """A row for each rival of each case."""

    set: str
    names: list[str]
    features: Scores
    targets: Scores
    sizes: list[int]


def tabulate(trial: Trial) -> Table:
    """Only the tasks whose skill is among the rivals say anything of their order."""
    features, targets = [], []
    for task, prediction in trial.cases:
        slots = prediction.rivals(task.candidates)
        right = np.isin(task.candidates.numbers[slots], list(task.gold))
        if right.any():
            named = prediction.features(task.candidates, slots)
            features.append(np.array([*named.values()]).T)
            targets.append(right / right.sum() * (HALVED_WEIGHT if trial.set in HALVED else 1))
    return Table(
        trial.set, list(named), np.concatenate(features), np.concatenate(targets), list(map(len, targets))
    )


def fit_weights(tables: Sequence[Table]) -> dict[str, float]:
    """Softmax regression."""
    features, targets, sizes = (
        np.concatenate([getattr(table, name) for table in tables])
        for name in ("features", "targets", "sizes")
    )
    starts = np.cumsum(sizes) - sizes
    counted = np.add.reduceat(targets, starts).repeat(sizes)

    def loss(weights: Scores) -> tuple[float, Scores]:
        logits = features @ weights
        logits -= np.maximum.reduceat(logits, starts).repeat(sizes)
        logits -= np.log(np.add.reduceat(np.exp(logits), starts)).repeat(sizes)
        gradient = (counted * np.exp(logits) - targets) @ features / len(sizes) + 2 * PENALTY * weights
        return -targets @ logits / len(sizes) + PENALTY * weights @ weights, gradient

    best = minimize(loss, np.zeros(features.shape[1]), jac=True, method="BFGS", tol=1e-4).x
    return dict(zip(tables[0].names, best.round(3).tolist(), strict=True))


def score(trial: Trial, weights: Mapping[str, float] | None) -> dict[str, float]:
    """Without weights, as it was before teaching. `untaught` is hit1 on skills without examples."""
    seen: dict[str, list[bool]] = {"hit1": [], "untaught": [], "found": [], "fires": []}
    gaps = np.zeros(10)
    for task, prediction in trial.cases:
        found = prediction.rerank(task.candidates, weights) if weights else task.candidates
        decisions = decide(found.confidence, Settings.list_confidence, DEFAULT_CONFIG.selection)
        picks = set(found.numbers[np.array(decisions) == "selected"].tolist())
        right = int(found.numbers[0]) in task.gold
        gaps[min(9, int(10 * found.confidence[0]))] += found.confidence[0] - right
        if not task.gold:
            seen["fires"].append(bool(picks))
            continue
        seen["hit1"].append(right)
        seen["found"].append(bool(picks & task.gold))
        if not prediction.taught.counts[list(task.gold)].any():
            seen["untaught"].append(right)
    figures = {name: mean(values) for name, values in seen.items() if values}
    return figures | {"calibration": float(np.abs(gaps).sum()) / len(trial.cases)}


def report(tried: Sequence[Trial], tables: Sequence[Table]) -> None:
    """Model-written and people's examples by set, and the other teachings as means over the sets."""
    held_out = {name: fit_weights([table for table in tables if table.set != name]) for name in SETS}
    rows: dict[str, list[tuple[dict[str, float], dict[str, float]]]] = {}
    for trial in tried:
        label = (
            f"{trial.teaching}: {trial.set}"
            if trial.teaching in ("generated", "examples")
            else trial.teaching
        )
        rows.setdefault(label, []).append((score(trial, None), score(trial, held_out[trial.set])))
    for label, pairs in rows.items():
        cells = []
        for name in ("hit1", "found", "fires", "calibration", "untaught"):
            if both := [(before[name], after[name]) for before, after in pairs if name in before]:
                cells.append("{} {:.3f} > {:.3f}".format(name, *np.mean(both, axis=0)))
        print(f"{label:22}", "  ".join(cells))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="holds routing/ and traffic/")
    parser.add_argument("work", type=Path, help="keeps libraries and indexes between runs")
    parser.add_argument("--write", action="store_true", help="fit on every set, and ship those weights")
    args = parser.parse_args()
    weights = {}
    for variant, encoder in (("encoder", default_encoder()), ("words", None)):
        tried = [trial for name in SETS for trial in trials(route_set(args.data, args.work, name, encoder))]
        tables = list(map(tabulate, tried))
        print(f"\n{variant}: before > after teaching")
        report(tried, tables)
        weights[variant] = fit_weights(tables)
    if args.write:
        WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main()
