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
    dense,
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
        self._caches: dict[int, IndexCache] = {}

    def read(self, connection: Connection, version: Version) -> Loaded:
        vectors.require_encoder(version.space, self._settings.encoder)
        vectors.require_format(version.space)
        cache = self._cache_for(version.space)
        manifest = versions.manifest_of(connection, version)
        library, harmful = self._libraries.read(connection, manifest)
        corpus = Corpus(library.with_overrides(self._settings.overrides))
        words.fill(connection, manifest, cache.words)
        with self._pool.patiently():  # it fetches the bodies, if another release made the segments
            lexical = LexicalIndex(corpus, cache.words)
        stored = self._vectors(connection, version.space, corpus, cache)
        return Loaded(version, Index(corpus, lexical, stored, cache), harmful)

    def _cache_for(self, space: Space) -> IndexCache:
        """Vectors of an older format are kept apart, or they would outlast the push that replaces them."""
        if space.format not in self._caches:
            encoder = next((cache.encoder for cache in self._caches.values()), None)
            folder = (
                self._folder / f"format-{space.format}" if 0 < space.format < dense.FORMAT else self._folder
            )
            encoder = encoder or load_encoder(self._settings.encoder, self._settings.cache)
            self._caches[space.format] = IndexCache.at(folder, encoder)
        return self._caches[space.format]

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
