"""Long briefs among thousands of skills, with and without the coverage of their needs.

    python ablations/routing_briefs.py DATA --work DIR [--encoder MODEL ...]

`briefs.jsonl` is model-written and model-labelled. Coverage was tuned on the set `briefs` and on that
file's odd lines. Its even lines are held out.
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from routing_scores import Dataset, prepare, save

from skillsurface import Router
from skillsurface.retrieval.config import DEFAULT_CONFIG, CoverageConfig

HERE = Path(__file__).parent
CONFIGS = {
    "default": DEFAULT_CONFIG,
    "no coverage": replace(DEFAULT_CONFIG, coverage=CoverageConfig(depth=1)),
}
LONG = 400

Row = Mapping[str, Any]


def score(
    routers: Mapping[str, Router], sets: Mapping[str, Dataset], rows: Sequence[Row]
) -> dict[str, float]:
    """`recall5` is the share of a task's gold skills that are among the first five."""
    figures = []
    for row in rows:
        router, own = routers[row["library"]], sets[row["library"]].own
        ranking = router.route(row["prompt"])
        right = [
            skill.name in row["gold"] and int(skill.folder.rpartition("-")[2]) < own
            for skill in (router.library.get(match.id) for match in ranking.ranked)
        ]
        picked = any(hit for hit, m in zip(right, ranking.ranked, strict=True) if m.id in ranking.selected)
        figures.append((right[0], any(right[:5]), sum(right[:5]) / len(row["gold"]), picked))
    means = map(fmean, zip(*figures, strict=True))
    return {"tasks": len(rows)} | dict(zip(("hit1", "hit5", "recall5", "selected"), means, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps libraries and indexes between runs")
    parser.add_argument("--encoder", action="append", default=[])
    parser.add_argument("--out", type=Path, default=HERE / "results" / "routing-briefs.json")
    args = parser.parse_args()

    names = ("briefs", "nvidia", "triggers")
    sets = {name: prepare(args.data, args.work, name, distractors=True) for name in names}
    real = [
        {"library": name, "prompt": task.prompt, "gold": task.gold}
        for name, dataset in sets.items()
        for task in dataset.tasks
        if task.gold and len(task.prompt) >= LONG
    ]
    written = [json.loads(line) for line in (HERE / "briefs.jsonl").read_text("utf-8").splitlines()]
    groups = {
        "briefs": [row for row in real if row["library"] == "briefs"],
        "written, tuned on": written[::2],
        "written, held out": written[1::2],
        "one need": [row for row in real if row["library"] != "briefs"],
    }
    plain = {name: dataset.router() for name, dataset in sets.items()}
    results = {}
    for design, config in CONFIGS.items():
        routers = {name: Router(r.library, r.settings, config=config) for name, r in plain.items()}
        results[design] = {group: score(routers, sets, rows) for group, rows in groups.items()}
    for encoder in args.encoder:  # on one library, since each takes minutes to embed
        routers = {"briefs": sets["briefs"].router(encoder=encoder)}
        results[encoder] = {"briefs": score(routers, sets, groups["briefs"])}
    save(args.out, results)


if __name__ == "__main__":
    main()
