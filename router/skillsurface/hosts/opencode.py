"""OpenCode."""

import json
import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from skillsurface.hosts.config import Table, at, texts_at
from skillsurface.hosts.host import Host, HostSkill, Listing, Root, Switch, folder_from, tagged_list
from skillsurface.hosts.transcripts import Conversation, opencode
from skillsurface.settings import parse_truth

_DEPTHS = range(17)
_SETTINGS = ("opencode.json", "opencode.jsonc")
_BUILT_IN = 650
"""The characters of its instructions, and of the skill in the program itself."""


class OpenCode(Host):
    agent = "opencode"
    title = "OpenCode"
    built_in = ("customize-opencode",)
    rejects = frozenset({"encoding", "frontmatter", "yaml", "unquoted", "no-name"})

    @property
    def home(self) -> Path:
        return folder_from("XDG_CONFIG_HOME", "~/.config") / "opencode"

    @property
    def settings_file(self) -> Path:
        return self.home / _SETTINGS[0]

    @property
    def hooks_file(self) -> None:
        return None

    @property
    def settings_files(self) -> list[Path]:
        folders = [self.home, *reversed(self._projects), *self._config_folders[1:]]
        return [folder / name for folder in folders for name in _SETTINGS]

    @cached_property
    def roots(self) -> list[Root]:
        """The reverse of its scan, in which the last wins. It reads concurrently, so that is not certain."""
        unread = {
            ".claude": ("CLAUDE_CODE", "CLAUDE_CODE_SKILLS", "EXTERNAL_SKILLS"),
            ".agents": ("EXTERNAL_SKILLS",),
        }
        others = [name for name, switches in unread.items() if not any(map(_is_disabled, switches))]
        shared = [folder / name / "skills" for folder in (Path.home(), *self._projects) for name in others]
        own = [folder / name for folder in self._config_folders for name in ("skill", "skills")]
        paths = map(os.path.expanduser, texts_at(self.settings, "skills", "paths"))
        own += [Path(os.path.normpath((self.folder or self.home) / path)) for path in paths]
        scan = [
            *(Root(path, depths=_DEPTHS, hidden=True) for path in shared),
            *(Root(p, depths=_DEPTHS) for p in own),
        ]
        return scan[::-1]

    def switch(self, skill: HostSkill) -> Switch:
        """The last rule that matches decides."""
        rules: Table = at(self.settings, "permission", "skill", default={})
        general = at(self.settings, "permission", "skill", default="")
        matching = [general, *(rules[pattern] for pattern in rules if fnmatchcase(skill.name, pattern))]
        return "off" if matching[-1] == "deny" else "on"

    def how_to_load(self, skill: HostSkill) -> str:
        return f"skill(name={json.dumps(skill.name, ensure_ascii=False)})"

    def listing(
        self, skills: Sequence[HostSkill], *, context: int | None = None, settings: Table | None = None
    ) -> Listing:
        return tagged_list(skills, _BUILT_IN)

    @property
    def transcripts(self) -> Path:
        return folder_from("XDG_DATA_HOME", "~/.local/share") / "opencode/opencode.db"

    def conversations(self) -> Iterator[Conversation]:
        return opencode.read(self.transcripts)

    @cached_property
    def _projects(self) -> list[Path]:
        return self._up_to_repository() or self._upward()

    @property
    def _config_folders(self) -> list[Path]:
        named = [folder_from("OPENCODE_CONFIG_DIR", "")] if os.environ.get("OPENCODE_CONFIG_DIR") else []
        return [self.home, *(folder / ".opencode" for folder in (*self._projects, Path.home())), *named]


def _is_disabled(feature: str) -> bool:
    return bool(parse_truth(os.environ.get(f"OPENCODE_DISABLE_{feature}")))
