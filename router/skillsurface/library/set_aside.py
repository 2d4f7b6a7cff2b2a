"""Skills that are picked only by name: archived ones, older copies, and those for another system."""

import re
import sys
from collections.abc import Mapping
from typing import Any

from skillsurface.library.library import Library
from skillsurface.library.skill import Skill
from skillsurface.settings import parse_truth

_OLD = r"archived?|backups?|bak|old|deprecated|retired|obsolete|disabled|trash|attic|legacy|previous"
_ARCHIVE = re.compile(rf"(?:^|/)[._]*(?:skills[-_.])?(?:{_OLD})(?:[-_.](?:skills|\d[\d_.-]*))?/", re.I)
_COPY_SUFFIX = re.compile(rf"(?:[-_. ]+\(?(?:{_OLD}|orig|copy)\)?(?:[-_. ]*\d[\w.-]*)?|~| \(\d+\))$", re.I)
_TOPICS = ("backup", "backups", "legacy", "previous")
"""A folder so called may hold skills about that, so only a namesake's copy in it is archived."""
_DEPRECATED = re.compile(r"[\[(*]*(?:deprecated|obsolete|archived)(?:[\])*:.]| [-–—] )", re.I)
_VERSION = re.compile(r"(?:^|[/@-])v?(\d{1,9}(?:\.\d{1,9})+)(?:/|$)")
_SYSTEMS = {
    "darwin": ("darwin", "macos", "mac", "osx", "unix", "posix"),
    "linux": ("linux", "wsl", "unix", "posix"),
    "win32": ("win32", "windows", "win"),
}


def why_set_aside(library: Library, skill: Skill) -> str | None:
    """The reason, as it would follow "it is"."""
    if is_archived(skill):
        return "archived"
    if _is_for_another_system(skill):
        return "for another operating system"
    if skill.id != skill.name and (version := _version(skill)):
        for other in library.candidates(skill.name):
            is_copy = _unversioned(other) == _unversioned(skill) or other.description == skill.description
            if is_copy and other.routable and _version(other) > version and not is_archived(other):
                return f"an older copy of {other.id}"
    return None


def is_archived(skill: Skill) -> bool:
    """`archive-files` and `db-backup` are not, and neither is `backup/restore-db`."""
    if _DEPRECATED.match(skill.description) or parse_truth(skill.extra.get("deprecated")):
        return True
    archive = _ARCHIVE.search(skill.folder)
    if archive and (skill.id != skill.name or archive[0].strip("/").lower() not in _TOPICS):
        return True
    return (
        skill.id != skill.name
        and not skill.folder.endswith(skill.name)
        and bool(_COPY_SUFFIX.search(skill.folder))
    )


def _is_for_another_system(skill: Skill) -> bool:
    """Hermes has `platforms`; OpenClaw has `os`, under its own name in `metadata`."""
    metadata = _metadata(skill)
    places = (skill.extra, metadata, *(value for value in metadata.values() if isinstance(value, dict)))
    declared = (place[key] for place in places for key in ("os", "platform", "platforms") if key in place)
    words = set(re.findall(r"\w+", " ".join(map(str, declared)).lower()))
    wanted = {system for system, names in _SYSTEMS.items() if words.intersection(names)}
    return bool(wanted) and sys.platform in _SYSTEMS and sys.platform not in wanted


def _version(skill: Skill) -> tuple[int, ...]:
    declared = _metadata(skill).get("version") or skill.extra.get("version") or ""
    found = _VERSION.search(skill.folder) or _VERSION.search(str(declared))
    return tuple(map(int, found[1].split("."))) if found else ()


def _unversioned(skill: Skill) -> str:
    return _VERSION.sub("/", skill.folder)


def _metadata(skill: Skill) -> Mapping[str, Any]:
    metadata = skill.extra.get("metadata")
    return metadata if isinstance(metadata, dict) else {}
