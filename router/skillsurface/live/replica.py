"""A live Router over a shared catalogue: follows its versions and its feedback, and outlasts its database."""

import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from skillsurface.errors import SkillSurfaceError, StoreError
from skillsurface.live import Status, warmed
from skillsurface.live.backlog import FIRST_WAIT_SECONDS, Admitted, Backlog
from skillsurface.live.memory import Sweeper
from skillsurface.retrieval.ranking import Example
from skillsurface.router import Router, open_chooser
from skillsurface.settings import Settings
from skillsurface.store import feedback, versions
from skillsurface.store.address import Address
from skillsurface.store.database import LONG_PATIENCE, Connection, UnreachableError, session
from skillsurface.store.pool import AWAY, PATIENCE, Pool
from skillsurface.store.reader import Loaded, VersionReader
from skillsurface.store.versions import Version
from skillsurface.tasks.examples import current_examples, qualified_examples
from skillsurface.tasks.marks import Mark, Receipt

log = logging.getLogger(__name__)

POLL_SECONDS = 5.0
"""The safety net, for notifications that a connection pooler drops."""
RECONNECT_SECONDS = 0.5
_TICK_SECONDS = 0.2


@dataclass(frozen=True)
class _Serving:
    loaded: Loaded
    feedback_position: object
    router: Router
    admitted: Admitted


