"""Search by meaning: each document's vector, embedded as they are needed and kept in segments."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from skillsurface.progress import Progress
from skillsurface.retrieval.index import quantisation
from skillsurface.retrieval.index.corpus import Corpus, MappedSegment, Numbers, RowMap, needs_compaction
from skillsurface.retrieval.index.document import Document, read_document
from skillsurface.retrieval.index.encoders import Encoder, Vector, in_parallel, unit
from skillsurface.retrieval.index.quantisation import Codes
from skillsurface.retrieval.index.segments import Segment, SegmentStore

FORMAT = 4
"""Raise this when any document would get other vectors, as it would from another revision of a model."""
OLDEST_COMPARABLE = 2
"""From this format on, vectors lie in today's space. A catalogue that holds them can still be served."""
_CHECKPOINT = 256
_SEGMENT_ROWS = 20_000
_MAX_SMALL_SEGMENTS = 12
_SHORT_SUMMARY, _MAX_SUMMARY = 200, 400
"""Characters. Later ones add time and no accuracy, since the word index has them."""
_NAME_WEIGHT = 0.5


class Vectors(Protocol):
    """The vectors of a corpus, by document number."""

    @property
    def missing(self) -> int:
        """How many documents are not embedded yet."""

    def nearest(self, query: Vector, count: int) -> Numbers:
        """The documents whose vectors are nearest, in any order."""

    def of(self, numbers: Numbers) -> Codes:
        """A row for each document. Raises StoreError if out of reach."""

    def complete(self, progress: Progress | None = None) -> None:
        """Embed all that are missing. An exception from `progress` stops it, and keeps what is done."""


def embed(document: Document, encoder: Encoder) -> Codes:
    """One pass, and a second over the name alone where a long description would drown it."""
    name, summary = document.spaced_name, document.summary
    vector = encoder.encode(f"{name}: {summary[:_MAX_SUMMARY]}")
    if len(summary) > _SHORT_SUMMARY:
        vector = unit(vector + _NAME_WEIGHT * encoder.encode(name))
    return quantisation.quantise(vector)


def save_vectors(segments: SegmentStore, digests: Sequence[str], vectors: Codes) -> Segment:
    return segments.add(digests, {"vectors": vectors})


class _Part:
    def __init__(self, mapped: MappedSegment) -> None:
        self.mapped = mapped
        self.vectors: Codes = mapped.segment.arrays["vectors"]
        self.outdated = len(mapped.numbers) - mapped.live

    @cached_property
    def search(self) -> quantisation.Search:
        return quantisation.searcher(self.vectors)


class DenseIndex:
    """Readers take no lock: `_parts` and `_row_map` are each replaced whole."""

    def __init__(self, corpus: Corpus, segments: SegmentStore, encoder: Encoder) -> None:
        self._corpus, self._segments, self._encoder = corpus, segments, encoder
        self._writing = threading.Lock()
        self._parts: list[_Part] = []
        self._adopt(segments.all(), [])

    @property
    def missing(self) -> int:
        return len(self._corpus) - int(np.count_nonzero(self._row_map.held))

    def nearest(self, query: Vector, count: int) -> Numbers:
        cosines, numbers = [np.zeros(0, np.float32)], [np.zeros(0, np.intp)]
        for part in self._parts:
            found, rows = part.search(query, count + part.outdated)
            live = part.mapped.numbers[rows] >= 0
            cosines.append(found[live])
            numbers.append(part.mapped.numbers[rows[live]])
        return np.concatenate(numbers)[quantisation.best(np.concatenate(cosines), count)]

    def of(self, numbers: Numbers) -> Codes:
        self._embed(numbers)
        width = next((part.vectors.shape[1] for part in self._parts), 0)
        return self._row_map.gather("vectors", numbers, width, np.uint8)

    def complete(self, progress: Progress | None = None) -> None:
        missing = np.flatnonzero(~self._row_map.held)
        for start in range(0, len(missing), _CHECKPOINT):
            if progress:
                progress(len(self._corpus) - self.missing, len(self._corpus))
            self._embed(missing[start : start + _CHECKPOINT])
        with self._writing:
            self._merge(1 if len(missing) > _CHECKPOINT else _MAX_SMALL_SEGMENTS)

    def _embed(self, numbers: Numbers) -> None:
        """Make and save those that are missing. A skill's body plays no part, so none is read."""
        missing = numbers[~self._row_map.held[numbers]].tolist()
        if not missing:
            return
        skills = [self._corpus.skills[number] for number in missing]
        vectors = in_parallel(lambda skill: embed(read_document(skill, ""), self._encoder), skills)
        with self._writing:
            self._adopt(
                [save_vectors(self._segments, [skill.digest for skill in skills], np.stack(vectors))],
                self._parts,
            )
            self._merge(_MAX_SMALL_SEGMENTS)

    def _adopt(self, segments: Sequence[Segment], kept: list[_Part]) -> None:
        size = len(self._corpus)
        held = RowMap(size, [part.mapped for part in kept]).held
        known = {part.mapped.segment.name for part in kept}
        added = self._corpus.locate([segment for segment in segments if segment.name not in known], held)
        self._parts = [*kept, *map(_Part, added)]
        self._row_map = RowMap(size, [part.mapped for part in self._parts])

    def _merge(self, tolerated: int) -> None:
        """Merge small segments, and drop outdated rows once they are many."""
        compacting = needs_compaction([part.mapped for part in self._parts])
        merging = [part for part in self._parts if compacting or len(part.vectors) < _SEGMENT_ROWS // 2]
        if not compacting and len(merging) <= tolerated:
            return
        rows = {
            digest: vector
            for part in merging
            for digest, vector, number in zip(
                part.mapped.segment.digests, part.vectors, part.mapped.numbers, strict=True
            )
            if number >= 0 or not compacting
        }
        digests = list(rows)
        chunks = [digests[start : start + _SEGMENT_ROWS] for start in range(0, len(digests), _SEGMENT_ROWS)]
        merged = [
            save_vectors(self._segments, chunk, np.stack([rows[digest] for digest in chunk]))
            for chunk in chunks
        ]
        self._adopt(merged, [part for part in self._parts if part not in merging])
        for part in merging:
            if all(part.mapped.segment.name != segment.name for segment in merged):
                self._segments.remove(part.mapped.segment)
