"""Each example's grams and vector, made once and kept in segments under the hash of its prompt.

They depend on neither the label nor the library, so an edit or a changed mark embeds nothing.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skillsurface.progress import Progress
from skillsurface.retrieval.index import IndexCache, Numbers, quantisation
from skillsurface.retrieval.index.encoders import in_parallel
from skillsurface.retrieval.index.segments import Segment
from skillsurface.retrieval.learning.similarity import Texts, grams
from skillsurface.retrieval.query import read_query

FORMAT = 1
"""Raise this when any prompt would get other grams or another vector."""
_CHECKPOINT = 256
_STEP = 16
"""How many are embedded between two reports of progress."""
_SMALL_ROWS = 4_000
_MAX_SMALL_SEGMENTS = 12


@dataclass(frozen=True)
class ExampleStore:
    cache: IndexCache

    def missing(self, prompts: Sequence[str]) -> list[str]:
        """Those that are still to be embedded, in the order given."""
        held = _rows(self._segments())
        return [prompt for prompt in dict.fromkeys(prompts) if self._digest(prompt) not in held]

    def add(self, prompts: Sequence[str], progress: Progress | None = None) -> list[Segment]:
        """An exception from `progress` stops it, and keeps what is done."""
        added = []
        for start in range(0, len(prompts), _CHECKPOINT):
            texts, chunk = [], prompts[start : start + _CHECKPOINT]
            for at in range(0, len(chunk), _STEP):
                if progress:
                    progress(start + at, len(prompts))
                texts += in_parallel(self._embed, chunk[at : at + _STEP])
            added.append(self._save(list(map(self._digest, chunk)), Texts.joined(texts)))
        if added:
            self._merge()
        return added

    def read(self, prompts: Sequence[str]) -> Texts:
        """A row for each of these distinct prompts. It embeds those that are missing."""
        digests, segments = list(map(self._digest, prompts)), self._segments()
        rows = _rows(segments)
        if missing := [prompt for prompt, digest in zip(prompts, digests, strict=True) if digest not in rows]:
            segments += self.add(missing)
            rows = _rows(segments)
        return _gather(segments, np.fromiter(map(rows.__getitem__, digests), np.intp))

    def _embed(self, prompt: str) -> Texts:
        query = read_query(prompt, self.cache.encoder)
        keys, counts = grams(query.text or prompt)
        vector = query.vector
        if vector is None and self.cache.encoder:
            vector = self.cache.encoder.encode(prompt)
        codes = np.zeros(0, np.uint8) if vector is None else quantisation.quantise(vector)
        return Texts(keys, counts, np.array([len(keys)], np.int32), codes[None])

    def _merge(self) -> None:
        """No row is dropped: routers that were taught other examples share the cache."""
        small = [segment for segment in self._segments() if len(segment.digests) < _SMALL_ROWS]
        if len(small) > _MAX_SMALL_SEGMENTS:
            rows = _rows(small)
            merged = self._save(list(rows), _gather(small, np.fromiter(rows.values(), np.intp)))
            for segment in small:
                if segment.name != merged.name:
                    self.cache.examples.remove(segment)

    def _segments(self) -> list[Segment]:
        return [segment for segment in self.cache.examples.all() if "sizes" in segment.arrays]

    def _save(self, digests: Sequence[str], texts: Texts) -> Segment:
        return self.cache.examples.add(digests, vars(texts))

    def _digest(self, prompt: str) -> str:
        return hashlib.sha256(f"{FORMAT} {prompt}".encode("utf-8", "surrogatepass")).hexdigest()[:20]


def _rows(segments: Sequence[Segment]) -> dict[str, int]:
    """Each digest's row, counted through all the segments."""
    digests = [digest for segment in segments for digest in segment.digests]
    return dict(zip(digests, range(len(digests)), strict=True))


def _gather(segments: Sequence[Segment], rows: Numbers) -> Texts:
    def texts(segment: Segment) -> Texts:
        return Texts(**{name: array for name, array in segment.arrays.items() if name != "digests"})

    return Texts.joined(list(map(texts, segments))).take(rows)
