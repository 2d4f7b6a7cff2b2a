"""Find the skill that a reference means, even if it never reached the library."""

import os
import re
from pathlib import PurePath

from skillsurface.errors import InputError
from skillsurface.library import Diagnostic, Library, Skill
from skillsurface.library.reader import read_text

_FOLDER_FAULTS = ("unreadable", "too-deep", "skipped", "broken-link", "archive")
_NAME_LINE = re.compile(r"""^[ \t]*name[ \t]*:[ \t]*["']?([^"'\n]+)""", re.IGNORECASE | re.MULTILINE)
_HEAD = 4_000


def locate(library: Library, reference: str) -> Skill | Diagnostic:
    """A loaded or shadowed skill, or the reason that its file did not load.

    Besides an id, the reference may be a folder's name or the path of a SKILL.md.
    """
    if library.candidates(reference):
        return library.get(reference)
    for skill in library.shadowed:
        if reference == skill.qualified:
            return skill
    for fault in library.diagnostics:
        if _is_about(fault, reference):
            return fault
    found = [skill for skill in (*library.skills, *library.shadowed) if _leads_to(reference, skill.path)]
    return found[0] if len(found) == 1 else library.get(reference)


def _is_about(fault: Diagnostic, reference: str) -> bool:
    if fault.code in _FOLDER_FAULTS:
        folders = (fault.path, os.path.splitext(fault.path)[0])
        return any(_leads_to(reference, os.path.join(folder, "SKILL.md")) for folder in folders)
    if fault.level != "error" and fault.code not in ("misnamed", "switched-off"):
        return False
    return _leads_to(reference, fault.path) or _written_name(fault.path) == reference.strip().casefold()


def _leads_to(reference: str, file: str) -> bool:
    """Whether the reference is the end of the file's path, or of its folder's."""
    relative = ".." in PurePath(reference).parts
    parts = PurePath((os.path.abspath(reference) if relative else reference).strip().casefold()).parts
    path = PurePath(file.casefold()).parts
    return bool(parts) and parts in (path[-len(parts) :], path[:-1][-len(parts) :])


def _written_name(path: str) -> str | None:
    try:
        line = _NAME_LINE.search(read_text(path).text, 0, _HEAD)
    except InputError:
        return None
    return line[1].strip().casefold() if line else None
