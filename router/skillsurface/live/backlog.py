"""Embed new examples in the background, so that no new Router waits for many of them."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from skillsurface.retrieval.index import IndexCache
from skillsurface.retrieval.learning.store import ExampleStore
from skillsurface.retrieval.ranking import Example
from skillsurface.tasks.marks import Mark

log = logging.getLogger(__name__)

AT_ONCE = 16
"""The newest examples that a Router embeds itself, so that a new mark applies at once."""
FIRST_WAIT_SECONDS = 30.0
"""How long a start waits for the others. After that it answers without them until they are embedded."""
_BATCH = 256
_RETRY_SECONDS = 5.0


class _Closed(Exception):
    pass


@dataclass(frozen=True)
class Admitted:
    """The examples that one Router learns."""

    examples: Sequence[Example] = ()
    waiting: int = 0
    """How many others it does without."""

    def uses(self, mark: Mark) -> bool:
        gold = tuple(skill.id for skill in mark.skills)
        return mark.state == "used" and self._gold.get(mark.prompt) == gold

    @cached_property
    def _gold(self) -> dict[str, tuple[str, ...]]:
        return {example.prompt: example.gold for example in self.examples}


class Backlog:
    def __init__(self, on_cleared: Callable[[], None]) -> None:
        """`on_cleared` is called from another thread, when `admit` would admit more than it did."""
        self.problem: str | None = None
        self._on_cleared = on_cleared
        self._job: tuple[ExampleStore, list[str]] | None = None
        self._wanted, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="examples", daemon=True)

    def admit(self, examples: Sequence[Example], open_cache: Callable[[], IndexCache]) -> Admitted:
        """Those that can be learned promptly. The others take the place of what was waiting."""
        if len(examples) > AT_ONCE:
            store = ExampleStore(open_cache())
            if waiting := store.missing([example.prompt for example in examples])[:-AT_ONCE]:
                self._job, held_back = (store, waiting), set(waiting)
                self._wanted.set()
                return Admitted([each for each in examples if each.prompt not in held_back], len(waiting))
        self._job = self.problem = None
        return Admitted(examples)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._wanted.set()
        if self._thread.is_alive():
            self._thread.join()

    def _work(self) -> None:
        while self._wanted.wait() and not self._closed.is_set():
            self._wanted.clear()
            try:
                while job := self._job:
                    store, waiting = job
                    if not (missing := store.missing(waiting)):
                        self._on_cleared()
                        break
                    store.add(missing[-_BATCH:], self._check_open)
            except _Closed:
                return
            except Exception as error:
                if self.problem is None:
                    log.warning("Some examples are not in use: %s", error, exc_info=True)
                self.problem = f"Some examples are not in use: {error}"
                self._closed.wait(_RETRY_SECONDS)
                self._wanted.set()

    def _check_open(self, *_progress: int) -> None:
        if self._closed.is_set():
            raise _Closed
