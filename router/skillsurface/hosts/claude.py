"""Claude Code."""

import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from skillsurface.hosts.config import Table, at, merged, number_at, paths_inside, texts_at
from skillsurface.hosts.host import Host, HostSkill, Listing, Root, Switch, folder_from
from skillsurface.hosts.transcripts import Conversation, claude
from skillsurface.settings import parse_truth

_MANAGED = {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}
_MANIFEST = ".claude-plugin/plugin.json"
_COMMAND_DEPTHS = range(16)

_OPENING = "The following skills are available for use with the Skill tool:\n\n"
_CONTEXT = 1_000_000
_SMALL_CONTEXT = 200_000
_BUDGET_SHARE = 0.01
_CHARACTERS_PER_TOKEN = 3
_MAX_DESCRIPTION = 1536
# The skills in the program itself, with the lengths of the descriptions that no budget removes.
_BUILT_IN = {
    "dataviz": 1436,
    "update-config": 690,
    "keybindings-help": 228,
    "code-review": 1060,
    "simplify": 176,
    "fewer-permission-prompts": 163,
    "loop": 336,
    "claude-api": 1172,
    "workflow-authoring": 230,
    "run": 361,
    "plugin-authoring": 255,
    "init": 0,
    "security-review": 0,
}
_HALF_LIFE_MS = 7 * 86_400_000


