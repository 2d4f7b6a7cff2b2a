"""Background work that lasts as long as a test wants it to."""

import contextlib
import threading

from skillsurface.retrieval.learning.store import ExampleStore


@contextlib.contextmanager
def held_backlog(monkeypatch, error=None):
    """Meanwhile, embedding examples in the background makes no progress, or fails with `error`."""
    released, add = threading.Event(), ExampleStore.add

    def held(*arguments):
        if threading.current_thread().name == "examples" and not released.is_set():
            if error:
                raise error
            released.wait()
        return add(*arguments)

    monkeypatch.setattr(ExampleStore, "add", held)
    try:
        yield
    finally:
        released.set()
