"""Cache each folder's parse, so that only changed folders are read again."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from skillsurface.library.folder_cache import FolderCache, fingerprint, settled_before
from skillsurface.library.reader import ParsedFolder, read_folder

FORMAT = 4
"""Raise this when `reader` would read any folder differently."""

CacheEntry = tuple[int | None, str, tuple[Any, ...] | None, tuple[Any, ...], tuple[str, ...], str]
"""A fingerprint, then the fields of a `ParsedFolder`."""


class ParseCache(FolderCache[CacheEntry]):
    def __init__(self, cache: Path | None) -> None:
        super().__init__(cache, f"folders-v{FORMAT}")

    def is_current(self, directory: str, key: str = "") -> bool:
        """`key` tells apart several parses in one folder."""
        entry = self.known.get(directory + key)
        if entry is None or entry[0] is None or entry[0] != fingerprint(directory, ("", entry[1], *entry[4])):
            return False
        self.current[directory + key] = entry
        return True

    def read(
        self, directory: str, key: str = "", parse: Callable[[], ParsedFolder] | None = None
    ) -> CacheEntry:
        """Call `is_current` first, or the folder is read again."""
        if entry := self.current.get(directory + key):
            return entry
        settled = settled_before()
        parsed = parse() if parse else read_folder(directory)
        # A failure may be a passing one, such as a virus scanner's lock, so it is never remembered.
        state = (
            fingerprint(directory, ("", parsed.file, *parsed.depends_on), settled) if parsed.fields else None
        )
        entry = (state, *parsed)
        if state is not None:
            self.add(directory + key, entry)
        return entry
