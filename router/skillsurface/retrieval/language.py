"""Suggest the multilingual encoder for a message that the default one cannot read."""

import re

from skillsurface.retrieval.index import STOP_WORDS, Encoder
from skillsurface.retrieval.index.hub import MULTILINGUAL
from skillsurface.settings import DEFAULT_ENCODER

_NOTE = (
    "The default encoder reads only English, so this message was matched mostly by its words. "
    f'To match across languages, set `encoder = "{MULTILINGUAL}"`.'
)
_SAMPLE = 400
_LEAST_WORDS = 4
_LAST_LATIN = "\u024f"
_LOWER_CASE_WORD = re.compile(r"(?<!\S)[^\W\d_A-Z]+(?=[\s,?!]|\.?$)")


def language_notes(words: str, encoder: Encoder | None) -> tuple[str, ...]:
    """For a message that selected nothing."""
    if encoder and encoder.name == DEFAULT_ENCODER and _is_foreign(words[:_SAMPLE], encoder):
        return (_NOTE,)
    return ()


def _is_foreign(text: str, encoder: Encoder) -> bool:
    letters = [letter for letter in text if letter.isalpha()]
    if 3 * sum(letter > _LAST_LATIN for letter in letters) > len(letters):
        return True
    words = _LOWER_CASE_WORD.findall(text)
    # Other languages share the shortest stop words, such as "a", "no" and "me".
    if len(words) < _LEAST_WORDS or any(len(word) > 2 and word in STOP_WORDS for word in words):
        return False
    if len(words) < 2 * _LEAST_WORDS and text.isascii() and text[0].islower() and text[-1] not in ".?!":
        return False  # it may be a shell command
    long = [word for word in words if len(word) > 3]
    return 2 * sum(map(encoder.knows, long)) < len(long)
