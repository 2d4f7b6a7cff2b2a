"""The files that a run leaves beside its results."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from skillsurface.ablation.cell import Cell
from skillsurface.ablation.folder import REPORT, RESULTS_TABLE, SUMMARY, SUMMARY_TABLE
from skillsurface.ablation.report import render
from skillsurface.ablation.runner import Run
from skillsurface.ablation.summary import AblationSummary, ArmSummary, cache_test
from skillsurface.models import cost
from skillsurface.tasks import write_csv
from skillsurface.tasks.rows import join_skills
from skillsurface.textfiles import write_text


def write_outputs(folder: Path, run: Run, summary: AblationSummary) -> None:
    write_text(folder / SUMMARY, json.dumps(summary.to_json(), ensure_ascii=False, indent=2) + "\n")
    # Rows get pasted elsewhere, so each says whose it is.
    whose = {"model": summary.model, "proxy": summary.proxy}
    note = {"note": summary.notes[0]}
    _write_rows(folder / SUMMARY_TABLE, [whose | _arm_row(arm) | note for arm in summary.arms])
    _write_rows(folder / RESULTS_TABLE, [whose | row | note for row in _cell_rows(run)])
    write_text(folder / REPORT, render(run, summary))


def _write_rows(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    keys = dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
    header = sorted(keys, key=lambda key: key == "note")
    write_csv(path, header, ([_rounded(row.get(key)) for key in header] for row in rows))


def _rounded(value: object) -> object:
    return round(value, 6) if isinstance(value, float) else value


def _arm_row(entry: ArmSummary) -> dict[str, object]:
    row: dict[str, object] = {"arm": entry.arm.name, **vars(entry.arm), "fits": entry.metrics is not None}
    if (metrics := entry.metrics) is None:
        return row
    row["identical_to"] = "; ".join(entry.identical_to)
    if score := metrics.accuracy:
        row |= {"accuracy": score.mean, "low": score.low, "high": score.high, "tasks": score.tasks}
    row |= {str(outcome): count for outcome, count in metrics.outcomes.items()}
    row |= {part: getattr(metrics.tokens, part) for part in ("system", "turn", "overhead", "planner")}
    row["total_tokens"] = metrics.total_tokens
    if metrics.no_skill:
        row |= {f"no_skill_{name}": value for name, value in vars(metrics.no_skill).items()}
    if metrics.usage and metrics.latency and metrics.tool_calls:
        row |= vars(metrics.usage) | {"tool_calls": metrics.tool_calls["total"]}
        for cache, latency in metrics.latency.items():
            row |= {f"{cache}_{name}": value for name, value in vars(latency).items()}
    return row


def _cell_rows(run: Run) -> Iterator[dict[str, object]]:
    is_warm = cache_test(run)
    for cell in run.ordered():
        tokens = run.experiment.conditions[cell.arm][cell.task.id].prompt.tokens
        row = cell.key._asdict() | {
            "prompt": cell.task.prompt,
            "gold": join_skills(cell.task.gold),
            "avoid": join_skills(cell.task.avoid),
            "choice": cell.trace.choice,
            "outcome": cell.outcome,
            "system": tokens.system,
            "turn": tokens.turn,
        }
        yield row if cell.trace.proxy else row | _measurements(run, cell, warm=is_warm(cell))


def _measurements(run: Run, cell: Cell, *, warm: bool) -> dict[str, object]:
    usage = cell.trace.usage
    return {
        "input": usage.total_input,
        "cached_input": usage.cache_read,
        "output": usage.output,
        "cost": cost(usage, run.experiment.prices),
        "seconds": cell.trace.seconds,
        "cache": "warm" if warm else "cold",
        "tool_calls": cell.trace.tool_calls,
        "error": cell.trace.error,
    }
