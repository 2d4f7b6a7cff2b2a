"""A library as the MCP skills extension wants it: `skill://` addresses, manifests and files.

The extension takes only skills that meet the Agent Skills spec. Those are served byte for byte; any other
gets a conforming name and frontmatter, so that it is not lost. Files are read for each request, never held.
"""

import base64
import bisect
import contextlib
import hashlib
import logging
import math
import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

from mcp import types
from mcp.extensions.skills import types as wire
from mcp.extensions.skills.catalog import SkillCatalog, SkillDefinition

from skillsurface.errors import InputError, NotFoundError, StoreError
from skillsurface.library import Skill
from skillsurface.library.discovery import is_litter
from skillsurface.library.reader import SPEC_DESCRIPTION
from skillsurface.router import Router

log = logging.getLogger(__name__)

_SCHEME = "skill://"
_MAIN = "SKILL.md"
_PAGE = 100
_MAX_PAGES = 100
"""The SDK's client follows no more."""
_ADDRESS = re.compile(r"(?:_[0-9a-f]+/)?[^/]*")

T = TypeVar("T")


class Catalogue:
    """Over one version of a library. It leaves out the skills that a model may not choose by itself."""

    def __init__(self, router: Router, for_model: str | None = None) -> None:
        self.router = router
        offered = filter(router.mask(for_model).offers, router.library.skills)
        self._skills = {_address(skill): skill for skill in offered}
        self._addresses = sorted(self._skills)

    def list_skills(self, cursor: str | None) -> wire.ListSkillsResult:
        addresses, following = self._page(cursor)
        entries = []
        for address in addresses:
            try:
                entries.append(self._read(address).skills[_main_uri(address)])
            except StoreError as error:
                log.warning("%s is left out of the list. %s", address, error)
        return wire.ListSkillsResult(skills=entries, next_cursor=following)

    def list_resources(self, cursor: str | None) -> types.ListResourcesResult:
        addresses, following = self._page(cursor)
        resources = [
            types.Resource(
                uri=_main_uri(address),
                name=self._skills[address].id,
                description=self._skills[address].description[:SPEC_DESCRIPTION],
                mime_type="text/markdown",
            )
            for address in addresses
        ]
        return types.ListResourcesResult(resources=resources, next_cursor=following)

    def get_skill(self, uri: str) -> wire.GetSkillResult:
        return wire.GetSkillResult(skill=_found(self._holding(uri).skills, uri))

    def read_directory(self, uri: str) -> wire.ReadResourceDirectoryResult:
        return wire.ReadResourceDirectoryResult(resources=list(_found(self._holding(uri).directories, uri)))

    def read_resource(self, uri: str) -> types.ReadResourceResult:
        folder = self._holding(uri)
        mime_type = _found(folder.resources, uri).mime_type
        content = folder.files[unquote(uri.removeprefix(_SCHEME))]
        item = (
            types.TextResourceContents(uri=uri, mime_type=mime_type, text=content)
            if isinstance(content, str)
            else types.BlobResourceContents(
                uri=uri, mime_type=mime_type, blob=base64.b64encode(content).decode()
            )
        )
        return types.ReadResourceResult(contents=[item])

    def _page(self, cursor: str | None) -> tuple[list[str], str | None]:
        """The cursor is the last address given, so a reload between pages skips nothing."""
        start = bisect.bisect_right(self._addresses, cursor or "")
        end = start + max(_PAGE, math.ceil(len(self._addresses) / _MAX_PAGES))
        return self._addresses[start:end], self._addresses[end - 1] if end < len(self._addresses) else None

    def _holding(self, uri: str) -> SkillCatalog:
        address = _ADDRESS.match(uri.removeprefix(_SCHEME))
        if not address or address[0] not in self._skills:
            raise _unknown(uri)
        return self._read(address[0])

    def _read(self, address: str) -> SkillCatalog:
        skill, library = self._skills[address], self.router.library
        files = {f"{address}/{path}": content for path, content in self._other_files(skill)}
        with contextlib.suppress(InputError, ValueError):
            original = library.read_file(skill, os.path.basename(skill.path))
            return SkillCatalog({f"{address}/{_MAIN}": original, **files})
        name, description = address.rpartition("/")[2], skill.description[:SPEC_DESCRIPTION]
        definition = SkillDefinition(name=name, description=description, instructions="")
        header = str(SkillCatalog(definition).files[f"{name}/{_MAIN}"]).rstrip()
        text = f"{header}\n\n{library.body(skill)}\n".encode("utf-8", "replace")
        return SkillCatalog({f"{address}/{_MAIN}": text, **files})

    def _other_files(self, skill: Skill) -> Iterator[tuple[str, bytes]]:
        """As many as the extension allows a skill. `read_skill_file` reaches the rest."""
        paths = [*skill.scripts, *skill.templates, *skill.references, *skill.assets]
        if not (self.router.settings.store or skill.is_command):
            paths += islice(_walk(skill.directory), wire.MAX_RESOURCES_PER_SKILL)
        wanted = [path for path in dict.fromkeys(paths) if path.lower() != _MAIN.lower()]
        room, complete = wire.MAX_TOTAL_SIZE, len(wanted) < wire.MAX_RESOURCES_PER_SKILL
        for path in wanted[: wire.MAX_RESOURCES_PER_SKILL - 1]:
            try:
                content = self.router.library.read_file(skill, path)
            except InputError:
                content = None
            if content is None or len(content) > room or "\\" in path or not path.isprintable():
                complete = False
                continue
            room -= len(content)
            yield path, content
        if not complete:
            log.warning("Some files of %s are too many, too large or outside its folder to list.", skill.id)


def _address(skill: Skill) -> str:
    """The id where the spec allows it as a name. Else a prefix, which no name can be, keeps it unique."""
    if wire.is_skill_name(skill.id):
        return skill.id
    name = re.sub(r"[^a-z0-9]+", "-", skill.name.lower())[:64].strip("-") or "skill"
    return f"_{hashlib.sha256(skill.qualified.encode('utf-8', 'replace')).hexdigest()[:10]}/{name}"


def _walk(directory: str) -> Iterator[str]:
    for folder, folders, files in os.walk(directory):
        folders[:] = sorted(name for name in folders if not is_litter(name))
        inside = Path(folder).relative_to(directory)
        yield from ((inside / name).as_posix() for name in sorted(files) if not is_litter(name))


def _main_uri(address: str) -> str:
    return f"{_SCHEME}{address}/{_MAIN}"


def _found(table: Mapping[str, T], uri: str) -> T:
    if uri not in table:
        raise _unknown(uri)
    return table[uri]


def _unknown(uri: str) -> NotFoundError:
    return NotFoundError(f"Nothing is served at {uri[:200]!r}. See skills/list.")
