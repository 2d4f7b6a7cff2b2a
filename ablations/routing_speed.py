"""Speed and memory as ratios to peers in one run. Run it alone, on Linux.

python ablations/routing_speed.py DATA --work DIR [--sizes 13 3400 8000 80000]
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import measured
import numpy as np
import onnxruntime
from routing_peers import Rank, summary, with_bm25s, with_semantic_router
from routing_scores import save
from routing_sets import Text, read_set_tasks, scaled_library, scaled_skills
from routing_vectors import fill_vectors
from served import Server
from tokenizers import Tokenizer

from skillsurface import Router
from skillsurface.retrieval.index.encoders import ONNX_FILES
from skillsurface.retrieval.index.hub import fetch
from skillsurface.settings import DEFAULT_ENCODER

SCRIPTS = Path(sys.executable).parent
TASK = "profile a slow training job on two GPUs"
EDIT = "Tunes a harpsichord to meantone temperament."
INDEXED_SIZE = 3_400
"""A whole `index` is run at this size alone, since it is the slow part."""
PEER_LIMIT = 8_000
"""skillgrep and semantic-router are run up to this size."""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(calls: Mapping[str, Callable[[str], object]], tasks: Sequence[str]) -> dict[str, float]:
    """Milliseconds. The calls take turns on runs of ten tasks, so that a slow spell hits them all alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for start in range(0, len(tasks), 10):
        for name, call in calls.items():
            time.sleep(0.05)  # lets the last call's threads stop spinning
            call(TASK)
            times[name] += [seconds(lambda: call(task)) for task in tasks[start : start + 10]]  # noqa: B023
    return {name: 1000 * median(values) for name, values in times.items()}


def command(*words: str | Path, cache: Path) -> str:
    environment = os.environ | {
        "SKILLSURFACE_CACHE": str(cache),
        "SKILLGREP_CONFIG": str(cache / "skillgrep.json"),
    }
    done = subprocess.run([SCRIPTS / words[0], *words[1:]], env=environment, capture_output=True, check=True)
    return done.stdout.decode()


def bare_encoder() -> Callable[[str], object]:
    """One pass on one thread. With bm25s on the full text, it is what any hybrid router must do."""
    model, vocabulary = fetch(DEFAULT_ENCODER, ONNX_FILES)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, tokenizer = onnxruntime.InferenceSession(model, options), Tokenizer.from_file(str(vocabulary))
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)

    def encoder(text: str) -> object:
        ids = np.array([tokenizer.encode(text).ids])
        return session.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})

    return encoder


def whole_index(root: Path, skills: Sequence[Text]) -> dict[str, float]:
    """CPU seconds: of the command with no cache, and of the bare parts over the same skills."""
    with tempfile.TemporaryDirectory() as scratch:
        _, cost = measured.command("index", "--skills", root, cache=Path(scratch))
    encoder, start = bare_encoder(), time.process_time()
    for skill in skills:
        encoder(summary(skill))
    with_bm25s(skills)
    return {"index_cpu_s": cost["cpu_seconds"], "bare_index_cpu_s": time.process_time() - start}


