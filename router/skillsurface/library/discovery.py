"""Find the skill folders under a root, and the files in a skill folder."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from skillsurface.library.skill import Diagnostic

RESOURCE_FOLDERS = ("scripts", "templates", "references", "assets")
MAX_DEPTH = 16
MAX_FILES = 5_000
"""Listed for each resource folder."""

_LITTER = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini", "icon\r"}
_HOST_FOLDERS = {".agents", ".claude", ".codex", ".curated", ".experimental", ".system"}
_MISNAMED = {"skill.md.txt", "skill.md.md", "skill.txt", "skills.md", "skill.markdown"}
_NAMED = {"skill.md", *_MISNAMED}
_SKILL_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?---\s+name:.*\sdescription:", re.DOTALL)
_JUNCTION = 0xA0000003

DirEntry = os.DirEntry[str]


def is_litter(name: str) -> bool:
    """What editors, archivers and package managers leave behind."""
    return (
        name.startswith((".", "~$"))
        or name.endswith(("~", ".pyc", ":Zone.Identifier"))
        or name.lower() in _LITTER
    )


def entries_of(directory: str) -> list[DirEntry]:
    with os.scandir(directory) as entries:
        return sorted(entries, key=attrgetter("name"))


def skill_file(entries: list[DirEntry]) -> DirEntry | None:
    """SKILL.md in any letter case, the exact spelling first."""
    return next((entry for entry in entries if entry.name.lower() == "skill.md"), None)


def is_folder(entry: DirEntry) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads back to itself
        return False


def _is_link(entry: DirEntry) -> bool:
    """Windows users link folders with junctions, which need no special rights."""
    if sys.platform == "win32" and entry.stat(follow_symlinks=False).st_reparse_tag == _JUNCTION:
        return True
    return entry.is_symlink()


def _leads_above(link: str, real: str) -> bool:
    """Such a link would pull in all the ancestor's children, unless that ancestor is itself a skill."""
    target = os.path.realpath(link)
    is_ancestor = (real + os.sep).startswith(target.rstrip(os.sep) + os.sep)
    return is_ancestor and not os.path.isfile(os.path.join(target, "SKILL.md"))


def _reads_like_a_skill(entry: DirEntry) -> bool:
    if not (
        entry.name.lower().endswith(".md") and entry.name.lower() not in _NAMED and os.path.isfile(entry)
    ):
        return False
    with contextlib.suppress(OSError), open(entry.path, "rb") as file:
        return bool(_SKILL_OPENING.match(file.read(512)))
    return False


@dataclass
class Walk:
    """One pass over the roots. A folder that several links lead to is visited once."""

    is_known: Callable[[str], bool]
    """Whether a folder still holds the skill last read from it, which saves listing it."""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    _visited: set[str] = field(default_factory=set)

    def skill_folders(self, root: str) -> Iterator[tuple[str, str]]:
        """Each skill's directory, and that directory relative to the root."""
        links: list[tuple[str, str]] = []
        yield from self._descend(root, "", os.path.realpath(root), links)
        # Links go last, so that a skill is known by its own folder and not by an alias.
        for path, folder in links:
            yield from self._descend(path, folder, os.path.realpath(path), links)

    def _descend(
        self, path: str, folder: str, real: str, links: list[tuple[str, str]]
    ) -> Iterator[tuple[str, str]]:
        if real in self._visited:
            return
        self._visited.add(real)
        if folder and self.is_known(path):
            yield path, folder
            return
        try:
            entries = entries_of(path)
        except OSError as error:
            self._report(
                "unreadable", path, f"The folder cannot be read ({error.strerror}). Check its rights."
            )
            return
        if skill_file(entries):
            yield path, folder or "."
            if folder:
                return
            entries = [entry for entry in entries if entry.name.lower() not in RESOURCE_FOLDERS]
        if folder.count("/") >= MAX_DEPTH:
            self._report("too-deep", path, f"Folders over {MAX_DEPTH} deep are not searched. Move skills up.")
            return
        for entry in () if folder else filter(_reads_like_a_skill, entries):
            self._report("loose-file", entry.path, "A skill needs a folder. Move it to NAME/SKILL.md.")
        for entry in filter(self._may_hold_skills, entries):
            child = f"{folder}/{entry.name}" if folder else entry.name
            if not _is_link(entry):
                yield from self._descend(entry.path, child, real + os.sep + entry.name, links)
            elif not _leads_above(entry.path, real):
                links.append((entry.path, child))

    def _may_hold_skills(self, entry: DirEntry) -> bool:
        if is_litter(entry.name) and entry.name not in _HOST_FOLDERS:
            if os.path.isfile(os.path.join(entry.path, "SKILL.md")):
                self._report(
                    "skipped", entry.path, "Hidden and backup folders are skipped. Rename it to load it."
                )
            elif os.path.isdir(inner := os.path.join(entry.path, "skills")):
                self._report("skipped", inner, "Hidden folders are skipped. Name it in --skills to load it.")
            return False
        if is_folder(entry):
            return True
        if entry.is_symlink() and not os.path.exists(entry.path):
            self._report(
                "broken-link", entry.path, "The link leads nowhere. Remove it, or restore its target."
            )
        elif entry.name.lower() in _MISNAMED:
            self._report(
                "misnamed", entry.path, "Only a file named SKILL.md is a skill. Rename it to load it."
            )
        elif entry.name.lower().endswith((".skill", ".zip")):
            self._report("archive", entry.path, "Archives are not opened. Unzip it to load the skills in it.")
        return False

    def _report(self, code: str, path: str, message: str) -> None:
        self.diagnostics.append(Diagnostic("warning", code, path, message))


def list_files(top: DirEntry, folders: list[str]) -> tuple[tuple[str, ...], list[str]]:
    """The files under a resource folder, relative to the skill, and why any are left out.

    Adds each folder listed to `folders`.
    """
    files: list[str] = []
    problems: list[str] = []
    visited = {os.path.realpath(os.path.dirname(top.path))}
    pending = [(top, top.name)]
    while pending and len(files) < MAX_FILES and len(visited) < MAX_FILES:
        entry, relative = pending.pop()
        if not is_folder(entry):
            if os.path.isfile(entry.path):
                files.append(relative)
        elif (real := os.path.realpath(entry.path)) not in visited:
            visited.add(real)
            folders.append(relative)
            try:
                children = [child for child in entries_of(entry.path) if not is_litter(child.name)]
            except OSError as error:
                problems.append(f"{relative}/ cannot be read ({error.strerror}). Check its rights.")
            else:
                pending += [(child, f"{relative}/{child.name}") for child in children]
    if pending:
        problems.append(
            f"{top.name}/ has over {MAX_FILES:,} files, and the rest are not listed. Remove some."
        )
    return tuple(sorted(files)), problems
