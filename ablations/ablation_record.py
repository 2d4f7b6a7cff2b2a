"""Keep a compact record of a real model's ablation, with how often the stand-in agreed with it.

    python ablations/ablation_record.py MODEL_RUN STAND_IN_RUN

Both are `--out` folders of `skillsurface ablate`, on one library and one suite.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from skillsurface.ablation.cell import UNSCORED
from skillsurface.ablation.folder import RESULTS, VERSION
from skillsurface.tasks import Journal
from skillsurface.textfiles import write_text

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model_run", type=Path)
    parser.add_argument("stand_in_run", type=Path)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/ablation.json")
    arguments = parser.parse_args()

    summary = json.loads((arguments.model_run / "summary.json").read_bytes())
    proxies = latest_cells(arguments.stand_in_run)
    cells = [compact(cell, proxies[key]) for key, cell in latest_cells(arguments.model_run).items()]
    by_mode = {
        arm["mode"]: [cell for cell in cells if cell["mode"] == arm["mode"]] for arm in summary["arms"]
    }
    agreed = {mode: agreement(group) for mode, group in (by_mode | {"all": cells}).items()}
    for arm in summary["arms"]:
        del arm["confusion"]  # the cells say the same
    record = {"summary": summary, "stand_in_agreement": agreed, "cells": cells}
    write_text(arguments.out, json.dumps(record, indent=1) + "\n")
    print(json.dumps(agreed, indent=1))


if __name__ == "__main__":
    main()
