"""Each document's vector, stored byte for byte as the local index has it."""

from collections.abc import Sequence

import numpy as np

from skillsurface.errors import SettingsError
from skillsurface.library import Skill
from skillsurface.progress import Progress
from skillsurface.retrieval.index import NO_ENCODER, Codes, Corpus, Encoder, SegmentStore, Vectors, dense
from skillsurface.store.database import Connection, batches
from skillsurface.store.versions import Space

_BATCH = 20_000
_EMBEDDING_BATCH = 256
_FROM = "FROM skillsurface.vectors WHERE catalogue = %s AND space = %s AND digest = ANY(%b)"


def space_of(encoder: Encoder | None) -> Space:
    if encoder is None:
        return Space(NO_ENCODER, 0, 0)
    return Space(encoder.name, dense.FORMAT, len(encoder.encode("width")))


def require_encoder(space: Space, name: str, advice: str = "") -> None:
    """Vectors of two encoders would give scores that look right and mean nothing."""
    if (NO_ENCODER if name.lower() == NO_ENCODER else name) != space.encoder:
        raise SettingsError(
            f"The catalogue's encoder is {space.encoder!r}, and this one is {name!r}. "
            f"Give --encoder {space.encoder}{advice}."
        )


def require_format(space: Space) -> None:
    """An older format made a document's vector from other texts, but a query's can be compared with it."""
    if space.width and not dense.OLDEST_COMPARABLE <= space.format <= dense.FORMAT:
        advice = "Upgrade skillsurface" if space.format > dense.FORMAT else "Push with this release"
        raise SettingsError(
            f"The catalogue's vectors have format {space.format}, and this release's have {dense.FORMAT}. "
            f"{advice}."
        )


def require_width(space: Space, encoder: Encoder) -> None:
    """A folder's name can stand for different models on different machines."""
    if (width := space_of(encoder).width) != space.width:
        raise SettingsError(
            f"{encoder.name!r} gives {width} dimensions here, and the catalogue's has {space.width}. "
            "Use the model that it was pushed with."
        )


def lacking(connection: Connection, space: Space, corpus: Corpus, among: Sequence[Skill]) -> list[int]:
    """The documents of these skills whose vectors the catalogue does not hold."""
    wanted = dict.fromkeys(skill.digest for skill in among if skill.routable)
    held: set[str] = set()
    for digests in batches(list(wanted), _BATCH):
        rows = connection.rows(f"SELECT digest {_FROM}", connection.catalogue, space.key, digests)
        held.update(digest for (digest,) in rows)
    return [corpus.numbers[digest] for digest in wanted if digest not in held]


def all_digests(connection: Connection, space: Space) -> set[str]:
    query = "SELECT digest FROM skillsurface.vectors WHERE catalogue = %s AND space = %s"
    return {digest for (digest,) in connection.rows(query, connection.catalogue, space.key)}


def embed(local: Vectors, numbers: Sequence[int], progress: Progress) -> int:
    """Get these into the local index, and return how many it lacked. A stopped push keeps them."""
    missing = local.missing
    for done, batch in enumerate(batches(numbers, _EMBEDDING_BATCH)):
        progress(done * _EMBEDDING_BATCH, len(numbers))
        local.of(np.array(batch, np.intp))
    return missing - local.missing


def send(connection: Connection, space: Space, corpus: Corpus, local: Vectors, among: Sequence[Skill]) -> int:
    """Returns the bytes sent."""
    unstored = lacking(connection, space, corpus, among)
    statement = "COPY skillsurface.vectors (catalogue, space, digest, codes) FROM STDIN (FORMAT binary)"
    for numbers in batches(unstored, _BATCH):
        matrix = local.of(np.array(numbers, np.intp))
        with connection.cursor().copy(statement) as copy:
            for number, row in zip(numbers, matrix, strict=True):
                copy.write_row((connection.catalogue, space.key, corpus.skills[number].digest, row.tobytes()))
    return len(unstored) * space.width


def fetch(connection: Connection, space: Space, digests: list[str]) -> Codes:
    """A row for each digest, in their order."""
    rows = connection.rows(f"SELECT digest, codes {_FROM}", connection.catalogue, space.key, digests)
    found: dict[str, bytes] = dict(rows)
    connection.expect(len(found), len(set(digests)), "vectors")
    return np.frombuffer(b"".join(found[digest] for digest in digests), np.uint8).reshape(-1, space.width)


def fill(connection: Connection, space: Space, corpus: Corpus, segments: SegmentStore) -> None:
    """Copy to the local segments all that they lack, so that nothing is left to embed."""
    held = {digest for segment in segments.all() for digest in segment.digests}
    for digests in batches([digest for digest in corpus.numbers if digest not in held], _BATCH):
        dense.save_vectors(segments, digests, fetch(connection, space, digests))
