"""What is asked of each agent."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from skillsurface.errors import InputError
from skillsurface.hosts.config import Table, merged, read_table
from skillsurface.hosts.transcripts import Conversation
from skillsurface.settings import Agent

Flaw = Literal["bom", "encoding", "frontmatter", "yaml", "unquoted", "no-name", "long-name", "no-description"]
Switch = Literal["on", "manual", "off"]

_CHARACTERS_PER_TOKEN = 4.2


class HostSkill(Protocol):
    """As much of a library's `Skill` as an agent looks at."""

    @property
    def name(self) -> str: ...
    @property
    def path(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def when_to_use(self) -> str: ...
    @property
    def manual_only(self) -> bool: ...
    @property
    def extra(self) -> Mapping[str, Any]: ...


@dataclass(frozen=True)
class Root:
    """A place where an agent looks for skills."""

    path: Path
    prefix: str = ""
    """Before each name, such as `plugin:`."""
    depths: range = range(1, 2)
    """How many folders below it a SKILL.md may lie."""
    hidden: bool = False
    """Whether folders that start with a dot are searched."""
    commands: bool = False
    """Whether every Markdown file is a skill."""
    lists_undescribed: bool = False
    """Whether the model is shown a skill that loads with no description."""


@dataclass(frozen=True)
class Listing:
    """The list of skills that an agent sends with every request."""

    text: str
    """Without the skills that are built into the agent's program."""
    entries: int = 0
    built_in: int = 0
    """The characters that those add, with its instructions."""
    wanted: int = 0
    """What it would take with no budget. Like `budget`, it is in tokens as the agent estimates them."""
    budget: int | None = None
    context: int | None = None
    """The context window, in tokens, that the budget is a share of."""
    undescribed: tuple[HostSkill, ...] = ()
    """Those whose descriptions the budget removes or cuts."""
    dropped: tuple[HostSkill, ...] = ()
    describes: bool = True

    def tokens(self, count: Callable[[str], int]) -> int:
        return count(self.text) + round(self.built_in / _CHARACTERS_PER_TOKEN)


class Host(ABC):
    """An agent in one folder. It reads each of the agent's files once, so make another to see edits."""

    agent: ClassVar[Agent]
    title: ClassVar[str]
    rejects: ClassVar[frozenset[Flaw]] = frozenset()
    """It does not load a skill with any of these."""
    built_in: ClassVar[Collection[str]] = ()
    """The skills in its program, which have no files."""
    keeps_namesakes: ClassVar[bool] = False
    reads_policy: ClassVar[bool] = False
    """Whether a skill's `agents/openai.yaml` counts."""

    def __init__(self, folder: Path | None = None, *, configured: bool = True) -> None:
        """Unless `configured`, it reads no settings, and so behaves as on a new installation."""
        self.folder = folder and Path(os.path.realpath(folder))
        self.unreadable: dict[Path, str] = {}
        """The settings files that had to be ignored so far, and why."""
        self._configured = configured

    @property
    @abstractmethod
    def home(self) -> Path: ...

    @property
    @abstractmethod
    def settings_file(self) -> Path:
        """The user's own."""

    @property
    def hooks_file(self) -> Path | None:
        return self.settings_file

    @property
    def settings_files(self) -> list[Path]:
        """All that count in this folder, the weakest first."""
        return [self.settings_file]

    @property
    @abstractmethod
    def roots(self) -> list[Root]:
        """Of two skills with one name, the earlier wins. Some of these may not exist."""

    @cached_property
    def root_paths(self) -> tuple[str, ...]:
        return tuple(str(root.path) for root in self.roots)

    def name_of(self, root: Root, place: Sequence[str], declared: str) -> str:
        """`place` leads from the root to the skill, and `declared` is its frontmatter's name, if any."""
        return root.prefix + (declared or (place[-1] if place else root.path.name))

    @abstractmethod
    def switch(self, skill: HostSkill) -> Switch:
        """`manual` means that only the user can invoke it."""

    @abstractmethod
    def how_to_load(self, skill: HostSkill) -> str:
        """What the model does to use the skill."""

    @abstractmethod
    def listing(
        self, skills: Sequence[HostSkill], *, context: int | None = None, settings: Table | None = None
    ) -> Listing:
        """`context` is the model's window, if not the default. `settings` are laid over the agent's own."""

    @property
    @abstractmethod
    def transcripts(self) -> Path:
        """Where it keeps them."""

    @abstractmethod
    def conversations(self) -> Iterator[Conversation]:
        """Those of every project, the oldest first."""

    @cached_property
    def settings(self) -> Table:
        return reduce(merged, map(self._read, self.settings_files), {})

    def _read(self, path: Path) -> Table:
        try:
            return read_table(path) if self._configured else {}
        except InputError as error:
            self.unreadable[path] = str(error)
            return {}

    def _up_to_repository(self) -> list[Path] | None:
        """The folder and its parents as far as the repository's root; None outside a repository."""
        for count, folder in enumerate(folders := self._upward(), 1):
            if os.path.exists(folder / ".git"):
                return folders[:count]
        return None

    def _upward(self) -> list[Path]:
        return [self.folder, *self.folder.parents] if self.folder else []


def folder_from(variable: str, default: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get(variable) or default)))


def tagged_list(skills: Sequence[HostSkill], built_in: int) -> Listing:
    """The whole list, in the form that the Agent Skills spec suggests."""
    entries = [
        f"  <skill>\n    <name>{skill.name}</name>\n    <description>{skill.description}</description>\n"
        f"    <location>{skill.path}</location>\n  </skill>\n"
        for skill in skills
        if not skill.manual_only
    ]
    text = f"<available_skills>\n{''.join(entries)}</available_skills>"
    return Listing(text, len(entries), built_in, wanted=(len(text) + built_in) // 4)
