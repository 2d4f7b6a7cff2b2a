"""Text -> terms: stems, the parts of camelCase words, and CJK characters alone and in pairs."""

import re
import threading
import unicodedata
import zlib
from functools import lru_cache
from itertools import pairwise

import Stemmer

STOP_WORDS = frozenset(
    """a an the and or but if then else of to in on at by for with from as into onto about is are was were be
    been being am do does did done have has had having i me my mine we us our you your he him his she her it
    its they them their this that these those there here can could would should will shall may might must so
    than too very just also please any some such not no nor s t m re ve ll d don doesn didn isn""".split()  # noqa: SIM905
)
MAX_WORD = 48
"""Longer ones are hashes and encoded data."""

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Compiled on first use: classes this large take longer to compile than a route takes.
_PIECE = f"([{_CJK}]+)|([^\\W_{_CJK}]+)"
_WORD = f"[{_CJK}]|[^\\W_{_CJK}]+"
_CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# The stemmer leaves the plural on "pdfs" and "gpus".
_ACRONYM_PLURAL = re.compile(r"[b-df-hj-np-tv-xz]{2,}u?(?<!s)s")
_PUNCTUATION_TO_SPACE = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_KEEPING_LINES = _PUNCTUATION_TO_SPACE[:10] + b"\n" + _PUNCTUATION_TO_SPACE[11:]

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def raw_words(text: str) -> list[bytes]:
    """The quick first cut, all in C. Only distinct raw words need `word_terms`."""
    return text.encode("utf-8", "replace").translate(_PUNCTUATION_TO_SPACE).split()


def spaced_lines(data: bytes) -> bytes:
    """As long as it was, with spaces between raw words, and a line end after each line or sentence."""
    return data.replace(b". ", b" \n").translate(_KEEPING_LINES)


def word_terms(raw: bytes) -> list[str]:
    if raw.isascii():
        return _stems(raw.decode())
    found: list[str] = []
    for run, word in re.findall(_PIECE, unicodedata.normalize("NFKC", raw.decode())):
        found += [*run, *map("".join, pairwise(run))] if run else _stems(word)
    return found


_recent_word_terms = lru_cache(maxsize=20_000)(word_terms)


def terms(text: str) -> list[str]:
    return [term for raw in raw_words(text) for term in _recent_word_terms(raw)]


def pairs(sequence: list[str]) -> list[str]:
    """Neighbouring terms. CJK has its pairs of characters already."""
    return list(map(" ".join, pairwise(term for term in sequence if not is_cjk(term))))


def is_cjk(term: str) -> bool:
    return "\u3040" <= term[0] <= "\ud7af"


def word_share(term: str) -> float:
    """A CJK word gives several terms, which together should count about as one."""
    return 1.0 if not is_cjk(term) else 0.15 if len(term) == 1 else 0.4


def every_word(text: str) -> list[str]:
    """Stems and single CJK characters, stop words included."""
    with _stemmer_lock:
        return list(_stemmer.stemWords(re.findall(_WORD, text.lower())))


def term_key(term: str) -> int:
    """The index stores 32-bit hashes, and so needs no vocabulary."""
    return zlib.crc32(term.encode("utf-8", "replace"))


def _stems(word: str) -> list[str]:
    if len(word) > MAX_WORD:
        return []
    if not word.isascii() or (word.isalpha() and (word[1:].islower() or word.removesuffix("s").isupper())):
        return _stem(word.lower())
    # Scraps would make "mp4" count three times over, and match every 4.
    shortest = 2 if word.isalpha() else 3
    parts = [part for part in _CAMEL_PART.findall(word) if len(part) >= shortest and part != word]
    return [stem for part in (word, *parts) for stem in _stem(part.lower())]


def _stem(word: str) -> list[str]:
    """Empty for a stop word."""
    if word in STOP_WORDS:
        return []
    with _stemmer_lock:
        stem = _stemmer.stemWord(word)
    return [stem[:-1] if stem[-1] == "s" and _ACRONYM_PLURAL.fullmatch(stem) else stem]
