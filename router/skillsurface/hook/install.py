"""Put the hook and the trim into an agent's files, and take them out again."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from skillsurface.errors import InputError, StoreError
from skillsurface.hook.backups import Backup, backup_path, digest, read_backup
from skillsurface.hook.entries import Entries, with_entries
from skillsurface.hook.settings_files import parse, render
from skillsurface.hook.trim import TRIMS, Trim
from skillsurface.hosts import Host
from skillsurface.textfiles import read_bytes, replacing

_MAX_FILE_BYTES = 8 * 2**20


def install(host: Host, hooks_file: Path, entries: Entries, data: Path, *, trim: bool = False) -> list[Path]:
    """Make these our only changes, and return the files that were rewritten. No entries means removal.

    A file that cannot be kept in full is refused before any is written.
    """
    setting = TRIMS.get(host.agent)
    if host.hooks_file == host.settings_file:
        changes = [_Change(hooks_file, data, entries, setting, trim)]
    else:
        changes = [_Change(hooks_file, data, entries, None, False)]
        config = _Change(hooks_file.with_name(host.settings_file.name), data, None, setting, trim)
        # Whatever fails in between, the agent has its own list or our hook.
        changes.insert(1 if trim else 0, config)
    plans = [change.plan() for change in changes]
    return [plan.backup.file for plan in plans if plan and plan.carry_out(data)]


@dataclass(frozen=True)
class _Plan:
    before: bytes | None
    after: bytes | None
    backup: Backup
    """As it should be afterwards."""
    was_trimmed: bool
    is_removal: bool

    def carry_out(self, data: Path) -> bool:
        """The backup comes first, and is right whether or not the file then gets written."""
        file, changes = self.backup.file, self.after != self.before
        writing = backup_path(data, file)
        try:
            if not self.is_removal:
                replace(self.backup, trimmed=self.backup.trimmed or self.was_trimmed).save(data)
            writing = file
            if self.after is None:
                file.unlink(missing_ok=True)
            elif changes:
                with replacing(file) as draft:
                    draft.write(self.after)
            writing = backup_path(data, file)
            if self.is_removal:
                writing.unlink(missing_ok=True)
            elif self.was_trimmed and not self.backup.trimmed:
                self.backup.save(data)
        except OSError as error:
            raise StoreError(
                f"{writing} could not be written ({error.strerror}), and is as it was."
            ) from error
        return changes


@dataclass(frozen=True)
class _Change:
    """What we want in one file."""

    path: Path
    data: Path
    entries: Entries | None
    """None for a file that holds no hooks."""
    setting: Trim | None
    trim: bool

    def plan(self) -> _Plan | None:
        file = Path(os.path.realpath(self.path))  # dotfile managers make it a link, which must stay one
        old = read_backup(backup_path(self.data, file))
        if self.entries is None and not (self.trim or old):
            return None
        try:
            before = read_bytes(file, _MAX_FILE_BYTES) if file.exists() else None
            original = old.original if old and old.restores(before) else self._edited(before, old, {}, False)
            is_removal = not (self.entries or self.trim)
            after = original if is_removal else self._edited(before, old, self.entries or {}, self.trim)
        except InputError as error:
            raise InputError(f"{file} was left as it is. {_sentence(str(error))}") from error
        backup = Backup(file, original, (digest(before), digest(after)), self.trim)
        return _Plan(before, after, backup, bool(old and old.trimmed), is_removal)

    def _edited(
        self, content: bytes | None, old: Backup | None, entries: Entries, trim: bool
    ) -> bytes | None:
        """The same bytes, if it needs no change."""
        document, original = parse(self.path, content), parse(self.path, old.original if old else None)
        if self.setting and trim:
            self.setting.set_in(document)
        elif self.setting and old and old.trimmed:
            self.setting.undo_in(document, original)
        if self.entries is not None:
            had_events = bool(document.get("hooks"))
            document = with_entries(document, entries)
            if had_events and not document["hooks"] and "hooks" not in original:
                del document["hooks"]
        return content if document == parse(self.path, content) else render(document, content)


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."
