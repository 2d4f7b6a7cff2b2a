"""The only code that writes to the user's skills. It first saves what undoing will need."""

import base64
import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skillsurface.errors import InputError, StoreError
from skillsurface.evolve.ledger import Ledger
from skillsurface.evolve.skilltext import diff
from skillsurface.evolve.workspace import Workspace, inside, put, read_if_there
from skillsurface.library import Library, Skill
from skillsurface.textfiles import decode

# Where agents unpack what they install. An update overwrites it, and it is not the user's to edit.
_CACHES = {
    ("plugins", "cache"),
    ("plugins", "marketplaces"),
    (".gemini", "extensions"),
    (".copilot", "installed-plugins"),
    ("skills", ".system"),
}


@dataclass(frozen=True)
class Rewrite:
    """One of the user's files. None stands for no file."""

    file: str
    target: Path
    before: bytes | None
    after: bytes | None

    @property
    def diff(self) -> str:
        before, after = (decode(data or b"").text for data in (self.before, self.after))
        return diff(before, after, self.file)


def plan_apply(workspace: Workspace) -> list[Rewrite]:
    """The evolved SKILL.md files that the user's library lacks. Refuses if any was edited meanwhile."""
    ledger = Ledger(workspace)
    ledger.roll_back_unjudged()
    applied = [rewrite for batch in _batches(workspace) for rewrite in batch]
    rewrites: list[Rewrite] = []
    for file in sorted({entry.file for entry in ledger.accepted}):
        target, evolved = _target(workspace, file), inside(workspace.skills, file)
        if _is_cached(target):
            continue
        expected = [read_if_there(workspace.original / file), *(r.after for r in applied if r.file == file)]
        refusal = f"since the run began, so nothing was written. Merge {evolved} into it by hand."
        rewrites += _rewrite(file, target, expected, evolved.read_bytes(), refusal)
    return rewrites


def in_plugin_caches(workspace: Workspace) -> dict[Path, Path]:
    """The files that `apply` leaves alone, each with its evolved copy."""
    files = sorted({entry.file for entry in Ledger(workspace).accepted})
    copies = {_target(workspace, file): inside(workspace.skills, file) for file in files}
    return {target: copy for target, copy in copies.items() if _is_cached(target)}


def unknown_to(workspace: Workspace, library: Library) -> list[Skill]:
    """The user's skills that have been added or edited since the run copied them, other than by `apply`."""
    copies = {source: workspace.original / file for file, source in workspace.manifest.sources.items()}
    applied = {rewrite.after for batch in _batches(workspace) for rewrite in batch}

    def is_known(skill: Skill) -> bool:
        data = Path(skill.path).read_bytes()
        return data in applied or (skill.path in copies and data == read_if_there(copies[skill.path]))

    return [skill for skill in library.skills if not is_known(skill)]


def plan_undo(workspace: Workspace) -> list[Rewrite]:
    """What takes back the latest apply."""
    if not (batches := _batches(workspace)):
        raise InputError(f"Nothing from {workspace.path} has been applied, so there is nothing to undo.")
    refusal = f"since it was applied, so nothing was written. The first text is in {workspace.original}."
    undoings = (_rewrite(r.file, r.target, [r.after], r.before, refusal) for r in batches[-1])
    return [rewrite for undoing in undoings for rewrite in undoing]


def carry_out(workspace: Workspace, rewrites: Sequence[Rewrite], *, undoing: bool) -> None:
    for rewrite in rewrites:  # the user may have taken a while over the diff
        if read_if_there(rewrite.target) != rewrite.before:
            raise InputError(f"{rewrite.target} has just been edited, so nothing was written.")
    journal = workspace.journal("applied")
    latest = [rewrite for batch in _batches(workspace)[-1:] for rewrite in batch]
    for rewrite in latest:
        _remove_drafts(rewrite.target)
    if not undoing:
        # A file that the latest apply was to change, and did not, shows that it was cut short.
        resumes = not {(r.file, r.before) for r in latest}.isdisjoint((r.file, r.before) for r in rewrites)
        files = [{"file": r.file, "before": _packed(r.before), "after": _packed(r.after)} for r in rewrites]
        journal.append({"action": "apply", "files": files, "resumes": resumes})
    for rewrite in rewrites:
        put(rewrite.target, rewrite.after)
    if undoing:
        journal.append({"action": "undo"})


def _remove_drafts(target: Path) -> None:
    """A kill leaves the temporary file that was to take the target's place."""
    for draft in list(target.parent.glob(f".{target.name}.{'[0-9a-f]' * 8}.tmp")):
        with contextlib.suppress(OSError):
            put(draft, None)


def _is_cached(target: Path) -> bool:
    return not _CACHES.isdisjoint(itertools.pairwise(part.casefold() for part in target.parts))


def _rewrite(
    file: str, target: Path, expected: Sequence[bytes | None], after: bytes | None, refusal: str
) -> Iterator[Rewrite]:
    if (current := read_if_there(target)) == after:
        return
    if current not in expected:
        what = "removed" if current is None else "edited"
        raise InputError(f"{target} has been {what} {refusal}")
    yield Rewrite(file, target, current, after)


def _target(workspace: Workspace, file: str) -> Path:
    """A new skill goes in the first root. A linked file is written where it really lies."""
    manifest = workspace.manifest
    source = manifest.sources.get(file)
    path = Path(source) if source else inside(Path(manifest.roots[0]), file)
    if path.name.casefold() != "skill.md":
        raise StoreError(f"{workspace.path} is damaged: {path} is not a SKILL.md.")
    return Path(os.path.realpath(path))


def _batches(workspace: Workspace) -> list[list[Rewrite]]:
    """The applies that have not been undone, oldest first."""
    batches: list[list[Rewrite]] = []
    for record in workspace.journal("applied").read():
        if record["action"] == "undo":
            del batches[-1:]
        else:
            files = ((e["file"], _unpacked(e["before"]), _unpacked(e["after"])) for e in record["files"])
            batch = [Rewrite(file, _target(workspace, file), old, new) for file, old, new in files]
            batches.append(_joined(batches.pop(), batch) if record.get("resumes") and batches else batch)
    return batches


def _joined(first: Sequence[Rewrite], second: Sequence[Rewrite]) -> list[Rewrite]:
    joined = {rewrite.file: rewrite for rewrite in first}
    for rewrite in second:
        joined[rewrite.file] = replace(joined.get(rewrite.file, rewrite), after=rewrite.after)
    return list(joined.values())


def _packed(data: bytes | None) -> str | None:
    return None if data is None else base64.b64encode(data).decode()


def _unpacked(text: str | None) -> bytes | None:
    return None if text is None else base64.b64decode(text)
