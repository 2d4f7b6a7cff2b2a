"""A version of a catalogue -> an Index, with nothing embedded and no body indexed again."""

import hashlib
from dataclasses import dataclass

from skillsurface.retrieval.index import (
    Corpus,
    DenseIndex,
    Index,
    IndexCache,
    LexicalIndex,
    Vectors,
    load_encoder,
)
from skillsurface.settings import Settings
from skillsurface.store import vectors, versions, words
from skillsurface.store.address import Address
from skillsurface.store.database import Connection
from skillsurface.store.pool import Pool
from skillsurface.store.search import PgVectors
from skillsurface.store.skills import Harmful
from skillsurface.store.source import LibraryReader
from skillsurface.store.versions import Space, Version


@dataclass(frozen=True)
class Loaded:
    version: Version
    index: Index
    harmful: Harmful


class VersionReader:
    """Keeps what it has fetched, in memory and in the index cache, for later versions and starts."""

    def __init__(self, settings: Settings, address: Address, pool: Pool) -> None:
        self._settings, self._pool = settings, pool
        self._libraries = LibraryReader(pool)
        name = hashlib.sha256(f"{address.database} {address.catalogue}".encode()).hexdigest()[:16]
        self._folder = settings.cache / "catalogues" / name
        self._cache: IndexCache | None = None

    def read(self, connection: Connection, version: Version) -> Loaded:
        vectors.require_encoder(version.space, self._settings.encoder)
        vectors.require_format(version.space)
        cache = self._cache = self._cache or IndexCache.at(
            self._folder, load_encoder(self._settings.encoder, self._settings.cache)
        )
        manifest = versions.manifest_of(connection, version)
        library, harmful = self._libraries.read(connection, manifest)
        corpus = Corpus(library.with_overrides(self._settings.overrides))
        words.fill(connection, manifest, cache.words)
        lexical = LexicalIndex(corpus, cache.words)
        stored = self._vectors(connection, version.space, corpus, cache)
        return Loaded(version, Index(corpus, lexical, stored, cache), harmful)

    def _vectors(
        self, connection: Connection, space: Space, corpus: Corpus, cache: IndexCache
    ) -> Vectors | None:
        if cache.encoder is None:
            return None
        vectors.require_width(space, cache.encoder)
        if self._settings.dense_search == "pgvector":
            return PgVectors(self._pool, space, corpus)
        vectors.fill(connection, space, corpus, cache.vectors)
        copied = DenseIndex(corpus, cache.vectors, cache.encoder)
        copied.complete()  # none is missing, so this only merges small segments
        return copied
