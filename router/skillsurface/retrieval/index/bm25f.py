"""The BM25F formulas and their numbers. A change here needs a new `lexical.FORMAT`.

Lengths are judged against fixed pivots, not the library's averages. So a weight depends on its own
document alone, and segments built at different times add up to exactly what a fresh index would be.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

K1 = 3.0


class Field(NamedTuple):
    weight: float
    pivot: float
    """The length, in terms, that counts as usual."""
    b: float

    def worth(self, lengths: NDArray[Any]) -> NDArray[np.float64]:
        """What one occurrence counts for, in fields of these lengths."""
        return np.asarray(self.weight / (1 - self.b + self.b * lengths / self.pivot), np.float64)


NAME, SUMMARY, BODY, QUOTES = Field(6, 3, 0.5), Field(4, 40, 0.5), Field(1, 1000, 0.75), Field(3, 60, 0.5)
TRIGGER_LINE = 1.5
"""What each line of `triggers` that holds a term counts for."""


def saturate(counts: NDArray[Any], ceiling: int = 1) -> NDArray[np.float32]:
    """A term's weight in a document, from its counts by `Field.worth`."""
    return np.asarray(ceiling * counts / (counts + K1), np.float32)


def idf(frequencies: NDArray[Any], documents: int) -> NDArray[np.float64]:
    """From 0 to 1, whatever the number of documents."""
    return np.asarray(np.log((documents + 1) / (frequencies + 0.5)) / math.log(2 * documents + 2))
