"""What the hook remembers of each conversation."""

import contextlib
import hashlib
import threading
from collections.abc import Sequence
from pathlib import Path

from skillsurface.library import Skill
from skillsurface.request.followups import MAX_HISTORY
from skillsurface.request.wrappers import unwrap
from skillsurface.textfiles import replacing

FOLDER = "hook-notes-v1"
MAX_CONVERSATIONS = 200
MAX_PICKS = 200
_KEY_LENGTH = 16
_MAX_PROMPT_LENGTH = 4_000


class Ledger:
    """What a conversation has been given, as hashes in the cache. Losing it costs one repeated pick.

    With no session, or a cache that cannot be written, nothing is remembered.
    """

    def __init__(self, cache: Path, session: str | None) -> None:
        self._path = cache / FOLDER / _hashed(session) if session else None
        self._unsaved: list[str] = []

    def unseen(self, skills: Sequence[Skill]) -> list[Skill]:
        seen = self._read()
        return [skill for skill in skills if _key(skill) not in seen]

    def add(self, skills: Sequence[Skill]) -> None:
        self._unsaved += map(_key, skills)

    def once(self, text: str) -> str:
        """The text, unless the conversation has had it."""
        if _hashed(text) in self._read():
            return ""
        self._unsaved.append(_hashed(text))
        return text

    def save(self) -> None:
        """Call it only if the advice goes out in time."""
        if not (self._path and self._unsaved):
            return
        keys = list(dict.fromkeys([*self._read(), *self._unsaved]))
        with contextlib.suppress(OSError):
            with replacing(self._path, durable=False) as file:
                file.write("\n".join(keys[-MAX_PICKS:]).encode())
            _drop_oldest(self._path.parent)

    def forget(self) -> None:
        if self._path:
            with contextlib.suppress(OSError):
                self._path.unlink()

    def _read(self) -> list[str]:
        if self._path:
            with contextlib.suppress(OSError), open(self._path, encoding="ascii", errors="ignore") as file:
                return file.read(MAX_PICKS * (_KEY_LENGTH + 1)).split()
        return []


class History:
    """The latest prompts of each conversation, for reading follow-ups. They never go to disk."""

    def __init__(self) -> None:
        self._prompts: dict[str, list[str]] = {}
        self._lock = threading.Lock()

    def before(self, session: str | None, prompt: str) -> list[str]:
        """Add a prompt, and return those that came before it."""
        if not (session and unwrap(prompt)[0]):  # a notification is not the user's
            return []
        key = _hashed(session)
        with self._lock:
            earlier = self._prompts.pop(key, [])
            self._prompts[key] = [*earlier, prompt[:_MAX_PROMPT_LENGTH]][-MAX_HISTORY:]
            if len(self._prompts) > MAX_CONVERSATIONS:
                del self._prompts[next(iter(self._prompts))]
        return earlier


def _drop_oldest(folder: Path) -> None:
    ledgers = list(folder.iterdir())
    if len(ledgers) > MAX_CONVERSATIONS:
        for ledger in sorted(ledgers, key=lambda ledger: ledger.stat().st_mtime_ns)[:-MAX_CONVERSATIONS]:
            ledger.unlink(missing_ok=True)


def _key(skill: Skill) -> str:
    """An edited skill is news again."""
    return _hashed(f"{skill.qualified}\0{skill.digest}")


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:_KEY_LENGTH]
