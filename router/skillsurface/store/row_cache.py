"""Remembers each skill's row key between pushes, so that only changed folders are read again."""

import os
from operator import attrgetter
from pathlib import Path
from typing import Any

from skillsurface.library import RESOURCE_FOLDERS, Library, Skill, parse_cache
from skillsurface.library.folder_cache import FolderCache, fingerprint, settled_before
from skillsurface.store.folders import list_folder, read_files
from skillsurface.store.skills import FIELDS, Harmful, Row

FORMAT = 2
"""Raise this when the same folder would give another row."""

# An entry's id and the loader's fingerprint vouch for these, which are most of a row.
_IMPLIED = ("id", "path", "name", "description", "digest", "when_to_use", "extra", *RESOURCE_FOLDERS)
_other_fields = attrgetter(*(name for name in FIELDS if name not in _IMPLIED))

_Stamp = tuple[Any, ...]
_Entry = tuple[_Stamp, tuple[str, ...], int]
"""A stamp, the paths that it covers besides the SKILL.md and its folder, and the row's key."""


class RowCache(FolderCache[_Entry]):
    def __init__(self, library: Library, harmful: Harmful, cache: Path) -> None:
        super().__init__(cache, f"rows-v{FORMAT}-{parse_cache.FORMAT}")
        self._library = library
        self._read: dict[str, Row] = {}
        self._hurts: dict[str, list[str]] = {}
        for model, listed in harmful.items():
            for qualified in listed:
                self._hurts.setdefault(qualified, []).append(model)

    def key(self, skill: Skill) -> int:
        entry = self.known.get(skill.id)
        if entry and entry[0] == self._stamp(skill, entry[1]):
            self.current[skill.id] = entry
            return entry[2]
        return self.row(skill).key

    def row(self, skill: Skill) -> Row:
        if skill.id not in self._read:
            settled, listing = settled_before(), list_folder(skill)
            stamped = ("", os.path.basename(skill.path))
            paths = tuple(path for path in (*listing.folders, *listing.files) if path not in stamped)
            stamp = self._stamp(skill, paths, settled)
            files = read_files(self._library, skill, listing.files)
            row = self._read[skill.id] = Row.of(skill, files, self._hurts.get(skill.qualified, ()))
            # Where a link leads can change unseen, and what is left out is to be named on every push.
            if stamp and listing.plain and all(map(files.get, listing.files)):
                self.add(skill.id, (stamp, paths, row.key))
        return self._read[skill.id]

    def _stamp(self, skill: Skill, paths: tuple[str, ...], settled: int | None = None) -> _Stamp | None:
        """The loader has just looked at the SKILL.md and its folder, so only the other `paths` are."""
        loaded = self._library.fingerprints.get(skill.path)
        others = fingerprint(skill.directory, paths, settled) if paths else 0
        if loaded is None or others is None:
            return None
        hurts = self._hurts.get(skill.qualified) if self._hurts else None
        return loaded, others, hurts, *_other_fields(skill)
