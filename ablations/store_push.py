"""A push of one changed skill to a large catalogue, beside the same push by version 0.1.

    python ablations/store_push.py DATA --work DIR --release CHECKOUT [--size 80000]

Each version first pushes the whole library, which is not part of any figure.
"""

import hashlib
import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from measured import command
from routing_sets import scaled_library
from routing_vectors import fill_vectors
from store_rig import Database, arguments, recorded, say

from skillsurface.library import Library, open_library
from skillsurface.retrieval.index import dense
from skillsurface.settings import DEFAULT_ENCODER, Settings, load_settings
from skillsurface.textfiles import write_text

RELEASED_VECTORS = f"vectors-v2-{hashlib.sha256(DEFAULT_ENCODER.encode()).hexdigest()[:12]}"
"""Where version 0.1 caches them."""
TIME_PUBLISHING = """
import json, time
from skillsurface.store import publish

def timed(*arguments, push=publish.push, **options):
    started, result = time.process_time(), push(*arguments, **options)
    print(json.dumps({"publishing": time.process_time() - started}))
    return result

publish.push = timed
"""


@dataclass(frozen=True)
class Pusher:
    """One version of the code, with a cache and a catalogue of its own."""

    settings: Settings
    database: Database
    checkout: Path | None = None

    def push(self) -> dict[str, Any]:
        """CPU includes the database's. Publishing is what follows Python's start and the library's load."""
        settings, before = self.settings, self.database.cpu_seconds()
        say(f"Pushing to {settings.catalogue}")
        answer, cost = command(
            *("push", "--store", self.database.url, "--catalogue", settings.catalogue),
            *(f"--skills={root}" for root in settings.skills),
            cache=settings.cache,
            checkout=self.checkout,
            first=TIME_PUBLISHING,
        )
        database = self.database.cpu_seconds() - before
        return {
            "seconds": cost["seconds"],
            "cpu_seconds": round(cost["cpu_seconds"] + database, 2),
            "publishing_cpu_seconds": round(answer["publishing"] + database, 2),
            "database_cpu_seconds": round(database, 2),
            "kb_sent": round(answer["bytes_sent"] / 1e3, 1),
            **{key: answer[key] for key in ("changed", "embedded", "library_version")},
        }


def edit(root: Path) -> Path:
    """The skill that changes has a root of its own, so the large library is never written to."""
    text = f"---\nname: tide-table\ndescription: Reads tide table {time.time_ns()}.\n---\n\nFind the port.\n"
    write_text(root / "tide-table" / "SKILL.md", text)
    return root


def prepared(data: Path, work: Path, size: int) -> tuple[Library, Settings]:
    """The large library, with its vectors cached, and settings that add the skill to be edited."""
    roots = [scaled_library(data, work, size), edit(work / "edited")]
    settings = load_settings(skills=roots, project=None, cache=work / "cache")
    library = open_library(settings)
    library = replace(library, skills=library.skills[:-1])
    fill_vectors(data, library, settings)
    return library, settings


def main() -> None:
    parser = arguments(__doc__, "store-push.json")
    parser.add_argument("--release", type=Path, required=True, help="a checkout of version 0.1")
    parser.add_argument("--size", type=int, default=80_000)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    library, settings = prepared(given.data, given.work, given.size)
    released = replace(settings, cache=given.work / "release-cache", catalogue="release")
    # Today's vectors cost it the same to push as its own would.
    for folder in settings.library_cache.glob(f"vectors-v{dense.FORMAT}-*"):
        shutil.copytree(folder, released.library_cache / RELEASED_VECTORS, dirs_exist_ok=True)

    with Database(given.server) as database, recorded(given.out, database) as results:
        pushers = {"today": Pusher(settings, database), "release": Pusher(released, database, given.release)}
        for pusher in pushers.values():
            pusher.push()
        database.settle()
        rounds = []
        for _ in range(given.rounds):
            edit(settings.skills[-1])
            rounds.append({name: pusher.push() for name, pusher in pushers.items()})
        results.update(skills=len(library.skills), rounds=rounds, ratios={})
        for key in ("cpu_seconds", "publishing_cpu_seconds"):
            today, release = (sum(each[name][key] for each in rounds) for name in pushers)
            results["ratios"][key] = round(today / release, 3)


if __name__ == "__main__":
    main()
