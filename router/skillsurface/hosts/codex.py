"""Codex."""

import contextlib
import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from skillsurface.hosts.config import Table, at, merged, number_at, paths_inside, texts_at
from skillsurface.hosts.host import Host, HostSkill, Listing, Root, Switch, folder_from
from skillsurface.hosts.transcripts import Conversation, codex

_DEPTHS = range(7)
_MANIFESTS = (".codex-plugin/plugin.json", ".claude-plugin/plugin.json")
_MIGRATED_COMMANDS = ".codex-plugin/migrated-command-skills"

_CONTEXT = 272_000
_BUDGET_SHARE = 0.02
_BYTES_PER_TOKEN = 4
_MAX_DESCRIPTION = 1024
_PREAMBLE = 340
"""The characters of its instructions around the list."""


class Codex(Host):
    agent = "codex"
    title = "Codex"
    rejects = frozenset({"bom", "encoding", "frontmatter", "yaml", "long-name", "no-description"})
    keeps_namesakes = True
    reads_policy = True

    @property
    def home(self) -> Path:
        return folder_from("CODEX_HOME", "~/.codex")

    @property
    def settings_file(self) -> Path:
        return self.home / "config.toml"

    @property
    def hooks_file(self) -> Path:
        return self.home / "hooks.json"

    @property
    def settings_files(self) -> list[Path]:
        """A project's files count once the user trusts it."""
        known: Table = at(self._read(self.settings_file), "projects", default={})
        levels = (at(known, str(folder), "trust_level", default="") for folder in self._projects)
        trusted = self._projects if next(filter(None, levels), None) == "trusted" else []
        return [self.settings_file, *(folder / ".codex/config.toml" for folder in reversed(trusted))]

    @cached_property
    def roots(self) -> list[Root]:
        paths = [
            *(folder / name / "skills" for folder in self._projects for name in (".agents", ".codex")),
            Path.home() / ".agents/skills",
            self.home / "skills",
            self.home / "skills/.system",
            Path("/etc/codex/skills"),
        ]
        return [*(Root(path, depths=_DEPTHS) for path in paths), *self._plugin_roots()]

    def switch(self, skill: HostSkill) -> Switch:
        enabled = True
        for name, path, is_on in self._rules:
            if skill.name == name or (path and path == os.path.realpath(skill.path)):
                enabled = is_on
        return "on" if enabled else "off"

    def how_to_load(self, skill: HostSkill) -> str:
        return f"read {skill.path}"

    def listing(
        self, skills: Sequence[HostSkill], *, context: int | None = None, settings: Table | None = None
    ) -> Listing:
        """Descriptions, if they are shown at all, are all cut alike. Then the last entries are dropped."""
        settings = merged(self.settings, settings or {})
        context = context or int(number_at(settings, "model_context_window") or _CONTEXT)
        budget = int(number_at(settings, "skills", "max_context_tokens") or context * _BUDGET_SHARE)
        listed = [skill for skill in skills if not skill.manual_only]
        if not listed or not at(settings, "skills", "include_instructions", default=True):
            return Listing("", context=context)
        listed.sort(key=lambda skill: (self._scope(skill), skill.name))
        aliases: dict[str, str] = {}
        files = [self._short_path(skill, aliases) for skill in listed]
        table = "".join(f"- `{alias}` = `{root}`\n" for root, alias in aliases.items())

        def lines(length: int) -> list[str]:
            return [_line(skill, file, length) for skill, file in zip(listed, files, strict=True)]

        longest = 0 if at(settings, "features", "omit_skill_descriptions", default=True) else _MAX_DESCRIPTION
        length = bisect_right(range(1, longest + 1), budget, key=lambda size: sum(map(_cost, lines(size))))
        room, kept, dropped = budget, [], []
        for skill, line in zip(listed, lines(length), strict=True):
            if _cost(line) <= room:
                room -= _cost(line)
                kept.append(line)
            else:
                dropped.append(skill)
        cut = tuple(skill for skill in listed if min(len(skill.description), longest) > length)
        wanted = sum(map(_cost, lines(longest)))
        text = table + "".join(kept)
        return Listing(
            text, len(listed), _PREAMBLE, wanted, budget, context, cut, tuple(dropped), longest > 0
        )

    @property
    def transcripts(self) -> Path:
        return self.home / "sessions"

    def conversations(self) -> Iterator[Conversation]:
        return codex.read(self.transcripts)

    def _scope(self, skill: HostSkill) -> int:
        """Its own skills come first, then the project's, then the user's."""
        if Path(skill.path).is_relative_to(self.home / "skills/.system"):
            return 0
        return 2 if any(map(Path(skill.path).is_relative_to, (self.home, Path.home() / ".agents"))) else 1

    def _short_path(self, skill: HostSkill, aliases: dict[str, str]) -> str:
        holding = (root for root in self.root_paths if skill.path.startswith(root + os.sep))
        root = max(holding, key=len, default=os.path.dirname(os.path.dirname(skill.path)))
        return aliases.setdefault(root, f"r{len(aliases)}") + skill.path[len(root) :]

    @cached_property
    def _projects(self) -> list[Path]:
        return self._up_to_repository() or self._upward()[:1]

    @cached_property
    def _rules(self) -> list[tuple[str, str, bool]]:
        """Each has a name or a path. A project's `config.toml` has no say."""
        rules: list[object] = at(self._read(self.settings_file), "skills", "config", default=[])
        return [
            (at(rule, "name", default=""), self._path_of(rule), at(rule, "enabled", default=True))
            for rule in rules
        ]

    def _path_of(self, rule: object) -> str:
        paths = texts_at(rule, "path")
        return os.path.realpath(self.home / os.path.expanduser(paths[0])) if paths else ""

    def _plugin_roots(self) -> Iterator[Root]:
        plugins: Table = at(self.settings, "plugins", default={})
        for plugin in (plugin for plugin in plugins if at(plugins, plugin, "enabled", default=True)):
            name, _, marketplace = plugin.rpartition("@")
            if folder := _installed_version(self.home / "plugins/cache" / marketplace / name):
                manifest = next(filter(None, (self._read(folder / file) for file in _MANIFESTS)), None)
                prefix = f"{at(manifest, 'name', default=name)}:"
                paths = [*(texts_at(manifest, "skills") or ["skills"]), _MIGRATED_COMMANDS]
                yield from (Root(path, prefix, _DEPTHS) for path in paths_inside(folder, paths))


def _installed_version(plugin: Path) -> Path | None:
    """`local` if it is there, else the highest."""

    def order(version: Path) -> tuple[bool, list[int], str]:
        return version.name == "local", list(map(int, re.findall(r"\d+", version.name)[:3])), version.name

    with contextlib.suppress(OSError, ValueError):
        return max(filter(Path.is_dir, plugin.iterdir()), key=order)
    return None


def _line(skill: HostSkill, file: str, length: int) -> str:
    return " ".join(filter(None, (f"- {skill.name}:", skill.description[:length], f"(file: {file})\n")))


def _cost(text: str) -> int:
    return -(-len(text.encode("utf-8", "replace")) // _BYTES_PER_TOKEN)
