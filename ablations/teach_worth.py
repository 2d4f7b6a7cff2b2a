"""What `teach` is worth with a given model: the router on people's labelled tasks, before and after.

    python ablations/teach_worth.py SKILLS SUITE --model openai:smollm2 --base-url http://127.0.0.1:8080

The model sees the skills and never the suite. What it writes stays in --work, so a stopped run goes on,
and your own taught examples are neither used nor changed.
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from routing_scores import save

from skillsurface import Example, Router
from skillsurface.cli import teach
from skillsurface.evaluation.statistics import sign_test, wilson
from skillsurface.settings import load_settings
from skillsurface.tasks import Task, read_suite
from skillsurface.tasks.taught import read_batches, taught_examples, taught_path, unseen_by
from skillsurface.teaching.prompts import TEACHING
from skillsurface.teaching.writing import Cap

Outcomes = dict[str, list[bool]]


def outcomes(router: Router, tasks: Sequence[Task]) -> Outcomes:
    """`hit1` and `selected` over the tasks that need a skill; `false_fires` over those that need none."""
    router.index()
    answers = [(task, router.rank(task.prompt)) for task in tasks]
    needy = [(set(task.gold), answer) for task, answer in answers if task.gold]
    found = {
        "hit1": [bool(answer.ranked) and answer.ranked[0].id in gold for gold, answer in needy],
        "selected": [not gold.isdisjoint(answer.selected) for gold, answer in needy],
        "false_fires": [bool(answer.selected) for task, answer in answers if task.needs_no_skill],
    }
    return {name: values for name, values in found.items() if values}


def compared(before: Sequence[bool], after: Sequence[bool]) -> dict[str, Any]:
    """With an exact sign test on the tasks that changed."""
    up, down = (
        sum(b == was and a != was for b, a in zip(before, after, strict=True)) for was in (False, True)
    )
    return {
        "tasks": len(after),
        "before": fmean(before),
        "after": fmean(after),
        "after_interval": list(wilson(fmean(after), len(after))),
        "up": up,
        "down": down,
        "p": sign_test(up, down),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("skills", type=Path)
    parser.add_argument("suite", type=Path, nargs="+")
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url")
    parser.add_argument("--per-skill", type=int, default=TEACHING.per_skill)
    parser.add_argument("--concurrency", type=int, default=1)
    parser.add_argument("--work", type=Path, required=True, help="a folder for this model's examples")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "teach-worth.json")
    given = parser.parse_args()

    settings = load_settings(
        project=None, skills=[given.skills], model=given.model, base_url=given.base_url, data=given.work
    )
    library, path = teach.open_skills(settings), taught_path(settings)
    tasks = read_suite(given.suite, lambda name: library.get(name).id)
    stored = [batch for batch in read_batches(path) if batch.model == given.model]
    cap = Cap(calls=10**6)
    orders, _ = teach.prepare(
        settings, library, stored, replace(TEACHING, per_skill=given.per_skill), cap.calls
    )
    started = time.monotonic()
    tally = teach.write(settings, orders, cap, path, given.concurrency)
    seconds = time.monotonic() - started
    if tally.stopped:
        raise SystemExit(tally.stopped)

    written = taught_examples(settings, library)
    examples = unseen_by(tasks, written)
    arms: dict[str, list[Example]] = {"all": examples, "without_no_skill": [e for e in examples if e.gold]}
    before = outcomes(Router(library, settings, examples=()), tasks)
    results = {}
    for arm, learned in arms.items():
        after = outcomes(Router(library, settings, examples=learned), tasks)
        results[arm] = {name: compared(before[name], after[name]) for name in before}
        for name, row in results[arm].items():
            change = f"{row['before']:.3f} -> {row['after']:.3f}"
            print(f"{arm:17}{name:12}{change}  n={row['tasks']}  p={row['p']:.3f}")
    run = {
        "calls": tally.calls,
        "lost": len(tally.failures),
        "output_tokens": tally.usage.output,
        "seconds": seconds,
    }
    counts = {
        "skills": len(library.skills),
        "skills_taught": len({skill for example in written for skill in example.gold}),
        "examples": len(written),
        "held_back": len(written) - len(examples),
    }
    save(given.out, {"model": given.model, "library": library.version, **counts, "last_run": run, **results})


if __name__ == "__main__":
    main()
