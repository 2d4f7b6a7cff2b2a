"""Load `skillsurface serve` on loopback: throughput, edits under load, `kill -9`, and generated requests.

python ablations/service_load.py DATA --work DIR
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from routing_sets import read_set_tasks, scaled_library
from served import Server

from skillsurface.library import open_library
from skillsurface.router import Router
from skillsurface.settings import Settings, demo_path, load_settings
from skillsurface.tasks import FeedbackLog
from skillsurface.tasks.feedback import FEEDBACK_FILE

SETS = ("nvidia", "uipath", "triggers", "metatool")
ROUNDS = 5
KILLS = 3
CLIENTS = 64
EDIT_EVERY_SECONDS = 0.2

HttpCall = tuple[str, dict[str, Any] | None]
"""A path, and the body if it is a POST."""


@dataclass
class Load:
    statuses: Counter[str] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)
    acknowledged: list[str] = field(default_factory=list)
    versions: set[bytes] = field(default_factory=set)


@contextlib.contextmanager
def served(settings: Settings) -> Iterator[tuple[psutil.Process, int]]:
    server = Server(f"--skills={settings.skills[0]}", cache=settings.cache, data=settings.data)
    said = len(server.log)
    with contextlib.closing(server):
        yield server.process, server.port
    sys.stderr.writelines(server.log[said:])


async def client(port: int, next_request: Callable[[], HttpCall], until: float, load: Load) -> None:
    """Bare HTTP/1.1 on one connection, since a full client would take the cores that it is measuring."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        while (started := time.perf_counter()) < until:
            path, body = next_request()
            data = json.dumps(body).encode() if body else b""
            start = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
            writer.write(
                f"{start}Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n".encode()
                + data
            )
            head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
            answer = await reader.readexactly(int(head.partition("content-length: ")[2].split()[0]))
            status = head.split()[1]
            load.statuses[status + (" with Retry-After" if "retry-after:" in head else "")] += 1
            load.seconds.append(time.perf_counter() - started)
            load.versions.update(re.findall(rb'"library_version":"(\w+)"', answer))
            if body and path == "/v1/feedback" and status == "200":
                load.acknowledged.append(body["task"])
    except (OSError, asyncio.IncompleteReadError):
        load.statuses["connection lost"] += 1
    finally:
        writer.close()


def run_clients(port: int, count: int, seconds: float, next_request: Callable[[], HttpCall]) -> Load:
    async def together() -> None:
        until = time.perf_counter() + seconds
        await asyncio.gather(*(client(port, next_request, until, load) for _ in range(count)))

    load = Load()
    asyncio.run(together())
    return load


def throughput(settings: Settings, task: Callable[[], str], seconds: float) -> dict[str, Any]:
    """The ways take turns, so that a change in the machine's load falls on all of them."""
    router = Router(open_library(settings), settings, feedback=True)

    def direct(threads: int) -> int:
        def work(until: float) -> int:
            done = 0
            while time.perf_counter() < until:
                router.route(task())
                done += 1
            return done

        with ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(work, [time.perf_counter() + seconds] * threads))

    def http(clients: int) -> int:
        return run_clients(port, clients, seconds, lambda: ("/v1/route", {"task": task()})).statuses["200"]

    ways: dict[str, Callable[[], int]] = {
        "library_1_thread": lambda: direct(1),
        "library_all_cores": lambda: direct(os.cpu_count() or 1),
        "http_1_client": lambda: http(1),
        "http_16_clients": lambda: http(16),
    }
    rates: dict[str, list[float]] = {name: [] for name in ways}
    costs: dict[str, list[float]] = {name: [] for name in ways}
    with served(settings) as (server, port):
        router.route(task())
        for _, (name, way) in itertools.product(range(ROUNDS), ways.items()):
            started, spent = time.perf_counter(), cpu_seconds(server)
            done = way()
            rates[name].append(round(done / (time.perf_counter() - started), 1))
            costs[name].append(round(1000 * (cpu_seconds(server) - spent) / done, 2))
    median = {name: statistics.median(values) for name, values in rates.items()}
    best = max(median["library_1_thread"], median["library_all_cores"])
    return {
        "ratio": round(median["http_16_clients"] / best, 2),
        "tasks_a_second": median,
        "cpu_milliseconds_a_task": {name: statistics.median(values) for name, values in costs.items()},
        "rounds": rates,
    }


def cpu_seconds(server: psutil.Process) -> float:
    """Of the server and of this process, which makes the load."""
    return sum(server.cpu_times()[:2]) + time.process_time()


def edit(root: Path, step: int, chance: random.Random) -> None:
    """By turns: save a skill in two halves, add one, and delete one."""
    folder = chance.choice(sorted(root.iterdir()))
    text = (folder / "SKILL.md").read_bytes() + f"\nRevision {step}.\n".encode()
    if step % 3 == 0:
        with open(folder / "SKILL.md", "wb", buffering=0) as file:
            file.write(text[:20])
            time.sleep(EDIT_EVERY_SECONDS)
            file.write(text[20:])
    elif step % 3 == 1:
        (root / f"added-{step}").mkdir()
        (root / f"added-{step}" / "SKILL.md").write_bytes(text.replace(b'name: "', b'name: "%d-' % step, 1))
    else:
        shutil.rmtree(folder)


