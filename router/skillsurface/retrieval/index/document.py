"""A skill, cut into the parts that retrieval treats differently."""

import re
from dataclasses import dataclass

from skillsurface.library import Skill

_MAX_DESCRIPTION = 4_000
_MAX_QUOTED = 2_000
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])")
_REFUSAL = re.compile(
    r"\b(?=[ndres])(?:not (?:for|when|intended|meant|to be used)|does not|refuse|excludes?"
    r"|skip (?:for|when|if)|(?:do not|don't|never|not) (?:use|trigger|invoke|activate|load|apply))\b",
    re.IGNORECASE,
)
_REFERRAL = re.compile(
    r"(?:→|->)\s*`?[a-z][a-z0-9]*-[a-z0-9-]+"
    r"|^For\b.*(?:→|->|\b(?:use|see|prefer)\s+(?:the )?[`/]?\w+-\w+)|\buse\b.{0,200}\binstead\b"
)
_REFERRED_NAME = re.compile(
    r"(?:→|->|\buse|\bsee|\bprefer|\bto|\()\s*(?:the )?[`/]*([a-z0-9]+(?:-[a-z0-9]+)+)"
)
_NAME_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|[-_]+")
_QUOTED = re.compile(r'"([^"\n]{8,120})"')


@dataclass(frozen=True)
class Document:
    name: str
    claims: tuple[str, ...]
    """The description's sentences that say what the skill is for."""
    disclaimers: tuple[str, ...]
    """Those that say what it is not for, or send the reader to another skill."""
    body: str
    triggers: tuple[str, ...] = ()
    """Example requests, one a line under `metadata.triggers`."""

    @property
    def spaced_name(self) -> str:
        return _NAME_JOINT.sub(" ", self.name)

    @property
    def summary(self) -> str:
        return " ".join(self.claims)

    @property
    def quotes(self) -> str:
        """The body's quoted phrases, outside code. Authors quote what users say."""
        prose = "".join(self.body.split("```")[::2])
        for mark in "“”「」":
            prose = prose.replace(mark, '"')
        phrases = (
            phrase for phrase in _QUOTED.findall(prose) if phrase.count(" ") > 1 or not phrase.isascii()
        )
        return " ".join(phrases)[:_MAX_QUOTED]


def read_document(skill: Skill, body: str) -> Document:
    claims, disclaimers = split_description(f"{skill.description} {skill.when_to_use}")
    return Document(skill.name, tuple(claims), tuple(disclaimers), body, _triggers(skill))


def split_description(description: str) -> tuple[list[str], list[str]]:
    """Its claims and its disclaimers."""
    claims, disclaimers = [], []
    for position, sentence in enumerate(_SENTENCE_END.split(description[:_MAX_DESCRIPTION])):
        refusal = _REFUSAL.search(sentence)
        cut = refusal.start() if refusal else 0 if position and _REFERRAL.search(sentence) else len(sentence)
        if claim := sentence[:cut].strip():
            claims.append(claim)
        if sentence[cut:]:
            disclaimers.append(sentence[cut:])
    return claims, disclaimers


def referrals(description: str) -> list[tuple[str, str]]:
    """Each "for X, use some-skill" as that skill's name and the text of X."""
    found: list[tuple[str, str]] = []
    for clause in split_description(description)[1]:
        pieces = _REFERRED_NAME.split(clause)
        found += zip(pieces[1::2], pieces[::2], strict=False)
    return found


def _triggers(skill: Skill) -> tuple[str, ...]:
    metadata = skill.extra.get("metadata")
    given = metadata.get("triggers", "") if isinstance(metadata, dict) else ""
    lines = given.splitlines() if isinstance(given, str) else given
    return tuple(line for line in lines if isinstance(line, str) and line.strip())
