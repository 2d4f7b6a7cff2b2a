"""The only code that writes to the user's skills. It first saves what undoing will need."""

import base64
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from skillsurface.errors import InputError, StoreError
from skillsurface.evolve.ledger import Ledger
from skillsurface.evolve.skilltext import diff
from skillsurface.evolve.workspace import Workspace, inside, put, read_if_there
from skillsurface.library import Library, Skill
from skillsurface.textfiles import decode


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
        expected = [read_if_there(workspace.original / file), *(r.after for r in applied if r.file == file)]
        refusal = f"since the run began, so nothing was written. Merge {evolved} into it by hand."
        rewrites += _rewrite(file, target, expected, evolved.read_bytes(), refusal)
    return rewrites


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
    if not undoing:
        files = [{"file": r.file, "before": _packed(r.before), "after": _packed(r.after)} for r in rewrites]
        journal.append({"action": "apply", "files": files})
    for rewrite in rewrites:
        put(rewrite.target, rewrite.after)
    if undoing:
        journal.append({"action": "undo"})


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
            batches.append([Rewrite(file, _target(workspace, file), old, new) for file, old, new in files])
    return batches


def _packed(data: bytes | None) -> str | None:
    return None if data is None else base64.b64encode(data).decode()


def _unpacked(text: str | None) -> bytes | None:
    return None if text is None else base64.b64decode(text)
