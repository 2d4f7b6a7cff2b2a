"""Triggers: example requests, indexed apart from the rest of a skill's text.

They have no length penalty, so that one more example never weakens the others.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from skillsurface.library import Skill
from skillsurface.retrieval.index.analyser import pairs, term_key, terms
from skillsurface.retrieval.index.document import read_document

_COMMA = re.compile("[,;，、]")
_MAX_LISTED_TERMS = 3
"""A line whose parts are all this short is a list of triggers, and not one request."""


def marked(sequence: Iterable[str]) -> list[str]:
    return [f"~{term}" for term in sequence]


def keys_of(lines: Sequence[str]) -> list[int]:
    found: list[int] = []
    for line in lines:
        sequence = terms(line)
        found += map(term_key, marked(dict.fromkeys(sequence + pairs(sequence))))
    return found


def best_share(skill: Skill, said: frozenset[str]) -> float:
    """The most of any one trigger that a task has, since many triggers share stray words with every task.

    Those in a body count in full: they are short, and a route reads no body.
    """
    return max((len(said & trigger) / len(trigger) for trigger in _declared(skill)), default=1.0)


@lru_cache(maxsize=4096)
def _declared(skill: Skill) -> list[frozenset[str]]:
    found: list[list[str]] = []
    for line in read_document(skill, "").triggers:
        parts = [terms(part) for part in _COMMA.split(line)]
        found += parts if max(map(len, parts)) <= _MAX_LISTED_TERMS else [terms(line)]
    return [frozenset(trigger) for trigger in found if trigger]