def cold_and_edited(root: Path) -> dict[str, float]:
    """Whole processes: with no cache, and then after one skill's description has changed."""
    edited = next(root.iterdir()) / "SKILL.md"
    original = edited.read_text("utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        cold = seconds(lambda: command("skillsurface", "route", TASK, "--skills", root, cache=Path(scratch)))
        answers, times = [], []
        try:
            for attempt in range(3):
                edited.write_text(
                    re.sub(r"description: .*", f"description: {EDIT} {attempt}", original, count=1), "utf-8"
                )
                words = ("skillsurface", "route", EDIT, "--json", "--skills", root)
                times.append(seconds(lambda: answers.append(command(*words, cache=Path(scratch)))))  # noqa: B023
        finally:
            edited.write_text(original, "utf-8")
    if any(json.loads(answer)["ranked"][0]["path"] != str(edited) for answer in answers):
        raise SystemExit("The edited skill was not routable.")
    return {"cold_s": cold, "edited_s": median(times)}


def warm_processes(root: Path, cache: Path, size: int) -> dict[str, float]:
    commands: dict[str, tuple[str | Path, ...]] = {
        "process_s": ("skillsurface", "route", TASK, "--skills", root)
    }
    with tempfile.TemporaryDirectory() as scratch:
        folders = {"process_s": cache, "skillgrep_process_s": Path(scratch)}
        if size <= PEER_LIMIT:
            command("skillgrep", "add", root, cache=Path(scratch))
            commands["skillgrep_process_s"] = ("skillgrep", "q", TASK)
        rounds = [
            {name: seconds(lambda: command(*words, cache=folders[name])) for name, words in commands.items()}  # noqa: B023
            for _ in range(7)
        ]
    return {name: median(times[name] for times in rounds) for name in commands}


def serving_megabytes(root: Path, cache: Path, tasks: Sequence[str]) -> float:
    """The server's peak resident memory, mapped files included, after a prompt for each task."""
    with contextlib.closing(Server(f"--skills={root}", cache=cache)) as server:
        for task in reversed(tasks):
            server.ask("/v1/prompt", task=task)
        status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def pasted_log(seed: int) -> str:
    chance = np.random.default_rng(seed)
    words = re.findall(
        r"\w+", "worker retry upstream timeout socket checkpoint shard lease quota replica flush"
    )
    lines = (
        f"2026-01-05T10:{n % 60:02d}:11Z ERROR [{chance.bytes(6).hex()}] {' '.join(chance.choice(words, 6))}"
        for n in range(2_600)
    )
    return f"Why does my deployment keep failing? The log:\n{chr(10).join(lines)}"[:200_000]


def measure(data: Path, work: Path, size: int, cache: Path) -> dict[str, Any]:
    root = scaled_library(data, work, size)
    skills: list[Text] = list(scaled_skills(data, size))
    short = [task.prompt for task in read_set_tasks(data, "nvidia")][:300]
    briefs = " ".join(task.prompt for task in read_set_tasks(data, "briefs")).split()
    long = [" ".join(briefs[start : start + 300]) for start in range(0, len(briefs) - 300, 100)]
    router = Router.load(root, cache=cache)
    fill_vectors(data, router.library, router.settings)

    built: list[Rank] = []
    figures: dict[str, Any] = {"bm25s_index_s": seconds(lambda: built.append(with_bm25s(skills)))}
    calls = {"skillsurface": router.route, "encoder": bare_encoder(), "bm25s": built[0]}
    if size <= PEER_LIMIT:
        calls["semantic-router"] = with_semantic_router(skills, timed=True)
    figures |= {"short_ms": medians(calls, short), "long_ms": medians(calls, long)}
    figures["paste_ms"] = medians({"": router.route}, [pasted_log(seed) for seed in range(10)])[""]
    figures |= warm_processes(root, cache, size) | cold_and_edited(root)
    if size == INDEXED_SIZE:
        figures |= whole_index(root, skills)
    figures["serving_mb"] = serving_megabytes(root, cache, short + long)
    return figures | {"ratios": ratios(figures)}


def ratios(figures: Mapping[str, Any]) -> dict[str, float]:
    found = {}
    for length in ("short", "long"):
        times = figures[f"{length}_ms"]
        found[f"{length} route / bare parts"] = times["skillsurface"] / (times["encoder"] + times["bm25s"])
        if "semantic-router" in times:
            found[f"{length} route / semantic-router"] = times["skillsurface"] / times["semantic-router"]
    if "skillgrep_process_s" in figures:
        found["process / skillgrep"] = figures["process_s"] / figures["skillgrep_process_s"]
    if "index_cpu_s" in figures:
        found["index / bare parts"] = figures["index_cpu_s"] / figures["bare_index_cpu_s"]
    return found | {
        "cold / bm25s index": figures["cold_s"] / figures["bm25s_index_s"],
        "edited / cold": figures["edited_s"] / figures["cold_s"],
        "paste / long route": figures["paste_ms"] / figures["long_ms"]["skillsurface"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps libraries and indexes between runs")
    parser.add_argument("--sizes", type=int, nargs="+", default=[13, 3_400, 8_000, 80_000])
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "routing-speed.json")
    args = parser.parse_args()
    results = {}
    for size in args.sizes:
        results[size] = measure(args.data, args.work.resolve(), size, args.work / "cache")
        print(size, json.dumps(results[size]), flush=True)
    save(args.out, results)


if __name__ == "__main__":
    main()
