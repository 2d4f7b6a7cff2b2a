"""Two replicas under load, through a push, a killed replica and a crash of the database.

    python ablations/store_faults.py DATA --work DIR

Exits 1 if acknowledged feedback is lost, a request for a route or a prompt fails, or a step takes
over five minutes.
"""

import contextlib
import json
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any
from urllib.error import HTTPError

from routing_sets import read_set_tasks, scaled_library
from store_rig import SEARCHES, Database, ReplicaServer, arguments, recorded, say, seconds_until

from skillsurface.cli.output import progress
from skillsurface.library import Library, open_library
from skillsurface.settings import Settings, load_settings
from skillsurface.store.publish import push

CLIENTS = 16
MIX = {"/v1/route": 7, "/v1/prompt": 2, "/v1/feedback": 1}


class Traffic:
    """Clients that send each request to either replica, as a balancer would, and never retry."""

    def __init__(self, replicas: dict[str, ReplicaServer], tasks: list[str], skills: list[str]) -> None:
        self._replicas, self._tasks, self._skills = replicas, tasks, skills
        self._lock = threading.Lock()
        self.phase = "steady"
        self.outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        self.acknowledged: dict[str, str] = {}
        self.killed: set[ReplicaServer] = set()

    def enter(self, phase: str) -> None:
        with self._lock:
            requests = sum(counts.total() for counts in self.outcomes.values())
            self.phase = phase
        say(f"Phase: {phase}, after {requests:,} requests and {len(self.acknowledged):,} marks")

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()
        threads = [threading.Thread(target=self._client, args=(seed, stop)) for seed in range(CLIENTS)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()

    def _client(self, seed: int, stop: threading.Event) -> None:
        chance = random.Random(seed)
        while not stop.is_set():
            (path,) = chance.choices(list(MIX), list(MIX.values()))
            replica = chance.choice([each for each in self._replicas.values() if each not in self.killed])
            outcome = self._send(replica, path, chance)
            with self._lock:
                self.outcomes[self.phase][f"{path} {outcome}"] += 1

    def _send(self, replica: ReplicaServer, path: str, chance: random.Random) -> str:
        try:
            if path != "/v1/feedback":
                return f"200 {replica.ask(path, task=chance.choice(self._tasks))['retrieval']}"
            # Made-up words, so that only this mark can lead a replica to its skill.
            task = " ".join("".join(chance.choices("abdefgiklmnoprstuvz", k=8)) for _ in range(5))
            skill = chance.choice(self._skills)
            replica.ask(path, task=task, gold=[skill])
            self.acknowledged[task] = skill
        except HTTPError as error:
            return str(error.code)
        except (OSError, ValueError):
            return "cut off by the kill" if replica in self.killed else "connection lost"
        return "200"


def faults(
    traffic: Traffic,
    replicas: dict[str, ReplicaServer],
    database: Database,
    publish: Callable[[], str],
    pause: float,
) -> dict[str, float]:
    def everywhere(key: str, value: str) -> float:
        return seconds_until(
            lambda: all(each.ask("/readyz")[key] == value for each in replicas.values()),
            f"{key} {value} on both replicas",
        )

    seconds = {}
    time.sleep(pause)
    traffic.enter("push")
    seconds["push_to_both_replicas"] = everywhere("library_version", publish())
    time.sleep(pause)

    traffic.enter("replica killed")
    traffic.killed.add(replicas["replica"])
    replicas["replica"].close()
    replicas["replica"] = ReplicaServer(database.url, "replica")
    seconds["new_replica_ready"] = round(replicas["replica"].ready_seconds, 2)
    time.sleep(pause)

    traffic.enter("database down")
    database.control("crash")
    seconds["crash_to_both_saying_so"] = everywhere("status", "degraded")
    time.sleep(pause)
    database.control("start")
    seconds["restart_to_both_recovered"] = everywhere("status", "ready")
    traffic.enter("recovered")
    time.sleep(pause)
    return seconds


def audit(traffic: Traffic, replicas: dict[str, ReplicaServer], database: Database) -> dict[str, Any]:
    """A replica has caught up once it follows one last mark, since they are learned in order."""

    def follows(replica: ReplicaServer, task: str, skill: str) -> bool:
        return bool(replica.ask("/v1/route", task=task, top=1)["ranked"][0]["id"] == skill)

    marks = traffic.acknowledged
    last = ("zorble the quarterly flimflam", next(iter(marks.values())))
    replicas["replica"].ask("/v1/feedback", task=last[0], gold=[last[1]])
    delay = seconds_until(
        lambda: all(follows(replica, *last) for replica in replicas.values()), "one last mark"
    )
    say(f"Checking {len(marks):,} marks on each replica")
    stored = {
        json.loads(task)["prompt"] for (task,) in database.rows("SELECT task FROM skillsurface.feedback")
    }
    return {
        "acknowledged": len(marks),
        "lost": len(marks.keys() - stored),
        "followed": {name: sum(follows(each, *v) for v in marks.items()) for name, each in replicas.items()},
        "seconds_for_one_more_to_reach_both": delay,
    }


def run(
    library: Library, settings: Settings, database: Database, tasks: list[str], pause: float
) -> dict[str, Any]:
    earlier = replace(library, skills=library.skills[:-20])
    say(f"Pushing {len(earlier.skills):,} skills")
    push(earlier, settings, stage=progress)
    replicas: dict[str, ReplicaServer] = {}
    try:
        replicas |= ((search, ReplicaServer(database.url, search)) for search in SEARCHES)
        traffic = Traffic(replicas, tasks, [skill.id for skill in earlier.skills[:200]])
        with traffic.running():
            seconds = faults(
                traffic, replicas, database, lambda: push(library, settings).version.library_version, pause
            )
        feedback = audit(traffic, replicas, database)
    finally:
        for replica in replicas.values():
            replica.close()
    total = sum(traffic.outcomes.values(), Counter[str]())
    excused = ("200", "cut off by the kill", "/v1/feedback 503")
    return {
        "skills": len(library.skills),
        "clients": CLIENTS,
        "requests": total.total(),
        "failed": sum(count for outcome, count in total.items() if not any(ok in outcome for ok in excused)),
        "feedback": feedback,
        "seconds": seconds,
        "outcomes": {phase: dict(sorted(counts.items())) for phase, counts in traffic.outcomes.items()},
    }


def main() -> None:
    parser = arguments(__doc__, "store-faults.json")
    parser.add_argument("--size", type=int, default=3400)
    parser.add_argument("--pause", type=float, default=8, help="seconds of load after each event")
    given = parser.parse_args()
    root = scaled_library(given.data, given.work, given.size)
    tasks = [task.prompt for task in read_set_tasks(given.data, "nvidia")]
    with Database(given.server) as database, recorded(given.out, database) as results:
        settings = load_settings(skills=[root], project=None, cache=given.work / "cache", store=database.url)
        results.update(run(open_library(settings), settings, database, tasks, given.pause))
    raise SystemExit(bool(results["failed"] or results["feedback"]["lost"]))


if __name__ == "__main__":
    main()
