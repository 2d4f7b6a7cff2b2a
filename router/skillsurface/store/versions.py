"""A catalogue's history. The highest number is current, and a rollback is a new version too."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from psycopg.rows import TupleRow

from skillsurface.errors import NotFoundError, did_you_mean
from skillsurface.store.database import Connection
from skillsurface.store.schema import NotPushedError, require_current

CHANNEL = "skillsurface"
"""Notified, with the catalogue's name, of each version and each piece of feedback."""

_SUMMARY = """SELECT number, published, library_version, size, added, changed, removed, restores,
    encoder, vector_format, width FROM skillsurface.versions WHERE catalogue = %s"""


@dataclass(frozen=True)
class Space:
    """Vectors can be compared only within one of these. A width of 0 means that there are none."""

    encoder: str
    format: int
    width: int

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{self.encoder} {self.format} {self.width}".encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Manifest:
    """The keys of all that a version holds."""

    skills: tuple[int, ...] = ()
    diagnostics: str = ""
    word_format: int = 0
    word_blocks: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Changes:
    added: int
    changed: int
    removed: int


@dataclass(frozen=True)
class Version:
    number: int
    published: datetime
    library_version: str
    """What answers call it."""
    size: int
    changes: Changes
    restores: int | None
    """For a rollback, the pushed version whose content it has."""
    space: Space

    def to_json(self) -> dict[str, Any]:
        return {
            "version": self.number,
            "published": self.published.isoformat(timespec="seconds"),
            "library_version": self.library_version,
            "skills": self.size,
            **vars(self.changes),
            "restores": self.restores,
            "encoder": self.space.encoder,
        }


def latest(connection: Connection) -> Version | None:
    rows = connection.rows(f"{_SUMMARY} ORDER BY number DESC LIMIT 1", connection.catalogue)
    return _version(rows[0]) if rows else None


def current(connection: Connection) -> Version:
    require_current(connection)
    if version := latest(connection):
        return version
    names = [name for (name,) in connection.rows("SELECT DISTINCT catalogue FROM skillsurface.versions")]
    hint = did_you_mean(connection.catalogue, names) or " Run `skillsurface push`, or check --catalogue."
    raise NotPushedError(f"Nothing has been pushed to the catalogue {connection.catalogue!r}.{hint}")


def history(connection: Connection) -> list[Version]:
    """Newest first, and never empty."""
    current(connection)
    return [
        _version(row) for row in connection.rows(f"{_SUMMARY} ORDER BY number DESC", connection.catalogue)
    ]


def find(connection: Connection, reference: str | None) -> Version:
    """By number or by library version. None means the one before the current content was pushed."""
    versions = history(connection)
    if reference is None:
        origin = versions[0].restores or versions[0].number
        if origin == 1:
            raise NotFoundError(f"{connection.catalogue!r} is at its first version; there is none before it.")
        if origin <= versions[-1].number:
            raise NotFoundError(f"The version before {origin} has been pruned. See `skillsurface versions`.")
        reference = str(origin - 1)
    for version in versions:
        if reference.strip() in (str(version.number), version.library_version):
            return version
    # The reference is not quoted, since a slip can put the store's address here.
    raise NotFoundError(
        f"{connection.catalogue!r} has no such version. Give a number from {versions[-1].number} to "
        f"{versions[0].number}, or a library version from `skillsurface versions`."
    )


def manifest_of(connection: Connection, version: Version) -> Manifest:
    ((skills, diagnostics, word_format, word_blocks),) = connection.rows(
        "SELECT skills, diagnostics, word_format, word_blocks FROM skillsurface.versions"
        " WHERE catalogue = %s AND number = %s",
        connection.catalogue,
        version.number,
    )
    return Manifest(tuple(skills), diagnostics, word_format, tuple(word_blocks))


def append(connection: Connection, version: Version, manifest: Manifest) -> None:
    """Replicas hear of it when the transaction commits."""
    space, changes = version.space, version.changes
    connection.execute(
        """INSERT INTO skillsurface.versions (
            catalogue, number, published, library_version, size, restores, added, changed, removed,
            encoder, vector_format, width, skills, diagnostics, word_format, word_blocks
        ) VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %b::bigint[], %s, %s, %s::text[])""",
        [
            *(connection.catalogue, version.number, version.published, version.library_version),
            *(version.size, version.restores, changes.added, changes.changed, changes.removed),
            *(space.encoder, space.format, space.width),
            *(list(manifest.skills), manifest.diagnostics, manifest.word_format, list(manifest.word_blocks)),
        ],
    )
    announce(connection)


def announce(connection: Connection) -> None:
    connection.execute("SELECT pg_notify(%s, %s)", [CHANNEL, connection.catalogue])


def _version(row: TupleRow) -> Version:
    number, published, library_version, size, added, changed, removed, restores, *space = row
    changes = Changes(added, changed, removed)
    return Version(number, published.astimezone(UTC), library_version, size, changes, restores, Space(*space))
