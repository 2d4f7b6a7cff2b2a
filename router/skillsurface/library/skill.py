"""The values that loading produces."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from skillsurface.settings import Kind

Level = Literal["error", "warning", "info"]
MAX_NAME = 256

# Control characters, invisible spaces, direction overrides, lone surrogates: none belongs in a listing.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060\u2066-\u2069\ud800-\udfff\ufeff]")


def one_line(text: str) -> str:
    """Flatten text, so that it cannot start a line of its own in a prompt or a terminal."""
    return " ".join((text if text.isprintable() else _UNPRINTABLE.sub(" ", text)).split())


@dataclass(frozen=True, slots=True)
class Skill:
    """All that is known of a skill but its body, which `Library.body` reads on demand."""

    id: str
    """The name where that is unique, else the qualified form."""
    path: str
    """The SKILL.md."""
    folder: str
    """Its folder relative to the root, with `/` on every platform."""
    name: str
    description: str
    digest: str
    """Changes whenever the name or the text of the SKILL.md does."""
    kind: Kind = "tool"
    autoload: bool = True
    when_to_use: str = ""
    manual_only: bool = False
    scripts: tuple[str, ...] = ()
    templates: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    assets: tuple[str, ...] = ()
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The frontmatter's other keys, with every scalar as the text that was typed."""
    pinned: bool = False
    hidden: bool = False

    @property
    def qualified(self) -> str:
        """The form that always resolves, and so the one to store."""
        return f"{self.name}@{self.folder}"

    @property
    def directory(self) -> str:
        return os.path.dirname(self.path)

    @property
    def is_command(self) -> bool:
        """An agent's command is one Markdown file, and the rest of its folder is not its own."""
        name = os.path.basename(self.path).lower()
        return name.endswith(".md") and name != "skill.md"

    @property
    def routable(self) -> bool:
        """Whether it may be shown without the task naming it."""
        return not (self.hidden or self.manual_only)

    def to_json(self) -> dict[str, Any]:
        keys = ("id", "qualified", "name", "description", "kind", "autoload", "path", "when_to_use")
        flags = ("manual_only", "pinned", "hidden")
        files = ("scripts", "templates", "references", "assets")
        return (
            {key: getattr(self, key) for key in keys + flags}
            | {key: list(getattr(self, key)) for key in files}
            | {"extra": dict(self.extra)}
        )


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """Something that an author should know. An `error` means that the file did not load."""

    level: Level
    code: str
    path: str
    message: str
    """The cause, then the fix."""
    line: int | None = None

    @property
    def location(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("level", "code", "path", "line", "message")}
