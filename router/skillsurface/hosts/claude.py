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
from skillsurface.settings import parse_truth

_MANAGED = {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}
_COMMAND_DEPTHS = range(16)

_OPENING = "The following skills are available for use with the Skill tool:\n\n"
_CONTEXT = 1_000_000
_SMALL_CONTEXT = 200_000
_BUDGET_SHARE = 0.01
_CHARACTERS_PER_TOKEN = 3
_MAX_DESCRIPTION = 1536
# The skills in the program itself, whose descriptions no budget removes: each one's, then all their names.
_BUILT_IN_DESCRIPTIONS = (1436, 690, 228, 1060, 176, 163, 336, 1172, 230, 361, 255)
_BUILT_IN_NAMES = 210
_HALF_LIFE_MS = 7 * 86_400_000


class Claude(Host):
    agent = "claude"
    title = "Claude Code"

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
        built_in = _BUILT_IN_NAMES + sum(min(size, longest) for size in _BUILT_IN_DESCRIPTIONS)
        bare = built_in + sum(len(name) + 1 for name in names)
        wanted, room, lost = bare + sum(map(len, texts)), budget - bare, []
        for number in sorted(range(len(listed)), key=lambda number: -self._use(listed[number])):
            if len(texts[number]) <= room:
                room -= len(texts[number])
            elif texts[number]:
                texts[number] = ""
                lost.append(listed[number])
        text = _OPENING + "".join(f"{name}{text}\n" for name, text in zip(names, texts, strict=True))
        return Listing(text, built_in, budget, wanted, context, tuple(lost))

    def _budget(self, settings: Table, context: int) -> int:
        variable = "SLASH_COMMAND_TOOL_CHAR_BUDGET"
        fixed = at(settings, "env", variable, default=os.environ.get(variable, "") * self._configured)
        share = number_at(settings, "skillListingBudgetFraction") or _BUDGET_SHARE
        return int(fixed[:15]) if fixed.isdecimal() else int(context * _CHARACTERS_PER_TOKEN * share)

    def _use(self, skill: HostSkill) -> float:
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
                for path in texts_at(install, "installPath"):
                    yield from self._roots_of_plugin(plugin, Path(path), install)

    def _is_for_here(self, install: object) -> bool:
        return any(
            Path(os.path.realpath(path)) in self._upward() for path in texts_at(install, "projectPath")
        )

    def _roots_of_plugin(self, plugin: str, folder: Path, install: object) -> Iterator[Root]:
        """Declared skills add to the usual folder, and declared commands replace theirs."""
        entry: Table = at(install, "entryDeclarations", default={})
        manifest = merged(entry, self._read(folder / ".claude-plugin/plugin.json"))
        prefix = (at(manifest, "name", default="") or plugin.partition("@")[0]) + ":"
        for path in paths_inside(folder, texts_at(manifest, "commands") or ["commands"]):
            yield Root(path, prefix, _COMMAND_DEPTHS, commands=True)
        declared = paths_inside(folder, texts_at(manifest, "skills"))
        if not declared and not os.path.isdir(folder / "skills"):
            yield Root(folder, prefix, range(1))
        yield from (Root(path, prefix, range(2)) for path in [folder / "skills", *declared])


def _managed() -> Path:
    return Path(_MANAGED.get(sys.platform, "/etc/claude-code"))


def _label(skill: HostSkill) -> str:
    """A declared name that differs from the folder's is shown after it."""
    alias = skill.extra.get("name")
    return f"{skill.name} ({alias})" if alias else skill.name


def _text(skill: HostSkill, longest: int) -> str:
    text = " - ".join(filter(None, (skill.description, skill.when_to_use)))
    return f": {text[: longest - 1]}…" if len(text) > longest else f": {text}"
