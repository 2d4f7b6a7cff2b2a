"""What an agent's file was before the hook was installed, so that removal can put it back."""

import base64
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from skillsurface.errors import StoreError
from skillsurface.textfiles import write_private

FOLDER = "hook-backups"
VERSION = 1


@dataclass(frozen=True)
class Backup:
    file: Path
    original: bytes | None
    """The file without our changes. None if there was no file."""
    digests: tuple[str, ...]
    """Of the contents that differ from `original` by our changes alone."""
    trimmed: bool

    def restores(self, content: bytes | None) -> bool:
        return digest(content) in self.digests

    def save(self, data: Path) -> None:
        """In private, since settings may hold keys."""
        original = None if self.original is None else base64.b64encode(self.original).decode()
        record = {
            "version": VERSION,
            "file": str(self.file),
            "original": original,
            "digests": self.digests,
            "trimmed": self.trimmed,
        }
        write_private(backup_path(data, self.file), f"{json.dumps(record, indent=2)}\n".encode())


def read_backup(path: Path) -> Backup | None:
    """None if it is missing or damaged. Removal then takes out the entries that it recognises."""
    try:
        record = json.loads(path.read_bytes())
        if record["version"] > VERSION:
            raise StoreError(f"{path} was written by a newer skillsurface. Upgrade, or delete the file.")
        original = None if record["original"] is None else base64.b64decode(record["original"], validate=True)
        return Backup(Path(record["file"]), original, tuple(record["digests"]), bool(record["trimmed"]))
    except (OSError, ValueError, LookupError, TypeError):
        return None


def backup_path(data: Path, file: Path) -> Path:
    return data / FOLDER / f"{digest(os.fsencode(file))[:16]}.json"


def digest(content: bytes | None) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()
