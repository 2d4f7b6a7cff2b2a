"""Connections whose every wait is bounded, and whose every failure is one of our errors."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.rows import TupleRow

from skillsurface.errors import SettingsError, SkillSurfaceError, StoreError
from skillsurface.store.address import Address

T = TypeVar("T")

LONG_PATIENCE = 30.0
"""For all but a replica's requests, which someone is waiting for."""
_LONGEST_WAIT = 2 * 3600.0
_MAX_CONNECT_SECONDS = 10
_DEFAULTS = {
    "application_name": "skillsurface",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
}
# A failed login carries no error code.
_REFUSAL = re.compile(
    r"authentication failed|no password supplied|does not exist|pg_hba\.conf|invalid \w+ value"
)


class UnreachableError(StoreError):
    """The database is away. Trying again later may work."""


class Connection(psycopg.Connection[TupleRow]):
    """A connection to one catalogue. Each statement commits, unless it is inside `transaction()`."""

    catalogue: str
    address: Address
    patience = LONG_PATIENCE
    """Seconds of silence to put up with. The server's own timeouts do not help when it is frozen."""
    _waits_until = 0.0

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._bounded(gen), *args, **kwargs)

    def rows(self, query: Any, *values: object) -> list[TupleRow]:
        return self.execute(query, values, binary=True).fetchall()

    def value(self, query: Any, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(query, *values)
        return rows[0][0] if rows else None

    def expect(self, found: int, wanted: int, what: str) -> None:
        """A shortfall means a pruned version, a restore from backup or an edit by hand."""
        if found < wanted:
            raise StoreError(f"The catalogue {self.catalogue!r} has lost some {what}. Push it again.")

    def take_lock(self, name: str, on_wait: Callable[[], None] | None = None) -> None:
        """Wait for a lock that lasts as long as the transaction, and so never outlives its holder."""
        key = f"skillsurface {name}"
        if on_wait and not self.value("SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))", key):
            on_wait()
        with self.long_wait() if on_wait else contextlib.nullcontext():
            self.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [key])

    @contextlib.contextmanager
    def long_wait(self) -> Iterator[None]:
        """For statements that may rightly take minutes. They go on while the server says that they run."""
        self._waits_until = time.monotonic() + _LONGEST_WAIT
        try:
            yield
        finally:
            self._waits_until = 0.0

    @contextlib.contextmanager
    def durably(self) -> Iterator[None]:
        """A transaction that is on disk when it ends, even on a server tuned not to wait for that."""
        with self.transaction():
            self.execute(
                "SELECT set_config('synchronous_commit', 'on', true)"
                " WHERE current_setting('synchronous_commit') = 'off'"
            )
            yield

    def _bounded(self, steps: PQGen[T]) -> PQGen[T]:
        heard = time.monotonic()
        try:
            awaited = next(steps)
            while True:
                if ready := (yield awaited):
                    heard = time.monotonic()
                awaited = steps.send(ready)
                if time.monotonic() - heard >= self.patience:
                    if not self._is_at_work():
                        break
                    heard = time.monotonic()
        except StopIteration as finished:
            result: T = finished.value
            return result
        self.close()
        raise psycopg.OperationalError(f"no reply in {self.patience:g} s")

    def _is_at_work(self) -> bool:
        if time.monotonic() > self._waits_until:
            return False
        # Behind a connection pooler there is no such row, and an answer is all that can be had.
        query = "SELECT state FROM pg_stat_activity WHERE pid = %s"
        try:
            with session(self.address, self.patience) as other:
                return not (other.value(query, self.info.backend_pid) or "").startswith("idle")
        except SkillSurfaceError:
            return False


def connect(address: Address, patience: float) -> Connection:
    timeout = {"connect_timeout": str(round(min(max(patience, 2), _MAX_CONNECT_SECONDS)))}
    parameters: dict[str, Any] = {**_DEFAULTS, **timeout, **address.parameters, "client_encoding": "utf8"}
    try:
        # Unprepared statements are planned for their own arrays, whose sizes vary a thousandfold.
        connection = Connection.connect(autocommit=True, prepare_threshold=None, **parameters)
    except psycopg.Error as error:
        cause = address.explain(error)
    except UnicodeError:
        cause = "invalid host value"
    else:
        connection.address, connection.catalogue, connection.patience = address, address.catalogue, patience
        # So that it sees what a lock's last holder did.
        connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        return connection
    if _REFUSAL.search(cause):
        raise SettingsError(f"Cannot log in to {address.database}: {cause}. Check --store.")
    raise UnreachableError(
        f"Cannot reach {address.database}: {cause}. Check --store, and that it is running."
    )


@contextlib.contextmanager
def session(address: Address, patience: float | None = None) -> Iterator[Connection]:
    with contextlib.closing(connect(address, patience or LONG_PATIENCE)) as connection:
        try:
            yield connection
        except psycopg.Error as error:
            raise failure(address, connection, error) from None


def failure(address: Address, connection: Connection, error: psycopg.Error) -> SkillSurfaceError:
    if connection.closed:
        return UnreachableError(f"Lost the connection to {address.database}: {address.explain(error)}.")
    return StoreError(f"The database refused: {address.explain(error)}.")


def batches(items: Sequence[T], size: int) -> Iterator[list[T]]:
    for start in range(0, len(items), size):
        yield list(items[start : start + size])
