"""Feedback that every replica learns from: an append-only log, numbered in the order of its commits."""

import contextlib
import json
import logging
from datetime import datetime

from skillsurface.retrieval.ranking import Example
from skillsurface.store.database import Connection
from skillsurface.store.versions import announce

log = logging.getLogger(__name__)

_BATCH = 5_000


def append(connection: Connection, example: Example) -> None:
    """On the server's disk when this returns. A repeat does no harm: a prompt's last label counts."""
    task = json.dumps({"prompt": example.prompt.strip(), "gold": example.gold})
    with connection.durably():
        # With a sequence, a reader could pass a number whose row has not committed yet, and never see it.
        connection.take_lock(f"feedback {connection.catalogue}")
        connection.execute(
            """INSERT INTO skillsurface.feedback (catalogue, number, task)
            SELECT %(catalogue)s, coalesce(max(number), 0) + 1, %(task)s
            FROM skillsurface.feedback WHERE catalogue = %(catalogue)s""",
            {"catalogue": connection.catalogue, "task": task},
        )
        announce(connection)


class FeedbackReader:
    """Keeps up with the log, reading each row once."""

    def __init__(self) -> None:
        self._latest: dict[str, Example] = {}
        self.mark: tuple[int, datetime] | None = None
        """The last row read."""

    @property
    def examples(self) -> list[Example]:
        """The latest label on each prompt, oldest first."""
        return list(self._latest.values())

    def catch_up(self, connection: Connection) -> None:
        where = "FROM skillsurface.feedback WHERE catalogue = %s AND number"
        if self.mark and not connection.value(
            f"SELECT count(*) {where} = %s AND given = %s", connection.catalogue, *self.mark
        ):
            self._latest, self.mark = {}, None  # the database was restored from a backup
        query = f"SELECT number, given, task {where} > %s ORDER BY number LIMIT {_BATCH}"
        while True:
            rows = connection.rows(query, connection.catalogue, self.mark[0] if self.mark else 0)
            for number, given, text in rows:
                if example := _example(text):
                    self._latest.pop(example.prompt, None)
                    self._latest[example.prompt] = example
                else:  # as after an edit by hand, which must not stop every replica
                    log.warning(
                        "Feedback %d of %r is not a prompt with its gold, and was skipped.",
                        number,
                        connection.catalogue,
                    )
                self.mark = (number, given)
            if len(rows) < _BATCH:
                return


def _example(text: str) -> Example | None:
    with contextlib.suppress(ValueError):
        match json.loads(text):
            case {"prompt": str(prompt), "gold": list(gold)} if all(isinstance(name, str) for name in gold):
                return Example(prompt, tuple(gold))
    return None
