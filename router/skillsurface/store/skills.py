"""Skills as rows: all that routing needs in `record`, and the keys of their files in `files`."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from psycopg.rows import TupleRow

from skillsurface.library import RESOURCE_FOLDERS, Diagnostic, Skill
from skillsurface.store import blobs
from skillsurface.store.database import Connection, batches
from skillsurface.store.folders import Files

_BATCH = 10_000
FIELDS = (
    *("id", "path", "folder", "name", "description", "digest", "kind", "autoload", "when_to_use"),
    *("manual_only", *RESOURCE_FOLDERS, "extra", "pinned", "hidden"),
)

Harmful = Mapping[str, Collection[str]]
"""By model, the qualified ids of the skills that are known to hurt it."""


class Stored(NamedTuple):
    skill: Skill
    hurts: tuple[str, ...]
    """The models that it is known to hurt."""


@dataclass(frozen=True)
class Row:
    key: int
    skill: Skill
    record: str
    files: Files

    @classmethod
    def of(cls, skill: Skill, files: Files, hurts: Collection[str]) -> "Row":
        # The path becomes relative, so that a push from another checkout changes nothing.
        path = f"{skill.folder}/{os.path.basename(skill.path)}"
        fields = {name: getattr(skill, name) for name in FIELDS} | {"path": path}
        record = _dump(fields | {"hurts": sorted(hurts)} if hurts else fields)
        key = hashlib.sha256((record + _dump(files)).encode()).digest()[:8]
        return cls(int.from_bytes(key, signed=True), skill, record, files)


def lacking(connection: Connection, keys: Sequence[int]) -> set[int]:
    return set(keys).difference(
        key for batch in batches(keys, _BATCH) for (key,) in select(connection, "key", batch)
    )


def send(connection: Connection, rows: Sequence[Row]) -> int:
    """Returns the bytes sent."""
    sent = 0
    with connection.cursor().copy(
        "COPY skillsurface.skills (catalogue, key, record, files) FROM STDIN"
    ) as copy:
        for row in rows:
            files = _dump(row.files)
            copy.write_row((connection.catalogue, row.key, row.record, files))
            sent += len(row.record) + len(files)
    return sent


def fetch(connection: Connection, keys: Sequence[int]) -> dict[int, Stored]:
    found = {
        key: _stored(record)
        for batch in batches(keys, _BATCH)
        for key, record in select(connection, "key, record", batch)
    }
    connection.expect(len(found), len(keys), "skills")
    return found


def files_of(connection: Connection, keys: Sequence[int]) -> Iterator[tuple[int, Files]]:
    """Those that the catalogue holds."""
    for batch in batches(keys, _BATCH):
        yield from ((key, json.loads(files)) for key, files in select(connection, "key, files", batch))


def fetch_files(connection: Connection, key: int) -> Files:
    found = dict(files_of(connection, [key]))
    connection.expect(len(found), 1, "skills")
    return found[key]


def dump_diagnostics(diagnostics: Iterable[Diagnostic], roots: Sequence[Path]) -> bytes:
    def relative(value: object) -> object:
        for root in roots:
            value = value.replace(f"{root}{os.sep}", "") if isinstance(value, str) else value
        return value

    listed = [{key: relative(value) for key, value in found.to_json().items()} for found in diagnostics]
    return _dump(listed).encode()


def fetch_diagnostics(connection: Connection, key: str) -> tuple[Diagnostic, ...]:
    return tuple(Diagnostic(**fields) for fields in json.loads(blobs.fetch(connection, [key])[key]))


def select(connection: Connection, columns: str, keys: list[int]) -> list[TupleRow]:
    return connection.rows(
        f"SELECT {columns} FROM skillsurface.skills WHERE catalogue = %s AND key = ANY(%b::bigint[])",
        connection.catalogue,
        keys,
    )


def _stored(record: str) -> Stored:
    fields = json.loads(record)
    hurts = tuple(fields.pop("hurts", ()))
    return Stored(Skill(**fields | {name: tuple(fields[name]) for name in RESOURCE_FOLDERS}), hurts)


def _dump(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
