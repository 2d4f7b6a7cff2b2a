"""Run the demo's tasks on a real model, and keep a compact record, with how often the stand-in agreed.

    python ablations/ablation_record.py FOLDER --model openai:smollm2 --base-url http://127.0.0.1:8080

It runs one mode after another, and writes the record after each. Repeat the command to resume.
"""

import argparse
import contextlib
import io
import json
from pathlib import Path
from typing import Any

from skillsurface.ablation.cell import UNSCORED
from skillsurface.ablation.folder import RESULTS, SUMMARY, VERSION
from skillsurface.cli.app import run
from skillsurface.tasks import Journal
from skillsurface.textfiles import write_text

MODES = ("all-off", "names", "auto", "default")
"""The shortest prompts first."""
BUDGET = 3000
"""Every mode fits, and `auto` cannot inline everything: it lists the skills, and adds the router's picks."""

Cell = dict[str, Any]


def latest_cells(folder: Path) -> dict[tuple[str, str, int], Cell]:
    records = Journal(folder / RESULTS, VERSION).read()
    return {(record["arm"], record["task"], record["trial"]): record for record in records}


def compact(cell: Cell, proxy: Cell) -> Cell:
    if any(cell[key] != proxy[key] for key in ("prompt", "system", "turn")):
        raise SystemExit(f"The two runs saw different prompts for {cell['task']} in {cell['arm']}.")
    steps = cell["trace"]["steps"]
    return {key: cell[key] for key in ("task", "mode", "gold", "choice", "outcome")} | {
        "calls": [call["name"] for step in steps for call in step["calls"]],
        "seconds": round(sum(step["seconds"] for step in steps), 1),
        "stand_in_choice": proxy["choice"],
        "stand_in_outcome": proxy["outcome"],
    }


def agreement(cells: list[Cell]) -> dict[str, int]:
    scored = [cell for cell in cells if cell["outcome"] not in UNSCORED]
    agreed = [cell for cell in scored if cell["choice"] == cell["stand_in_choice"]]
    return {
        "cells": len(scored),
        "same_choice": len(agreed),
        "stand_in_correct": sum(cell["stand_in_outcome"] == "correct" for cell in scored),
        "model_misses": sum(cell["outcome"] != "correct" for cell in scored),
        "same_miss": sum(cell["outcome"] != "correct" for cell in agreed),
    }


def ablate(folder: Path, modes: list[str], *flags: str) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        status = run(["ablate", "--demo", "--out", str(folder), "--mode", ",".join(modes), *flags])
    if status:
        raise SystemExit(status)


def record(model_run: Path, stand_in_run: Path) -> dict[str, Any]:
    summary = json.loads((model_run / SUMMARY).read_bytes())
    proxies = latest_cells(stand_in_run)
    cells = [compact(cell, proxies[key]) for key, cell in latest_cells(model_run).items()]
    by_mode = {
        arm["mode"]: [cell for cell in cells if cell["mode"] == arm["mode"]] for arm in summary["arms"]
    }
    agreed = {mode: agreement(group) for mode, group in (by_mode | {"all": cells}).items()}
    del summary["misses"]  # the cells say the same
    for arm in summary["arms"]:
        arm.pop("confusion", None)
    return {"summary": summary, "stand_in_agreement": agreed, "cells": cells}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Holds the model's run and the stand-in's.")
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url")
    parser.add_argument("--mode", action="append", choices=MODES, help="Run only this one now; repeat it.")
    parser.add_argument("--concurrency", default="1")
    parser.add_argument("--budget", type=int, default=BUDGET)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/ablation.json")
    arguments = parser.parse_args()

    model_run, stand_in_run = arguments.folder / "model", arguments.folder / "stand-in"
    budget = ["--budget", str(arguments.budget)]
    model = ["--model", arguments.model, *(["--base-url", arguments.base_url] if arguments.base_url else [])]
    model += ["--concurrency", arguments.concurrency]
    ablate(stand_in_run, list(MODES), *budget)
    for mode in arguments.mode or MODES:
        begun = {cell["mode"] for cell in latest_cells(model_run).values()}  # a folder's run may not shrink
        ablate(model_run, [other for other in MODES if other in (*begun, mode)], *budget, *model)
        made = record(model_run, stand_in_run)
        write_text(arguments.out, json.dumps(made, indent=1) + "\n")
        print(made["summary"]["result"], json.dumps(made["stand_in_agreement"]), sep="\n", flush=True)


if __name__ == "__main__":
    main()
