"""Dense search in pgvector, over a table that holds the current version's vectors.

Each catalogue and encoder has its own table: an HNSW index has one width, and filtering one loses recall.
"""

import hashlib
from collections.abc import Callable, Collection
from typing import TypeVar

import numpy as np
from pgvector import HalfVector

from skillsurface.errors import StoreError
from skillsurface.progress import Progress
from skillsurface.retrieval.index import Codes, Corpus, Numbers, Vector, quantisation
from skillsurface.store import vectors
from skillsurface.store.database import Connection, UnreachableError, batches
from skillsurface.store.pool import Pool
from skillsurface.store.versions import Space

T = TypeVar("T")

_BATCH = 5_000
_EF_SEARCH = 100
_MAX_INDEXED_WIDTH = 4_000
_MAX_BUILD_MB = 2_048


class PgVectors:
    """Holds nothing. Until a replica has followed a push, skills that it removed are found by words alone."""

    missing = 0

    def __init__(self, pool: Pool, space: Space, corpus: Corpus) -> None:
        self._pool, self._space, self._corpus = pool, space, corpus
        self._failed: set[str] = set()

    @property
    def out_of_reach(self) -> bool:
        """Whether tasks are being routed without them."""
        return self._pool.away or bool(self._failed)

    def nearest(self, query: Vector, count: int) -> Numbers:
        digests = self._run("nearest", lambda connection: _nearest(connection, self._space, query, count))
        known = self._corpus.numbers
        return np.array([known[digest] for digest in digests if digest in known], np.intp)

    def of(self, numbers: Numbers) -> Codes:
        digests = [self._corpus.skills[number].digest for number in numbers.tolist()]
        return self._run("of", lambda connection: vectors.fetch(connection, self._space, digests))

    def complete(self, progress: Progress | None = None) -> None:
        """A version is published whole, so there is never anything left to embed."""

    def _run(self, query: str, work: Callable[[Connection], T]) -> T:
        try:
            result = self._pool.run(work)
        except StoreError as error:
            if not isinstance(error, UnreachableError):  # of that, the pool knows when it is over
                self._failed.add(query)
            raise
        self._failed.discard(query)
        return result


def drop(connection: Connection, space: Space) -> None:
    connection.execute(f"DROP TABLE IF EXISTS skillsurface.{_table(connection, space)}")


def hold_only(connection: Connection, space: Space, digests: Collection[str]) -> None:
    """Bring the table in step with a version, inside the transaction that publishes it."""
    name = _table(connection, space)
    table = f"skillsurface.{name}"
    is_new = not connection.value(
        "SELECT count(*) FROM pg_tables WHERE schemaname = 'skillsurface' AND tablename = %s", name
    )
    if is_new:
        connection.execute(
            f"CREATE TABLE {table} (digest text PRIMARY KEY, embedding halfvec({space.width}) NOT NULL)"
        )
    held = set((connection.value(f"SELECT string_agg(digest, ' ') FROM {table}") or "").split())
    connection.execute(f"DELETE FROM {table} WHERE digest = ANY(%s)", [list(held.difference(digests))])
    for batch in batches([digest for digest in digests if digest not in held], _BATCH):
        matrix = quantisation.restore(vectors.fetch(connection, space, batch))
        with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT binary)") as copy:
            for digest, vector in zip(batch, matrix, strict=True):
                copy.write_row((digest, HalfVector(vector).to_binary()))
    if is_new and space.width <= _MAX_INDEXED_WIDTH:
        _build_index(connection, table, len(digests) * (2 * space.width + 1024))


def _build_index(connection: Connection, table: str, size: int) -> None:
    """Several times slower once the graph outgrows its memory. Workers would need it as shared memory."""
    megabytes = min(_MAX_BUILD_MB, 64 + size // 2**20)
    connection.execute(f"SET LOCAL maintenance_work_mem = '{megabytes}MB'")
    connection.execute("SET LOCAL max_parallel_maintenance_workers = 0")
    connection.execute(f"CREATE INDEX ON {table} USING hnsw (embedding halfvec_ip_ops)")
    connection.execute(f"ANALYZE {table}")


def _nearest(connection: Connection, space: Space, query: Vector, count: int) -> list[str]:
    # One round trip, and one transaction for the settings to be local to. The iterative scan goes on past
    # the rows that pushes have deleted. Every value here is a number of our own making.
    cursor = connection.execute(
        f"""SELECT set_config('hnsw.ef_search', '{_EF_SEARCH}', true),
                   set_config('hnsw.iterative_scan', 'relaxed_order', true);
            SELECT digest FROM skillsurface.{_table(connection, space)}
            ORDER BY embedding <#> '{HalfVector(query).to_text()}' LIMIT {count:d}"""
    )
    cursor.nextset()
    return [digest for (digest,) in cursor]


def _table(connection: Connection, space: Space) -> str:
    return "search_" + hashlib.sha256(f"{connection.catalogue} {space.key}".encode()).hexdigest()[:16]
