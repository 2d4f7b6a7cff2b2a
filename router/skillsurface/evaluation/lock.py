"""One run at a time in a results folder, since a second would pay for the same tasks again."""

from contextlib import AbstractContextManager
from pathlib import Path

from skillsurface.errors import InputError, StoreError


def lock_folder(folder: Path) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout

    try:
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / ".run.lock", timeout=0).acquire()
    except Timeout as error:
        raise StoreError(f"Another run is working in {folder}. Wait, or use another folder.") from error
    except OSError as error:
        raise InputError(f"Cannot write in {folder} ({error.strerror}). Change --out.") from error
