"""Cache each folder's parse, so that only changed folders are read again."""

import contextlib
import marshal
import os
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from skillsurface.library.reader import ParsedFolder, read_folder
from skillsurface.textfiles import replacing

FORMAT = 4
"""Raise this when `reader` would read any folder differently."""
_SETTLED_NS = 2 * 10**9
"""A file this fresh could change again without its timestamp moving, on a coarse file system."""
_REREAD_SHARE = 1 / 500
"""Rereading this share of the folders costs less than saving them all."""

CacheEntry = tuple[int | None, str, tuple[Any, ...] | None, tuple[Any, ...], tuple[str, ...], str]
"""A fingerprint, then the fields of a `ParsedFolder`."""


class ParseCache:
    def __init__(self, cache: Path | None) -> None:
        tag = sys.implementation.cache_tag  # marshal and hash() may differ between Pythons
        self._path = cache / f"folders-v{FORMAT}-{tag}.bin" if cache else None
        self._known = self._restore()
        self._current: dict[str, CacheEntry] = {}
        self._unsaved = 0

    def is_current(self, directory: str, key: str = "") -> bool:
        """`key` tells apart several parses in one folder."""
        entry = self._known.get(directory + key)
        if entry is None or entry[0] is None or entry[0] != _fingerprint(directory, entry[1], entry[4]):
            return False
        self._current[directory + key] = entry
        return True

    def read(
        self, directory: str, key: str = "", parse: Callable[[], ParsedFolder] | None = None
    ) -> CacheEntry:
        """Call `is_current` first, or the folder is read again."""
        if entry := self._current.get(directory + key):
            return entry
        settled = time.time_ns() - _SETTLED_NS
        parsed = parse() if parse else read_folder(directory)
        # A failure may be a passing one, such as a virus scanner's lock, so it is never remembered.
        fingerprint = (
            _fingerprint(directory, parsed.file, parsed.depends_on, settled) if parsed.fields else None
        )
        entry = self._current[directory + key] = (fingerprint, *parsed)
        self._unsaved += fingerprint is not None
        return entry

    def finish(self) -> None:
        """End a pass over the roots."""
        self._known, self._current = self._current, {}
        if self._path and self._unsaved > len(self._known) * _REREAD_SHARE:
            data = marshal.dumps(self._known)
            with contextlib.suppress(OSError), replacing(self._path, durable=False) as file:
                file.write(zlib.crc32(data).to_bytes(4))
                file.write(data)
            self._unsaved = 0

    def _restore(self) -> dict[str, CacheEntry]:
        with contextlib.suppress(OSError, ValueError, EOFError, TypeError):
            data = memoryview(self._path.read_bytes() if self._path else b"")
            if zlib.crc32(data[4:]).to_bytes(4) == data[:4]:
                return dict(marshal.loads(data[4:]))
        return {}


def _fingerprint(
    directory: str, file: str, others: tuple[str, ...], settled: int | None = None
) -> int | None:
    """Sums up the state of the paths. None if one is gone, or was modified after `settled`."""
    try:
        states = [os.stat(directory), os.stat(directory + os.sep + file)]
        if others:
            states += [os.stat(directory + os.sep + other) for other in others]
    except OSError:
        return None
    if settled and any(settled < state.st_mtime_ns < settled + 3600 * 10**9 for state in states):
        return None
    return hash(tuple([(state.st_mtime_ns, state.st_ctime_ns, state.st_size) for state in states]))
