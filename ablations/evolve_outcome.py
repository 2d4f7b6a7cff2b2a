"""A small outcome run on a real model: can it learn a house rule that its one skill leaves out?

    python ablations/evolve_outcome.py --model openai:smollm2 --base-url http://127.0.0.1:8080

The skill says to reply with a country's capital. The answers are in capital letters, which it does not say.
"""

import argparse
import json
import tempfile
from pathlib import Path

from skillsurface.evolve.results import conclude
from skillsurface.evolve.setup import EvolveConfig, open_evolution
from skillsurface.library import open_library
from skillsurface.settings import Settings
from skillsurface.tasks import Task, write_tasks
from skillsurface.textfiles import write_text

SKILL = """---
name: shipping-hub
description: Name the shipping hub for a country.
---

The hub is the country's capital. Reply with the city's name alone.
"""
HUBS = {
    "train": {"France": "PARIS", "Japan": "TOKYO", "Egypt": "CAIRO"},
    "validation": {"Italy": "ROME", "Peru": "LIMA", "Kenya": "NAIROBI"},
    "test": {"Spain": "MADRID", "Norway": "OSLO", "Cuba": "HAVANA", "Greece": "ATHENS"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--max-tokens", type=int, default=200, help="a small model can repeat itself")
    parser.add_argument("--work", type=Path, help="keep the workspace here, so that a run can resume")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/evolve-outcome.json")
    arguments = parser.parse_args()

    tasks = [
        Task(country, f"Which is the shipping hub for {country}?", answer=city, extra={"split": split})
        for split, hubs in HUBS.items()
        for country, city in hubs.items()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        work = (arguments.work or Path(scratch)).resolve()
        write_text(work / "skills/shipping-hub/SKILL.md", SKILL)
        write_tasks(work / "suite.jsonl", tasks)
        served = {"model": arguments.model, "base_url": arguments.base_url}
        settings = Settings((work / "skills",), mode="all-on", encoder="none", data=work / "data", **served)
        config = EvolveConfig(work / "suite.jsonl", max_tokens=arguments.max_tokens)
        with open_evolution(settings, open_library(settings), config, work / "run") as run:
            for entry in run.rounds(arguments.rounds):
                print(entry.line, flush=True)
            summary = conclude(run, settings)
    results = summary.to_json() | {
        "first_answers": [trace.output for trace in run.raw.batch("round-001")],
        "history": [{"wiki": e.notes, "proposal": e.line, "diff": e.diff} for e in run.ledger.done],
    }
    write_text(arguments.out, json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
