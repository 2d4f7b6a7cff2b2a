"""Feedback that every replica learns from: an append-only log, numbered in the order of its commits."""

import contextlib
import json
import logging
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from skillsurface.library import Library
from skillsurface.retrieval.ranking import Example
from skillsurface.settings import Settings
from skillsurface.store import versions
from skillsurface.store.address import Address
from skillsurface.store.database import Connection, session
from skillsurface.store.pool import Pool
from skillsurface.store.source import LibraryReader
from skillsurface.tasks.examples import as_feedback
from skillsurface.tasks.marks import Mark, Receipt, pick

log = logging.getLogger(__name__)

_BATCH = 5_000


def append(connection: Connection, example: Example) -> Mark:
    """On the server's disk when this returns. A repeat does no harm: a prompt's last label counts."""
    prompt = example.prompt.strip()
    number, given = _insert(connection, {"prompt": prompt, "gold": example.gold})
    return _mark(number, given, prompt, example.gold)


class FeedbackReader:
    """Keeps up with the log, reading each row once."""

    def __init__(self) -> None:
        self.latest: dict[str, Mark] = {}
        """By prompt, oldest first."""
        self.position: tuple[int, datetime] | None = None
        """The last row read."""

    @property
    def examples(self) -> list[Example]:
        return [Example(mark.prompt, mark.gold) for mark in self.latest.values()]

    def catch_up(self, connection: Connection) -> None:
        where = "FROM skillsurface.feedback WHERE catalogue = %s AND number"
        if self.position and not connection.value(
            f"SELECT count(*) {where} = %s AND given = %s", connection.catalogue, *self.position
        ):
            self.latest, self.position = {}, None  # the database was restored from a backup
        query = f"SELECT number, given, task {where} > %s ORDER BY number LIMIT {_BATCH}"
        while True:
            rows = connection.rows(query, connection.catalogue, self.position[0] if self.position else 0)
            for number, given, text in rows:
                if not self._apply(number, given, text):  # an edit by hand must stop no replica
                    log.warning(
                        "Feedback %d of %r is not a prompt with its gold, and was skipped.",
                        number,
                        connection.catalogue,
                    )
                self.position = (number, given)
            if len(rows) < _BATCH:
                return

    def _apply(self, number: int, given: datetime, text: str) -> bool:
        with contextlib.suppress(ValueError):
            match json.loads(text):
                case {"prompt": str(prompt), "gold": list(gold)} if all(isinstance(n, str) for n in gold):
                    self.latest.pop(prompt, None)
                    self.latest[prompt] = _mark(number, given, prompt, gold)
                    return True
                case {"version": 1, "withdraw": str(prompt)}:
                    self.latest.pop(prompt, None)
                    return True
        return False


class CatalogueFeedback:
    """Gives, lists and takes back a catalogue's feedback. Safe to share between threads."""

    def __init__(self) -> None:
        self._reader = FeedbackReader()
        self._reading = threading.Lock()

    def marks(self, connection: Connection, library: Library) -> list[Mark]:
        return [_located(mark, library) for mark in self._latest(connection).values()]

    def record(self, connection: Connection, library: Library, task: str, skills: Sequence[str]) -> Receipt:
        example = as_feedback(library, task, skills)
        earlier = self._latest(connection).get(example.prompt.strip())
        return Receipt(_located(append(connection, example), library), earlier and _located(earlier, library))

    def withdraw(self, connection: Connection, library: Library, reference: str) -> Mark:
        mark = pick(list(self._latest(connection).values()), reference)
        _insert(connection, {"version": 1, "withdraw": mark.prompt})
        return _located(mark, library)

    def _latest(self, connection: Connection) -> dict[str, Mark]:
        with self._reading:
            self._reader.catch_up(connection)
            return dict(self._reader.latest)


@contextlib.contextmanager
def opened(settings: Settings) -> Iterator[tuple[CatalogueFeedback, Connection, Library]]:
    """For a command, which has no replica."""
    address = Address.of(settings)
    with contextlib.closing(Pool(address)) as pool, session(address) as connection:
        manifest = versions.manifest_of(connection, versions.current(connection))
        library, _ = LibraryReader(pool).read(connection, manifest)
        yield CatalogueFeedback(), connection, library


def _insert(connection: Connection, row: dict[str, Any]) -> tuple[int, datetime]:
    with connection.durably():
        # With a sequence, a reader could pass a number whose row has not committed yet, and never see it.
        connection.take_lock(f"feedback {connection.catalogue}")
        ((number, given),) = connection.rows(
            """INSERT INTO skillsurface.feedback (catalogue, number, task)
            SELECT %s, coalesce(max(number), 0) + 1, %s FROM skillsurface.feedback WHERE catalogue = %s
            RETURNING number, given""",
            connection.catalogue,
            json.dumps(row),
            connection.catalogue,
        )
        versions.announce(connection)
    return number, given


def _mark(number: int, given: datetime, prompt: str, gold: Sequence[str]) -> Mark:
    return Mark(str(number), prompt, tuple(gold), given.astimezone(UTC).isoformat())


def _located(mark: Mark, library: Library) -> Mark:
    return replace(mark, skills=tuple(filter(None, map(library.find_stored, mark.gold))))
