"""Gemini CLI."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from skillsurface.hosts.config import Table, at, texts_at
from skillsurface.hosts.host import Host, HostSkill, Listing, Root, Switch, folder_from, tagged_list
from skillsurface.hosts.transcripts import Conversation, gemini

_BUILT_IN = 1200
"""The characters of its instructions, and of the skills in the program itself."""


class Gemini(Host):
    agent = "gemini"
    title = "Gemini CLI"
    built_in = ("skill-creator", "antigravity-support")
    rejects = frozenset({"frontmatter", "no-name", "no-description"})

    @property
    def home(self) -> Path:
        return folder_from("GEMINI_CLI_HOME", "~") / ".gemini"

    @property
    def settings_file(self) -> Path:
        return self.home / "settings.json"

    @property
    def settings_files(self) -> list[Path]:
        return [self.settings_file, *(folder / ".gemini/settings.json" for folder in self._trusted)]

    @cached_property
    def roots(self) -> list[Root]:
        folders = [*self._trusted, self.home.parent]
        places = [
            *(folder / name for folder in folders for name in (".agents", ".gemini")),
            *self._extensions(),
        ]
        return [Root(place / "skills", depths=range(2)) for place in places]

    def name_of(self, root: Root, place: Sequence[str], declared: str) -> str:
        return re.sub(r'[:\\/<>*?"|]', "-", declared)

    def switch(self, skill: HostSkill) -> Switch:
        disabled = map(str.lower, texts_at(self.settings, "skills", "disabled"))
        enabled = at(self.settings, "skills", "enabled", default=True) and skill.name.lower() not in disabled
        return "on" if enabled else "off"

    def how_to_load(self, skill: HostSkill) -> str:
        return f"activate_skill(name={json.dumps(skill.name, ensure_ascii=False)})"

    def listing(
        self, skills: Sequence[HostSkill], *, context: int | None = None, settings: Table | None = None
    ) -> Listing:
        return tagged_list(skills, _BUILT_IN)

    @property
    def transcripts(self) -> Path:
        return self.home / "tmp"

    def conversations(self) -> Iterator[Conversation]:
        return gemini.read(self.transcripts)

    @cached_property
    def _trusted(self) -> list[Path]:
        """The folder, if the user trusts it. The longest rule that covers it decides."""
        if not self.folder:
            return []
        if (said := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
            return [self.folder] if said == "true" else []
        if not at(self._read(self.settings_file), "security", "folderTrust", "enabled", default=True):
            return [self.folder]
        rules = self._read(self.home / "trustedFolders.json")
        for path in sorted(texts_at(list(rules)), key=len, reverse=True):
            covered = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
            if self.folder.is_relative_to(os.path.realpath(covered)):
                return [self.folder] if rules[path] in ("TRUST_FOLDER", "TRUST_PARENT") else []
        return []

    def _extensions(self) -> Iterator[Path]:
        switches = self._read(self.home / "extensions/extension-enablement.json")
        here = f"/{(self.folder or Path.home()).as_posix().strip('/')}/"
        for installed in sorted(self.home.glob("extensions/*/")):
            origin = self._read(installed / ".gemini-extension-install.json")
            linked = texts_at(origin, "source") if origin.get("type") == "link" else []
            folder = Path(linked[0]) if linked else installed
            enabled = bool(name := at(self._read(folder / "gemini-extension.json"), "name", default=""))
            for rule in texts_at(switches, name, "overrides"):
                path = rule.removeprefix("!")
                if here == path or (path.endswith("*") and here.startswith(path[:-1])):
                    enabled = path == rule
            if enabled:
                yield folder
