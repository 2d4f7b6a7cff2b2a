"""What a push takes from a skill's folder: the files that the service would serve from it, and no others."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from skillsurface.errors import NotFoundError, TooLargeError
from skillsurface.library import Library, Skill
from skillsurface.library.discovery import is_litter
from skillsurface.store.blobs import key_of

log = logging.getLogger(__name__)

MAX_FILES = 20_000
"""In one skill."""

Files = dict[str, str | None]
"""Each file's blob, by its path in the skill. None for a file that is too large to serve."""


@dataclass
class Listing:
    """Paths inside a skill's folder."""

    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    plain: bool = True
    """Whether it has no links, and could all be listed."""


def list_folder(skill: Skill) -> Listing:
    if skill.is_command:  # its folder holds other commands
        return Listing([os.path.basename(skill.path)])
    listing = Listing()
    listing.files = sorted(islice(_walk(skill.directory, listing), MAX_FILES + 1))
    if len(listing.files) > MAX_FILES:
        raise TooLargeError(f"{skill.directory} holds over {MAX_FILES:,} files. Move some out of the skill.")
    return listing


def read_files(library: Library, skill: Skill, paths: Sequence[str]) -> Files:
    files: Files = {}
    for relative in paths:
        try:
            files[relative] = key_of(library.read_file(skill, relative))
        except TooLargeError as error:
            log.warning("%s It is left out.", error)
            files[relative] = None
        except NotFoundError:
            log.warning(
                "%r of %s is left out: it is unreadable, or links to a hidden file or out of the skill.",
                relative,
                skill.id,
            )
    return files


def _walk(directory: str, listing: Listing) -> Iterator[str]:
    top = Path(directory).resolve()
    pending: list[tuple[str, tuple[Path, ...]]] = [("", (top,))]
    while pending:
        prefix, trail = pending.pop()
        listing.folders.append(prefix)
        try:
            entries = list(os.scandir(trail[-1]))
        except OSError as error:
            log.warning("%s is left out: %s.", trail[-1], error.strerror)
            listing.plain = False
            continue
        for entry in entries:
            if is_litter(entry.name):
                continue
            listing.plain &= not entry.is_symlink()
            real = Path(os.path.realpath(entry.path)) if os.path.isdir(entry.path) else None
            if real is None or not real.is_relative_to(top):
                yield prefix + entry.name
            elif real not in trail:
                pending.append((f"{prefix}{entry.name}/", (*trail, real)))
