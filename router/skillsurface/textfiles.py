"""Read text as people really save it, write files whole or not at all, and tell when they change."""

import contextlib
import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from skillsurface.errors import InputError, TooLargeError, WriteError

UNICODE = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "utf-32-le",
    "utf-32-be",
)
# What editors and spreadsheets save. With DOS, Mac and ISO pages as candidates, short files are misread.
COMMON = (*UNICODE, *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))), "gb18030", "big5")


class Decoded(NamedTuple):
    text: str
    guessed: str | None = None
    """The encoding, if it had to be guessed. Tell the user, since a guess can be wrong."""


def detect_encoding(data: bytes, candidates: Collection[str] | None = COMMON) -> str:
    """The name of the codec that reads `data`. Raises InputError if it is not text."""
    import chardet  # slow to import, and a warm start has nothing to detect

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=candidates, compat_names=False)
    if found["encoding"] is None:
        raise InputError("it is not plain text (a word-processor or binary file?); save it as UTF-8 text")
    return found["encoding"]


def decode(data: bytes, encoding: str | None = None) -> Decoded:
    """Text with no byte order mark and with `\\n` line ends. Raises InputError for anything else."""
    encoding = encoding or detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        raise InputError(f"it is damaged {encoding.upper()}; save it again as UTF-8") from None
    if "\r" in text:
        text = re.sub(r"\r{1,2}\n|\r", "\n", text)
    certain = encoding in UNICODE or data.isascii()
    return Decoded(text.lstrip("\ufeff").removesuffix("\x1a"), None if certain else encoding)


def read_bytes(path: str | Path, limit: int) -> bytes:
    """A file's bytes, refused before reading if there are more than `limit`. Errors omit the path."""
    try:
        with open(path, "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):  # a pipe has no size to check
                data = open(file.fileno(), "rb", closefd=False).read(limit + 1)  # noqa: SIM115
            else:
                data = file.readall() if status.st_size <= limit else b""
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror})") from error
    if max(status.st_size, len(data)) > limit:
        raise TooLargeError(f"it is over the limit of {limit / 2**20:g} MB; split or shorten it")
    return data


def read_text(path: str | Path, limit: int) -> Decoded:
    """Read and decode a file that a user wrote. Errors name the path."""
    try:
        return decode(read_bytes(path, limit))
    except InputError as error:
        raise type(error)(f"{path}: {error}.") from error


@contextlib.contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes `path`'s place only once it is complete. Caches need not be `durable`.

    Raises WriteError, since the system's own error names the draft or, on a full disk, nothing.
    """
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(draft, "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(draft, path)
    except OSError as error:
        raise WriteError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 atomically."""
    with replacing(path) as file:
        file.write(text.encode("utf-8", "replace"))


def write_private(path: Path, data: bytes) -> None:
    """For the user's eyes alone. On Windows the folder's mode sees to that, or else the profile does."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.suppress(FileNotFoundError):
        path.chmod(0o600)  # which its replacement takes on
    with replacing(path) as file:
        os.chmod(file.name, 0o600)
        file.write(data)


def stamps(paths: Iterable[Path]) -> tuple[object, ...]:
    """Differs once any of the files has been written, replaced, made or removed."""
    return tuple(map(_stamp, paths))


def _stamp(path: Path) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size
