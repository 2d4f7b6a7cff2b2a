"""Search by words: keeps the segments of postings in step with a corpus, and scores terms against them."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from skillsurface.progress import Progress
from skillsurface.retrieval.index import postings
from skillsurface.retrieval.index.analyser import term_key
from skillsurface.retrieval.index.corpus import Corpus, MappedSegment, Numbers, RowMap, needs_compaction
from skillsurface.retrieval.index.document import Document, read_document
from skillsurface.retrieval.index.segments import Segment, SegmentStore

FORMAT = 6
"""Raise this when any document would get other postings."""
_MAX_SMALL_SEGMENTS = 8

Scores = NDArray[np.float64]


class LexicalIndex:
    def __init__(self, corpus: Corpus, segments: SegmentStore, progress: Progress | None = None) -> None:
        self._size = len(corpus)
        self._parts = [_Part(mapped) for mapped in refresh(corpus, segments, progress) if mapped.live]
        self._row_map = RowMap(len(corpus), [part.mapped for part in self._parts])
        self.has_triggers = any(
            part.mapped.segment.arrays["has_triggers"][part.numbers >= 0].any() for part in self._parts
        )

    def lookup(self, terms: Sequence[str]) -> "Lookup":
        return Lookup(self._parts, self._size, np.array([term_key(term) for term in terms], np.uint32))

    def names(self, numbers: Numbers) -> NDArray[np.uint16]:
        """A row of short codes for each document's name, padded with zeros."""
        return self._row_map.gather("names", numbers, postings.NAME_TERMS, np.uint16)

    def sequences(self, numbers: Numbers) -> tuple[list[NDArray[np.uint16]], Numbers]:
        """Each document's text as short codes, and how many of them come before its body."""
        found = [self._parts[part].sequence(row) for part, row in self._row_map.of(numbers)]
        return [sequence for sequence, _ in found], np.array([head for _, head in found], np.intp)


class _Part:
    def __init__(self, mapped: MappedSegment) -> None:
        arrays = mapped.segment.arrays
        self.keys, self.starts = arrays["keys"], arrays["starts"]
        self.rows, self.weights, self.presence = arrays["rows"], arrays["weights"], arrays["presence"]
        self.mapped, self.numbers = mapped, mapped.numbers
        self._ends = np.cumsum(arrays["extents"].sum(axis=1, dtype=np.intp))
        self.dead = mapped.numbers < 0 if mapped.live < len(mapped.numbers) else None

    def sequence(self, row: int) -> tuple[NDArray[np.uint16], int]:
        arrays = self.mapped.segment.arrays
        name, summary, body = arrays["extents"][row].tolist()
        return arrays["sequences"][self._ends[row] - name - summary - body : self._ends[row]], name + summary


class Lookup:
    """The postings of some terms. Arrays over terms follow the order in which they were given."""

    def __init__(self, parts: Sequence[_Part], size: int, keys: NDArray[np.uint32]) -> None:
        self._size = size
        self._terms = len(keys)
        self._found = []
        present = np.zeros(len(keys))
        for part in parts:
            first, after = part.keys.searchsorted(keys), part.keys.searchsorted(keys, "right")
            starts, ends = part.starts[first], part.starts[after]
            spans = [
                slice(*span) for span in zip(starts.tolist(), ends.tolist(), strict=True) if span[1] > span[0]
            ]
            if not spans:
                continue
            sizes = (ends - starts).astype(np.intp)
            rows = np.concatenate([part.rows[span] for span in spans], dtype=np.intp)
            weights = np.concatenate([part.weights[span] for span in spans])
            self._found.append((part, sizes, rows, weights))
            present += part.presence.take(first, mode="clip") * (after > first)
            if part.dead is not None:
                gone = np.flatnonzero(part.dead.take(rows))
                present -= np.bincount(_term_of(sizes, gone), postings.presence(weights[gone]), len(keys))
        self.frequencies = present / postings.FULL_WEIGHT
        """About how many documents hold each term."""

    def scores(self, term_weights: Scores) -> Scores:
        """For every document, the sum over terms of the term's weight times the document's, from 0 to 1."""
        total = np.zeros(self._size + 1)  # outdated rows land in the last slot
        for part, sizes, rows, weights in self._found:
            products = np.repeat(term_weights / postings.FULL_WEIGHT, sizes)
            products *= weights
            total[part.numbers] = np.bincount(rows, products, len(part.numbers))
        return total[:-1]

    def weights(self, numbers: Numbers) -> Scores:
        """A row for each of these documents, with its weight for each term."""
        matrix = np.zeros((len(numbers), self._terms))
        slots = np.full(self._size + 1, -1, np.int32)
        slots[numbers] = np.arange(len(numbers))
        for part, sizes, rows, weights in self._found:
            row_slots = slots[part.numbers]
            wanted = np.flatnonzero((row_slots >= 0).take(rows))
            matrix[row_slots[rows[wanted]], _term_of(sizes, wanted)] = weights[wanted]
        return matrix / postings.FULL_WEIGHT


def _term_of(sizes: Numbers, positions: Numbers) -> Numbers:
    return np.searchsorted(np.cumsum(sizes), positions, "right")


def refresh(corpus: Corpus, segments: SegmentStore, progress: Progress | None) -> list[MappedSegment]:
    """Index the documents that no segment holds. Many small or outdated segments make way for a new one."""
    held = np.zeros(len(corpus), bool)
    mapped = corpus.locate(segments.all(), held)
    small = [entry for entry in mapped if entry.live * 8 < min(len(corpus), postings.MAX_ROWS)]
    retired = small if len(small) > _MAX_SMALL_SEGMENTS else []
    if needs_compaction(mapped):
        retired = [entry for entry in mapped if entry.live * 4 < len(entry.numbers) * 3]
    for entry in retired:
        held[entry.numbers[entry.numbers >= 0]] = False
        segments.remove(entry.segment)
    mapped = [entry for entry in mapped if all(entry is not gone for gone in retired)]

    unindexed = _documents(corpus, np.flatnonzero(~held).tolist(), progress)
    while segment := _index_some(unindexed, segments):
        mapped += corpus.locate([segment], held)
    return mapped + _stopgaps(corpus, np.flatnonzero(~held))


def _documents(
    corpus: Corpus, numbers: list[int], progress: Progress | None
) -> Iterator[tuple[str, Document]]:
    for done, number in enumerate(numbers, 1):
        if document := corpus.document(number):
            yield corpus.skills[number].digest, document
        if progress:
            progress(done, len(numbers))


def _index_some(documents: Iterator[tuple[str, Document]], segments: SegmentStore) -> Segment | None:
    """The next segment. Documents stream through, since their bodies are too many to hold."""
    digests: list[str] = []

    def noted() -> Iterator[Document]:
        for digest, document in islice(documents, postings.MAX_ROWS):
            digests.append(digest)
            yield document

    arrays = postings.build(noted())
    return segments.add(digests, arrays) if digests else None


def _stopgaps(corpus: Corpus, unread: Numbers) -> list[MappedSegment]:
    """Skills whose bodies cannot be had just now are found by their descriptions. This is never saved."""
    chunks = [unread[start : start + postings.MAX_ROWS] for start in range(0, len(unread), postings.MAX_ROWS)]
    return [
        MappedSegment(
            Segment("", postings.build(read_document(corpus.skills[number], "") for number in chunk)), chunk
        )
        for chunk in chunks
    ]
