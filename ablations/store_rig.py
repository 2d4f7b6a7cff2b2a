"""What the store's benchmarks share: a PostgreSQL of their own, replicas, and a results file."""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

import psutil
import psycopg
from served import Server

from skillsurface.textfiles import write_text

HERE = Path(__file__).resolve().parent
SEARCHES: tuple[Literal["replica", "pgvector"], ...] = ("replica", "pgvector")
STEP_SECONDS = 300
"""The longest that any one step may take."""
_STARTED = time.perf_counter()


class Database:
    """A server with PostgreSQL's default settings, which is deleted afterwards unless its folder is given."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or Path(tempfile.mkdtemp(prefix="skillsurface-store-"))
        self._is_kept = folder is not None

    def __enter__(self) -> "Database":
        self.url = self.control("start")
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_kept:
            self.control("stop")

    def control(self, action: str) -> str:
        command: list[str | Path] = [HERE.parent / ".ci" / "postgres", action, self._folder]
        return subprocess.check_output(command, encoding="utf-8", timeout=STEP_SECONDS).strip()

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(
            self.url, autocommit=True, connect_timeout=30, options=f"-c statement_timeout={STEP_SECONDS}s"
        ) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else []

    def settle(self) -> None:
        """Do now what the server would otherwise do during the next measurement."""
        self.rows("VACUUM ANALYZE")
        self.rows("CHECKPOINT")

    def hnsw_scans(self) -> int:
        """A connection reports its own when it closes, or after a while."""
        query = "SELECT sum(idx_scan)::int FROM pg_stat_user_indexes WHERE indexrelname LIKE '%embedding%'"
        return int(self.rows(query)[0][0])

    def cpu_seconds(self) -> float:
        server = psutil.Process(int((self._folder / "data" / "postmaster.pid").read_text("utf-8").split()[0]))
        return sum(map(cpu_seconds, [server, *server.children()]))


class ReplicaServer(Server):
    """`skillsurface serve --store`, as on a new machine: it has the model, and no index."""

    def __init__(self, url: str, search: str) -> None:
        self._home = tempfile.TemporaryDirectory()
        say(f"Starting a replica that searches in {search}")
        watchdog = threading.Timer(STEP_SECONDS, self._give_up)
        watchdog.start()
        try:
            super().__init__("--dense-search", search, store=url, cache=self._home.name, data=self._home.name)
        finally:
            watchdog.cancel()

    def _give_up(self) -> None:
        say(f"The replica was not ready in {STEP_SECONDS} s")
        super().close()

    def close(self) -> None:
        super().close()
        self._home.cleanup()


def say(message: str) -> None:
    print(f"{time.perf_counter() - _STARTED:5.0f} s  {message}", file=sys.stderr, flush=True)


def cpu_seconds(process: psutil.Process) -> float:
    """With that of the children that have ended."""
    return sum(process.cpu_times()[:4])


def seconds_until(condition: Callable[[], object], awaited: str = "the replicas") -> float:
    say(f"Waiting for {awaited}")
    started = time.perf_counter()
    while not condition():
        if time.perf_counter() - started > STEP_SECONDS:
            raise SystemExit(f"Gave up waiting for {awaited} after {STEP_SECONDS} s.")
        time.sleep(0.05)
    return round(time.perf_counter() - started, 2)


def arguments(description: str, results: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a folder of routing sets")
    parser.add_argument("--work", type=Path, required=True, help="keeps the library and its local index")
    parser.add_argument("--out", type=Path, default=HERE / "results" / results)
    parser.add_argument("--server", type=Path, help="a folder for .ci/postgres, whose server is left running")
    return parser


@contextlib.contextmanager
def recorded(out: Path, database: Database) -> Iterator[dict[str, Any]]:
    ((postgresql, pgvector),) = database.rows(
        "SELECT current_setting('server_version'), default_version"
        " FROM pg_available_extensions WHERE name = 'vector'"
    )
    results: dict[str, Any] = {
        "cores": os.cpu_count(),
        "versions": {"postgresql": postgresql, "pgvector": pgvector},
    }
    yield results
    results["load_average"] = round(os.getloadavg()[1], 1)
    write_text(out, json.dumps(results, indent=2) + "\n")
    print(json.dumps(results, indent=2))
