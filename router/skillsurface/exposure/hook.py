"""The text that a prompt hook adds to an agent's turn, within what hosts accept."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skillsurface.errors import StoreError
from skillsurface.exposure.surfaces import Surfaces, as_word, defused
from skillsurface.exposure.tokens import Estimate
from skillsurface.library import Library, Skill

# Claude Code moves context to a file past 10,000 characters; Codex past 2,500 tokens, at 4 bytes to one.
MAX_BYTES = 9_500
MAX_TOKENS = 2_200
MAX_NAMES_BYTES = 22_000
"""As much as Codex allows its own list."""

_DESCRIPTION_LENGTHS = (400, 100)
_UNLIKELY_LENGTH = 150
"""For a pick that is more likely wrong than right. Most are, and each stays for the whole conversation."""
_SUGGESTED = "These skills may fit this request."
_ASKED_FOR = "The request names these skills. Follow them"
_HEADINGS = {  # by whether the request names them, and whether any must be read from its file
    (False, False): _SUGGESTED,
    (False, True): f"{_SUGGESTED} To use one, first read its file, unless its text is here.",
    (True, False): f"{_ASKED_FOR}.",
    (True, True): f"{_ASKED_FOR}, and first read any whose text is not here.",
}
_ABOUT_NAMES = (
    "Skills are instructions for particular tasks. If one of these fits a request, or the user names it, "
    "first read its file and then follow it. The file is FOLDER/NAME/SKILL.md, where NAME has no `plugin:` "
    "prefix; a path in brackets takes NAME's place."
)
# Our own tag for bodies, and those that hosts put around a hook's text.
_TAGS = "instructions|system-reminder|hook_context"
_BODY_OR_TITLE = re.compile(r"^<(instructions[-\w]*)>$.*?^</\1>$|^### ([^\n]+)", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Card:
    skill: Skill
    call: str | None = None
    """The agent's own tool call that loads it. Without one, the model reads its file."""
    confidence: float = 1.0
    named: bool = False
    body: bool = False
    """Whether its body goes in too, if it fits whole."""


def hook_context(library: Library, cards: Sequence[Card]) -> tuple[str, tuple[Skill, ...]]:
    """The text, and the skills that it holds. Descriptions are shortened before any card is left out."""
    for length in _DESCRIPTION_LENGTHS:
        texts = {card: _brief(card, length) for card in cards}
        if _fits(texts):
            break
    while not _fits(texts):
        texts.popitem()
    for card in [card for card in texts if card.body]:
        try:
            inline = Surfaces().inline(card.skill, library.body(card.skill))
        except StoreError:
            continue
        if _fits(fuller := texts | {card: f"{inline}\n{defused(_way_to_load(card), _TAGS)}"}):
            texts = fuller
    return _joined(texts), tuple(card.skill for card in texts)


def suggested_names(text: str) -> list[str]:
    """The ids of the ranked picks in a hook's text. Skills that the request named are not suggestions."""
    picks = text.partition(_SUGGESTED)[2]
    return [match[2] for match in _BODY_OR_TITLE.finditer(picks) if match[2]]


def names_context(skills: Sequence[Skill], roots: Sequence[str]) -> str:
    """Stands in for an agent's own list: every name, and enough to find each file."""
    by_length = sorted(roots, key=len, reverse=True)
    folders: dict[str, list[str]] = {root: [] for root in roots}
    for skill in (skill for skill in skills if skill.routable):
        holding = (root for root in by_length if skill.path.startswith(root + os.sep))
        root = next(holding, os.path.dirname(skill.directory))
        place = skill.directory[len(root) + 1 :] or "."
        where = "" if place == skill.name.rpartition(":")[2] else f"({_word(place)})"
        folders.setdefault(root, []).append(_word(skill.name) + where)
    folders = {root: names for root, names in folders.items() if names}
    most = max(map(len, folders.values()), default=0)
    while len((text := _names(folders, most)).encode("utf-8", "replace")) > MAX_NAMES_BYTES and most:
        most = most * 19 // 20
    return text if folders else ""


def _names(folders: Mapping[str, Sequence[str]], most: int) -> str:
    lines = [_ABOUT_NAMES]
    for root, names in folders.items():
        rest = f" and {len(names) - most:,} more: search the folder" if len(names) > most else ""
        lines.append(f"In {_word(root)}: {' '.join(names[:most])}{rest}")
    return defused("\n".join(lines), _TAGS)


def _brief(card: Card, length: int) -> str:
    description = card.skill.description
    length = length if card.confidence >= 0.5 else min(length, _UNLIKELY_LENGTH)
    clipped = description if len(description) <= length else f"{description[:length]}…"
    return defused(f"### {card.skill.id}\nDescription: {clipped}\n{_way_to_load(card)}", _TAGS)


def _way_to_load(card: Card) -> str:
    path = card.skill.path
    return f"Load: {card.call}" if card.call else f"File: {path if path.isprintable() else json.dumps(path)}"


def _fits(texts: Mapping[Card, str]) -> bool:
    text = _joined(texts)
    return len(text.encode("utf-8", "replace")) <= MAX_BYTES and Estimate().count(text) <= MAX_TOKENS


def _joined(texts: Mapping[Card, str]) -> str:
    blocks = []
    for named in (True, False):
        if cards := [card for card in texts if card.named == named]:
            heading = _HEADINGS[named, not all(card.call for card in cards)]
            blocks += [heading, *(texts[card] for card in cards)]
    return "\n\n".join(blocks)


def _word(text: str) -> str:
    return as_word(text, "()") if text.isprintable() else json.dumps(text)
