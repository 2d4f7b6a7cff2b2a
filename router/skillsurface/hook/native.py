"""What the agent itself knows of a library's skills, and the names that it lacks once its list is off."""

import os
import re
from functools import cached_property, lru_cache
from pathlib import Path

from skillsurface.exposure.hook import names_context
from skillsurface.hosts import Host
from skillsurface.library import Library, Skill, open_library
from skillsurface.request import COMMAND
from skillsurface.settings import Agent, Settings
from skillsurface.textfiles import stamps

_SLASH_COMMAND = re.compile(rf"\s*(?!{COMMAND})/([^\s/]+)(?!\S)")
_DOLLAR_NAME = re.compile(r"\$([\w:.-]*\w)")


class NativeSkills:
    def __init__(self, host: Host, library: Library, settings: Settings) -> None:
        self.host, self._library, self._settings = host, library, settings

    def call(self, skill: Skill) -> str | None:
        """The tool call that loads it. None if the model must read its file."""
        own = None if self.host.agent == "codex" else self._own(skill)
        return self.host.how_to_load(own) if own and not own.manual_only else None

    def invoked(self, prompt: str) -> set[str]:
        """The names of the skills and commands that the agent will run by itself for this prompt."""
        if self.host.agent == "codex":
            return {name for name in _DOLLAR_NAME.findall(prompt) if self._agents.candidates(name)}
        command = _SLASH_COMMAND.match(prompt)
        return {command[1]} if command else set()

    def loads(self, skill: Skill, prompt: str) -> bool:
        own = self._own(skill)
        return own is not None and own.name in self.invoked(prompt)

    def names(self) -> str:
        return _names(self._agents, self.host.root_paths)

    def _own(self, skill: Skill) -> Skill | None:
        """The skill under the agent's name for it, if the agent has it."""
        if self._agents is self._library:
            return skill
        file = os.path.realpath(skill.path)
        alike = (own for own in self._agents.skills if own.description == skill.description)
        return next((own for own in alike if os.path.realpath(own.path) == file), None)

    @cached_property
    def _agents(self) -> Library:
        host = self.host
        if self._settings.skills_of == host.agent:
            return self._library
        version = (self._library.version, stamps([*host.settings_files, host.home / "skills"]))
        return _agents_library(host.agent, host.folder, self._settings.cache, version)


@lru_cache(4)
def _agents_library(agent: Agent, folder: Path | None, cache: Path, _version: object) -> Library:
    return open_library(Settings(skills_of=agent, folder=folder, cache=cache))


@lru_cache(2)
def _names(library: Library, roots: tuple[str, ...]) -> str:
    return names_context(library.skills, roots)