class Claude(Host):
    agent = "claude"
    title = "Claude Code"
    built_in = tuple(_BUILT_IN)

    @property
    def home(self) -> Path:
        return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")

    @property
    def settings_file(self) -> Path:
        return self.home / "settings.json"

    @property
    def settings_files(self) -> list[Path]:
        names = ("settings.json", "settings.local.json")
        project = [self.folder / ".claude" / name for name in names] if self.folder else []
        if (folders := self._up_to_repository()) and folders[-1] != self.folder:
            project.append(folders[-1] / ".claude/settings.local.json")
        return [self.settings_file, *project, _managed() / "managed-settings.json"]

    @cached_property
    def roots(self) -> list[Root]:
        projects = self._up_to_repository() or self._upward()
        if (home := Path.home().resolve()) in projects:
            projects = projects[: projects.index(home)]
        places = [_managed() / ".claude", self.home, *(folder / ".claude" for folder in projects)]
        own: dict[str, Any] = {"hidden": True, "lists_undescribed": True}
        return [
            *(Root(place / "skills", **own) for place in places),
            *(Root(place / "commands", depths=_COMMAND_DEPTHS, commands=True, **own) for place in places),
            *self._plugin_roots(),
            Root(self.home / "skills" / "synced", **own),
        ]

    def name_of(self, root: Root, place: Sequence[str], declared: str) -> str:
        return root.prefix + (":".join(place) or declared or root.path.name)

    def switch(self, skill: HostSkill) -> Switch:
        override = self._override(skill, self.settings)
        if override == "off":
            return "off"
        rules = (rule.removeprefix("Skill") for rule in texts_at(self.settings, "permissions", "deny"))
        barred = (
            override == "user-invocable-only"
            or parse_truth(skill.extra.get("disable-model-invocation"))
            or skill.extra.get("paths")  # unknown to the model until it touches such a file
            or any(not rule or fnmatchcase(f"({skill.name})", rule.replace(" *", "*")) for rule in rules)
        )
        return "manual" if barred else "on"

    def how_to_load(self, skill: HostSkill) -> str:
        return f"Skill(skill={json.dumps(skill.name, ensure_ascii=False)})"

    def listing(
        self, skills: Sequence[HostSkill], *, context: int | None = None, settings: Table | None = None
    ) -> Listing:
        """Every name stays. Descriptions are added whole, the most used first, while they fit."""
        settings = merged(self.settings, settings or {})
        context = context or (_SMALL_CONTEXT if "haiku" in at(settings, "model", default="") else _CONTEXT)
        budget = self._budget(settings, context)
        longest = int(number_at(settings, "skillListingMaxDescChars") or _MAX_DESCRIPTION)
        hidden = ("off", "user-invocable-only")
        listed = [s for s in skills if not s.manual_only and self._override(s, settings) not in hidden]
        names = [f"- {_label(skill)}" for skill in listed]
        texts = ["" if self._override(s, settings) == "name-only" else _text(s, longest) for s in listed]
        built_in = sum(len(f"- {name}: \n") + min(size, longest) for name, size in _BUILT_IN.items())
        bare = built_in + sum(len(name) + 1 for name in names)
        wanted, room, lost = bare + sum(map(len, texts)), budget - bare, []
        for number in sorted(range(len(listed)), key=lambda number: -self._recent_use(listed[number])):
            if len(texts[number]) <= room:
                room -= len(texts[number])
            elif texts[number]:
                texts[number] = ""
                lost.append(listed[number])
        text = _OPENING + "".join(f"{name}{text}\n" for name, text in zip(names, texts, strict=True))
        wanted, budget = wanted // _CHARACTERS_PER_TOKEN, budget // _CHARACTERS_PER_TOKEN
        return Listing(text, len(listed), built_in, wanted, budget, context, tuple(lost))

    @property
    def transcripts(self) -> Path:
        return self.home / "projects"

    def conversations(self) -> Iterator[Conversation]:
        return claude.read(self.transcripts)

    def _budget(self, settings: Table, context: int) -> int:
        variable = "SLASH_COMMAND_TOOL_CHAR_BUDGET"
        inherited = os.environ.get(variable, "") if self._configured else ""
        fixed = at(settings, "env", variable, default=inherited)
        share = number_at(settings, "skillListingBudgetFraction") or _BUDGET_SHARE
        return int(fixed[:15]) if fixed.isdecimal() else int(context * _CHARACTERS_PER_TOKEN * share)

    def _recent_use(self, skill: HostSkill) -> float:
        if not (count := number_at(self._usage, skill.name, "usageCount")):
            return 0
        age = max(0, time.time() * 1000 - (number_at(self._usage, skill.name, "lastUsedAt") or 0))
        return count * max(float(0.5 ** (age / _HALF_LIFE_MS)), 0.1)

    @cached_property
    def _usage(self) -> Table:
        return at(
            self._read(folder_from("CLAUDE_CONFIG_DIR", "~") / ".claude.json"), "skillUsage", default={}
        )

    def _override(self, skill: HostSkill, settings: Table) -> str:
        """They have no effect on a plugin's skills."""
        override = at(settings, "skillOverrides", skill.name, default="")
        if override and any(root.prefix and skill.name.startswith(root.prefix) for root in self.roots):
            return ""
        return override

    def _plugin_roots(self) -> Iterator[Root]:
        installed: Table = at(self._read(self.home / "plugins/installed_plugins.json"), "plugins", default={})
        enabled: Table = at(self.settings, "enabledPlugins", default={})
        for plugin in (plugin for plugin, is_on in enabled.items() if is_on is True):
            installs: list[object] = at(installed, plugin, default=[])
            # One made for this project beats the user's, and one made for another does not count.
            here = [each for each in installs if self._is_for_here(each)]
            for install in (here or [each for each in installs if not texts_at(each, "projectPath")])[:1]:
                for folder in self._plugin_folders(plugin, install)[:1]:
                    yield from self._roots_of_plugin(plugin, folder, install)
        # A plugin among the personal skills needs no installing.
        for folder in _plugins_in(self.home / "skills"):
            plugin = f"{at(self._read(folder / _MANIFEST), 'name', default=folder.name)}@skills-dir"
            if enabled.get(plugin, True):
                yield from (root for root in self._roots_of_plugin(plugin, folder, {}) if root.path != folder)

    def _plugin_folders(self, plugin: str, install: object) -> list[Path]:
        """A plugin of a marketplace on this machine is read where it lies, and not from its copy."""
        market = self._marketplaces.get(plugin.rpartition("@")[2])
        is_local = at(market, "source", "source", default="") == "directory"
        relative = texts_at(install, "entryDeclarations", "relativeSource") if is_local else []
        in_place = [
            path for top in texts_at(market, "installLocation") for path in paths_inside(Path(top), relative)
        ]
        return [
            path for path in [*in_place, *map(Path, texts_at(install, "installPath"))] if os.path.isdir(path)
        ]

    @cached_property
    def _marketplaces(self) -> Table:
        return self._read(self.home / "plugins/known_marketplaces.json")

    def _is_for_here(self, install: object) -> bool:
        return any(
            Path(os.path.realpath(path)) in self._upward() for path in texts_at(install, "projectPath")
        )

    def _roots_of_plugin(self, plugin: str, folder: Path, install: object) -> Iterator[Root]:
        """Declared skills add to the usual folder, and declared commands replace theirs."""
        entry: Table = at(install, "entryDeclarations", default={})
        manifest = merged(entry, self._read(folder / _MANIFEST))
        prefix = (at(manifest, "name", default="") or plugin.partition("@")[0]) + ":"
        for path in paths_inside(folder, texts_at(manifest, "commands") or ["commands"]):
            yield Root(path, prefix, _COMMAND_DEPTHS, commands=True)
        declared = paths_inside(folder, texts_at(manifest, "skills"))
        if not declared and not os.path.isdir(folder / "skills"):
            yield Root(folder, prefix, range(1))
        yield from (Root(path, prefix, range(2)) for path in [folder / "skills", *declared])


def _managed() -> Path:
    return Path(_MANAGED.get(sys.platform, "/etc/claude-code"))


def _plugins_in(root: Path) -> list[Path]:
    """`Path.glob` takes several times as long, and a root may hold thousands of skills."""
    try:
        names = os.listdir(root)
    except OSError:
        return []
    return sorted(root / name for name in names if os.access(f"{root}/{name}/{_MANIFEST}", os.F_OK))


def _label(skill: HostSkill) -> str:
    """A declared name that differs from the folder's is shown after it."""
    alias = skill.extra.get("name")
    return f"{skill.name} ({alias})" if alias else skill.name


def _text(skill: HostSkill, longest: int) -> str:
    text = " - ".join(filter(None, (skill.description, skill.when_to_use)))
    return f": {text[: longest - 1]}…" if len(text) > longest else f": {text}"
