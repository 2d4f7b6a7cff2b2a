"""An append-only JSON Lines file that survives crashes and concurrent writers."""

import codecs
import json
import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from skillsurface.errors import StoreError

log = logging.getLogger(__name__)

_LOCK_SECONDS = 30


@dataclass(frozen=True)
class Journal:
    """Records, one a line, each with a `version`. Reading takes no lock, so it works on a read-only disk."""

    path: Path
    version: int = 1
    durable: bool = True
    """Whether `append` waits for the disk."""

    def append(self, *records: Mapping[str, Any]) -> None:
        from filelock import FileLock, Timeout

        lines = (json.dumps({"version": self.version, **record}, ensure_ascii=False) for record in records)
        data = "".join(f"{_one_line(line)}\n" for line in lines).encode("utf-8", "replace")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=_LOCK_SECONDS)
            with lock.acquire(poll_interval=0.005), open(self.path, "a+b") as file:
                self._check_encoding(file)
                is_new = file.seek(0, os.SEEK_END) == 0
                self._end_last_line(file)
                file.write(data)
                if self.durable:
                    self._sync(file, is_new=is_new)
        except Timeout as error:
            raise StoreError(f"{self.path} is locked by another process; try again.") from error
        except OSError as error:
            raise StoreError(f"Cannot write to {self.path} ({error.strerror}).") from error

    def read(self) -> list[dict[str, Any]]:
        return [record for _, record in self.numbered()]

    def numbered(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each record with its line number. A damaged line costs only itself."""
        try:
            with open(self.path, "rb") as file:
                self._check_encoding(file)
                for number, line in enumerate(file, 1):
                    if (record := _record(line)) is not None:
                        self._check_version(record, number)
                        yield number, record
                    elif line.strip() and line.endswith((b"\n", b"\r")):  # else torn, or being written
                        log.warning("%s, line %d is damaged and was skipped.", self.path, number)
        except FileNotFoundError:
            return
        except OSError as error:
            raise StoreError(f"Cannot read {self.path} ({error.strerror}).") from error

    def _check_version(self, record: dict[str, Any], number: int) -> None:
        version = record.get("version", self.version)
        if not isinstance(version, int) or version > self.version:
            raise StoreError(
                f"{self.path}, line {number} is in format {version!r}, and this skillsurface reads "
                f"up to {self.version}. Upgrade skillsurface."
            )

    def _check_encoding(self, file: BinaryIO) -> None:
        file.seek(0)
        if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise StoreError(f"{self.path} has been saved as UTF-16. Save it as UTF-8.")
        file.seek(0)

    def _end_last_line(self, file: BinaryIO) -> None:
        """Finish a last line that lacks only its line end; move one that a crash tore to `NAME.torn`."""
        end = file.seek(0, os.SEEK_END)
        file.seek(max(end - 1, 0))
        if file.read() in (b"", b"\n"):
            return
        file.seek(0)
        start = sum(len(line) for line in file if line.endswith(b"\n"))
        file.seek(start)
        tail = file.read()
        if _record(tail) is not None:
            file.write(b"\n")
            return
        aside = self.path.with_name(f"{self.path.name}.torn")
        with open(aside, "ab") as torn:
            torn.write(tail + b"\n")
        file.truncate(start)
        log.warning("The last line of %s was cut short; it was moved to %s.", self.path, aside.name)

    def _sync(self, file: BinaryIO, *, is_new: bool) -> None:
        file.flush()
        os.fsync(file.fileno())
        if is_new and os.name == "posix":  # a new file's name is in its folder
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _one_line(text: str) -> str:
    """Escape the characters that JSON allows raw but that `str.splitlines` and some editors break at."""
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")


def _record(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
