"""Triggers: example requests, indexed apart from the rest of a skill's text.

They have no length penalty, so that one more example never weakens the others.
"""

from collections.abc import Iterable, Sequence

from skillsurface.retrieval.index.analyser import pairs, term_key, terms


def marked(sequence: Iterable[str]) -> list[str]:
    return [f"~{term}" for term in sequence]


def keys_of(lines: Sequence[str]) -> list[int]:
    found: list[int] = []
    for line in lines:
        sequence = terms(line)
        found += map(term_key, marked(dict.fromkeys(sequence + pairs(sequence))))
    return found
