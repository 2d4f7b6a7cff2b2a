"""Decision logs and ablation results, as raw traces."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from skillsurface.ablation.cell import UNSCORED
from skillsurface.ablation.folder import RESULTS
from skillsurface.errors import InputError
from skillsurface.evolve.executors import from_planner
from skillsurface.evolve.raw import RawTrace
from skillsurface.evolve.splits import prompt_key
from skillsurface.evolve.workspace import digest
from skillsurface.library import Library
from skillsurface.planner import Trace
from skillsurface.tasks import Journal, Task

_EXPECTED = "Give a decisions.jsonl, or the --out folder of `skillsurface ablate`."


def read_traces(path: Path, library: Library, training: Sequence[Task]) -> list[RawTrace]:
    """A decision has no label of its own, and takes that of the training task with the same request."""
    file = path / RESULTS if path.is_dir() else path
    labels = {prompt_key(task.prompt): task for task in training if task.gold or task.avoid}
    records = list(Journal(file).numbered())
    if not records:
        raise InputError(f"{file} {'holds no traces' if file.exists() else 'does not exist'}. {_EXPECTED}")
    traces: list[RawTrace] = []
    for line, record in records:
        try:
            traces += _traces(record, library, labels)
        except (InputError, KeyError, TypeError) as error:
            raise InputError(f"{file}, line {line} is not a trace. {_EXPECTED}") from error
    return traces


def _traces(record: Mapping[str, Any], library: Library, labels: Mapping[str, Task]) -> Iterator[RawTrace]:
    match record:
        case {"trace": dict(trace), "prompt": str(prompt), "gold": list(gold), "avoid": list(avoid)}:
            if record["outcome"] not in UNSCORED:
                task = Task(_name(prompt), prompt, tuple(gold), tuple(avoid))
                remark = f"Ablation arm {record['arm']}, trial {record['trial']}: {record['outcome']}"
                made = from_planner(task, Trace.from_json(trace))
                yield replace(made, remark=remark, skills=record["library_version"])
        case {"time": str(time), "prompt": str(prompt), "selected": list(selected)}:
            found = library.find_stored(selected[0]) if selected else None
            choice = found.id if found else selected[0] if selected else None
            made = RawTrace(_name(prompt), prompt, "router", None, choice=choice, remark=f"Decided at {time}")
            if label := labels.get(prompt_key(prompt)):
                passed = label.accepts(choice)
                made = replace(made, passed=passed, score=float(passed), gold=label.gold, avoid=label.avoid)
            yield replace(made, skills=str(record.get("library_version", "")))
        case _:
            raise InputError("It is neither a decision nor an ablation's cell.")


def _name(prompt: str) -> str:
    return f"imported-{digest(prompt)[:10]}"
