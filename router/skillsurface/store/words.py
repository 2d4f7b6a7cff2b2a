"""The word index, stored as the same segments as on disk, so that a replica starts without any body."""

import io

import numpy as np

from skillsurface.progress import Progress
from skillsurface.retrieval.index import Corpus, SegmentStore, lexical
from skillsurface.store.database import Connection
from skillsurface.store.versions import Manifest

_FROM = "FROM skillsurface.word_blocks WHERE catalogue = %s AND format = %s"


def send(
    connection: Connection, corpus: Corpus, previous: Manifest, progress: Progress
) -> tuple[tuple[str, ...], int]:
    """Index what the previous version's segments lack. Returns the new version's, and the bytes sent."""
    where = (connection.catalogue, lexical.FORMAT)
    segments = SegmentStore(None)
    for (digests,) in connection.rows(
        f"SELECT digests {_FROM} AND name = ANY(%s)", *where, list(previous.word_blocks)
    ):
        segments.add(digests.split(), {})  # to be kept or retired, a segment need only say what it holds
    for _ in range(2):  # the second pass makes any merge that is now due, or else every replica would
        lexical.refresh(corpus, segments, progress)
    stored = {name for (name,) in connection.rows(f"SELECT name {_FROM}", *where)}
    sent = 0
    for segment in segments.all():
        if segment.name not in stored:
            packed = io.BytesIO()
            arrays = {name: array for name, array in segment.arrays.items() if name != "digests"}
            np.savez(packed, allow_pickle=False, **arrays)
            connection.execute(
                "INSERT INTO skillsurface.word_blocks (catalogue, format, name, digests, arrays)"
                " VALUES (%s, %s, %s, %s, %b)",
                [*where, segment.name, " ".join(segment.digests), packed.getbuffer()],
            )
            sent += packed.tell()
    return tuple(segment.name for segment in segments.all()), sent


def fill(connection: Connection, manifest: Manifest, segments: SegmentStore) -> None:
    """Make the local store hold just a version's segments. Another release's are rebuilt from the bodies."""
    if manifest.word_format != lexical.FORMAT:
        return
    held = {segment.name: segment for segment in segments.all()}
    for name in manifest.word_blocks:
        if not held.pop(name, None):
            query = f"SELECT digests, arrays {_FROM} AND name = %s"
            for digests, packed in connection.rows(query, connection.catalogue, lexical.FORMAT, name):
                segments.add(digests.split(), dict(np.load(io.BytesIO(packed), allow_pickle=False)))
    for segment in held.values():
        segments.remove(segment)
