"""Remembers each skill's row key between pushes, so that only changed folders are read again."""

import contextlib
import hashlib
import marshal
import os
import time
import zlib
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from skillsurface.library import Library, Skill
from skillsurface.store.folders import list_folder, read_files
from skillsurface.store.skills import FIELDS, Row
from skillsurface.textfiles import replacing

FORMAT = 1
"""Raise this when the same folder would give another row."""
_SETTLED_NS = 2 * 10**9
"""A file this fresh could change again without its timestamp moving, on a coarse file system."""

_fields = attrgetter(*FIELDS)


class RowCache:
    def __init__(self, library: Library, folder: Path) -> None:
        self._library = library
        self._path = folder / f"rows-v{FORMAT}.bin"
        self._known = self._restore()
        self._current: dict[str, tuple[bytes, tuple[str, ...], int]] = {}
        """By SKILL.md: a stamp, the paths in its folder that the stamp covers, and the row's key."""
        self._read: dict[str, Row] = {}

    def key(self, skill: Skill, hurts: Sequence[str]) -> int:
        entry = self._known.get(skill.path)
        if entry and entry[0] == _stamp(skill, hurts, entry[1]):
            self._current[skill.path] = entry
            return entry[2]
        return self.row(skill, hurts).key

    def row(self, skill: Skill, hurts: Sequence[str]) -> Row:
        if skill.path not in self._read:
            listing = list_folder(skill)
            paths = (*listing.folders, *listing.files)
            stamp = _stamp(skill, hurts, paths, time.time_ns() - _SETTLED_NS)
            files = read_files(self._library, skill, listing.files)
            row = self._read[skill.path] = Row.of(skill, files, hurts)
            # Where a link leads can change unseen, and what is left out is to be named on every push.
            if stamp and listing.plain and all(map(files.get, listing.files)):
                self._current[skill.path] = (stamp, paths, row.key)
        return self._read[skill.path]

    def save(self) -> None:
        if self._current != self._known:
            data = marshal.dumps(self._current)
            with contextlib.suppress(OSError), replacing(self._path, durable=False) as file:
                file.write(zlib.crc32(data).to_bytes(4) + data)

    def _restore(self) -> dict[str, tuple[bytes, tuple[str, ...], int]]:
        with contextlib.suppress(OSError, ValueError, EOFError, TypeError):
            data = self._path.read_bytes()
            if zlib.crc32(data[4:]).to_bytes(4) == data[:4]:
                return dict(marshal.loads(data[4:]))
        return {}


def _stamp(
    skill: Skill, hurts: Sequence[str], paths: Sequence[str], settled: int | None = None
) -> bytes | None:
    """None if a path is gone, or was modified after `settled`."""
    prefix = skill.path[: skill.path.rfind(os.sep) + 1]
    try:
        states = [
            (s.st_mtime_ns, s.st_ctime_ns, s.st_size) for s in [os.stat(prefix + path) for path in paths]
        ]
    except OSError:
        return None
    if settled and any(modified > settled for modified, _, _ in states):
        return None
    # Later versions of marshal depend on how many references an object has.
    return hashlib.sha256(marshal.dumps((_fields(skill), tuple(hurts), states), 2)).digest()[:12]
