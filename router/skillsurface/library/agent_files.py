"""Find and read skills by an agent's rules, which are in places more lenient than ours and in places less."""

import codecs
import json
import os
import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from skillsurface.hosts import Flaw, Host, Root
from skillsurface.library import discovery, frontmatter, reader
from skillsurface.library.frontmatter import BrokenFileError, Frontmatter
from skillsurface.library.reader import ParsedFolder, Problem
from skillsurface.library.skill import MAX_NAME, Diagnostic, one_line

MAX_FOLDERS = 100_000
"""Searched under one root."""
_FILE = "SKILL.md"
_LONGEST_NAME = 64
_LONGEST_STAND_IN = 100
_PLAIN_VALUE = re.compile(r"""^([ ]*[\w-]+: +)([^\s"'|>].*)$""", re.MULTILINE)
_FLAWS: dict[Flaw, tuple[str, str]] = {
    "bom": ("it starts with a byte order mark", "Save it as UTF-8 without one."),
    "encoding": ("it is not UTF-8", "Save it as UTF-8."),
    "frontmatter": ("it does not open with frontmatter", "Start it with `---`, its keys, and `---`."),
    "yaml": ("its frontmatter is not valid YAML", "Write `key: value` lines, indented by spaces."),
    "unquoted": ("a value is not valid YAML", "Put each value that starts with a bracket in double quotes."),
    "no-name": ("it has no name", "Add `name:`."),
    "long-name": (f"its name is over {_LONGEST_NAME} characters", "Shorten it."),
    "no-description": ("it has no description", "Add `description:` with what it does and when to use it."),
}


class AgentFile(NamedTuple):
    directory: str
    name: str
    place: tuple[str, ...]
    """From the root to the skill's folder, or to a command without its `.md`."""


@dataclass
class AgentWalk:
    """One pass over an agent's roots. A folder that several links lead to is visited once."""

    diagnostics: list[Diagnostic]
    _visited: set[tuple[str, str]] = field(default_factory=set)

    def files(self, root: Root) -> Iterator[AgentFile]:
        if root.commands and os.path.isfile(root.path):
            yield AgentFile(str(root.path.parent), root.path.name, (root.path.stem,))
        pending: deque[tuple[str, str, tuple[str, ...]]] = deque()
        pending.append((str(root.path), os.path.realpath(root.path), ()))
        for _ in range(MAX_FOLDERS):
            if not pending:
                return
            path, real, place = pending.popleft()
            if (real, root.prefix) in self._visited:
                continue
            entries = self._entries(path)
            if files := _files_in(root, path, place, entries):
                yield from files
            elif not root.commands:
                self._note_unread(root, path, place, entries)
            if files or len(place) + 1 in root.depths:
                self._visited.add((real, root.prefix))
            if len(place) + 1 in root.depths and not (root.commands and files and files[0].name == _FILE):
                for entry in filter(discovery.is_folder, entries):
                    if root.hidden or not entry.name.startswith("."):
                        inner = (
                            os.path.realpath(entry.path) if entry.is_symlink() else real + os.sep + entry.name
                        )
                        pending.append((entry.path, inner, (*place, entry.name)))
        message = f"It has over {MAX_FOLDERS:,} folders, and the rest are not searched. Remove some."
        self.diagnostics.append(Diagnostic("warning", "too-deep", str(root.path), message))

    def _note_unread(
        self, root: Root, path: str, place: tuple[str, ...], entries: list[discovery.DirEntry]
    ) -> None:
        """A skill that the agent passes over in silence."""
        if len(place) in root.depths and (file := discovery.skill_file(entries)):
            message = "The agent needs the exact name SKILL.md. Rename the file."
            self.diagnostics.append(Diagnostic("warning", "misnamed", file.path, message))
        elif place and place != ("synced",) and len(place) + 1 not in root.depths:
            for entry in filter(discovery.is_folder, entries):
                if os.path.isfile(os.path.join(entry.path, _FILE)):
                    message = f"The agent does not look this deep. Move it up into {root.path}."
                    self.diagnostics.append(Diagnostic("warning", "too-deep", entry.path, message))

    def _entries(self, path: str) -> list[discovery.DirEntry]:
        try:
            return discovery.entries_of(path)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            message = f"The folder cannot be read ({error.strerror}). Check its rights."
            self.diagnostics.append(Diagnostic("warning", "unreadable", path, message))
            return []


