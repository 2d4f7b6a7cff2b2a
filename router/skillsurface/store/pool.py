"""Connections for answering requests, which must fail at once while the database is away.

psycopg_pool does the opposite: it makes each caller wait out a timeout while it reconnects.
"""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import TypeVar

import psycopg

from skillsurface.errors import SettingsError, StoreError
from skillsurface.store.address import Address
from skillsurface.store.database import LONG_PATIENCE, Connection, UnreachableError, connect, failure

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_CONNECTIONS = 8
PATIENCE = 3.0
AWAY = "The catalogue's database is out of reach."
_RETRY_SECONDS = 10.0


class _PerThread(threading.local):
    """How one thread uses the pool."""

    patient = False
    failure: StoreError | None = None


class Pool:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._idle: deque[Connection] = deque()
        self._slots = threading.BoundedSemaphore(MAX_CONNECTIONS)
        self._lost_at: float | None = None
        self._closed = False
        self._this_thread = _PerThread()

    @property
    def away(self) -> bool:
        return self._lost_at is not None

    @contextlib.contextmanager
    def patiently(self) -> Iterator[None]:
        """For work in the background: this thread sits out stalls that no request would.

        Routing does without what it cannot fetch, so any failure is raised again at the end.
        """
        outer, self._this_thread.patient = self._this_thread.patient, True
        try:
            yield
            if self._this_thread.failure:
                raise self._this_thread.failure
        finally:
            self._this_thread.patient, self._this_thread.failure = outer, None

    def run(self, work: Callable[[Connection], T]) -> T:
        """`work` must be safe to repeat. Raises StoreError, and never names the server in it."""
        if self._this_thread.failure:
            raise self._this_thread.failure
        try:
            return self._in_slot(work)
        except StoreError as error:
            self._this_thread.failure = error if self._this_thread.patient else None
            raise

    @property
    def _patience(self) -> float:
        return LONG_PATIENCE if self._this_thread.patient else PATIENCE

    def _in_slot(self, work: Callable[[Connection], T]) -> T:
        if not self._slots.acquire(timeout=2 * self._patience):
            raise StoreError("The catalogue's database is too busy. Try again.")
        try:
            lost_at = None if self._this_thread.patient else self._lost_at
            if self._closed or (lost_at is not None and time.monotonic() - lost_at < _RETRY_SECONDS):
                raise UnreachableError(f"{AWAY} Try again later.")
            try:
                result = self._run(work)
            except (UnreachableError, SettingsError) as error:
                self.lost(error)
                raise UnreachableError(f"{AWAY} Try again later.") from None
            self.found()
            return result
        finally:
            self._slots.release()

    def lost(self, cause: Exception) -> None:
        if not self.away:
            log.warning("%s", cause)
        self._lost_at = time.monotonic()
        self._drain()

    def found(self) -> None:
        if self.away:
            log.warning("%s is in reach again.", self._address.database)
        self._lost_at = None

    def close(self) -> None:
        self._closed = True
        self._drain()

    def _run(self, work: Callable[[Connection], T]) -> T:
        if kept := self._take():
            started = time.monotonic()
            try:
                return self._on(kept, work)
            except UnreachableError:
                if time.monotonic() - started >= self._patience:
                    raise
                self._drain()  # it was dropped while idle, which says nothing of the server now
        return self._on(connect(self._address, self._patience), work)

    def _on(self, connection: Connection, work: Callable[[Connection], T]) -> T:
        connection.patience = self._patience
        try:
            return work(connection)
        except psycopg.Error as error:
            raise failure(self._address, connection, error) from None
        finally:
            if not connection.closed:
                self._idle.append(connection)
            if self._closed:
                self._drain()

    def _take(self) -> Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _drain(self) -> None:
        while connection := self._take():
            connection.close()
