"""A run's folder: each cell is on disk as it finishes, so that a killed run resumes where it stopped."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from skillsurface.ablation.cell import PROXY_NOTE, SELECTION_NOTE, Cell, CellKey
from skillsurface.ablation.experiment import Condition, Experiment
from skillsurface.errors import InputError, StoreError
from skillsurface.evaluation import lock_folder
from skillsurface.models import cost
from skillsurface.planner import Trace
from skillsurface.tasks import Journal
from skillsurface.textfiles import write_text

VERSION = 1
RESULTS = "results.jsonl"
REPORT, SUMMARY, SUMMARY_TABLE, RESULTS_TABLE = "report.html", "summary.json", "summary.csv", "results.csv"
_PROMPTS = "prompts"


class RunFolder:
    """`results.jsonl` has a line for each attempt at a cell; `prompts/` has the texts that they name."""

    def __init__(self, path: Path, experiment: Experiment) -> None:
        self.path = path
        self._experiment = experiment
        # The stand-in's cells cost nothing to make again.
        self._journal = Journal(path / RESULTS, VERSION, durable=not experiment.planner.is_proxy)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        self._spare_other_files()
        with lock_folder(self.path):
            try:
                self._journal.path.touch()
                yield
            except OSError as error:
                raise StoreError(f"Cannot write in {self.path} ({error.strerror}).") from error

    def _spare_other_files(self) -> None:
        """In a folder that no run has used, a `results.csv` is someone's own, and may be the suite."""
        if os.path.exists(self._journal.path) or os.path.exists(self.path / _PROMPTS):
            return
        for name in (REPORT, SUMMARY, SUMMARY_TABLE, RESULTS_TABLE):
            if os.path.exists(file := self.path / name):
                raise InputError(f"{file} is not from an ablation, and would be replaced. Change --out.")

    def attempts(self) -> list[Cell]:
        """What earlier runs finished, failures included. A run may grow, but may not change or shrink."""
        planned = {condition.key(trial): condition for condition, trial in self._experiment.cells()}
        cells = []
        for line, record in self._journal.numbered():
            try:
                key = CellKey(record["arm"], record["task"], record["trial"])
                trace = Trace.from_json(record["trace"])
                change = self._change(record, planned.get(key))
            except (KeyError, TypeError, AttributeError) as error:
                raise InputError(f"{self._journal.path}, line {line} is not a cell. Change --out.") from error
            if not change:
                cells.append(Cell(planned[key].arm, planned[key].task, key.trial, trace, record["first"]))
            elif trace.steps or trace.error is None:  # else nothing ran, as with a mistyped model or address
                raise InputError(
                    f"{self.path} holds a run that this one would be mixed with: {change}. "
                    "Go back to that, or give another --out."
                )
        return cells

    def save(self, cell: Cell) -> None:
        condition = self._experiment.conditions[cell.arm][cell.task.id]
        for text in (condition.prompt.system, condition.prompt.turn, condition.opening):
            if text and not (file := self.path / _prompt_file(text)).exists():
                write_text(file, text)
        self._journal.append(
            {
                **cell.key._asdict(),
                **asdict(cell.arm),
                "choice": cell.trace.choice,
                "outcome": cell.outcome,
                "proxy": cell.trace.proxy,
                "note": PROXY_NOTE if cell.trace.proxy else SELECTION_NOTE,
                "cost": None if cell.trace.proxy else cost(cell.trace.usage, self._experiment.prices),
                "first": cell.first,
                **self._identity(condition),
                "tokens": asdict(condition.prompt.tokens),
                "trace": cell.trace.to_json(),
            }
        )

    def _identity(self, condition: Condition) -> dict[str, Any]:
        """All that a cell's result depends on, with causes before their effects."""
        task, prompt = condition.task, condition.prompt
        return {
            "model": condition.planner.name,
            "library_version": self._experiment.library.version,
            "settings": dict(self._experiment.settings),
            "prompt": task.prompt,
            "gold": list(task.gold),
            "avoid": list(task.avoid),
            "retrieval": condition.retrieval,
            "system": _prompt_file(prompt.system),
            "turn": _prompt_file(prompt.turn),
            "briefing": _prompt_file(condition.opening),
            "framing": condition.framing,
        }

    def _change(self, record: dict[str, Any], condition: Condition | None) -> str | None:
        if condition is None:
            return self._left_out(record)
        identity = self._identity(condition)
        before, now = record | record["settings"], identity | identity["settings"]
        before.setdefault("briefing", now["briefing"])  # format 1 does not require it
        for key in ["model", "library_version", *identity["settings"], "retrieval"]:
            was, is_now = json.dumps(before.get(key)), json.dumps(now[key])
            if was != is_now:
                if "sha256:" in was + is_now:
                    return f"it had another {key} setting"
                return f"its {key} was {was}, and is now {is_now}"
        if any(record[key] != identity[key] for key in ("prompt", "gold", "avoid")):
            return f"the task at {condition.task.source} has been edited since"
        if any(before[key] != now[key] for key in ("system", "turn", "briefing", "framing")):
            return f"the prompt of {condition.arm.name} for the task {condition.task.id!r} has changed since"
        return None

    def _left_out(self, record: dict[str, Any]) -> str:
        if record["arm"] not in (arm.name for arm in self._experiment.conditions):
            return f"it has the arm {record['arm']!r}, which this run lacks"
        if record["trial"] > self._experiment.trials:
            return f"it has more than {self._experiment.trials} trials"
        return f"it has the task {record['task']!r}, which this run lacks"


def _prompt_file(text: str) -> str:
    return text and f"{_PROMPTS}/{hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()[:16]}.txt"
