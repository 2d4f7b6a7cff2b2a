"""The opt-in log of what was routed where: which skills fire, which never do, and a suite made from it."""

import contextlib
import functools
import hashlib
import heapq
import logging
import os
import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from skillsurface.errors import StoreError
from skillsurface.library import Library
from skillsurface.request import Request
from skillsurface.retrieval.ranking import Example
from skillsurface.settings import Settings
from skillsurface.tasks import Journal, Task
from skillsurface.tasks.locating import claim, locate
from skillsurface.tasks.origins import Locator, data_files

log = logging.getLogger(__name__)

DECISIONS_FILE = "decisions.jsonl"
MAX_FILE_BYTES = 32 * 2**20
"""Past this the file becomes the previous one, so the log keeps up to twice as much."""
MAX_TASK_CHARACTERS = 8_000
_MAX_UNWRITTEN = 10_000
_SAMPLED = 200
_WRITE_EVERY_SECONDS = 0.5


@dataclass(frozen=True)
class Decision:
    time: str
    prompt: str
    selected: tuple[str, ...]
    """Qualified ids, best first."""
    library_version: str
    whole: bool = True
    """False if the prompt cannot stand as a task: it was cut short, or it follows up an earlier message."""


class DecisionLog:
    """`record` never waits for the disk. Between `start` and `close`, a thread writes what it is given."""

    def __init__(self, path: Path, settings: Settings | None = None) -> None:
        """With `settings`, the log is a library's, and follows it when its roots change."""
        self.path = path
        self._settings = settings
        self._unclaimed: Library | None = None
        self._claimed_version = ""
        self._unwritten: deque[Decision] = deque(maxlen=_MAX_UNWRITTEN)
        self._writing = threading.Lock()
        self._closed = threading.Event()
        self._failing = False

    @classmethod
    def open(cls, settings: Settings) -> "DecisionLog":
        if settings.store:
            return cls(settings.data / "catalogues" / _short_hash(settings.catalogue) / DECISIONS_FILE)
        return cls(settings.library_data / DECISIONS_FILE, settings)

    def start(self) -> None:
        threading.Thread(target=self._keep_writing, name="decisions", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._write()

    def record(self, library: Library, request: Request, selected: Iterable[str]) -> None:
        task = request.task
        whole = len(task) <= MAX_TASK_CHARACTERS and not request.may_follow_up
        now = datetime.now(UTC).isoformat(timespec="seconds")
        qualified = tuple(library.get(skill).qualified for skill in selected)
        self._unwritten.append(Decision(now, task[:MAX_TASK_CHARACTERS], qualified, library.version, whole))
        if self._settings and library.version != self._claimed_version:
            self._unclaimed, self._claimed_version = library, library.version

    def read(self) -> Iterator[Decision]:
        """Oldest first."""
        self._write()
        return _read(self.path)

    def history(self, library: Library) -> Iterator[Decision]:
        """As `read`, with what was logged before the library's roots changed."""
        if self._settings is None:
            return self.read()
        logs = [self.read()]
        for path in data_files(self._settings, DECISIONS_FILE):
            if path != self.path:
                stored = {name for decision in islice(_read(path), _SAMPLED) for name in decision.selected}
                locator = locate(self._settings, library, path.parent, stored)
                logs += [_relocated(path, locator)] if locator.is_same_library else []
        return heapq.merge(*logs, key=lambda decision: decision.time)

    def _keep_writing(self) -> None:
        while not self._closed.wait(_WRITE_EVERY_SECONDS):
            self._write()

    def _write(self) -> None:
        with self._writing:
            records = [vars(self._unwritten.popleft()) for _ in range(len(self._unwritten))]
            if not records:
                return
            with contextlib.suppress(OSError):
                if self.path.stat().st_size > MAX_FILE_BYTES:
                    os.replace(self.path, _previous(self.path))
            try:
                Journal(self.path, durable=False).append(*records)
                if library := self._unclaimed:
                    self._unclaimed = None
                    claim(library, self.path.parent, ())
                self._failing = False
            except StoreError as error:
                if not self._failing:
                    log.warning("Decisions are not being logged. %s", error)
                self._failing = True


@dataclass(frozen=True)
class Fired:
    id: str
    selected: int
    first: int
    """How often it was the first pick."""
    last_time: str


@dataclass(frozen=True)
class Summary:
    decisions: int
    abstained: int
    since: str | None
    fired: tuple[Fired, ...]
    """Most often selected first."""
    never_fired: tuple[str, ...]
    """Skills that could have been selected, and were not."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def summarise(decisions: Iterable[Decision], library: Library) -> Summary:
    """In today's ids. Skills that are gone are left out."""
    total, abstained, since = 0, 0, None
    selected: Counter[str] = Counter()
    first: Counter[str] = Counter()
    last_time: dict[str, str] = {}
    for decision in decisions:
        total, abstained, since = total + 1, abstained + (not decision.selected), since or decision.time
        for position, skill in enumerate(map(library.find_stored, decision.selected)):
            if skill:
                selected[skill.id] += 1
                first[skill.id] += position == 0
                last_time[skill.id] = decision.time
    fired = tuple(Fired(id_, count, first[id_], last_time[id_]) for id_, count in selected.most_common())
    never = tuple(skill.id for skill in library.skills if skill.routable and skill.id not in selected)
    return Summary(total, abstained, since, fired, never)


def as_suite(decisions: Iterable[Decision], library: Library, feedback: Iterable[Example] = ()) -> list[Task]:
    """A task for each distinct prompt, labelled by feedback if it has any, else by the latest first pick."""
    labels = {example.prompt.strip(): example.gold for example in feedback}
    picks = {decision.prompt.strip(): decision.selected[:1] for decision in decisions if decision.whole}
    tasks = []
    for prompt, pick in picks.items():
        stored = labels.get(prompt, pick)
        gold = tuple(skill.qualified for skill in map(library.find_stored, stored) if skill)
        if gold or not stored:
            source = {"labelled_by": "feedback" if prompt in labels else "router"}
            tasks.append(Task(_short_hash(prompt), prompt, gold, extra=source))
    return tasks


def _previous(path: Path) -> Path:
    return path.with_suffix(".previous.jsonl")


def _read(path: Path) -> Iterator[Decision]:
    for part in (_previous(path), path):
        for line, record in Journal(part).numbered():
            if decision := _decision(record):
                yield decision
            else:
                log.warning("%s, line %d is not a decision and was skipped.", part, line)


def _relocated(path: Path, locator: Locator) -> Iterator[Decision]:
    """A skill that is gone becomes an empty id, so that no namesake gets its credit."""
    today = functools.cache(lambda stored: skill.qualified if (skill := locator.find(stored)) else "")
    return (replace(decision, selected=tuple(map(today, decision.selected))) for decision in _read(path))


def _decision(record: dict[str, Any]) -> Decision | None:
    match record:
        case {"time": str(time), "prompt": str(prompt), "selected": list(selected)} if prompt.strip():
            version, whole = str(record.get("library_version", "")), bool(record.get("whole", True))
            return Decision(time, prompt, tuple(map(str, selected)), version, whole)
    return None


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:12]
