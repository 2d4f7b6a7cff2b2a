"""Serve skill folders while people edit them. Each new Router is made aside, then swapped in whole."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator, Sequence
from functools import partial

from skillsurface.errors import SkillSurfaceError
from skillsurface.library import FolderLoader, Library, skill_roots
from skillsurface.live import Status, warmed
from skillsurface.live.backlog import FIRST_WAIT_SECONDS, Admitted, Backlog
from skillsurface.live.memory import Sweeper
from skillsurface.live.watching import identities, watch_folders
from skillsurface.retrieval.index import Index, IndexCache
from skillsurface.retrieval.ranking import Example
from skillsurface.router import Router, open_chooser
from skillsurface.settings import Settings
from skillsurface.tasks import marks, verdicts
from skillsurface.tasks.examples import (
    current_examples,
    feedback_examples,
    qualified_examples,
    record_feedback,
)
from skillsurface.tasks.origins import data_files
from skillsurface.tasks.taught import taught_examples, taught_path
from skillsurface.textfiles import stamps

log = logging.getLogger(__name__)

_FEEDBACK_POLL_SECONDS = 0.5
# Some mounts report no changes, so the folders are also read now and then, for a hundredth of the time.
_POLL_SECONDS = (2.0, 60.0)
_POLL_SHARE = 1 / 100


class _Stopped(Exception):
    """Raised from a progress callback, to end work that is no longer wanted."""


class LiveFolders:
    def __init__(self, settings: Settings) -> None:
        """Loads the library, so that a bad folder or examples file is an error at once."""
        self._settings = settings
        self._loader = FolderLoader.of(settings, live=True)
        self._chooser = open_chooser(settings)
        self._closed, self._wake = threading.Event(), threading.Event()
        self._edited, self._unembedded, self._relearn = (threading.Event() for _ in range(3))
        self._threads: list[threading.Thread] = []
        self._lifecycle = threading.Lock()
        self._problems: dict[str, str] = {}
        self._pending: Library | None = None
        self._poll_due = 0.0
        self._sweeper = Sweeper()
        self._backlog = Backlog(self._note_embedded)
        self._learned = threading.Event()
        self._feedback_stamp: object = None
        self._feedback: list[Example] = []
        self._taught_stamp: object = None
        self._taught: list[Example] = []
        library = self._load()
        self._examples = qualified_examples(settings, library)
        self._read_feedback(library)
        self._read_taught(library)
        self.router, self._admitted = self._router(library)
        self._ready = False

    @property
    def status(self) -> Status:
        notes = filter(None, [*self._problems.copy().values(), self._backlog.problem])
        admitted = self._admitted
        return Status(self._ready, tuple(notes), admitted.waiting, len(admitted.examples))

    def start(self) -> None:
        with self._lifecycle, contextlib.suppress(_Stopped):
            self.router.rank("warm up")
            self.router.prompt()
            self._check_open()
            self._sweeper.want()
            self._unembedded.set()
            watch = partial(watch_folders, lambda: self._roots, self._note_edit, self._closed)
            for name, work in (("watch", watch), ("reload", self._follow), ("embed", self._embed)):
                self._threads.append(threading.Thread(target=work, name=name, daemon=True))
                self._threads[-1].start()
            self._backlog.start()
            if self._admitted.waiting:
                self._learned.wait(FIRST_WAIT_SECONDS)
            self._check_open()
            self._ready = True

    def close(self) -> None:
        for event in (self._closed, self._wake, self._unembedded, self._learned):
            event.set()
        with self._lifecycle:
            for thread in self._threads:
                thread.join()
            self._backlog.close()

    def record_feedback(self, task: str, skills: Sequence[str]) -> marks.Receipt:
        receipt = record_feedback(self._settings, self.router.library, task, skills)
        self._wake.set()
        return receipt

    def feedback(self) -> list[marks.Mark]:
        """What is unplaced may be another library's, and so is not for this server's clients."""
        return [mark for mark in marks.read_marks(self._settings, self.router.library) if mark.placed]

    def withdraw_feedback(self, reference: str) -> marks.Mark:
        mark = marks.withdraw(self._settings, self.router.library, marks.pick(self.feedback(), reference).id)
        self._wake.set()
        return mark

    def uses(self, mark: marks.Mark) -> bool:
        return self._admitted.uses(mark)

    def _note_embedded(self) -> None:
        self._relearn.set()
        self._wake.set()

    def _note_edit(self) -> None:
        self._edited.set()
        self._wake.set()

    def _follow(self) -> None:
        while not self._closed.is_set():
            self._wake.wait(_FEEDBACK_POLL_SECONDS)
            self._wake.clear()
            self._sweeper.sweep_if_due()  # not straight after a swap, when requests still use the old Router
            started = time.thread_time()
            with self._reporting("The latest changes are not in use"):
                self._refresh()
            # Under a stream of changes, leave at least half of the time to requests.
            self._closed.wait(time.thread_time() - started)

    def _refresh(self) -> None:
        if self._edited.is_set() or time.monotonic() >= self._poll_due:
            self._edited.clear()
            with self._reporting("Serving the last good library"):
                self._consider(self._load())
        library = self._pending or self.router.library
        for what, read in (("New feedback is", self._read_feedback), ("New examples are", self._read_taught)):
            with self._reporting(f"{what} not in use"):
                if read(library):
                    self._pending = library
        if self._relearn.is_set():
            self._relearn.clear()
            self._pending = library
        if self._pending:  # it stays so until a swap has worked
            self._swap(self._pending)
            self._pending = None

    def _consider(self, library: Library) -> None:
        serving = self.router.library
        if self._pending or (library.skills, library.diagnostics) != (serving.skills, serving.diagnostics):
            self._pending = library

    def _swap(self, library: Library) -> None:
        edited = library.skills != self.router.library.skills
        index = self.router.retriever.index
        router, admitted = self._router(library, index.cache if edited else index)
        self.router, self._admitted = warmed(router), admitted
        if not admitted.waiting:
            self._learned.set()
        self._sweeper.want(urgently=edited)
        if edited:
            self._unembedded.set()

    def _embed(self) -> None:
        while self._unembedded.wait() and not self._closed.is_set():
            self._unembedded.clear()
            with self._reporting("Some skills are not embedded"):
                if self.router.retriever.index.retrieval == "partial":
                    self.router.index(self._check_current)

    def _load(self) -> Library:
        started = time.thread_time()
        try:
            self._roots = skill_roots(self._settings)
            present, library = identities(self._roots), self._loader.load()
            if identities(self._roots) != present:  # a root that goes while it is read only seems empty
                library = self._loader.load()
            return library.with_overrides(self._settings.overrides)
        finally:
            soonest, latest = _POLL_SECONDS
            pause = (time.thread_time() - started) / _POLL_SHARE
            self._poll_due = time.monotonic() + min(max(soonest, pause), latest)

    def _read_feedback(self, library: Library) -> bool:
        """Whether there is any news, of feedback or of verdicts. Other processes append to both."""
        files = [*marks.watched_files(self._settings), *data_files(self._settings, verdicts.VERDICTS_FILE)]
        stamp = (library, files, stamps(files))
        if stamp == self._feedback_stamp:
            return False
        self._feedback = feedback_examples(self._settings, library)
        self._feedback_stamp = stamp
        return True

    def _read_taught(self, library: Library) -> bool:
        """Whether `teach` has written anything new."""
        stamp = (library, stamps([taught_path(self._settings)]))
        if stamp == self._taught_stamp:
            return False
        self._taught = taught_examples(self._settings, library)
        self._taught_stamp = stamp
        return True

    def _router(self, library: Library, index: Index | IndexCache | None = None) -> tuple[Router, Admitted]:
        cache = index.cache if isinstance(index, Index) else index
        admitted = self._backlog.admit(
            [*self._taught, *current_examples([*self._examples, *self._feedback], library)],
            lambda: cache or IndexCache.of(self._settings),
        )
        router = Router(
            library,
            self._settings,
            examples=admitted.examples,
            chooser=self._chooser,
            index=index,
            progress=self._check_open,
        )
        return router, admitted

    def _check_open(self, *_progress: int) -> None:
        if self._closed.is_set():
            raise _Stopped

    def _check_current(self, *_progress: int) -> None:
        if self._closed.is_set() or self._unembedded.is_set():
            raise _Stopped

    @contextlib.contextmanager
    def _reporting(self, consequence: str) -> Iterator[None]:
        """A failure in the background becomes a note on every answer, until that step works again."""
        try:
            yield
        except _Stopped:
            return
        except Exception as error:
            note = f"{consequence}: {error}"
            if self._problems.get(consequence) != note:
                log.warning("%s", note, exc_info=not isinstance(error, SkillSurfaceError | OSError))
            self._problems[consequence] = note
        else:
            self._problems.pop(consequence, None)
