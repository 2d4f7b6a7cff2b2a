"""Find what bears on one clause, anywhere in a source."""

import math
import re
import textwrap
import unicodedata
from collections import defaultdict

from cited_report.clauses import sentence_spans
from skillsurface.retrieval.index import terms as index_terms

MAX_SENTENCE_CHARACTERS = 600
EVIDENCE_CHARACTERS = 900
EVIDENCE_SENTENCES = 7

_CONTEXT_WEIGHT = 0.3
_REPEAT_WEIGHT = 0.3
_NEIGHBOUR_BONUS = 1.2


def terms(text: str) -> frozenset[str]:
    return frozenset(index_terms(text))


def sentences(text: str) -> list[str]:
    """All of `text`. A run-on is cut into pieces, never cut short."""
    found = []
    for line in text.split("\n"):
        for start, stop in sentence_spans(line):
            sentence = line[start:stop].strip()
            is_long = len(sentence) > MAX_SENTENCE_CHARACTERS
            found += textwrap.wrap(sentence, MAX_SENTENCE_CHARACTERS // 2) if is_long else [sentence]
    return found


class Passages:
    """One source, indexed by sentence."""

    def __init__(self, text: str) -> None:
        self._sentences = sentences(text)
        self._terms = [terms(sentence) for sentence in self._sentences]
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for index, held in enumerate(self._terms):
            for term in held:
                self._holders[term].append(index)

    def best_for(self, clause: str, context: str = "") -> str:
        """The sentences that together cover most of the clause, in the source's order.

        A term counts for less once it is covered, since support is often spread over a page. The first
        line always comes too: it tends to name what the rest calls "it".
        """
        if sum(map(len, self._sentences)) <= EVIDENCE_CHARACTERS:
            return "\n".join(self._sentences)
        weights = {term: _CONTEXT_WEIGHT * self._rarity(term) for term in terms(context)}
        weights |= {term: self._rarity(term) for term in terms(clause)}
        chosen = [0]
        room = EVIDENCE_CHARACTERS - len(self._sentences[0])
        while len(chosen) < EVIDENCE_SENTENCES and (best := self._next(weights, chosen, room)) is not None:
            chosen.append(best)
            room -= len(self._sentences[best])
            for term in self._terms[best] & weights.keys():
                weights[term] *= _REPEAT_WEIGHT
        if len(chosen) == 1:  # no word is shared, as when the source is in another language
            return "\n".join(self._sentences[:EVIDENCE_SENTENCES])[:EVIDENCE_CHARACTERS]
        return "\n".join(self._sentences[index] for index in sorted(chosen))

    def _rarity(self, term: str) -> float:
        return math.log1p(len(self._sentences) / len(self._holders[term])) if self._holders[term] else 0.0

    def _next(self, weights: dict[str, float], chosen: list[int], room: int) -> int | None:
        matched: defaultdict[int, float] = defaultdict(float)
        for term in sorted(weights):  # a fixed order keeps ties, and so labels, repeatable
            for index in self._holders[term]:
                matched[index] += weights[term]

        def worth(index: int) -> tuple[float, int]:
            bonus = _NEIGHBOUR_BONUS if index - 1 in chosen or index + 1 in chosen else 1.0
            return bonus * matched[index] / (1 + len(self._terms[index]) / 60), index

        fitting = (index for index in matched if index not in chosen and len(self._sentences[index]) <= room)
        return max(fitting, key=worth, default=None)


def coverage(statement: str, passages: str) -> float:
    """The share of the statement's terms that the passages hold."""
    wanted = terms(statement)
    return len(wanted & terms(passages)) / max(1, len(wanted))


def lacks_a_name(statement: str, passages: str) -> bool:
    return bool(terms(" ".join(re.findall(r"(?<=.)\b[A-Z][^\W\d]+", statement))) - terms(passages))


def lacks_a_number(statement: str, passages: str) -> bool:
    return bool(_numbers(statement) - _numbers(passages))


def _numbers(text: str) -> set[float]:
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", unicodedata.normalize("NFKC", text), flags=re.ASCII)
    return {float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)}
