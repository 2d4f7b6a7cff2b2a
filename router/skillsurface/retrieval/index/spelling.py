"""Repair a message's typos against the words of a library's names and descriptions."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from string import ascii_lowercase

from skillsurface.library import Skill
from skillsurface.retrieval.index.analyser import STOP_WORDS, raw_words

_MAX_DESCRIBED = 5_000
"""In a larger library only the names count, since reading every description would hold up a route."""
_MAX_LENGTH = 1_000
"""A longer message has enough other words."""
_LONG_WORD = 8
_SHORT_FORMS = {
    "pr": "pull request",
    "prs": "pull requests",
    "mr": "merge request",
    "db": "database",
    "k8s": "kubernetes",
    "deps": "dependencies",
    "a11y": "accessibility",
    "i18n": "internationalization",
    "perf": "performance",
    "repo": "repository",
    "msg": "message",
}
# Not in a file's name or an identifier.
_WORD = re.compile(rf"(?<![\w./-])(?:[A-Za-z][a-z]{{3,19}}|(?i:{'|'.join(_SHORT_FORMS)}))(?![\w/'-]|\.\w)")


class Speller:
    def __init__(self, skills: Sequence[Skill]) -> None:
        self._skills = skills
        self._nearest = lru_cache(maxsize=4096)(self._find_nearest)

    def repaired(self, text: str, is_known: Callable[[str], bool]) -> str:
        """`is_known` vouches for a word that only looks like a slip for one of the library's."""

        def repair(match: re.Match[str]) -> str:
            word = match[0].lower()
            if word in STOP_WORDS or word in self._counts:
                return match[0]
            if full := _SHORT_FORMS.get(word):
                is_used = all(
                    part.rstrip("s") in self._counts or part in self._counts for part in full.split()
                )
                return full if is_used else match[0]
            nearest = self._nearest(word)
            return nearest if nearest and not is_known(word) else match[0]

        return _WORD.sub(repair, text) if len(text) <= _MAX_LENGTH else text

    def _find_nearest(self, word: str) -> str | None:
        return max(
            filter(self._counts.__contains__, _slips(word)), key=self._counts.__getitem__, default=None
        )

    @cached_property
    def _counts(self) -> dict[str, int]:
        described = len(self._skills) <= _MAX_DESCRIBED
        text = " ".join(f"{s.name} {s.description}" if described else s.name for s in self._skills)
        return {raw.decode(): count for raw, count in Counter(raw_words(text.lower())).items()}


def _slips(word: str) -> Iterator[str]:
    """What may have been meant. A wrong or stray letter in a short word too often makes another word."""
    for at in range(1, len(word)):
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        yield head + tail[:1] + letter + tail[1:]
        if letter == head[-1] or (len(word) >= _LONG_WORD and tail):
            yield head + tail
        if len(word) > 4:
            yield from (head + missed + letter + tail for missed in ascii_lowercase)
        if len(word) >= _LONG_WORD and tail:
            yield from (head + meant + tail for meant in ascii_lowercase)
    if len(word) >= _LONG_WORD - 1:
        yield word[1] + word[0] + word[2:]
        yield from (word + missed for missed in ascii_lowercase)
