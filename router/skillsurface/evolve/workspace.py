"""A run's folder, and the third layer in it: a working copy of the skills, which can be rolled back."""

import contextlib
import hashlib
import json
import os
import shutil
import stat
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from skillsurface.errors import InputError, StoreError
from skillsurface.evaluation import FIRST_ROUTING
from skillsurface.library import Library, Skill
from skillsurface.settings import Mode
from skillsurface.tasks import Journal, Task, write_tasks
from skillsurface.textfiles import replacing, write_text

VERSION = 1
MANIFEST = "workspace.json"
SUMMARY = "summary.json"
PURPOSE = "PURPOSE.md"
_COPYING = ".copying"
_NOT_COPIED = (".git", "node_modules", "__pycache__", ".venv")


@dataclass(frozen=True)
class WorkspaceManifest:
    """What a run is about. It cannot change on resuming."""

    objective: str
    executor: str
    wiki: bool
    suite: str
    """A digest of the tasks and their splits."""
    roots: Sequence[str]
    """The user's folders of skills."""
    mode: Mode
    budget: int | None
    encoder: str
    checker: str | None = None
    """A digest of the checker command. Commands are never stored, so a workspace cannot make one run."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """For each SKILL.md in the working copy, the user's file that it came from."""
    routing: int = FIRST_ROUTING
    """That under which the run began."""


@dataclass(frozen=True)
class Workspace:
    path: Path

    @classmethod
    def at(cls, path: Path) -> "Workspace":
        return cls(Path(os.path.realpath(path)))

    @property
    def skills(self) -> Path:
        return self.path / "skills"

    @property
    def original(self) -> Path:
        """The skills as they were before the first round."""
        return self.path / "original"

    @property
    def held_out(self) -> Path:
        return self.path / "gate" / "tasks.jsonl"

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    @property
    def manifest(self) -> WorkspaceManifest:
        if not self.exists:
            raise InputError(
                f"{self.path} is not a workspace. Give the --out folder of `skillsurface evolve`."
            )
        try:
            values = json.loads((self.path / MANIFEST).read_text(encoding="utf-8-sig"))
            if (version := values.pop("version")) > VERSION:
                raise StoreError(f"{self.path} is in format {version}. Upgrade skillsurface to open it.")
            return WorkspaceManifest(**values)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise StoreError(f"{self.path / MANIFEST} is damaged ({error}). Restore it.") from error

    def journal(self, name: str) -> Journal:
        return Journal(self.path / f"{name}.jsonl", VERSION)

    def write_json(self, name: str, values: Mapping[str, Any]) -> None:
        text = json.dumps({"version": VERSION, **values}, ensure_ascii=False, indent=2, default=str)
        write_text(self.path / name, f"{text}\n")

    def check_usable(self, roots: Iterable[Path]) -> None:
        """Refuse a folder where a run would write over the user's files, or among their skills."""
        for root in roots:
            if self.path.is_relative_to(root) or root.is_relative_to(self.path):
                raise InputError(
                    f"--out {self.path} overlaps the skills in {root}. Give a folder beside them."
                )
        is_ours = self.exists or (self.path / _COPYING).exists()
        if not is_ours and any(self.path.glob("[!.]*")):
            raise InputError(f"{self.path} holds other files. Give --out a new or empty folder.")

    def create(self, manifest: WorkspaceManifest, library: Library, held_out: Iterable[Task]) -> None:
        """Copy the skills in. The manifest comes last, so a copy that was cut short is made again."""
        write_text(self.path / _COPYING, "")
        for folder in (self.original, self.skills):
            shutil.rmtree(folder, ignore_errors=True)
            sources = copy_skills(library.skills, [Path(root) for root in manifest.roots], folder)
        write_tasks(self.held_out, held_out)
        self.write_json(MANIFEST, asdict(manifest) | {"sources": sources})
        (self.path / _COPYING).unlink()

    def check_same(self, wanted: WorkspaceManifest) -> None:
        stored = asdict(self.manifest)
        for key, value in asdict(wanted).items():
            if key not in ("sources", "routing") and stored[key] != value:
                was = "" if key in ("suite", "checker") else f" ({json.dumps(stored[key])})"
                raise InputError(
                    f"{self.path} holds a run with another {key} setting{was}. "
                    "Go back to that, or give another --out."
                )

    def stash(self, number: int, file: str, data: bytes) -> None:
        """Keep both sides of a round's change, so that it can be made or undone after a kill."""
        put(self._stashed("proposed", number), data)
        put(self._stashed("replaced", number), read_if_there(self.skills / file))

    def make_change(self, number: int, file: str) -> None:
        put(inside(self.skills, file), self._stashed("proposed", number).read_bytes())

    def roll_back(self, number: int, file: str) -> None:
        put(inside(self.skills, file), read_if_there(self._stashed("replaced", number)))

    def drop_stash(self) -> None:
        shutil.rmtree(self.path / ".stash", ignore_errors=True)

    def _stashed(self, side: str, number: int) -> Path:
        return self.path / ".stash" / f"{number}-{side}"


def inside(root: Path, relative: str) -> Path:
    path = root / relative
    if not path.parent.resolve().is_relative_to(root):
        raise StoreError(f"{relative} leads out of {root}, so it was not written.")
    return path


def read_if_there(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def put(path: Path, data: bytes | None) -> None:
    """Write a file whole. None removes it, and its folder if that leaves it empty."""
    if data is not None:
        with replacing(path) as file:
            file.write(data)
    elif path.exists():
        path.unlink()
        with contextlib.suppress(OSError):
            path.parent.rmdir()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]


def copy_skills(
    skills: Iterable[Skill], roots: Iterable[Path], target: Path, without: Collection[str] = ()
) -> dict[str, str]:
    """Copy skills under their own folder names, with the `_shared`-style folders that scripts import.

    Returns the source of each SKILL.md, by its path in `target`.
    """
    target.mkdir(parents=True, exist_ok=True)
    sources: dict[str, str] = {}
    taken: set[str] = set()
    for skill in skills:
        source = Path(skill.path)
        folder = source.parent.name if skill.folder == "." else skill.folder
        while folder.casefold() in taken:  # two roots may use one folder name for different skills
            folder += "-2"
        taken.add(folder.casefold())
        _copy(source.parent, target / folder, without, loose=skill.folder == ".")
        put(target / folder / source.name, source.read_bytes())  # never a link to the user's file
        sources[f"{folder}/{source.name}"] = str(source)
    for shared in (path for root in roots for path in sorted(root.glob("_*"))):
        if shared.is_dir() and not (target / shared.name).exists() and not any(shared.rglob("SKILL.md")):
            _copy(shared, target / shared.name, without)
    return sources


def _copy(source: Path, target: Path, without: Collection[str], *, loose: bool = False) -> None:
    """Links stay links. `loose` is for a skill that is itself a root, and so may hold other skills."""
    target.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        copy = target / entry.name
        if entry.name in (*_NOT_COPIED, *without) or (loose and os.path.exists(entry / "SKILL.md")):
            continue
        if entry.is_symlink():
            with contextlib.suppress(OSError):  # Windows lets few users make links
                near = os.readlink(entry)
                copy.symlink_to(entry.resolve() if ".." in Path(near).parts else near, entry.is_dir())
        elif entry.is_dir():
            _copy(entry, copy, without, loose=loose)
        elif entry.is_file():
            shutil.copyfile(entry, copy)
            copy.chmod(stat.S_IMODE(entry.stat().st_mode) | stat.S_IWUSR)
