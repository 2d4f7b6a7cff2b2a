"""Keep a server's memory level while it replaces one Router after another."""

import ctypes
import gc
import sys
import time
from functools import cache

_M_ARENA_MAX = -8
_SWEEP_SHARE = 1 / 20


def use_one_heap() -> None:
    """glibc would give each thread its own, and it can shrink only the first on request."""
    if glibc := _glibc():
        glibc.mallopt(_M_ARENA_MAX, 1)


class Sweeper:
    """Frees replaced Routers, which hold cycles, and arrays and files whose size the collector cannot see."""

    def __init__(self) -> None:
        self._wanted = False
        self._due = 0.0

    def want(self, *, urgently: bool = False) -> None:
        """A sweep holds up every request, so unless much is to be freed it gets a small share of the time."""
        self._wanted = True
        if urgently:
            self._due = 0.0

    def sweep_if_due(self) -> None:
        if not self._wanted or time.monotonic() < self._due:
            return
        self._wanted, started = False, time.thread_time()
        gc.collect()
        if glibc := _glibc():
            glibc.malloc_trim(0)  # else freed pages between live ones stay with the process
        self._due = time.monotonic() + (time.thread_time() - started) / _SWEEP_SHARE


@cache
def _glibc() -> ctypes.CDLL | None:
    library = ctypes.CDLL(None) if sys.platform == "linux" else None
    return library if hasattr(library, "malloc_trim") else None
