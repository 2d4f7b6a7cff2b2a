"""How long a prompt waits for the installed hook, as a ratio to a bare `python -c pass` in the same run.

python ablations/hook_speed.py SKILLS MESSAGES --work DIR

Every skill under SKILLS becomes a personal skill of Claude Code in a scratch home. MESSAGES is JSON Lines
with `prompt`. Each goes to a new conversation, so that no pick is spared as a repeat.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, median, quantiles
from typing import NamedTuple

import psutil
from hook_setup import fill_root, read_prompts
from routing_scores import save

from skillsurface.hook.address import FOLDER

SKILLSURFACE = (sys.executable, "-m", "skillsurface")
BARE = (sys.executable, "-c", "pass")


class Timing(NamedTuple):
    wall_ms: float
    cpu_ms: float
    added: bool


def timed(command: Sequence[str] | str, environment: Mapping[str, str], event: object = None) -> Timing:
    """A text goes through a shell, as the agent's would."""
    stdin, shell = json.dumps(event).encode(), isinstance(command, str)
    start, cpu = time.perf_counter(), children_cpu()
    done = subprocess.run(command, shell=shell, input=stdin, env=environment, capture_output=True, check=True)
    if done.stderr:
        raise SystemExit(done.stderr.decode())
    return Timing(1000 * (time.perf_counter() - start), 1000 * (children_cpu() - cpu), bool(done.stdout))


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(work: Path, prompts: Sequence[str]) -> dict[str, float]:
    from huggingface_hub.constants import HF_HOME

    environment = {"HOME": str(work / "home"), "HF_HOME": HF_HOME, "SKILLSURFACE_CACHE": str(work / "cache")}

    def run(*words: str) -> bytes:
        return subprocess.check_output([*SKILLSURFACE, *words], env=environment, cwd=work)

    def event(prompt: str) -> dict[str, str]:
        return {"prompt": prompt, "session_id": os.urandom(8).hex(), "cwd": str(work), "transcript_path": ""}

    run("index", "--skills-of", "claude")
    entry = json.loads(run("install-hook", "claude", "--timeout", "25"))["hooks"]["UserPromptSubmit"][0][
        "hooks"
    ][0]
    command = [entry["command"], *entry["args"]] if "args" in entry else entry["command"]
    try:
        starts = []
        for prompt in prompts[:3]:
            run("hook", "--stop")
            time.sleep(1.5)
            starts.append(timed(command, environment, event(prompt)).wall_ms)
        time.sleep(3)
        [address] = (work / "cache" / FOLDER).iterdir()
        resident = psutil.Process(int(address.read_bytes().split()[-1]))
        cpu = sum(resident.cpu_times()[:2])
        rounds = [(timed(BARE, environment), timed(command, environment, event(p))) for p in prompts]
        resident_ms = 1000 * (sum(resident.cpu_times()[:2]) - cpu) / len(prompts)
        memory = resident.memory_info().rss
    finally:
        run("hook", "--stop")
    bare, hook = zip(*rounds, strict=True)
    figures = {
        "prompts": len(prompts),
        "with_picks": sum(each.added for each in hook),
        "bare_ms": median(each.wall_ms for each in bare),
        "hook_ms": median(each.wall_ms for each in hook),
        "hook_p90_ms": quantiles([each.wall_ms for each in hook], n=10)[-1],
        "starting_ms": median(starts),
        "bare_cpu_ms": fmean(each.cpu_ms for each in bare),
        "client_cpu_ms": fmean(each.cpu_ms for each in hook),
        "resident_cpu_ms": resident_ms,
        "resident_mb": memory / 2**20,
    }
    return figures | {
        "hook / bare": figures["hook_ms"] / figures["bare_ms"],
        "hook / bare, CPU": (figures["client_cpu_ms"] + resident_ms) / figures["bare_cpu_ms"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skills", type=Path)
    parser.add_argument("messages", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps the library and its index")
    parser.add_argument("--prompts", type=int, default=200)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "hook-speed.json")
    args = parser.parse_args()
    count = fill_root(args.work / "home/.claude/skills", [args.skills])
    prompts = random.Random(0).sample(read_prompts(args.messages), args.prompts)
    figures = {"skills": count, **measure(args.work.resolve(), prompts)}
    print(json.dumps(figures, indent=2))
    save(args.out, figures)


if __name__ == "__main__":
    main()
