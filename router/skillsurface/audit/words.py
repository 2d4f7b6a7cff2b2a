"""From the index's stems back to words that people wrote, and how messages quote them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from skillsurface.errors import StoreError
from skillsurface.library import Library, Skill
from skillsurface.retrieval.index import is_cjk, read_document, terms

_WORD = re.compile(r"[^\W_]+")
_MAX_CHARACTERS = 200_000
_EXCERPT = 80


@dataclass(frozen=True)
class SharedWord:
    word: str
    weight: float
    fields: tuple[str, ...]
    """Where the skill has it: `name`, `description`, `body`."""

    def to_json(self) -> dict[str, object]:
        return {"word": self.word, "weight": round(self.weight, 4), "fields": list(self.fields)}


def body_of(library: Library, skill: Skill) -> str:
    """Empty if the file has gone since loading, which must not cost the whole answer."""
    try:
        return library.body(skill)
    except StoreError:
        return ""


def spell(stems: Iterable[str], text: str) -> dict[str, str]:
    """Each stem as `text` spells it, in order. Pairs of words and pieces of other words are left out."""
    spellings: dict[str, str] = {}
    for word in dict.fromkeys(_WORD.findall(text[:_MAX_CHARACTERS])):
        mixed = not word.isascii() and any(map(is_cjk, word))
        for stem in terms(word):
            spellings.setdefault(stem, stem if mixed else word.lower() if word.istitle() else word)
    found = [stem for stem in stems if stem in spellings]
    inside_pairs = {character for stem in found if is_cjk(stem) and len(stem) > 1 for character in stem}
    by_spelling: dict[str, str] = {}
    for stem in found:
        if stem not in inside_pairs:
            by_spelling.setdefault(spellings[stem], stem)
    return {stem: word for word, stem in by_spelling.items()}


def shared_words(weights: Mapping[str, float], text: str, skill: Skill, body: str) -> list[SharedWord]:
    """The weighted stems that `text` shares with a skill, heaviest first."""
    document = read_document(skill, body)
    texts = {"name": document.name, "description": document.summary, "body": body}
    fields = {field: set(terms(written)) for field, written in texts.items()}
    heaviest = sorted((stem for stem in weights if weights[stem] > 0), key=lambda stem: -weights[stem])
    words = (
        SharedWord(word, weights[stem], tuple(field for field in fields if stem in fields[field]))
        for stem, word in spell(heaviest, text).items()
    )
    return [word for word in words if word.fields]


def quoted(words: Iterable[str]) -> str:
    return ", ".join(f'"{word}"' for word in words)


def excerpt(text: str) -> str:
    line = " ".join(text[: 2 * _EXCERPT].split())
    return f'"{line[:_EXCERPT]}{"..." if len(line) > _EXCERPT else ""}"'


def under(value: float, threshold: float, name: str) -> str:
    """With as many digits as it takes to show that it is."""
    digits = next((digits for digits in range(2, 6) if round(value, digits) < round(threshold, digits)), 6)
    return f"{value:.{digits}f}, is under {threshold:.{digits}f} ({name})"
