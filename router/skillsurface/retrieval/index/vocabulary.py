"""Many texts -> their term keys, without making a Python object of every word."""

import os
from array import array
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from skillsurface.retrieval.index.analyser import spaced_lines, term_key, word_terms

_SLOT_BITS = 20
_LONGEST_HASHED = 16
"""Bytes. A word's first and last eight, with its length, tell it from any other."""
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)
_LINE_END = b"\n"


class Vocabulary(dict[bytes, int]):
    """Numbers raw words, and analyses each just once. Word i has `_term_keys[_ends[i]:_ends[i + 1]]`."""

    def __init__(self) -> None:
        self[_LINE_END] = 0
        self._term_keys = array("I", [0])
        self._ends = array("q", [0, 1])
        # In front of the dictionary, a table of the words last seen, which NumPy can search all at once.
        self._hashes = np.zeros(2**_SLOT_BITS, np.uint64)
        self._numbers = np.zeros(2**_SLOT_BITS, np.int32)
        self._factors = (
            np.frombuffer(os.urandom(24), np.uint64) | 1
        )  # random, so no text can plan a collision

    def __missing__(self, raw: bytes) -> int:
        self._term_keys.extend(map(term_key, word_terms(raw)))
        self._ends.append(len(self._term_keys))
        self[raw] = number = len(self)
        return number

    def read(self, texts: Iterable[str]) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
        """The term keys of all the texts, in order and with 0 for a line's end, and how many each has."""
        encoded = [text.encode("utf-8", "replace") for text in texts]
        data = spaced_lines(_LINE_END.join([*encoded, b" " * 8]))
        starts, ends = _spans(data)
        words, bounds = self._look_up(data, starts, ends), np.frombuffer(self._ends, np.int64)
        firsts = bounds.take(words)
        sizes = bounds.take(words + 1) - firsts
        offsets = np.append(0, np.cumsum(sizes))
        slots = np.repeat(firsts - offsets[:-1], sizes) + np.arange(offsets[-1])
        text_starts = starts.searchsorted(np.cumsum([0, *(len(text) + 1 for text in encoded)]))
        return np.frombuffer(self._term_keys, np.uint32).take(slots), np.diff(offsets[text_starts])

    def _look_up(self, data: bytes, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> NDArray[np.int32]:
        eights = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
        lengths = ends - starts
        hashes = (eights[starts] & _FIRST_BYTES.take(lengths, mode="clip")) * self._factors[0]
        long = np.flatnonzero(lengths > 8)
        tails = (eights[ends[long] - 8] * self._factors[1]) ^ (hashes[long] >> 29)
        hashes[long] ^= (tails ^ tails >> 32) * self._factors[2] + lengths[long].astype(np.uint64)
        slots = (hashes >> (64 - _SLOT_BITS)).view(np.int64)
        numbers = self._numbers.take(slots)
        missed = np.flatnonzero((self._hashes.take(slots) != hashes) | (lengths > _LONGEST_HASHED))
        spans = zip(starts[missed].tolist(), ends[missed].tolist(), strict=True)
        numbers[missed] = [self[data[start:end]] for start, end in spans]
        kept = missed[lengths[missed] <= _LONGEST_HASHED]
        kept = kept[np.unique(slots[kept], return_index=True)[1]]
        self._hashes[slots[kept]], self._numbers[slots[kept]] = hashes[kept], numbers[kept]
        return np.asarray(numbers, np.int32)


def _spans(data: bytes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each word or line end starts and ends. The data ends in a space."""
    characters = np.frombuffer(data, np.uint8)
    in_word, is_line_end = np.append(False, characters > 32), characters == 10
    starts = np.flatnonzero((in_word[1:] > in_word[:-1]) | is_line_end)
    return starts, np.flatnonzero((in_word[1:-1] > in_word[2:]) | is_line_end[:-1]) + 1
