"""Remember what was read from each folder, and tell by its files' timestamps whether that still holds."""

import contextlib
import gc
import marshal
import os
import sys
import time
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from skillsurface.textfiles import replacing

T = TypeVar("T")

_SETTLED_NS = 2 * 10**9
"""A file this fresh could change again without its timestamp moving, on a coarse file system."""
_SKEW_NS = 3600 * 10**9
"""A timestamp further ahead than this is wrong, and not fresh."""
_REREAD_SHARE = 1 / 500
"""Rereading this share of the folders costs less than saving them all."""


class FolderCache(Generic[T]):
    """Entries are made of built-in values. One that a pass does not put in `current` is forgotten."""

    def __init__(self, cache: Path | None, name: str) -> None:
        tag = sys.implementation.cache_tag  # marshal and hash() may differ between Pythons
        self._path = cache / f"{name}-{tag}.bin" if cache else None
        self.known: dict[str, T] = read_entries(self._path) if self._path else {}
        self.current: dict[str, T] = {}
        self._unsaved = 0

    def add(self, key: str, entry: T) -> None:
        """For an entry that was read anew, and is worth saving."""
        self.current[key] = entry
        self._unsaved += 1

    def finish(self) -> None:
        """End a pass over the folders."""
        self.known, self.current = self.current, {}
        if self._path and self._unsaved > len(self.known) * _REREAD_SHARE:
            data = marshal.dumps(self.known)
            with contextlib.suppress(OSError), replacing(self._path, durable=False) as file:
                file.write(zlib.crc32(data).to_bytes(4))
                file.write(data)
            self._unsaved = 0


def read_entries(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged."""
    with contextlib.suppress(OSError, ValueError, EOFError, TypeError), collector_paused():
        data = memoryview(path.read_bytes())
        if zlib.crc32(data[4:]).to_bytes(4) == data[:4]:
            return dict(marshal.loads(data[4:]))
    return {}


def settled_before() -> int:
    """Take this before reading, and give it to `fingerprint` for what is to be remembered."""
    return time.time_ns() - _SETTLED_NS


def fingerprint(directory: str, paths: Sequence[str], settled: int | None = None) -> int | None:
    """Sums up the state of paths in a folder. None if one is gone, or was modified after `settled`."""
    states = []
    for path in paths:
        try:
            state = os.stat(directory + os.sep + path if path else directory)
        except OSError:
            return None
        if settled and settled < state.st_mtime_ns < settled + _SKEW_NS:
            return None
        states.append((state.st_mtime_ns, state.st_ctime_ns, state.st_size))
    return hash(tuple(states))


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Loading makes many objects and no cycles, so the collector's passes over them are wasted."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
