"""Delete a catalogue's old versions, and whatever only they hold. Feedback is never deleted."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from skillsurface.settings import Settings
from skillsurface.store import blobs, search, versions
from skillsurface.store.address import Address
from skillsurface.store.database import Connection, batches, session
from skillsurface.store.publish import turn
from skillsurface.store.skills import select
from skillsurface.store.versions import Version

_BATCH = 5_000


@dataclass(frozen=True)
class Pruned:
    versions: list[int]
    kept: int
    rows: int


def prune(settings: Settings, keep: int, *, dry_run: bool = False) -> Pruned:
    """Keeps the newest `keep`. It takes a push's turn, so it happens whole, and never beside one."""
    with session(Address.of(settings)) as connection, turn(connection), connection.long_wait():
        history = versions.history(connection)
        kept, old = history[:keep], history[keep:]
        rows = 0
        for table, (column, used) in _in_use(connection, kept).items():
            rows += _delete_others(connection, table, column, used, dry_run)
        if not dry_run:
            for space in {version.space for version in old} - {version.space for version in kept}:
                search.drop(connection, space)
        return Pruned([version.number for version in old], len(kept), rows)


def _in_use(connection: Connection, kept: list[Version]) -> dict[str, tuple[str, Collection[Any]]]:
    """By table: an expression that names a row, and the names that these versions need."""
    digests: dict[int, str] = {}
    contents: set[str | None] = set()
    vectors: set[str] = set()
    segments: set[str] = set()
    for version in kept:
        manifest, space = versions.manifest_of(connection, version), version.space.key
        for batch in batches([key for key in manifest.skills if key not in digests], _BATCH):
            for key, record, files in select(connection, "key, record, files", batch):
                digests[key] = json.loads(record)["digest"]
                contents.update([blobs.body_key(digests[key]), *json.loads(files).values()])
        connection.expect(sum(key in digests for key in manifest.skills), len(manifest.skills), "skills")
        contents.add(manifest.diagnostics)
        vectors.update(f"{space} {digests[key]}" for key in manifest.skills)
        segments.update(f"{manifest.word_format} {name}" for name in manifest.word_blocks)
    return {
        "versions": ("number", {version.number for version in kept}),
        "skills": ("key", digests),
        "blobs": ("key", contents),
        "vectors": ("space || ' ' || digest", vectors),
        "word_blocks": ("format || ' ' || name", segments),
    }


def _delete_others(
    connection: Connection, table: str, name: str, used: Collection[Any], dry_run: bool
) -> int:
    rows = f"FROM skillsurface.{table} WHERE catalogue = %s"
    unused = [
        each for (each,) in connection.rows(f"SELECT {name} {rows}", connection.catalogue) if each not in used
    ]
    if unused and not dry_run:
        connection.execute(f"DELETE {rows} AND {name} = ANY(%s)", [connection.catalogue, unused])
    return len(unused)
