"""Routing accuracy beside four peers, with one setting for every set.

python ablations/routing_accuracy.py DATA --work DIR
"""

import argparse
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

from routing_peers import PEERS, Rank, with_semantic_router
from routing_scores import FOUR_SETS, Dataset, hit_rates, prepare, save, score_router
from routing_sets import read_set_tasks, write_library

from skillsurface.tasks import Task, read_tasks

HERE = Path(__file__).parent
SETS = (*FOUR_SETS, "briefs")
AMONG_DISTRACTORS = ("nvidia", "triggers", "briefs")
WITH_EXAMPLES = ("uipath", "metatool")


def score_peer(dataset: Dataset, rank: Rank) -> dict[str, Any]:
    return hit_rates(
        dataset,
        ((task, [position for position, _ in rank(task.prompt)]) for task in dataset.tasks if task.gold),
    )


def compare(dataset: Dataset) -> dict[str, Any]:
    ours = {
        "skillsurface": score_router(dataset, dataset.router(), prompts=True),
        "skillsurface, no model": score_router(dataset, dataset.router(encoder="none")),
    }
    return ours | {name: score_peer(dataset, build(dataset.skills)) for name, build in PEERS.items()}


def taught_peer(dataset: Dataset, examples: Sequence[Task]) -> dict[str, Any]:
    """semantic-router, with whichever of its ways to combine a route's utterances does best on this set."""
    utterances = {
        position: [task.prompt for task in examples if skill.name in task.gold]
        for position, skill in enumerate(dataset.skills)
    }
    scores = [
        score_peer(dataset, with_semantic_router(dataset.skills, utterances, way)) | {"aggregation": way}
        for way in ("mean", "max", "sum")
    ]
    return max(scores, key=lambda score: score["hit1"])


def compare_taught(dataset: Dataset, examples: Sequence[Task]) -> dict[str, Any]:
    return {
        "skillsurface": score_router(dataset, dataset.router(examples)),
        "semantic-router": taught_peer(dataset, examples),
        "skills without examples": untaught_half(dataset, examples),
    }


def untaught_half(dataset: Dataset, examples: Sequence[Task]) -> dict[str, float]:
    """Teach every other skill, and score the tasks of the rest; then the other way round."""
    before, after = [], []
    plain = dataset.router()
    for parity in (0, 1):
        taught = {skill.name for skill in dataset.skills[parity::2]}
        router = dataset.router(task for task in examples if set(task.gold) <= taught)
        for task in dataset.tasks:
            if task.gold and not taught & set(task.gold):
                before.append(plain.route(task.prompt).ranked[0].id in task.gold)
                after.append(router.route(task.prompt).ranked[0].id in task.gold)
    return {"tasks": len(before), "hit1_before": fmean(before), "hit1_after": fmean(after)}


def chatter(work: Path, crowded: Dataset) -> dict[str, float]:
    """The share of small talk that selects a skill, by library size."""
    messages = [task.prompt for task in read_tasks(HERE / "chatter.jsonl")]
    shares = {"messages": float(len(messages))}
    for size, libraries in ((1, 12), (2, 12), (40, 4)):
        picks = [crowded.skills[start::61][:size] for start in range(0, 3 * libraries, 3)]
        roots = [
            write_library(work / f"chatter-{size}-{n}" / "skills", skills) for n, skills in enumerate(picks)
        ]
        routers = [Dataset(root, (), 0, ()).router() for root in roots]
        shares[str(size)] = fmean(
            bool(router.route(text).selected) for router in routers for text in messages
        )
    router = crowded.router()
    return shares | {str(len(crowded.skills)): fmean(bool(router.route(text).selected) for text in messages)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps libraries and indexes between runs")
    parser.add_argument("--out", type=Path, default=HERE / "results" / "routing-accuracy.json")
    args = parser.parse_args()

    alone = {name: prepare(args.data, args.work, name) for name in SETS}
    crowded = {name: prepare(args.data, args.work, name, distractors=True) for name in AMONG_DISTRACTORS}
    examples = {name: read_set_tasks(args.data, name, "examples.jsonl") for name in WITH_EXAMPLES}
    results = {
        "peers": {name: version(name) for name in ("bm25s", "semantic-router", "skillgrep")},
        "counter": alone["briefs"].router().counter.name,
        "alone": {name: compare(dataset) for name, dataset in alone.items()},
        "with_examples": {name: compare_taught(alone[name], tasks) for name, tasks in examples.items()},
        "among_distractors": {name: compare(dataset) for name, dataset in crowded.items()},
        "chatter": chatter(args.work, crowded["nvidia"]),
    }
    save(args.out, results)


if __name__ == "__main__":
    main()
