"""Bodies and files, read from skill folders on demand."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from skillsurface.errors import InputError, NotFoundError, StoreError, TooLargeError
from skillsurface.library import frontmatter, reader
from skillsurface.library.skill import Skill
from skillsurface.textfiles import read_bytes

MAX_FILE_BYTES = 16 * 2**20
_MAX_PRELOADED_CHARACTERS = 48 * 2**20


class FolderSource:
    def __init__(self, encodings: Mapping[str, str]) -> None:
        """`encodings`, by path, were detected when the files were parsed."""
        self._encodings = encodings
        self._preloaded: dict[str, str] = {}

    def body(self, skill: Skill, *, exact: bool = False) -> str:
        body = self._preloaded.get(skill.digest)
        return self._read(skill, exact=exact) if body is None else body

    def preload(self, skills: Iterable[Skill], previous: "FolderSource | None") -> None:
        """Keep bodies in memory, up to a limit, so that they outlast a half-saved or deleted file."""
        room = _MAX_PRELOADED_CHARACTERS
        earlier = previous._preloaded if previous else {}
        for skill in skills:
            try:
                body = earlier[skill.digest] if skill.digest in earlier else self._read(skill, exact=True)
            except StoreError:
                continue
            if (room := room - len(body)) < 0:
                return
            self._preloaded[skill.digest] = body

    def file(self, skill: Skill, relative: str) -> bytes:
        try:
            if skill.is_command and relative != os.path.basename(skill.path):
                raise ValueError(relative)
            return read_bytes(visible_file(skill.directory, relative), MAX_FILE_BYTES)
        except TooLargeError as error:
            raise TooLargeError(f"{relative!r} of {skill.id} was not read: {error}.") from error
        except (InputError, OSError, ValueError, RuntimeError) as error:
            raise NotFoundError(f"{skill.id} has no file {relative[:200]!r} inside its folder.") from error

    def _read(self, skill: Skill, *, exact: bool) -> str:
        with contextlib.suppress(InputError):
            text = reader.read_text(skill.path, self._encodings.get(skill.path)).text
            if reader.digest_of(skill.name, text) == skill.digest:
                return frontmatter.body_of(text)
        try:
            if exact:
                raise InputError("It is gone, or has other text now.")
            return frontmatter.split(reader.read_text(skill.path).text).body
        except InputError as error:
            raise StoreError(f"{skill.path} has changed since it was loaded. {error}") from error


def visible_file(directory: str, relative: str) -> Path:
    """The real path of a file inside `directory`. Raises ValueError for a dotfile or a way out."""
    folder = Path(directory).resolve()
    asked = Path(relative.replace("\\", "/"))
    if asked.anchor or (os.name == "nt" and ":" in relative):
        raise ValueError(relative)
    path = (folder / asked).resolve()
    parts = (*asked.parts, *path.relative_to(folder).parts)
    if any(part.startswith(".") for part in parts) or not path.is_file():
        raise ValueError(relative)
    return path