class Replica:
    """One thread follows, and another embeds examples. Requests only read what was last swapped in."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._address = Address.of(settings)
        self._pool = Pool(self._address)
        self._versions = VersionReader(settings, self._address, self._pool)
        self._feedback = feedback.FeedbackReader()
        self._marks = feedback.CatalogueFeedback()
        self._chooser = open_chooser(settings)
        self._sweeper = Sweeper()
        self._relearn, self._learned = threading.Event(), threading.Event()
        self._backlog = Backlog(self._relearn.set)
        self._ready = self._outdated = False
        self._examples: list[Example] = []
        self._serving: _Serving | None = None
        self._problem: str | None = None
        self._fatal: Exception | None = None
        self._settled, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._follow, name="skillsurface-replica", daemon=True)

    @property
    def router(self) -> Router:
        if serving := self._serving:
            return serving.router
        raise StoreError(self.status.notes[0])

    @property
    def version(self) -> Version | None:
        return self._serving.loaded.version if self._serving else None

    @property
    def status(self) -> Status:
        serving, problem = self._serving, AWAY if self._pool.away else self._problem
        if serving is None:
            return Status(False, (problem or "The catalogue is still loading.",))
        version, waiting = serving.loaded.version, serving.admitted.waiting
        stale = problem and f"{problem} Still serving version {version.number} ({version.library_version})."
        notes = tuple(filter(None, [stale, self._backlog.problem]))
        return Status(self._ready or not waiting, notes, waiting, len(serving.admitted.examples))

    def start(self) -> None:
        """Waits for a database that is away or has had no push yet, since replicas may be started first."""
        self._thread.start()
        self._backlog.start()
        self._settled.wait()
        if self._fatal:
            raise self._fatal
        self._learned.wait(FIRST_WAIT_SECONDS)
        self._ready = True

    def close(self) -> None:
        for event in (self._stopping, self._settled, self._learned):
            event.set()
        self._pool.close()
        self._backlog.close()
        if self._thread.is_alive():
            self._thread.join(5 * _TICK_SECONDS)

    def record_feedback(self, task: str, skills: Sequence[str]) -> Receipt:
        library = self.router.library
        try:
            return self._pool.run(partial(self._marks.record, library=library, task=task, skills=skills))
        except StoreError as error:
            raise StoreError(f"The feedback was not confirmed as stored; send it again. {error}") from None

    def feedback(self) -> list[Mark]:
        return self._pool.run(partial(self._marks.marks, library=self.router.library))

    def withdraw_feedback(self, reference: str) -> Mark:
        return self._pool.run(partial(self._marks.withdraw, library=self.router.library, reference=reference))

    def uses(self, mark: Mark) -> bool:
        return self._serving is not None and self._serving.admitted.uses(mark)

    @property
    def _patience(self) -> float:
        """Once there are answers, they must say promptly that the database is away."""
        return PATIENCE if self._serving else LONG_PATIENCE

    def _follow(self) -> None:
        while not self._stopping.is_set():
            try:
                with session(self._address, self._patience) as connection:
                    self._listen(connection)
            except UnreachableError as error:
                self._pool.lost(error)
            except Exception as error:  # noqa: BLE001 - whatever it was, the last version must stay in service
                self._failed(error)
                self._stopping.wait(POLL_SECONDS)
            self._stopping.wait(RECONNECT_SECONDS)

    def _listen(self, connection: Connection) -> None:
        if not connection.value("SELECT pg_is_in_recovery()"):  # a standby cannot listen, so it is polled
            connection.execute(f"LISTEN {versions.CHANNEL}")
        while not self._stopping.is_set():
            self._pool.found()
            try:
                self._refresh(connection)
                self._problem = None
            except SkillSurfaceError as error:
                self._failed(error)
            connection.patience = self._patience
            self._await_news(connection)

    def _await_news(self, connection: Connection) -> None:
        due = time.monotonic() + POLL_SECONDS
        while time.monotonic() < due and not self._stopping.is_set():
            news = [note.payload for note in connection.notifies(timeout=_TICK_SECONDS, stop_after=1)]
            self._sweeper.sweep_if_due()
            if connection.catalogue in news or self._pool.away or self._relearn.is_set():
                connection.execute("SELECT 1")  # finds out whether a server that a request lost is back
                return

    def _refresh(self, connection: Connection) -> None:
        if self._relearn.is_set():
            self._relearn.clear()
            self._outdated = True
        head = versions.current(connection)
        connection.patience = LONG_PATIENCE
        self._feedback.catch_up(connection)
        try:
            if head != self.version:
                self._adopt(self._versions.read(connection, head))
        finally:  # even while a new version is refused, the old one goes on learning
            serving = self._serving
            if serving and (self._outdated or serving.feedback_position != self._feedback.position):
                started = time.thread_time()
                self._serve(serving.loaded)
                # Under a stream of feedback, leave at least half of the time to requests.
                self._stopping.wait(time.thread_time() - started)

    def _adopt(self, loaded: Loaded) -> None:
        if self._serving is None:
            self._examples = qualified_examples(self._settings, loaded.index.corpus.library)
        self._serve(loaded)
        log.info("Serving version %d of %r.", loaded.version.number, self._address.catalogue)
        self._problem = None
        self._settled.set()
        self._sweeper.want(urgently=True)

    def _serve(self, loaded: Loaded) -> None:
        library = loaded.index.corpus.library
        examples = current_examples([*self._examples, *self._feedback.examples], library)
        admitted = self._backlog.admit(examples, lambda: loaded.index.cache)
        router = Router(
            library,
            self._settings,
            examples=admitted.examples,
            chooser=self._chooser,
            harmful=loaded.harmful,
            index=loaded.index,
        )
        with self._pool.patiently():
            warmed(router)
        self._serving = _Serving(loaded, self._feedback.position, router, admitted)
        self._outdated = False
        if not admitted.waiting:
            self._learned.set()
        self._sweeper.want()

    def _failed(self, error: Exception) -> None:
        if self._serving is None and not isinstance(error, StoreError):
            self._fatal = error
            self._stopping.set()
            self._settled.set()
            return
        expected = isinstance(error, SkillSurfaceError)
        problem = str(error) if expected else "The catalogue could not be read; the replica's log says why."
        if problem != self._problem and not self._stopping.is_set():
            log.warning("%s", problem, exc_info=None if expected else error)
        self._problem = problem
