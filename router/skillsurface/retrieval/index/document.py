"""A skill, cut into the parts that retrieval treats differently."""

import re
from dataclasses import dataclass
from functools import lru_cache

from skillsurface.library import Skill
from skillsurface.retrieval.index.stuffing import without_stuffing

_MAX_DESCRIPTION = 4_000
_MAX_QUOTED = 2_000
_TRIGGER_KEYS = ("triggers", "trigger", "trigger_phrases", "trigger-phrases")
_TRIGGER_SECTION = re.compile(
    r"\n#{1,4} (?:Triggers|Trigger [Pp]hrases|Activation [Pp]hrases|触发词|触发条件):?[ \t\r]*\n"
    r"((?:(?!#|```).*\n?){1,40})"
)
_TRIGGER_PHRASE = re.compile(r"^(?:[-*]|\|) *[`\"“「]([^`\"”」\n]{4,120})[`\"”」]", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])")
_REFUSAL = re.compile(
    r"\b(?=[ndresaiouwc])(?:not (?:for|when|intended|meant|designed|suitable|suited|to be used|covered)"
    r"|isn['’]t (?:for|meant|intended)|refuse|excludes?|skip (?:this skill |this |it )?(?:for|when|if)"
    r"|(?:do not|don['’]t|never|not) (?:use|trigger|invoke|activate|load|apply)|(?:should|must) not be used"
    r"|avoid (?:using )?(?:this skill|this|it) (?:for|when|if|on|with)|unsuitable for|except for"
    r"|(?:out of|outside (?:its|the)) scope(?=:))\b"
    r"|\b(?:shouldn['’]t|mustn['’]t|cannot|can['’]t) be used (?:for|to|with)\b"
    r"|\b(?:not (?:appropriate|recommended|useful|built|made|responsible)|inappropriate|unsuited) for\b"
    r"|\b(?:not (?:a|the right)|(?:the )?wrong) (?:tool|skill|choice|fit) for\b"
    r"|(?<=\()not \w[^()]{0,120}\)\.?$"
    r"|^(?:never for|avoid (?:for|when)|no (?:support for|help with|good for)|not an? \w"
    r"|(?:unsupported|anti-?triggers?|negative triggers?|non-goals?|exclusions?):)"
    r"|^[^.;]{0,200}\b(?:is|are|falls?) (?:out of scope|not (?:supported|covered|handled|included)"
    r"|(?:outside|beyond) (?:its|the|this skill['’]s) (?:scope|remit))\b"
    r"|不适用|不適用|不用于|不用於|不要用于|不适合|不负责|不处理|不支持|请勿用于|^[^。]{0,100}(?:には使用しない|には使わない|は対象外)",
    re.IGNORECASE,
)
_INABILITY = re.compile(
    r"(?:^(?!never)|(?:^|(?<=[;,:—] ))(?:it|this|this skill) |\bbut (?:it )?)"
    r"(?:doesn['’]t|won['’]t|will not|can['’]t|cannot|never|is not|isn['’]t) |\bdoes not\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:when|whenever|if|why|whether|so|that)\b|[\"“]", re.IGNORECASE)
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
    """Example requests, one a line under `triggers`, or quoted under a heading of that name."""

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
    claims, body = without_stuffing(claims, body)
    return Document(
        skill.name,
        tuple(claims),
        tuple(disclaimers),
        body,
        _declared_triggers(skill) or _listed_triggers(body),
    )


def split_description(description: str) -> tuple[list[str], list[str]]:
    """Its claims and its disclaimers."""
    claims, disclaimers = [], []
    for position, sentence in enumerate(_SENTENCE_END.split(description[:_MAX_DESCRIPTION])):
        refusal = _refusal(sentence)
        cut = refusal.start() if refusal else 0 if position and _REFERRAL.search(sentence) else len(sentence)
        if claim := sentence[:cut].strip():
            claims.append(claim)
        if sentence[cut:]:
            disclaimers.append(sentence[cut:])
    return claims, disclaimers


@lru_cache(maxsize=1024)  # each stage of a route reads a new candidate's description
def _refusal(sentence: str) -> re.Match[str] | None:
    """ "It can't crop" is one. "Use it when it can't start" is a symptom, and so a claim."""
    inability = _INABILITY.search(sentence)
    if inability and _CONDITION.search(sentence, 0, inability.start()):
        inability = None
    return min(filter(None, (inability, _REFUSAL.search(sentence))), key=re.Match.start, default=None)


def referrals(description: str) -> list[tuple[str, str]]:
    """Each "for X, use some-skill" as that skill's name and the text of X."""
    found: list[tuple[str, str]] = []
    for clause in split_description(description)[1]:
        pieces = _REFERRED_NAME.split(clause)
        found += zip(pieces[1::2], pieces[::2], strict=False)
    return found


def _declared_triggers(skill: Skill) -> tuple[str, ...]:
    metadata = skill.extra.get("metadata")
    lines: list[object] = []
    for keys in (skill.extra, metadata) if isinstance(metadata, dict) else (skill.extra,):
        for value in filter(None, map(keys.get, _TRIGGER_KEYS)):
            given = value.get("keywords") or value.get("phrases") if isinstance(value, dict) else value
            lines += (
                given.splitlines() if isinstance(given, str) else given if isinstance(given, list) else ()
            )
    return tuple(line for line in lines if isinstance(line, str) and line.strip())


def _listed_triggers(body: str) -> tuple[str, ...]:
    section = _TRIGGER_SECTION.search(f"\n{body}")
    phrases = _TRIGGER_PHRASE.findall(section[1]) if section else ()
    return tuple(phrase for phrase in phrases if " " in phrase or not phrase.isascii())
