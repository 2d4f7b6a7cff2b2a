"""What a large catalogue costs: pushes, a replica's start beside embedding, memory, and CPU for a request.

    python ablations/store_scale.py DATA --work DIR [--size 80000]

The library's vectors are made first if `--work` lacks them, which is not part of any figure.
"""

import contextlib
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean, median
from typing import Any, TypeVar

import psutil
from routing_sets import read_set_tasks, scaled_library
from routing_vectors import default_encoder, fill_vectors
from store_rig import SEARCHES, Database, ReplicaServer, arguments, cpu_seconds, recorded, seconds_until

from skillsurface.library import Library, open_library
from skillsurface.retrieval.index import Corpus, DenseIndex, SegmentStore
from skillsurface.settings import Settings, load_settings
from skillsurface.store.publish import push

T = TypeVar("T")
SAMPLE = 500
REQUESTS = 200


def timed(work: Callable[[], T], database: Database) -> tuple[T, dict[str, float]]:
    def clocks() -> tuple[float, float]:
        return time.perf_counter(), time.process_time() + database.cpu_seconds()

    before, result, after = clocks(), work(), clocks()
    return result, {"seconds": round(after[0] - before[0], 2), "cpu_seconds": round(after[1] - before[1], 2)}


def embedding(library: Library, database: Database) -> dict[str, float]:
    """A random sample, embedded as `index` does it, on every core, and scaled to the whole library."""
    sample = random.Random(0).sample(library.skills, min(SAMPLE, len(library.skills)))
    corpus = Corpus(replace(library, skills=tuple(sample)))
    _, cost = timed(DenseIndex(corpus, SegmentStore(None), default_encoder()).complete, database)
    scale = len(library.skills) / len(sample)
    return {"sample": len(sample)} | {key: round(value * scale, 1) for key, value in cost.items()}


def pushed(library: Library, settings: Settings, database: Database) -> dict[str, Any]:
    outcome, cost = timed(lambda: push(library, settings), database)
    return cost | {"embedded": outcome.embedded, "kb_sent": round(outcome.bytes_sent / 1e3, 1)}


def serving(replica: ReplicaServer, database: Database, path: str, tasks: Sequence[str]) -> dict[str, float]:
    """Milliseconds for a request, from one client."""
    before = cpu_seconds(replica.process), database.cpu_seconds()
    waits = []
    for task in tasks:
        started = time.perf_counter()
        if replica.ask(path, task=task)["retrieval"] != "full":
            raise SystemExit("A replica did not use its vectors.")
        waits.append(time.perf_counter() - started)
    return {
        "median_ms": round(1000 * median(waits), 1),
        "replica_cpu_ms": round(1000 * (cpu_seconds(replica.process) - before[0]) / len(tasks), 1),
        "database_cpu_ms": round(1000 * (database.cpu_seconds() - before[1]) / len(tasks), 1),
    }


def megabytes(process: psutil.Process) -> dict[str, int]:
    """Mapped index files count as resident, but the system can drop them."""
    memory = process.memory_info()
    return {"resident_mb": round(memory.rss / 1e6), "private_mb": round((memory.rss - memory.shared) / 1e6)}


def database_megabytes(database: Database) -> dict[str, float]:
    sizes = database.rows(
        "SELECT regexp_replace(relname, '_[0-9a-f]{16}$', ''), pg_total_relation_size(relid)"
        " FROM pg_stat_user_tables ORDER BY 2 DESC"
    )
    return {
        name: round(size / 1e6, 1) for name, size in [("all", sum(size for _, size in sizes)), *sizes[:5]]
    }


def main() -> None:
    parser = arguments(__doc__, "store-scale.json")
    parser.add_argument("--size", type=int, default=80_000)
    given = parser.parse_args()
    root = scaled_library(given.data, given.work, given.size)
    settings = load_settings(skills=[root], project=None, cache=given.work / "cache")
    library = open_library(settings)
    fill_vectors(given.data, library, settings)
    tasks = random.Random(0).sample(
        [task.prompt for task in read_set_tasks(given.data, "nvidia")], 2 * REQUESTS
    )

    with Database() as database, recorded(given.out, database) as results, contextlib.ExitStack() as stack:
        settings = replace(settings, store=database.url)
        results["skills"] = len(library.skills)
        results["first_push"] = pushed(replace(library, skills=library.skills[:-1]), settings, database)
        results["database_mb"] = database_megabytes(database)
        results["embedding"] = embedding(library, database)
        replicas, firsts = {}, []
        for search in SEARCHES:
            before = database.cpu_seconds()
            replica = replicas[search] = stack.enter_context(
                contextlib.closing(ReplicaServer(database.url, search))
            )
            ready_cpu = cpu_seconds(replica.process) + database.cpu_seconds() - before
            results[search] = {
                "ready_seconds": round(replica.ready_seconds, 2),
                "ready_cpu_seconds": round(ready_cpu, 2),
                "ready_to_embedding": round(replica.ready_seconds / results["embedding"]["seconds"], 4),
                "route": serving(replica, database, "/v1/route", tasks[:REQUESTS]),
                "prompt": serving(replica, database, "/v1/prompt", tasks[REQUESTS:]),
                **megabytes(replica.process),
            }
            firsts.append(
                [replica.ask("/v1/route", task=task)["ranked"][0]["id"] for task in tasks[:REQUESTS]]
            )
        results["same_first_pick"] = fmean(a == b for a, b in zip(*firsts, strict=True))
        results["hnsw_scans"] = database.hnsw_scans()
        results["push_of_one_skill"] = pushed(library, settings, database)
        results["seconds_to_follow"] = seconds_until(
            lambda: all(
                each.ask("/readyz")["library_version"] == library.version for each in replicas.values()
            )
        )


if __name__ == "__main__":
    main()
