"""Which picks a conversation has had. Hashes only, in the cache; losing a note costs one repeated pick."""

import contextlib
import hashlib
from collections.abc import Sequence
from pathlib import Path

from skillsurface.library import Skill
from skillsurface.textfiles import replacing

FOLDER = "hook-notes-v1"
MAX_CONVERSATIONS = 200
MAX_PICKS = 200
_KEY_LENGTH = 16


class Note:
    """With no session, or a cache that cannot be written, nothing is remembered."""

    def __init__(self, cache: Path, session: str | None) -> None:
        self._path = cache / FOLDER / _hashed(session) if session else None

    def unseen(self, skills: Sequence[Skill]) -> list[Skill]:
        seen = self._read()
        return [skill for skill in skills if _key(skill) not in seen]

    def add(self, skills: Sequence[Skill]) -> None:
        if not (self._path and skills):
            return
        keys = list(dict.fromkeys([*self._read(), *map(_key, skills)]))
        with contextlib.suppress(OSError):
            with replacing(self._path, durable=False) as file:
                file.write("\n".join(keys[-MAX_PICKS:]).encode())
            _drop_oldest(self._path.parent)

    def _read(self) -> list[str]:
        if self._path:
            with contextlib.suppress(OSError), open(self._path, encoding="ascii", errors="ignore") as file:
                return file.read(MAX_PICKS * (_KEY_LENGTH + 1)).split()
        return []


def _drop_oldest(folder: Path) -> None:
    notes = list(folder.iterdir())
    if len(notes) > MAX_CONVERSATIONS:
        for note in sorted(notes, key=lambda note: note.stat().st_mtime_ns)[:-MAX_CONVERSATIONS]:
            note.unlink(missing_ok=True)


def _key(skill: Skill) -> str:
    """An edited skill is news again."""
    return _hashed(f"{skill.qualified}\0{skill.digest}")


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:_KEY_LENGTH]
