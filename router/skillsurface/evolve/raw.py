"""The first layer: full traces of training tasks, which are added to and never changed."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from skillsurface.evaluation import FIRST_ROUTING, ROUTING
from skillsurface.evolve.splits import prompt_key
from skillsurface.evolve.workspace import digest
from skillsurface.tasks import Journal, read_records

IMPORTED = "imported"
"""The batch that holds imported traces."""
SAMPLE_FAILURES = 5
SAMPLE_SUCCESSES = 3
MAX_TRACE_CHARACTERS = 3_000


@dataclass(frozen=True)
class RawTrace:
    """What happened on one task."""

    task: str
    prompt: str
    model: str
    passed: bool | None
    """None for an imported decision that nobody has labelled."""
    score: float = 0.0
    """From 0 to 1. The gate compares its mean."""
    gold: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()
    expected: str | None = None
    choice: str | None = None
    output: str = ""
    remark: str = ""
    """What the checker or the router had to say."""
    steps: tuple[dict[str, Any], ...] = ()
    skills: str = ""
    """The version of the library."""
    id: str = ""
    routing: int = FIRST_ROUTING

    @property
    def is_failure(self) -> bool:
        """Without a label, a request that got no skill is the likelier to be one."""
        return self.choice is None if self.passed is None else not self.passed

    def issued(self, batch: str) -> "RawTrace":
        """With its id, which is a hash so that an invented one names nothing."""
        values = asdict(self)
        if self.routing == FIRST_ROUTING:  # as version 0.1 hashed it, or its imports would be added again
            del values["routing"]
        content = json.dumps([batch, values], sort_keys=True, default=str)
        return replace(self, id=f"t-{digest(content)[:10]}")

    def excerpt(self, limit: int = MAX_TRACE_CHARACTERS) -> str:
        """One line of JSON, so that nothing in it can pass for another trace. Long texts are cut."""
        result = {True: "success", False: "failure", None: "unlabelled"}[self.passed]
        texts = {
            "request": self.prompt,
            "expected": self.expected,
            "output": self.output,
            "remark": self.remark,
            "steps": json.dumps(self.steps, ensure_ascii=False) if self.steps else "",
        }
        present = {key: text for key, text in texts.items() if text}
        shown = {key: clipped(text, limit // len(present)) for key, text in present.items()}
        skills = {"right_skills": self.gold, "wrong_skills": self.avoid, "skill_picked": self.choice}
        head = {"id": self.id, "result": result, "model": self.model}
        return json.dumps(head | {k: v for k, v in skills.items() if v} | shown, ensure_ascii=False)


def clipped(text: str, limit: int) -> str:
    """Both ends of a long text."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]} [{len(text) - limit:,} characters left out] {text[-(limit // 2) :]}"


class Raw:
    """`raw/`: a file for each round and each import. No held-out request gets in."""

    def __init__(self, folder: Path, held_out: Collection[str]) -> None:
        self._folder = folder
        self._held_out = held_out
        self._batches = {
            path.stem: list(read_records(Journal(path), RawTrace)) for path in sorted(folder.glob("*.jsonl"))
        }
        self._by_id = {trace.id: trace for batch in self._batches.values() for trace in batch}

    def __contains__(self, trace_id: object) -> bool:
        return trace_id in self._by_id

    def __iter__(self) -> Iterator[RawTrace]:
        return iter(self._by_id.values())

    def get(self, trace_id: str) -> RawTrace | None:
        return self._by_id.get(trace_id)

    def batch(self, name: str) -> list[RawTrace]:
        return list(self._batches.get(name, ()))

    def of_library(self, version: str) -> list[RawTrace]:
        """The traces that rounds have made with this version of the library, under today's routing."""
        rounds = (batch for name, batch in self._batches.items() if name != IMPORTED)
        return [
            trace
            for batch in rounds
            for trace in batch
            if (trace.skills, trace.routing) == (version, ROUTING)
        ]

    def add(self, batch: str, traces: Iterable[RawTrace]) -> list[RawTrace]:
        """Issue ids, and store the traces that are neither held out nor here already."""
        issued = (trace.issued(batch) for trace in traces if prompt_key(trace.prompt) not in self._held_out)
        new = {trace.id: trace for trace in issued if trace.id not in self._by_id}
        if new:
            Journal(self._folder / f"{batch}.jsonl").append(*map(asdict, new.values()))
            self._batches.setdefault(batch, []).extend(new.values())
            self._by_id |= new
        return list(new.values())


def sample(traces: Sequence[RawTrace], read_before: Counter[str]) -> list[RawTrace]:
    """Failures, then successes: those read least first, and about the same skill where possible."""
    failures = [trace for trace in traces if trace.is_failure]
    missed = Counter(trace.gold for trace in failures)
    failures.sort(key=lambda t: (read_before[t.task], t.passed is None, -missed[t.gold], t.gold, t.id))
    failures = failures[:SAMPLE_FAILURES]
    subjects = {trace.gold for trace in failures}
    successes = [trace for trace in traces if not trace.is_failure]
    successes.sort(key=lambda t: (t.gold not in subjects, read_before[t.task], t.id))
    return failures + successes[:SAMPLE_SUCCESSES]
