"""Repair a message's typos against the words of a library's names and descriptions."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

from skillsurface.library import Skill
from skillsurface.retrieval.index.analyser import STOP_WORDS, raw_words

_MAX_DESCRIBED = 5_000
"""In a larger library only the names count, since reading every description would hold up a route."""
_MAX_LENGTH = 1_000
"""A longer message has enough other words."""
_SHORT_WORD, _LONG_WORD = 5, 8
_KEYBOARD = "qwertyuiop asdfghjkl zxcvbnm"
_SHORT_FORMS = {
    "pr": "pull request",
    "prs": "pull request",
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
                return full if all(part in self._counts for part in full.split()) else match[0]
            nearest = self._nearest(word)
            return nearest if nearest and not is_known(word) else match[0]

        return _WORD.sub(repair, text) if len(text) <= _MAX_LENGTH else text

    def _find_nearest(self, word: str) -> str | None:
        # One slip leaves the word's start or its end as it was.
        alike = (
            meant
            for length in range(len(word) - 1, len(word) + 2)
            for end in (word[:2], f"{word[0]}-{word[-1]}")
            for meant in self._alike.get((end, length), ())
        )
        return max(
            (meant for meant in alike if _is_slip(word, meant)), key=self._counts.__getitem__, default=None
        )

    @cached_property
    def _counts(self) -> dict[str, int]:
        described = len(self._skills) <= _MAX_DESCRIBED
        text = " ".join(f"{s.name} {s.description}" if described else s.name for s in self._skills)
        counts = {raw.decode(): count for raw, count in Counter(raw_words(text.lower())).items()}
        return {word.removesuffix("s"): count for word, count in counts.items()} | counts

    @cached_property
    def _alike(self) -> dict[tuple[str, int], list[str]]:
        alike: dict[tuple[str, int], list[str]] = {}
        for word in filter(str.isalpha, self._counts):
            for end in (word[:2], f"{word[0]}-{word[-1]}"):
                alike.setdefault((end, len(word)), []).append(word)
        return alike


def _is_slip(word: str, meant: str) -> bool:
    """A wrong or stray letter in a short word, or at a word's end, too often makes another word."""
    same = next(at for at, (a, b) in enumerate(zip(f"{word}.", f"{meant}!", strict=False)) if a != b)
    typed, right = word[same:], meant[same:]
    if len(typed) < len(right):
        return typed == right[1:] and len(word) >= (_SHORT_WORD if typed else _LONG_WORD - 1)
    if len(typed) > len(right):
        return typed[1:] == right and (
            typed[0] == word[same - 1] or (len(word) > _SHORT_WORD and right != "")
        )
    if typed[1::-1] + typed[2:] == right:
        return True
    is_next_key = typed[0] + right[0] in _KEYBOARD or right[0] + typed[0] in _KEYBOARD
    return typed[1:] == right[1:] != "" and len(word) >= (_SHORT_WORD + 1 if is_next_key else _LONG_WORD)