def _files_in(
    root: Root, path: str, place: tuple[str, ...], entries: list[discovery.DirEntry]
) -> list[AgentFile]:
    # Asking the file system finds `skill.md` just where the agent does: where letter case is ignored.
    if len(place) in root.depths and discovery.skill_file(entries) and os.path.lexists(path + os.sep + _FILE):
        return [AgentFile(path, _FILE, place)]
    names = [entry.name for entry in entries if root.commands and not discovery.is_folder(entry)]
    return [AgentFile(path, name, (*place, name[:-3])) for name in names if name.endswith(".md")]


def read(host: Host, root: Root, file: AgentFile) -> ParsedFolder:
    try:
        return _read(host, root, file)
    except (BrokenFileError, OSError) as error:
        problem: Problem = ("error", "unloadable", str(error), getattr(error, "line", None))
        return ParsedFolder(file.name, None, (problem,), ())


def _read(host: Host, root: Root, file: AgentFile) -> ParsedFolder:
    path = file.directory + os.sep + file.name
    text, _, encoding = reader.read_text(path)
    header, body, flaws = _split(text)
    problems: list[Problem] = []
    keys = reader.Keys(header, problems)
    declared, description = keys.text("name"), keys.text("description")
    found: dict[Flaw, bool] = {
        "bom": codecs.lookup(encoding).name == "utf-8-sig",
        "encoding": codecs.lookup(encoding).name not in ("ascii", "utf-8", "utf-8-sig"),
        "no-name": not declared,
        "long-name": len(declared) > _LONGEST_NAME,
        "no-description": not description,
    }
    flaws += [flaw for flaw, has in found.items() if has]
    if fatal := [flaw for flaw in flaws if flaw in host.rejects]:
        cause, fix = _FLAWS[fatal[0]]
        raise BrokenFileError(f"{host.title} does not load it: {cause}. {fix}")
    is_skill = file.name == _FILE
    if is_skill and (hiding := [flaw for flaw in flaws if _hides_description(host, flaw)]):
        cause, fix = _FLAWS[hiding[0]]
        problems.append(
            ("warning", "undescribed", f"{host.title} cannot describe it to its model: {cause}. {fix}", 1)
        )

    name = _tidy(host.name_of(root, file.place, declared))
    depends_on: list[str] = []
    files = reader.read_resources(
        discovery.entries_of(file.directory) if is_skill else [], problems, depends_on
    )
    manual_only = not (description or root.lists_undescribed)
    if host.reads_policy and os.path.isdir(os.path.join(file.directory, "agents")):
        manual_only |= reader.forbids_implicit_use(file.directory, problems, depends_on)
    extra = keys.extra()
    if is_skill and declared and (alias := _tidy(root.prefix + declared.removeprefix(root.prefix))) != name:
        extra["name"] = alias
    fields = (
        *(name, description or _first_line(body), reader.digest_of(name, text), reader.kind_of(files)),
        *(keys.truth("autoload"), keys.text("when_to_use"), manual_only, *files.values(), extra),
    )
    return ParsedFolder(file.name, fields, tuple(problems), tuple(depends_on), encoding)


def _split(text: str) -> tuple[Frontmatter, str, list[Flaw]]:
    try:
        sections = frontmatter.split(text)
    except BrokenFileError:
        return Frontmatter(), text, ["frontmatter"]
    header = frontmatter.read(sections.header, sections.header_line)
    if sections.preamble:
        return header, sections.body, ["frontmatter"]
    return header, sections.body, _yaml_flaws(sections.header) if header.repairs else []


def _yaml_flaws(header: str) -> list[Flaw]:
    """Every agent tries again with quotes around the values that hold a colon, and some around any."""
    if _is_yaml(header) or _is_yaml(_quoted(header, holding=":")):
        return []
    return ["unquoted"] if _is_yaml(_quoted(header, holding="")) else ["yaml"]


def _quoted(header: str, holding: str) -> str:
    return _PLAIN_VALUE.sub(
        lambda line: line[1] + json.dumps(line[2], ensure_ascii=False) if holding in line[2] else line[0],
        header,
    )


def _is_yaml(header: str) -> bool:
    from skillsurface.library import yamltext  # a warm cache needs no YAML

    try:
        return isinstance(yamltext.load(header), dict)
    except ValueError:
        return False


def _hides_description(host: Host, flaw: Flaw) -> bool:
    """An agent that loads a file without frontmatter also does so when it cannot read the frontmatter."""
    unread = flaw in ("frontmatter", "yaml", "encoding") and "frontmatter" not in host.rejects
    return unread or flaw == "no-description"


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", one_line(name))[:MAX_NAME] or "skill"


def _first_line(body: str) -> str:
    line = one_line(body.lstrip().partition("\n")[0].lstrip("#")) or "Skill"
    return line if len(line) <= _LONGEST_STAND_IN else line[: _LONGEST_STAND_IN - 3] + "..."
