"""One conversation, as far as skills go, and the reading that all agents' transcripts share."""

import contextlib
import json
import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from skillsurface.hosts.config import Table, at

MAX_LINE_BYTES = 32 * 2**20


@dataclass
class Turn:
    """One message from the user, and all that followed it. A skill is given by its name or its file."""

    prompt: str = ""
    """What the user typed, without a leading `/command`. Empty if it came from no user."""
    time: str = ""
    key: str = ""
    """The same in each copy of it, as when a conversation is forked."""
    invoked: list[str] = field(default_factory=list)
    """By the user. May hold commands that are not skills."""
    loaded: dict[str, str] = field(default_factory=dict)
    """By the model, under the ids of its calls."""
    added: list[str] = field(default_factory=list)
    """What prompt hooks added."""


@dataclass
class Conversation:
    id: str
    folder: str = ""
    turns: list[Turn] = field(default_factory=list)
    damaged: int = 0
    """The records that could not be read."""

    @property
    def turn(self) -> Turn:
        """The latest. A damaged transcript may lack its first message."""
        if not self.turns:
            self.turns.append(Turn())
        return self.turns[-1]

    def records(self, path: Path) -> Iterator[Table]:
        """The objects of a JSON Lines file, one in memory at a time."""
        try:
            with open(path, "rb") as file:
                while line := file.readline(MAX_LINE_BYTES):
                    if len(line) == MAX_LINE_BYTES:
                        self.damaged += 1
                        while line and not line.endswith(b"\n"):
                            line = file.readline(MAX_LINE_BYTES)
                    elif line.strip() and (record := self.parse(line)):
                        yield record
        except OSError:
            self.damaged += 1

    def parse(self, data: bytes | str) -> Table:
        with contextlib.suppress(ValueError, RecursionError, TypeError):
            if isinstance(record := json.loads(data), dict):
                return record
        self.damaged += 1
        return {}


def oldest_first(paths: Iterable[Path]) -> list[Path]:
    """Regular files alone, since opening a pipe would hang."""
    dated = []
    for path in paths:
        with contextlib.suppress(OSError):
            if stat.S_ISREG((state := os.stat(path)).st_mode):
                dated.append((state.st_mtime, path))
    return [path for _, path in sorted(dated)]


def text_at(record: object, *keys: str) -> str:
    return at(record, *keys, default="")


def parts_at(record: object, *keys: str) -> list[Table]:
    """A message's content, which is one text or a list of parts."""
    if text := text_at(record, *keys):
        return [{"type": "text", "text": text}]
    parts: list[object] = at(record, *keys, default=[])
    return [
        {"text": part} if isinstance(part, str) else part for part in parts if isinstance(part, str | dict)
    ]


def skill_file(path: str) -> str:
    """The path if it is a SKILL.md's, else nothing."""
    return path if path.replace("\\", "/").endswith("/SKILL.md") else ""