def churn(settings: Settings, task: Callable[[], str], seconds: float) -> dict[str, Any]:
    root, chance = settings.skills[0], random.Random(0)
    ids = sorted(folder.name for folder in root.iterdir())
    kinds: list[Callable[[], HttpCall]] = [
        lambda: ("/v1/route", {"task": task()}),
        lambda: ("/v1/prompt", {"task": task()}),
        lambda: (f"/v1/skills/{random.choice(ids)}", None),  # 404 once it is deleted
        lambda: ("/v1/skills?limit=20", None),
    ]

    def any_request() -> HttpCall:
        (make,) = random.choices(kinds, weights=(6, 2, 1, 1))
        return make()

    memory: list[int] = []
    with served(settings) as (server, port), ThreadPoolExecutor(1) as pool:
        running = pool.submit(run_clients, port, CLIENTS, seconds, any_request)
        while not running.done():
            edit(root, len(memory), chance)
            memory.append(server.memory_info().rss >> 20)
            time.sleep(EDIT_EVERY_SECONDS)
    load = running.result()
    sixths = [memory[len(memory) * part // 6 : len(memory) * (part + 1) // 6] for part in range(6)]
    return {
        "clients": CLIENTS,
        "seconds": seconds,
        "edits": len(memory),
        "library_versions_seen": len(load.versions),
        "statuses": dict(load.statuses),
        "milliseconds": {f"p{rank}": round(np.percentile(load.seconds, rank) * 1000) for rank in (50, 99)},
        "median_resident_mb_by_sixth": [round(statistics.median(part)) for part in sixths if part],
        "peak_resident_mb": max(memory),
    }


def kills(settings: Settings, task: Callable[[], str]) -> dict[str, Any]:
    """Each server starts on the log that the last one was killed over."""
    acknowledged: list[str] = []
    for _ in range(KILLS):
        with served(settings) as (server, port):
            threading.Timer(random.uniform(1, 2), server.kill).start()
            load = run_clients(port, 16, 60, lambda: ("/v1/feedback", {"task": task(), "gold": ["captions"]}))
        acknowledged += load.acknowledged
    kept = {row.prompt for row in FeedbackLog(settings.library_data / FEEDBACK_FILE).read()}
    return {"kills": KILLS, "acknowledged": len(acknowledged), "lost": len(set(acknowledged) - kept)}


def generated(settings: Settings, examples: int) -> dict[str, Any]:
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    flags = ["--checks", checks, "--max-examples", str(examples), "--seed", "1", "--no-color"]
    with served(settings) as (_, port):
        command = [
            os.path.join(sysconfig.get_path("scripts"), "schemathesis"),
            "run",
            f"http://127.0.0.1:{port}/openapi.json",
            *flags,
        ]
        run = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=settings.data, check=False)
    if run.returncode:
        print(run.stdout, run.stderr, file=sys.stderr)
    cases = re.search(r"(\d+) generated", run.stdout)
    return {"checks": checks.split(","), "cases": cases and int(cases[1]), "passed": run.returncode == 0}


def distinct_tasks(data: Path) -> Callable[[], str]:
    """Real tasks, each with a number of its own, so that no cache can answer."""
    texts = [task.prompt.strip() for name in SETS for task in read_set_tasks(data, name)]
    random.Random(0).shuffle(texts)
    numbers = itertools.count()
    return lambda: f"{texts[(number := next(numbers)) % len(texts)]} ({number})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of routing sets")
    parser.add_argument("--work", type=Path, required=True, help="keeps the library and its index")
    parser.add_argument("--size", type=int, default=3400)
    parser.add_argument(
        "--seconds", type=float, default=60, help="of edits under load; the rest scale with it"
    )
    parser.add_argument("--only", nargs="+", choices=("throughput", "churn", "kills", "schemathesis"))
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "service-load.json")
    given = parser.parse_args()

    root = scaled_library(given.data, given.work, given.size)
    indexed = load_settings(skills=[root], project=None, cache=given.work / "cache")
    Router(open_library(indexed), indexed).index()
    task = distinct_tasks(given.data)
    results: dict[str, Any] = {"skills": given.size, "cores": os.cpu_count()}
    results["load_average_before"] = round(psutil.getloadavg()[0], 1)
    with tempfile.TemporaryDirectory() as scratch:
        # The edits go to a copy, which starts with a copy of the index.
        copy = Path(shutil.copytree(root, Path(scratch).resolve() / "skills"))
        settings = replace(indexed, skills=(copy,), cache=Path(scratch) / "cache", data=Path(scratch))
        shutil.copytree(indexed.library_cache, settings.library_cache)
        demo = replace(settings, skills=(demo_path("skills"),))
        parts: dict[str, Callable[[], dict[str, Any]]] = {
            "throughput": lambda: throughput(settings, task, given.seconds / 20),
            "churn": lambda: churn(settings, task, given.seconds),
            "schemathesis": lambda: generated(demo, round(given.seconds / 2)),
            "kills": lambda: kills(demo, task),
        }
        for name in given.only or parts:
            results[name] = parts[name]()
            print(name, json.dumps(results[name]), flush=True)
    given.out.write_text(json.dumps(results, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
