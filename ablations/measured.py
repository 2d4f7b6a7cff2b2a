"""What a whole command costs, and what embedding a library would."""

import json
import os
import random
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from routing_vectors import default_encoder

from skillsurface.library import Library
from skillsurface.retrieval.index import Corpus, DenseIndex, SegmentStore

SAMPLE = 500


def command(
    *arguments: object, cache: Path, checkout: Path | None = None, first: str = ""
) -> tuple[dict[str, Any], dict[str, float]]:
    """Its JSON and its cost, from launch to exit. Linux counts the caller's own peak in `peak_mb`.

    `first` is Python to run in its process. It may print lines of JSON too.
    """
    variables = os.environ | {"SKILLSURFACE_CACHE": str(cache), "SKILLSURFACE_DATA": str(cache / "data")}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled already
    variables.setdefault("PYTHONPYCACHEPREFIX", str(cache / "bytecode"))
    if checkout:
        variables["PYTHONPATH"] = str((checkout / "router").resolve(strict=True))
    line = [sys.executable, "-c", f"{first}\nimport skillsurface.__main__", *map(str, arguments), "--json"]
    started = time.perf_counter()
    with subprocess.Popen(line, env=variables, stdout=subprocess.PIPE) as process:
        answer = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    cost = {
        "seconds": round(time.perf_counter() - started, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_mb": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6),
    }
    if status:
        raise SystemExit(f"`{arguments[0]}` failed.")
    return {key: value for row in answer.splitlines() for key, value in json.loads(row).items()}, cost


def embedding(library: Library) -> dict[str, float]:
    """A random sample, embedded as `index` does it, on every core, and scaled to the whole library."""
    sample = random.Random(0).sample(library.skills, min(SAMPLE, len(library.skills)))
    index = DenseIndex(Corpus(replace(library, skills=tuple(sample))), SegmentStore(None), default_encoder())
    wall, cpu, scale = time.perf_counter(), time.process_time(), len(library.skills) / len(sample)
    index.complete()
    return {
        "sample": len(sample),
        "seconds": round(scale * (time.perf_counter() - wall), 1),
        "cpu_seconds": round(scale * (time.process_time() - cpu), 1),
    }
