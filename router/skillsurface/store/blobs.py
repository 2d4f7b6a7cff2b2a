"""Bodies, files and diagnostics, each stored once under a key made from its content."""

import hashlib
import zlib
from collections.abc import Callable, Mapping, Sequence

from skillsurface.progress import Progress
from skillsurface.store.database import Connection, batches

_BATCH = 2_000
_LEVEL = 3

Contents = Mapping[str, Callable[[], bytes]]
"""By key. Each is read only if it has to be sent."""


def key_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def body_key(digest: str) -> str:
    return f"body:{digest}"


def send(connection: Connection, contents: Contents, progress: Progress) -> int:
    """Store those that the catalogue lacks, and return the bytes sent."""
    sent = done = 0
    for batch in batches(list(contents), _BATCH):
        progress(done, len(contents))
        held = connection.rows(
            "SELECT key FROM skillsurface.blobs WHERE catalogue = %s AND key = ANY(%b)",
            connection.catalogue,
            batch,
        )
        statement = "COPY skillsurface.blobs (catalogue, key, deflated) FROM STDIN (FORMAT binary)"
        with connection.cursor().copy(statement) as copy:
            for key in set(batch).difference(key for (key,) in held):
                deflated = zlib.compress(contents[key](), _LEVEL)
                copy.write_row((connection.catalogue, key, deflated))
                sent += len(deflated)
        done += len(batch)
    return sent


def all_keys(connection: Connection) -> set[str]:
    query = "SELECT key FROM skillsurface.blobs WHERE catalogue = %s"
    return {key for (key,) in connection.rows(query, connection.catalogue)}


def fetch(connection: Connection, keys: Sequence[str]) -> dict[str, bytes]:
    rows = connection.rows(
        "SELECT key, deflated FROM skillsurface.blobs WHERE catalogue = %s AND key = ANY(%b)",
        connection.catalogue,
        list(keys),
    )
    connection.expect(len(rows), len(set(keys)), "bodies or files")
    return {key: zlib.decompress(deflated) for key, deflated in rows}
