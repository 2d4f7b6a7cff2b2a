"""Roots -> Library: shadowing, ids, and reloading."""

import contextlib
import gc
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from skillsurface.errors import InputError
from skillsurface.library.discovery import Walk
from skillsurface.library.library import Library, shared_names
from skillsurface.library.parse_cache import ParseCache
from skillsurface.library.skill import Diagnostic, Skill, one_line
from skillsurface.library.source import FolderSource
from skillsurface.settings import DEFAULT_ROOTS, Override, Settings

_KEPT = "The last good version stays in use."


class _ParsedSkill(NamedTuple):
    path: str
    folder: str
    fields: tuple[Any, ...]
    encoding: str

    def skill(self, shared: set[str]) -> Skill:
        name, description, digest, kind, autoload, *rest = self.fields
        skill_id = f"{name}@{self.folder}" if name in shared else name
        autoload = kind == "tool" if autoload is None else autoload
        return Skill(skill_id, self.path, self.folder, name, description, digest, kind, autoload, *rest)


def load_library(
    roots: Sequence[Path], overrides: Mapping[str, Override] | None = None, cache: Path | None = None
) -> Library:
    return FolderLoader(roots, cache).load().with_overrides(overrides or {})


def open_library(settings: Settings) -> Library:
    return load_library(settings.skills, settings.overrides, settings.library_cache)


class FolderLoader:
    """Loads the same roots again and again, reading only what changed.

    A `live` loader serves while people edit: a file that stops loading keeps its last good version.
    """

    def __init__(self, roots: Sequence[Path], cache: Path | None = None, *, live: bool = False) -> None:
        if not roots:
            looked = ", ".join(DEFAULT_ROOTS)
            raise InputError(f"No skills folder found in {looked}. Give --skills DIR, or try --demo.")
        self._roots = roots
        self._live = live
        with _collector_paused():
            self._parsed = ParseCache(cache)
        self._last_good: dict[str, tuple[Any, ...]] = {}
        self._source: FolderSource | None = None

    def load(self) -> Library:
        for root in self._roots:
            if not os.path.isdir(root):
                is_file = os.path.exists(root)
                problem = "is a file; give the folder that holds it" if is_file else "does not exist"
                raise InputError(f"The skills folder {root} {problem}. Check --skills.")
        with _collector_paused():
            return self._load()

    def _load(self) -> Library:
        walk = Walk(self._parsed.is_current)
        diagnostics = walk.diagnostics
        skills: list[Skill] = []
        shadowed: list[Skill] = []
        encodings: dict[str, str] = {}
        good: dict[str, tuple[Any, ...]] = {}
        for root in self._roots:
            found = list(self._read_root(str(root), walk, good))
            shared = shared_names([(entry.fields[0], entry.folder) for entry in found])
            earlier = {skill.name: skill for skill in skills}
            for entry in found:
                skill = entry.skill(shared)
                encodings[skill.path] = entry.encoding
                if winner := earlier.get(skill.name):
                    shadowed.append(skill)
                    message = f"{skill.name!r} is shadowed by {winner.path}. Rename one to use both."
                    diagnostics.append(Diagnostic("warning", "shadowed", skill.path, message))
                    continue
                skills.append(skill)
                if skill.name in shared:
                    message = (
                        f"Another skill is named {skill.name!r}, so this one is {skill.id!r}. Rename one."
                    )
                    diagnostics.append(Diagnostic("warning", "shared-name", skill.path, message))
        self._parsed.finish()
        source = FolderSource(encodings)
        if self._live:
            source.preload(skills, self._source)
            self._source, self._last_good = source, good
        return Library(tuple(skills), source, tuple(diagnostics), tuple(shadowed))

    def _read_root(self, root: str, walk: Walk, good: dict[str, tuple[Any, ...]]) -> Iterator[_ParsedSkill]:
        for directory, folder in walk.skill_folders(root):
            _, file, fields, problems, _, encoding = self._parsed.read(directory)
            path = directory + os.sep + file
            kept = fields is None and directory in self._last_good
            for level, code, message, line in problems:
                said = f"{message} {_KEPT}" if kept else message
                walk.diagnostics.append(Diagnostic(level, code, path, said, line))
            if fields := fields or self._last_good.get(directory):
                good[directory] = fields
                printable = folder if folder.isprintable() else one_line(ascii(folder))
                yield _ParsedSkill(path, printable, fields, encoding)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Loading makes many objects and no cycles, so the collector's passes over them are wasted."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
