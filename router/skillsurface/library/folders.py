"""Roots -> Library: shadowing, ids, and reloading."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from skillsurface.errors import InputError
from skillsurface.hosts import Host, Root, open_host
from skillsurface.library import agent_files
from skillsurface.library.discovery import Walk
from skillsurface.library.folder_cache import collector_paused
from skillsurface.library.library import Library, shared_names
from skillsurface.library.parse_cache import CacheEntry, ParseCache
from skillsurface.library.skill import Diagnostic, Skill, one_line
from skillsurface.library.source import FolderSource
from skillsurface.settings import DEFAULT_ROOTS, Agent, Override, Settings

_KEPT = "The last good version stays in use."


class _ParsedSkill(NamedTuple):
    path: str
    folder: str
    fields: tuple[Any, ...]
    barred: bool = False
    """An agent's settings keep the model from it."""

    @property
    def name(self) -> str:
        return str(self.fields[0])

    def skill(self, shared: set[str]) -> Skill:
        name, description, digest, kind, autoload, when_to_use, manual_only, *rest = self.fields
        skill_id = f"{name}@{self.folder}" if name in shared else name
        autoload = kind == "tool" if autoload is None else autoload
        texts = (skill_id, self.path, self.folder, name, description, digest)
        return Skill(*texts, kind, autoload, when_to_use, manual_only or self.barred, *rest)


def load_library(
    roots: Sequence[Path], overrides: Mapping[str, Override] | None = None, cache: Path | None = None
) -> Library:
    return FolderLoader(roots, cache).load().with_overrides(overrides or {})


def open_library(settings: Settings) -> Library:
    return FolderLoader.of(settings).load().with_overrides(settings.overrides)


def skill_roots(settings: Settings) -> tuple[Path, ...]:
    """The folders that hold the library just now."""
    if not settings.skills_of:
        return settings.skills
    roots = open_host(settings.skills_of, settings.folder).roots
    return tuple(dict.fromkeys(root.path for root in roots if os.path.isdir(root.path)))


class FolderLoader:
    """Loads the same roots again and again, reading only what changed.

    A `live` loader serves while people edit: a file that stops loading keeps its last good version.
    """

    def __init__(self, roots: Sequence[Path], cache: Path | None = None, *, live: bool = False) -> None:
        self._roots = roots
        self._live = live
        self._parsed = ParseCache(cache)
        self._last_good: dict[str, tuple[Any, ...]] = {}
        self._source: FolderSource | None = None

    @staticmethod
    def of(settings: Settings, *, live: bool = False) -> "FolderLoader":
        if not settings.skills_of:
            return FolderLoader(settings.skills, settings.library_cache, live=live)
        cache = settings.library_cache / "projects" / settings.library_key
        return _AgentLoader(settings.skills_of, settings.folder, cache, live=live)

    def load(self) -> Library:
        found = _Found(self._last_good)
        with collector_paused():
            self._find(found)
            self._parsed.finish()
            source = FolderSource(found.encodings)
            if self._live:
                source.preload(found.skills, self._source)
                self._source, self._last_good = source, found.good
        return Library(
            tuple(found.skills),
            source,
            tuple(found.diagnostics),
            tuple(found.shadowed),
            found.encodings,
            found.fingerprints,
        )

    def _find(self, found: "_Found") -> None:
        if not self._roots:
            looked = ", ".join(DEFAULT_ROOTS)
            raise InputError(f"No skills folder found in {looked}. Give --skills DIR, or try --demo.")
        for root in self._roots:
            if not os.path.isdir(root):
                is_file = os.path.exists(root)
                problem = "is a file; give the folder that holds it" if is_file else "does not exist"
                raise InputError(f"The skills folder {root} {problem}. Check --skills.")
        walk = Walk(self._parsed.is_current, found.diagnostics)
        for root in self._roots:
            folders = walk.skill_folders(str(root))
            parsed = (found.parsed(path, folder, self._parsed.read(path)) for path, folder in folders)
            found.add(list(filter(None, parsed)))


