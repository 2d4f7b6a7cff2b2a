"""Find the parts of a brief: a long message whose subject would drown the steps that it asks for."""

import re
from dataclasses import dataclass
from itertools import pairwise

from skillsurface.request.needs import VERBS

_MIN_LENGTH, _MAX_LENGTH = 400, 6_000
_MAX_STEPS = 6
_STEP_WORDS, _CLAUSE_WORDS = 8, 30
_STEP_VERBS = VERBS | {"browse", "capture", "collect", "compile", "develop", "produce", "research", "take"}
_ORDER = re.compile(
    r"""(?: ^(?:[-*•][ ])? | [.!?:,)][ ]{1,3}
          | \b(?:please|(?:need|want|like)(?:[ ]you)?[ ]to|and|then|first|finally|also)[ ]
        )(?=(\w+)[ ])""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|\n")
_CLAUSE_END = re.compile(r"[.!?;:](?:\s|$)|\n|, (?:and|then|plus) | and then |\(\d\) ")


@dataclass(frozen=True)
class Brief:
    steps: tuple[str, ...]
    """The first words of each order. They say what to do, and the rest is detail."""
    clauses: tuple[str, ...]
    """All of its clauses, since a need may also be put as a wish or listed as a noun."""


def read_brief(words: str) -> Brief | None:
    if len(words) < _MIN_LENGTH:
        return None
    words = words[:_MAX_LENGTH]
    starts = [order.end() for order in _ORDER.finditer(words) if order[1].lower() in _STEP_VERBS]
    orders = (_SENTENCE_END.split(words[start:end], 1)[0] for start, end in pairwise([*starts, len(words)]))
    steps = list(dict.fromkeys(" ".join(order.split()[:_STEP_WORDS]) for order in orders))
    clauses = (clause.split()[:_CLAUSE_WORDS] for clause in _CLAUSE_END.split(words))
    return Brief(tuple(steps[:_MAX_STEPS]), tuple(" ".join(clause) for clause in clauses if len(clause) > 2))
