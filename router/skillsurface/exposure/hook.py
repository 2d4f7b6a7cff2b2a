"""The text that a prompt hook adds to an agent's turn, within what hosts accept."""

from collections.abc import Sequence

from skillsurface.errors import StoreError
from skillsurface.exposure.surfaces import Surfaces
from skillsurface.exposure.tokens import Estimate
from skillsurface.library import Library, Skill

# Claude Code moves context to a file past 10,000 characters; Codex past 2,500 tokens, at 4 bytes to one.
MAX_BYTES = 9_500
MAX_TOKENS = 2_200

_DESCRIPTION_LENGTHS = (1024, 400, 100)
_SUGGESTED = "These skills may fit this request. To use one, first read its file, unless its text is here."
_ASKED_FOR = "The request names these skills. Follow them, and first read any whose text is not here."


def hook_context(
    library: Library, picks: Sequence[Skill], *, named: bool, bodies: bool
) -> tuple[str, tuple[Skill, ...]]:
    """The text, and the picks that it holds. Descriptions are shortened before any pick is left out."""
    surfaces, heading = Surfaces(), _ASKED_FOR if named else _SUGGESTED
    for length in _DESCRIPTION_LENGTHS:
        cards = {skill: surfaces.card(skill, length) for skill in picks}
        if _fits(heading, cards):
            break
    while not _fits(heading, cards):
        cards.popitem()
    for skill in list(cards) if bodies else ():
        try:
            fuller = cards | {skill: surfaces.card(skill, 0, library.body(skill))}
        except StoreError:
            continue
        if _fits(heading, fuller):  # a body goes in whole or not at all
            cards = fuller
    return _joined(heading, cards), tuple(cards)


def _fits(heading: str, cards: dict[Skill, str]) -> bool:
    text = _joined(heading, cards)
    return len(text.encode("utf-8", "replace")) <= MAX_BYTES and Estimate().count(text) <= MAX_TOKENS


def _joined(heading: str, cards: dict[Skill, str]) -> str:
    return "\n\n".join([heading, *cards.values()]) if cards else ""