class _AgentLoader(FolderLoader):
    """Each load follows the agent's settings and plugins as they then are."""

    def __init__(self, agent: Agent, folder: Path | None, cache: Path, *, live: bool) -> None:
        super().__init__((), cache, live=live)
        self._agent, self._folder = agent, folder

    def _find(self, found: "_Found") -> None:
        host = open_host(self._agent, self._folder)
        walk = agent_files.AgentWalk(found.diagnostics)
        entries = [entry for root in host.roots for entry in self._switched_on(host, root, walk, found)]
        found.add(_told_apart(entries) if host.keeps_namesakes else found.without_shadowed(entries))
        for path, problem in host.unreadable.items():
            message = f"{host.title}'s file is ignored: {problem}. Correct it."
            found.diagnostics.append(Diagnostic("warning", "host-settings", str(path), message))

    def _switched_on(
        self, host: Host, root: Root, walk: agent_files.AgentWalk, found: "_Found"
    ) -> Iterator[_ParsedSkill]:
        for file in walk.files(root):
            key = f"\0{file.name}\0{root.path}\0{root.prefix}"
            self._parsed.is_current(file.directory, key)
            entry = self._parsed.read(file.directory, key, partial(agent_files.read, host, root, file))
            if not (parsed := found.parsed(file.directory, "/".join(file.place) or ".", entry)):
                continue
            switch = host.switch(parsed.skill(set()))
            if switch == "off":
                message = f"{host.title}'s settings switch it off. Switch it on there to use it."
                found.diagnostics.append(Diagnostic("info", "switched-off", parsed.path, message))
            else:
                yield parsed._replace(barred=switch == "manual")


def _told_apart(entries: Iterable[_ParsedSkill]) -> list[_ParsedSkill]:
    """Where two roots have the same name in the same folder, the later is known by its whole path."""
    skills: dict[tuple[str, str], _ParsedSkill] = {}
    for entry in entries:
        is_taken = (entry.name, entry.folder) in skills
        folder = one_line(Path(entry.path).parent.as_posix().lstrip("/")) if is_taken else entry.folder
        skills[entry.name, folder] = entry._replace(folder=folder)
    return list(skills.values())


class _Found:
    """What one load has come to so far."""

    def __init__(self, last_good: Mapping[str, tuple[Any, ...]]) -> None:
        self._last_good = last_good
        self.good: dict[str, tuple[Any, ...]] = {}
        self.skills: list[Skill] = []
        self.shadowed: list[Skill] = []
        self.diagnostics: list[Diagnostic] = []
        self.encodings: dict[str, str] = {}
        self.fingerprints: dict[str, int | None] = {}

    def parsed(self, directory: str, folder: str, entry: CacheEntry) -> _ParsedSkill | None:
        fingerprint, file, fields, problems, _, encoding = entry
        path = directory + os.sep + file
        kept = fields is None and path in self._last_good
        for level, code, message, line in problems:
            said = f"{message} {_KEPT}" if kept else message
            self.diagnostics.append(Diagnostic(level, code, path, said, line))
        if not (fields := fields or self._last_good.get(path)):
            return None
        self.good[path], self.encodings[path], self.fingerprints[path] = fields, encoding, fingerprint
        return _ParsedSkill(path, folder if folder.isprintable() else one_line(ascii(folder)), fields)

    def add(self, entries: Sequence[_ParsedSkill]) -> None:
        """Skills that were added earlier shadow these, and namesakes among these all stay."""
        shared = shared_names([(entry.name, entry.folder) for entry in entries])
        earlier = {skill.name: skill for skill in self.skills}
        for entry in entries:
            skill = entry.skill(shared)
            if winner := earlier.get(skill.name):
                self._shadow(skill, winner.path)
                continue
            self.skills.append(skill)
            if skill.name in shared:
                message = f"Another skill is named {skill.name!r}, so this one is {skill.id!r}. Rename one."
                self.diagnostics.append(Diagnostic("warning", "shared-name", skill.path, message))

    def without_shadowed(self, entries: Iterable[_ParsedSkill]) -> list[_ParsedSkill]:
        """The first of each name."""
        winners: dict[str, _ParsedSkill] = {}
        for entry in entries:
            if (winner := winners.setdefault(entry.name, entry)) is not entry:
                self._shadow(entry.skill(set()), winner.path)
        return list(winners.values())

    def _shadow(self, skill: Skill, winner: str) -> None:
        self.shadowed.append(skill)
        message = f"{skill.name!r} is shadowed by {winner}. Rename one to use both."
        self.diagnostics.append(Diagnostic("warning", "shadowed", skill.path, message))
