"""What a large catalogue costs: its first push, and a replica's start, memory and CPU for a request.

    python ablations/store_scale.py DATA --work DIR [--size 80000]

The library's vectors are made first if `--work` lacks them, which is not part of any figure.
"""

import contextlib
import random
import time
from collections.abc import Sequence
from statistics import fmean, median
from typing import Any

import psutil
from measured import embedding
from routing_sets import read_set_tasks
from store_push import Pusher, edit, prepared
from store_rig import SEARCHES, Database, ReplicaServer, arguments, cpu_seconds, recorded, seconds_until

REQUESTS = 200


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


def with_replicas(today: Pusher, tasks: Sequence[str], results: dict[str, Any]) -> None:
    database, replicas, firsts = today.database, [], []
    with contextlib.ExitStack() as stack:
        for search in SEARCHES:
            before = database.cpu_seconds()
            replica = stack.enter_context(contextlib.closing(ReplicaServer(database.url, search)))
            replicas.append(replica)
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
        edit(today.settings.skills[-1])
        pushed = results["push_of_one_skill"] = today.push()
        results["seconds_to_follow"] = seconds_until(
            lambda: all(
                each.ask("/readyz")["library_version"] == pushed["library_version"] for each in replicas
            )
        )


def main() -> None:
    parser = arguments(__doc__, "store-scale.json")
    parser.add_argument("--size", type=int, default=80_000)
    given = parser.parse_args()
    library, settings = prepared(given.data, given.work, given.size)
    for remembered in settings.library_cache.glob("rows-*"):  # or a second run's first push would be quicker
        remembered.unlink()
    tasks = random.Random(0).sample(
        [task.prompt for task in read_set_tasks(given.data, "nvidia")], 2 * REQUESTS
    )

    with Database(given.server) as database, recorded(given.out, database) as results:
        today = Pusher(settings, database)
        results["skills"] = len(library.skills)
        results["first_push"] = today.push()
        database.settle()
        results["database_mb"] = database_megabytes(database)
        results["embedding"] = embedding(library)
        with_replicas(today, tasks, results)


if __name__ == "__main__":
    main()
