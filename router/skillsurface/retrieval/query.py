"""A request, read for searching."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from skillsurface.request import Request, read_message
from skillsurface.retrieval.index import Index, Scores, analyser
from skillsurface.retrieval.index.encoders import Encoder, QueryEmbedding, Vector
from skillsurface.retrieval.index.postings import short_codes

MAX_CHARACTERS = 6_000
_IN_FILE_NAME, _SMALL_NUMBER = 0.4, 0.3
_AS_MATERIAL, _AS_SUBJECT, _PER_WORD = 0.15, 0.4, 0.2
"""What a paste counts for, beside the user's own words."""
_EMBEDDED_PASTE = 1_000
_SEEKING_HELP = frozenset(
    analyser.terms(
        """why help fix debug solve look check review explain understand wrong going happen fail error
        problem issue broken crash idea thoughts think improve optimize optimise better smaller faster slow
        shrink speed assess"""
    )
)
_VAGUE = _SEEKING_HELP.union(
    analyser.terms(
        """what how where which when out see make get got keep tell mean need want try know handle take
        care deal sort code file output log following below above now thanks hi hey asked said sent wrote"""
    )
)
_FILE_NAME = re.compile(r"(?<![\w./\\-])[\w./\\-]+\.[A-Za-z][A-Za-z0-9]{0,4}\b", re.ASCII)
_NUMBERS = re.compile(r"[0-9a-f-]{8,}|\d+")


@dataclass(frozen=True)
class Query:
    text: str
    subject: str
    """`text`, without a paste that is only material."""
    terms: list[str]
    """Distinct, in order."""
    pairs: list[str]
    emphasis: Scores
    """How much each term counts, before its idf does."""
    size: float
    """About the number of distinct content words."""
    embedding: QueryEmbedding | None
    strengths: Scores
    """For each term: 1 if it is the user's own word, and less if it is only in a paste or a path."""

    @property
    def vector(self) -> Vector | None:
        return self.embedding.whole if self.embedding else None

    @cached_property
    def places(self) -> NDArray[np.int16]:
        """By a term's short code, its position in `terms`; -1 for any other."""
        places = np.full(2**16, -1, np.int16)
        places[short_codes(np.array(list(map(analyser.term_key, self.terms)), np.uint32))] = range(
            len(self.terms)
        )
        return places

    @cached_property
    def pair_numbers(self) -> NDArray[np.intp]:
        """Each pair as first position * len(terms) + second position, sorted."""
        place = {term: position for position, term in enumerate(self.terms)}
        halves = (pair.split(" ") for pair in self.pairs)
        return np.array(
            sorted(place[first] * len(place) + place[second] for first, second in halves), np.intp
        )


def read_query(request: Request | str, encoder: Encoder | None, index: Index | None = None) -> Query:
    """A text is read as a message. With an index, typos are repaired against its names and descriptions."""
    request = read_message(request) if isinstance(request, str) else request
    turns = [request.earlier, request] if request.earlier else [request]
    words = condense("\n".join(turn.text for turn in turns)).strip()
    pasted = condense("\n".join(turn.pasted for turn in turns)).strip()
    paths = condense(" ".join(turn.paths for turn in turns))
    if index:
        words = index.corpus.speller.repaired(words, partial(_is_known, index))

    own = analyser.terms(words)
    weight = _paste_weight(own)
    if weight > _AS_MATERIAL:
        pasted = f"{pasted}\n{paths}".strip()
    aside = analyser.terms(pasted)
    counts = Counter(own + aside) | Counter(dict.fromkeys(analyser.terms(paths), 1))
    strengths = np.array(list((dict.fromkeys(counts, weight) | dict.fromkeys(own, 1.0)).values()))
    shares = np.array([analyser.word_share(term) for term in counts]) * strengths
    text = f"{words}\n{pasted}".strip()
    return Query(
        text,
        text if weight > _AS_MATERIAL else words,
        list(counts),
        list(dict.fromkeys(analyser.pairs(own) + (analyser.pairs(aside) if weight > 0.5 else []))),
        shares * (1 + np.log(list(counts.values()))) * _discounts(words, own, counts),
        float(shares.sum()),
        _embed(encoder, words, pasted, weight) if encoder and text else None,
        strengths,
    )


def _is_known(index: Index, word: str) -> bool:
    if index.encoder and index.encoder.knows(word):
        return True
    return bool(index.words.lookup(analyser.terms(word)).frequencies.all())


def _paste_weight(own: Collection[str]) -> float:
    """Beside "why does this fail?" a paste is the subject. Beside "count the lines" it is only material."""
    said = sum(map(analyser.word_share, set(own) - _VAGUE))
    if said and _SEEKING_HELP.isdisjoint(own):
        return _AS_MATERIAL if said > 1 else _AS_SUBJECT
    return max(_AS_SUBJECT, 1 - _PER_WORD * said)


def _embed(encoder: Encoder, words: str, pasted: str, weight: float) -> QueryEmbedding:
    if not (words and pasted):
        return encoder.read(words or pasted)
    return encoder.read(words).beside(encoder.read(_ends(pasted, _EMBEDDED_PASTE)), weight)


def _discounts(words: str, own: Iterable[str], terms: Iterable[str]) -> list[float]:
    """Small numbers, and words found only in file names, tell less about a task than its prose does."""
    prose = _FILE_NAME.sub(" ", words)
    in_names = () if prose == words else set(own).difference(analyser.terms(prose))
    return [
        (_IN_FILE_NAME if term in in_names else 1)
        * (_SMALL_NUMBER if term.isdigit() and len(term) < 3 else 1)
        for term in terms
    ]


def condense(task: str) -> str:
    """Bound the work on a long paste. The request is at one end, and a log repeats itself."""
    if len(task) <= MAX_CHARACTERS:
        return task
    shapes: dict[str, str] = {}
    for line in _ends(task, 10 * MAX_CHARACTERS).splitlines():
        shapes.setdefault(_NUMBERS.sub("", line), line)
    return _ends("\n".join(shapes.values()), MAX_CHARACTERS)


def _ends(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]}\n{text[-length // 2 :]}"
