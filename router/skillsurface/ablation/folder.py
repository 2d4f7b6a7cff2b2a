"""A run's folder: each cell is on disk as it finishes, so that a killed run resumes where it stopped."""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from skillsurface.ablation.cell import Cell, CellKey, scope_note
from skillsurface.ablation.experiment import Condition, Experiment
from skillsurface.errors import InputError, StoreError
from skillsurface.evaluation import FIRST_ROUTING, ROUTING, Outcome, lock_folder
from skillsurface.models import Usage, cost
from skillsurface.planner import Trace
from skillsurface.tasks import Journal
from skillsurface.textfiles import write_text

VERSION = 1
RESULTS = "results.jsonl"
REPORT, SUMMARY, SUMMARY_TABLE, RESULTS_TABLE = "report.html", "summary.json", "summary.csv", "results.csv"
_PROMPTS = "prompts"
_EARLIER = "routing-{}"
_OUTPUTS = (REPORT, SUMMARY, SUMMARY_TABLE, RESULTS_TABLE)
_OF_AN_UPGRADE = (
    "library_version",  # the example skills come with the package
    *("examples", "examples_learned", "list_confidence", "inline_confidence", "retrieval"),
)


@dataclass(frozen=True)
class Outdated:
    """An attempt under another routing, at a cell that today's would present or decide differently."""

    key: CellKey
    outcome: Outcome
    usage: Usage
    routing: int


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
        for name in _OUTPUTS:
            if os.path.exists(file := self.path / name):
                raise InputError(f"{file} is not from an ablation, and would be replaced. Change --out.")

    def attempts(self) -> list[Cell | Outdated]:
        """What earlier runs finished, failures included. A run may grow, but may not change or shrink."""
        planned = {condition.key(trial): condition for condition, trial in self._experiment.cells()}
        cells: list[Cell | Outdated] = []
        for line, record in self._journal.numbered():
            try:
                key = CellKey(record["arm"], record["task"], record["trial"])
                trace = Trace.from_json(record["trace"])
                routing = record.get("routing", FIRST_ROUTING)
                change = self._change(record, planned.get(key), same_routing=routing == ROUTING)
                if not change and routing != ROUTING and not self._still_holds(record, planned.get(key)):
                    cells.append(Outdated(key, record["outcome"], trace.usage, int(routing)))
                    continue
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

    def keep_reports(self, routing: int) -> Path:
        """Copies the reports that another routing wrote, before this run first replaces them."""
        kept = self.path / _EARLIER.format(routing)
        if not kept.exists():
            draft = kept.with_name(f".{kept.name}")
            draft.mkdir(exist_ok=True)
            for file in filter(Path.exists, (self.path / name for name in _OUTPUTS)):
                shutil.copyfile(file, draft / file.name)
            draft.rename(kept)
        return kept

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
                "note": scope_note(cell.arm, proxy=cell.trace.proxy),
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
            "routing": ROUTING,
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

    def _change(
        self, record: dict[str, Any], condition: Condition | None, *, same_routing: bool
    ) -> str | None:
        """What the user has changed since a record. Across routings, the prompts are not their doing."""
        if condition is None:
            has_outgrown = not same_routing and record["arm"] in (arm.name for arm in self._experiment.unfit)
            return None if has_outgrown else self._left_out(record)
        identity = self._identity(condition)
        before, now = record | record["settings"], identity | identity["settings"]
        for key in ["model", "library_version", *identity["settings"], "retrieval"]:
            was, is_now = json.dumps(before.get(key)), json.dumps(now[key])
            if was != is_now and (same_routing or key not in _OF_AN_UPGRADE):
                if "sha256:" in was + is_now:
                    return f"it had another {key} setting"
                return f"its {key} was {was}, and is now {is_now}"
        if any(record[key] != identity[key] for key in ("prompt", "gold", "avoid")):
            return f"the task at {condition.task.source} has been edited since"
        if same_routing and not self._has_same_prompt(record, condition):
            return f"the prompt of {condition.arm.name} for the task {condition.task.id!r} has changed since"
        return None

    def _still_holds(self, record: dict[str, Any], condition: Condition | None) -> bool:
        """A model's answer to the same words does. The stand-in and the search tool rank, as routing does."""
        if condition is None or condition.planner.is_proxy or condition.arm.is_ranked:
            return False
        same_library = record["library_version"] == self._experiment.library.version
        return same_library and self._has_same_prompt(record, condition)

    def _has_same_prompt(self, record: dict[str, Any], condition: Condition) -> bool:
        now = self._identity(condition)
        before = {"briefing": now["briefing"]} | record  # format 1 does not require it
        return all(before[key] == now[key] for key in ("system", "turn", "briefing", "framing"))

    def _left_out(self, record: dict[str, Any]) -> str:
        if record["arm"] not in (arm.name for arm in self._experiment.conditions):
            return f"it has the arm {record['arm']!r}, which this run lacks"
        if record["trial"] > self._experiment.trials:
            return f"it has more than {self._experiment.trials} trials"
        return f"it has the task {record['task']!r}, which this run lacks"


def _prompt_file(text: str) -> str:
    return text and f"{_PROMPTS}/{hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()[:16]}.txt"
