"""What 40,000 examples cost a route, as ratios of CPU time to the same library untaught. For Linux and macOS.

    OPENBLAS_NUM_THREADS=1 python ablations/learning_speed.py DATA SKILLS --work DIR

One thread, as the commands use, since idle BLAS threads spin and that counts as CPU time.
Each example is half of a real task and some words of a skill's description. It is not embedded: it gets
a mix of their vectors. So this says nothing of accuracy, nor of the embedding that each new example costs.
"""

import argparse
import json
import os
import random
import re
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np
from routing_scores import save
from routing_sets import read_set_tasks
from routing_vectors import default_encoder

from skillsurface import Example, Router
from skillsurface.retrieval.index import Encoder, Index, Vector, quantisation
from skillsurface.retrieval.index.encoders import QueryEmbedding, unit
from skillsurface.retrieval.learning.store import ExampleStore
from skillsurface.tasks import taught

TASK = "profile a slow training job on two GPUs"
ROUNDS = 3


@dataclass(eq=False)
class Seeded:
    """An encoder that gives whatever vector it was last handed."""

    name: str
    vector: Vector

    def encode(self, text: str) -> Vector:
        return self.vector

    def read(self, task: str) -> QueryEmbedding:
        return QueryEmbedding(self.vector, self.vector[None])

    def knows(self, word: str) -> bool:
        return True


def blends(index: Index, tasks: Sequence[str], encoder: Encoder) -> Iterator[tuple[Example, Vector]]:
    """For each skill in turn, without end."""
    assert index.vectors
    chance, skills = random.Random(0), index.corpus.skills
    of_skills = quantisation.restore(index.vectors.of(np.arange(len(skills))))
    of_tasks = [encoder.encode(task) for task in tasks]
    while True:
        for skill, vector in zip(skills, of_skills, strict=True):
            line, words = chance.randrange(len(tasks)), re.findall(r"\w+", skill.description) or ["it"]
            prompt = " ".join([*tasks[line].split()[: chance.randint(5, 14)], *chance.choices(words, k=10)])
            yield Example(prompt, (skill.id,)), unit(vector + chance.uniform(0.4, 0.9) * of_tasks[line])


def seed_examples(router: Router, tasks: Sequence[str], count: int) -> list[Example]:
    index, encoder = router.retriever.index, default_encoder()
    seeded = [pair for _, pair in zip(range(count), blends(index, tasks, encoder), strict=False)]
    vectors = {example.prompt: vector for example, vector in seeded}
    stand_in = Seeded(encoder.name, seeded[0][1])
    store = ExampleStore(replace(index.cache, encoder=stand_in))
    missing = store.missing(list(vectors))
    store.add(missing, lambda done, _: setattr(stand_in, "vector", vectors[missing[done]]))
    return [example for example, _ in seeded]


def warm_routes(routers: Mapping[str, Router], tasks: Sequence[str]) -> dict[str, float]:
    """Median milliseconds. The routers take turns on runs of ten tasks, so that a slow spell hits both."""
    times: dict[str, list[float]] = {name: [] for name in routers}
    for start in range(0, len(tasks), 10):
        for name, router in routers.items():
            router.route(TASK)
            for task in tasks[start : start + 10]:
                started = time.process_time()
                router.route(task)
                times[name].append(1000 * (time.process_time() - started))
    return {name: median(values) for name, values in times.items()}


def write_as_teach_does(router: Router, examples: Sequence[Example]) -> None:
    prompts: dict[str, list[str]] = {}
    for example in examples:
        prompts.setdefault(example.gold[0], []).append(example.prompt)
    for skill in map(router.library.get, prompts):
        names, summary = (taught.bare_name(skill),), taught.summary_hash(skill)
        batch = taught.Batch(taught.SKILL, names, summary, "", "blend", tuple(prompts[skill.id]))
        taught.append_batch(taught.taught_path(router.settings), batch)


def processes(router: Router, data: Path, *flags: str) -> dict[str, float]:
    """Median seconds of a `route` process: untaught, after one more verdict, and after one edit."""
    (root,), skill = router.settings.skills, router.retriever.index.corpus.skills[0]

    def run(data: Path, *words: str) -> tuple[float, str]:
        places = {"SKILLSURFACE_CACHE": str(router.settings.cache), "SKILLSURFACE_DATA": str(data)}
        command = [sys.executable, "-m", "skillsurface", *words, f"--skills={root}"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(command, env=os.environ | places, stdout=subprocess.PIPE, check=True, text=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout

    def route_to_the_skill(task: str) -> float:
        seconds, answer = run(data, "route", task, "--json", *flags)
        if skill.id not in [match["id"] for match in json.loads(answer)["ranked"]]:
            raise SystemExit(f"{task!r} was not routed to {skill.id}.")
        return seconds

    path, rounds = Path(skill.path), []
    original = path.read_text("utf-8")
    for _ in range(ROUNDS):
        task, word = f"the usual for batch {random.getrandbits(24)}", f"zorble{random.getrandbits(24)}"
        times = {"untaught": run(data.with_name("untaught"), "route", TASK)[0]}
        run(data, "feedback", task, "--skill", skill.id)
        times["verdict"] = route_to_the_skill(task)
        path.write_text(f"{original}\n{word}\n", "utf-8")
        rounds.append(times | {"edit": route_to_the_skill(word)})
    path.write_text(original, "utf-8")
    return {name: median(times[name] for times in rounds) for name in rounds[0]}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the routing sets")
    parser.add_argument("skills", type=Path, help="a library, which is copied")
    parser.add_argument("--work", type=Path, required=True, help="keeps the copy and its index between runs")
    parser.add_argument("--examples", type=int, default=40_000)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "learning-speed.json")
    args = parser.parse_args()
    work = args.work.resolve()
    if not (work / "skills").exists():
        shutil.copytree(args.skills, work / "skills")
    shutil.rmtree(work / "data", ignore_errors=True)
    untaught = Router.load(work / "skills", cache=work / "cache", data=work / "data" / "teach")
    untaught.index()
    tasks = [task.prompt for name in ("pm", "uipath") for task in read_set_tasks(args.data, name)[:400]]
    examples = seed_examples(untaught, tasks, args.examples)

    routers = {"untaught": untaught, "taught": Router(untaught.library, untaught.settings, examples=examples)}
    times = {"warm route (ms)": warm_routes(routers, [t.prompt for t in read_set_tasks(args.data, "nvidia")])}
    write_as_teach_does(untaught, examples)
    times["process after teach (s)"] = processes(untaught, work / "data" / "teach")
    file = work / "examples.jsonl"
    file.write_text("".join(f"{json.dumps(vars(example))}\n" for example in examples), "utf-8")
    times["process with --examples (s)"] = processes(untaught, work / "data" / "file", f"--examples={file}")
    ratios = {
        f"{kind.rpartition(' (')[0]}, {name}": value / figures["untaught"]
        for kind, figures in times.items()
        for name, value in figures.items()
        if name != "untaught"
    }
    results = {"skills": len(untaught.library.skills), "examples": len(examples), **times, "ratios": ratios}
    print(json.dumps(results, indent=2))
    save(args.out, results)


if __name__ == "__main__":
    main()
