"""Small things that the hook does with files."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from skillsurface.textfiles import replacing


def stamps(paths: Iterable[Path]) -> tuple[object, ...]:
    """Differs once any of the files has been written, replaced, made or removed."""
    return tuple(map(_stamp, paths))


def write_private(path: Path, data: bytes) -> None:
    """For the user's eyes alone. On Windows the folder's mode sees to that, or else the profile does."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.suppress(FileNotFoundError):
        path.chmod(0o600)  # which its replacement takes on
    with replacing(path) as file:
        os.chmod(file.name, 0o600)
        file.write(data)


def _stamp(path: Path) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size
