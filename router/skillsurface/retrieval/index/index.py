"""One library's words and vectors, and the cache from which they are opened."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from skillsurface.library import Library
from skillsurface.progress import Progress
from skillsurface.retrieval.index import dense, lexical
from skillsurface.retrieval.index.corpus import Corpus
from skillsurface.retrieval.index.dense import DenseIndex, Vectors
from skillsurface.retrieval.index.encoders import CachingEncoder, Encoder, load_encoder
from skillsurface.retrieval.index.hub import REVISIONS
from skillsurface.retrieval.index.lexical import LexicalIndex
from skillsurface.retrieval.index.segments import SegmentStore
from skillsurface.retrieval.ranking import Retrieval
from skillsurface.settings import Settings

EMBED_AT_ONCE = 128
"""With no more documents than this left to embed, the first answer waits for them."""
_WEIGHT_SUFFIXES = (".onnx", ".safetensors", ".bin")


@dataclass(frozen=True)
class Index:
    corpus: Corpus
    words: LexicalIndex
    vectors: Vectors | None
    cache: "IndexCache"

    @property
    def encoder(self) -> Encoder | None:
        return self.cache.encoder

    @property
    def retrieval(self) -> Retrieval:
        return "lexical" if not self.vectors else "partial" if self.vectors.missing else "full"


@dataclass(frozen=True)
class IndexCache:
    """Libraries that share one are indexed only where they differ."""

    words: SegmentStore
    vectors: SegmentStore
    examples: SegmentStore
    """Each example's words and vector."""
    encoder: Encoder | None

    @classmethod
    def of(cls, settings: Settings) -> "IndexCache":
        return cls.at(settings.library_cache, load_encoder(settings.encoder, settings.cache))

    @classmethod
    def in_memory(cls, encoder: Encoder | None) -> "IndexCache":
        """For trying variants of a library, in which the same texts come back again and again."""
        return cls.at(None, encoder and CachingEncoder(encoder))

    @classmethod
    def at(cls, folder: Path | None, encoder: Encoder | None) -> "IndexCache":
        model = _model_key(encoder.name) if encoder else "none"
        names = (f"words-v{lexical.FORMAT}", f"vectors-v{dense.FORMAT}-{model}", f"examples-{model}")
        words, vectors, examples = (SegmentStore(folder and folder / name) for name in names)
        return cls(words, vectors, examples, encoder)

    def open(self, library: Library, progress: Progress | None = None) -> Index:
        """Indexes the words that the cache lacks. `progress` follows that."""
        corpus = Corpus(library)
        words = LexicalIndex(corpus, self.words, progress)
        vectors = DenseIndex(corpus, self.vectors, self.encoder) if self.encoder else None
        if vectors and 0 < vectors.missing <= EMBED_AT_ONCE:
            vectors.complete()
        return Index(corpus, words, vectors, self)


def _model_key(name: str) -> str:
    """A model in a folder may be trained again under the same name."""
    folder = Path(os.path.expanduser(name))
    files = sorted(folder.glob("**/*.*")) if os.path.isdir(folder) else []
    states = "".join(f" {file.stat().st_mtime_ns}" for file in files if file.suffix in _WEIGHT_SUFFIXES)
    return hashlib.sha256(f"{name}{REVISIONS.get(name, '')}{states}".encode()).hexdigest()[:12]
