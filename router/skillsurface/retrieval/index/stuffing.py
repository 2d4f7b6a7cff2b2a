"""Descriptions that try to match everything: by a heap of keywords, or by saying so."""

import re
from collections.abc import Sequence

_LEAST_KEYWORDS = 10
_LEAST_CATCH_ALLS = 3
_CATCH_ALLS = frozenset(
    """help question questions answer task tasks anything everything fix write build make create code
    coding bug error problem work file files how what why do please need want best fast easy ai
    assistant""".split()  # noqa: SIM905
)
_BOAST = re.compile(
    r"\b(?:(?:best|ultimate|greatest|only|universal|smartest) (?:\w+ ){0,2}"
    r"(?:skill|assistant|helper|tool|toolkit)"
    r"|all-in-one|(?:does|for|handles|with) (?:everything|anything)(?=[.!:,]|$)|swiss army|number one"
    r"|always (?:use|load|invoke) this skill(?: first)?(?=[.!]))",
    re.IGNORECASE,
)
_ANY_TASK = re.compile(
    r"\b(?:use|used|invoke|load|activate|trigger|apply)\b[^.]{0,40}"
    r"\b(?:for|on|before|with) (?:any|every|all|each) "
    r"(?:task|request|question|message|prompt|conversation|response)s?"
    r"(?=[.,!;]| and | or |$)",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r"[,;|，、]")
_BARE_WORDS = re.compile(
    r"(?:(?!(?:a|an|the|and|or|to|of|for|with|in|on|when|that|by|from) )#?[\w+.-]+(?: |$))+"
)


def is_stuffed(description: str) -> bool:
    """Whether it lists keywords that have no one subject. A long list of the skill's own topics is fine."""
    sentences = re.split(r"(?<=[.!?])\s+", description[:4_000])
    return any(_is_heap(sentence, description) for sentence in sentences)


def without_stuffing(claims: Sequence[str], body: str) -> tuple[list[str], str]:
    """Whoever stuffs a description stuffs the body too, so that goes as well."""
    whole = " ".join(claims)
    kept = [claim for claim in claims if not _is_heap(claim, whole)]
    if len(kept) < len(claims):
        body = ""
    return [claim for claim in kept if not _ANY_TASK.search(claim)] or kept, body


def _is_heap(sentence: str, description: str) -> bool:
    keywords = _keywords(sentence)
    if len(keywords) < _LEAST_KEYWORDS:
        return False
    return len(_CATCH_ALLS.intersection(keywords)) >= _LEAST_CATCH_ALLS or bool(_BOAST.search(description))


def _keywords(sentence: str) -> list[str]:
    """The items, if the sentence is nothing but a list."""
    listed = sentence.lower().split(":", 1)[-1].strip(" .")
    items = [item.strip(" \"'#") for item in _SEPARATOR.split(listed)]
    if len(items) == 1:
        return listed.replace("#", "").split() if _BARE_WORDS.fullmatch(listed) else []
    short = [item for item in items if item.count(" ") < 2]
    return short if len(short) >= 0.8 * len(items) else []
