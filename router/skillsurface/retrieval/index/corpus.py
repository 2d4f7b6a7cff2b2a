"""The distinct documents of a library, and where they lie in the index's segments."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillsurface.errors import StoreError
from skillsurface.library import Library, Skill
from skillsurface.library.set_aside import why_set_aside
from skillsurface.retrieval.index.document import Document, read_document
from skillsurface.retrieval.index.segments import Segment
from skillsurface.retrieval.index.spelling import Speller

Numbers = NDArray[np.intp]

_SPARE_ROWS = 2_000


@dataclass(frozen=True)
class MappedSegment:
    """A segment, with the document that each row holds; -1 for rows that are outdated or held twice."""

    segment: Segment
    numbers: Numbers

    @property
    def live(self) -> int:
        return int(np.count_nonzero(self.numbers >= 0))


class Corpus:
    """Numbers the routable skills. Exact copies share a number, and so are indexed once."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.skills: list[Skill] = []
        self.numbers: dict[str, int] = {}
        self._copies: dict[int, list[Skill]] = {}
        self._set_aside: dict[int, bool] = {}
        for skill in library.skills:
            if skill.routable:
                number = self.numbers.setdefault(skill.digest, len(self.skills))
                if number == len(self.skills):
                    self.skills.append(skill)
                elif why_set_aside(library, self.skills[number]) and not why_set_aside(library, skill):
                    self._copies.setdefault(number, []).append(self.skills[number])
                    self.skills[number] = skill
                else:
                    self._copies.setdefault(number, []).append(skill)

    def __len__(self) -> int:
        return len(self.skills)

    def skills_of(self, number: int) -> list[Skill]:
        return [self.skills[number], *self._copies.get(number, ())]

    def is_set_aside(self, number: int) -> bool:
        """Whether it is picked only by name. It is indexed all the same, as a catalogue serves any system."""
        if number not in self._set_aside:
            self._set_aside[number] = bool(why_set_aside(self.library, self.skills[number]))
        return self._set_aside[number]

    def in_use(self, numbers: set[int], among: Numbers | None) -> set[int]:
        """Without those set aside. A copy is not an older one unless the newer is `among` the allowed."""
        aside = set(filter(self.is_set_aside, numbers))
        if aside and among is not None:
            skills = tuple(skill for number in among.tolist() for skill in self.skills_of(number))
            allowed = Library(skills, self.library.source)
            aside = {number for number in aside if why_set_aside(allowed, self.skills[number])}
        return numbers - aside

    @cached_property
    def speller(self) -> Speller:
        return Speller(self.skills)

    def numbers_of(self, skills: Iterable[Skill]) -> list[int]:
        """Those that are not routable have none."""
        return [self.numbers[skill.digest] for skill in skills if skill.digest in self.numbers]

    def document(self, number: int) -> Document | None:
        """None if its text has changed or gone since loading. It must not be indexed under the old digest."""
        skill = self.skills[number]
        try:
            return read_document(skill, self.library.source.body(skill, exact=True))
        except StoreError:
            return None

    def locate(self, segments: Sequence[Segment], held: NDArray[np.bool_]) -> list[MappedSegment]:
        """Marks in `held` the documents that the segments hold."""
        mapped = []
        for segment in segments:
            numbers = np.fromiter(map(self.numbers.get, segment.digests, repeat(-1)), np.intp)
            numbers[np.append(held, True)[numbers]] = -1
            held[numbers[numbers >= 0]] = True
            mapped.append(MappedSegment(segment, numbers))
        return mapped


class RowMap:
    """For each document, which of some segments holds it, and in which row."""

    def __init__(self, size: int, mapped: Sequence[MappedSegment]) -> None:
        self._mapped = mapped
        self._segments = np.full(size + 1, -1, np.int32)  # outdated rows land in the last slot
        self._rows = np.zeros(size + 1, np.int32)
        for position, entry in enumerate(mapped):
            self._segments[entry.numbers] = position
            self._rows[entry.numbers] = np.arange(len(entry.numbers))
        self.held = self._segments[:-1] >= 0

    def of(self, numbers: Numbers) -> Iterator[tuple[int, int]]:
        return zip(self._segments[numbers].tolist(), self._rows[numbers].tolist(), strict=True)

    def gather(self, array: str, numbers: Numbers, width: int, dtype: type) -> NDArray[Any]:
        """These documents' rows of one array."""
        gathered: NDArray[Any] = np.zeros((len(numbers), width), dtype)
        segments, rows = self._segments[numbers], self._rows[numbers]
        for position in set(segments.tolist()):
            here = segments == position
            gathered[here] = self._mapped[position].segment.arrays[array][rows[here]]
        return gathered


def needs_compaction(mapped: Sequence[MappedSegment]) -> bool:
    """Outdated rows are kept for a while, since edits get undone and branches switched back."""
    live = sum(entry.live for entry in mapped)
    return sum(len(entry.numbers) for entry in mapped) - live > live // 2 + _SPARE_ROWS
