"""Accuracy on `nvidia` among all distractors: the folder, a replica, and a replica that searches in pgvector.

python ablations/store_accuracy.py DATA --work DIR
"""

import contextlib
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from routing_scores import hit_rates, prepare
from store_rig import SEARCHES, Database, arguments, recorded

from skillsurface.live import open_live
from skillsurface.store.publish import push


def main() -> None:
    given = arguments(__doc__, "store-accuracy.json").parse_args()
    dataset = prepare(given.data, given.work, "nvidia", distractors=True)
    tasks = [task for task in dataset.tasks if task.gold]
    local = dataset.router()
    with (
        Database(given.server) as database,
        recorded(given.out, database) as results,
        contextlib.ExitStack() as stack,
    ):
        settings = replace(local.settings, store=database.url)
        results["skills"] = push(local.library, settings).version.size
        routers = {"folder": local}
        # Left alone, PostgreSQL scans so small a table exactly, and the approximate index would go untried.
        urls = {"replica": database.url, "pgvector": f"{database.url}?options=-c%20enable_seqscan%3Doff"}
        for search in SEARCHES:
            live = open_live(replace(settings, skills=(), store=urls[search], dense_search=search))
            stack.callback(live.close)
            live.start()
            routers[search] = live.router

        firsts = {}
        for name, router in routers.items():
            rankings = [router.route(task.prompt) for task in tasks]
            if {ranking.retrieval for ranking in rankings} != {"full"}:
                raise SystemExit(f"{name} did not use its vectors for every task.")
            positions = [[position_of(match.path) for match in ranking.ranked] for ranking in rankings]
            firsts[name] = [ranked[0] for ranked in positions]
            same = fmean(a == b for a, b in zip(firsts[name], firsts["folder"], strict=True))
            results[name] = hit_rates(dataset, zip(tasks, positions, strict=True)) | {"same_first_pick": same}
        stack.close()
        results["hnsw_scans"] = database.hnsw_scans()


def position_of(path: str) -> int:
    return int(Path(path).parent.name.rpartition("-")[2])


if __name__ == "__main__":
    main()
