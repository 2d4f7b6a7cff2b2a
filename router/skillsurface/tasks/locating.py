"""Relate each data folder to today's library, and give an origin to one that version 0.1 left without."""

import itertools
import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from skillsurface.library import Library, Skill
from skillsurface.library.folder_cache import read_entries
from skillsurface.settings import DEFAULT_ROOTS, Settings, key_of
from skillsurface.tasks.origins import Locator, Origin, root_of

_MAX_ROOTS_COMBINED = 12


def locate(settings: Settings, library: Library, folder: Path, stored: Collection[str] = ()) -> Locator:
    """`stored` are the ids that the folder holds. Its origin is brought up to date on the way."""
    origin = Origin.read(folder)
    if folder == settings.library_data:
        return claim(library, folder, stored)
    if not origin.roots:
        # The hash tells of the roots that are still here, and the cache of the others too.
        origin = origin.updated(_from_cache(settings, folder.name, stored), folder)
        origin = origin.updated(_from_hash(settings, library, folder.name, stored), folder)
    if not origin.roots:
        # A guess, and so not written down. One shared name could be chance.
        known = {skill.qualified for skill in library.skills}.intersection(stored)
        return Locator(library, origin, trusts_names=len(known) > max(1, len(stored) / 2))
    locator = Locator(library, origin)
    # A skill that has moved may be edited next, and must be known in its new place by then.
    moved = {
        name: skill
        for name in stored
        if (anchor := origin.anchors.get(name))
        and (skill := locator.find(name))
        and (skill.path == anchor.path or not os.path.exists(anchor.path))
    }
    origin.updated(Origin.of((), moved), folder)
    return locator


def claim(library: Library, folder: Path, stored: Collection[str]) -> Locator:
    """Record that a folder is about this library."""
    locator = Locator(library, Origin.read(folder), trusts_names=True)
    found = {name: skill for name in stored if (skill := locator.find(name))}
    return replace(locator, origin=locator.origin.updated(Origin.of(library.skills, found), folder))


def _from_hash(settings: Settings, library: Library, key: str, stored: Collection[str]) -> Origin:
    """The hash cannot be reversed, but the roots that it could have been made of are few."""
    for roots in _likely_roots(settings, library):
        if key_of(roots) == key:
            skills = tuple(skill for skill in (*library.skills, *library.shadowed) if root_of(skill) in roots)
            then = Library(skills, library.source)
            if skills:
                return Origin.of(
                    skills, {name: skill for name in stored if (skill := then.find_stored(name))}
                )
    return Origin()


def _likely_roots(settings: Settings, library: Library) -> Iterator[Collection[str]]:
    given = list(map(str, settings.skills))
    yield from itertools.combinations(given, max(len(given) - 1, 1))
    usual = [os.path.realpath(os.path.expanduser(root)) for root in DEFAULT_ROOTS]
    roots = list(dict.fromkeys([*usual, *given, *map(root_of, library.skills)]))[:_MAX_ROOTS_COMBINED]
    for size in range(1, len(roots) + 1):
        yield from itertools.combinations(roots, size)


def _from_cache(settings: Settings, key: str, stored: Collection[str]) -> Origin:
    """The parse cache of version 0.1 has the same hash for a name, and lists every skill's folder."""
    skills: list[Skill] = []
    for path in (settings.cache / "libraries" / key).glob("folders-v2-*.bin"):
        skills = [
            Skill(fields[0], os.path.join(directory, file), os.path.basename(directory), *fields[:3])
            for directory, (_, file, fields, *_) in read_entries(path).items()
            if fields
        ]
    found: dict[str, Skill] = {}
    for skill in skills:
        parts = Path(skill.directory).parts
        for qualified in (f"{skill.name}@{'/'.join(parts[start:])}" for start in range(1, len(parts))):
            if qualified in stored:
                found.setdefault(qualified, skill)
    return Origin.of(skills, found)
