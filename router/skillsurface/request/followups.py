"""Tell a follow-up such as "do that again" from a new subject."""

import re
from enum import Enum
from itertools import pairwise

from skillsurface.request.needs import VERBS

MAX_HISTORY = 6
_MAX_LENGTH = 240
_FRAGMENT_WORDS = 7
_BARE_WORDS = 8

_FILLERS = (
    r"(?:(?:ok|okay|great|good|nice|perfect|cool|thanks|yes|no|hmm|now|and|but|also|then|actually|please|just"
    r"|maybe|can[ ]you|could[ ]you|let's)\b[\s,.!]{0,3}){0,5}"
)
_REPEATS = re.compile(
    rf"""(?:^|[.,;!?][ ]){_FILLERS}(?:
            (?:do|try|run)[ ]
            (?:(?:it|that|this|them)[ ](?:again|for|with|on|to|in|once|one|too|but)
                |again(?![ ]to[ ])|the[ ]same)
          | (?:redo|repeat|retry|rerun)(?:[ ](?:it|that|this|them|for|with|on|but)|\W*$)
          | (?:the[ ])?same(?:[ ](?:thing|again|for|with|but|please|to|on|in|as|deal)|\W*$)
          | again(?!,) | likewise | ditto | once[ ]more | one[ ]more(?![ ](?:thing|question))
          | do[ ](?:another|the[ ]next|the[ ]other) | (?:another|(?:the[ ])?(?:next|other))[ ]one(?![ ]is)
        )\b
      | 再来|再做|再试|再試|同样|同樣|もう一度|同じ|다시
      | nochmal|noch[ ]einmal|otra[ ]vez|de[ ]nuevo|lo[ ]mismo""",
    re.IGNORECASE | re.VERBOSE,
)
_REFINES = re.compile(
    rf"{_FILLERS}(?:(?:make|keep) (?:it|that|them) )?(?:(?:a (?:bit|little)|slightly|much|even|way) )?"
    r"(?:(?:short|long|small|bigg|larg|simpl|fast|slow|tight|clear|bright|dark|loud|quiet|friendli|punchi)er"
    r"|(?:more|less|fewer) \w+|too (?!bad|late)\w+)\b",
    re.IGNORECASE,
)
_FRAGMENT = re.compile(
    rf"{_FILLERS}(?:in|into|for|with|without|to|as|on(?! to\b)|from|at|only|this time)\b(?!.*, .* .*\?)",
    re.IGNORECASE,
)
_MAY_CONTINUE = re.compile(
    rf"^{_FILLERS}(?:(?:what|how) about|(?:make|keep|change|shorten|expand|rewrite) (?:it|that|them)"
    r"|(?:also )?(?:mention|include)|also add)\b|^(?:and|now) (?:the |\S+(?: \S+)?$)|\bthe same way\b|重新"
    rf"|^{_FILLERS}(?:(?:it|that|this)(?:'s| is)? (?:still|did(?:n't| not) (?:help|work))"
    r"|still(?: \S+){1,2}$|(?:go on|carry on|continue) with|try again|do \S+ next\W*$)",
    re.IGNORECASE,
)
_ADDS = re.compile(r"\b(?:as well|too|again|instead)[ .!]*(?:please\W*)?$", re.IGNORECASE)
# A question or a statement has a subject of its own.
_ASKS = re.compile(r"\b(?:what|who|when|where|which|why|how)\b(?! about)", re.IGNORECASE)
_STATES = re.compile(r"\b(?:i|we|he|she|they|is|are|am|was|were|has|have|keeps)\b|\w's\b", re.IGNORECASE)
_BEFORE_A_NOUN = ("the", "a", "this", "that", "my", "our", "other", "next", "last", "for", "as")
_ACKNOWLEDGING = frozenset(
    """yes yeah yep no nope ok okay sure fine thanks thank you thx ty cheers great good nice cool perfect
    awesome lgtm looks sounds that this it s is was worked works go ahead on continue proceed please do
    done got very much a lot job all for now today me to right exactly""".split()  # noqa: SIM905
)


class Follows(Enum):
    NO = "no"
    MAYBE = "maybe"
    """It may as well open a subject of its own, like "how about a brine?" does."""
    YES = "yes"


def follows(words: str) -> Follows:
    if len(words) > _MAX_LENGTH or _acknowledges(words):
        return Follows.NO
    if _REPEATS.search(words):
        return Follows.YES
    if _ASKS.search(words):
        return Follows.NO
    each, states = re.findall(r"[\w.'-]+", words.lower()), _STATES.search(words)
    if len(each) <= _FRAGMENT_WORDS and not states and (_REFINES.match(words) or _FRAGMENT.match(words)):
        # "In utils.py, rename x" opens like a fragment, and then makes a request of its own.
        orders = (word in VERBS and before not in _BEFORE_A_NOUN for before, word in pairwise(each))
        return Follows.NO if _FRAGMENT.match(words) and any(orders) else Follows.YES
    return (
        Follows.MAYBE if _MAY_CONTINUE.search(words) or (_ADDS.search(words) and not states) else Follows.NO
    )


def is_request(words: str) -> bool:
    """Whether a later message can follow these words up."""
    is_bare = len(words.split(maxsplit=_BARE_WORDS)) <= _BARE_WORDS
    return not (_acknowledges(words) or (is_bare and follows(words) is Follows.YES))


def _acknowledges(words: str) -> bool:
    return len(words) <= _MAX_LENGTH and _ACKNOWLEDGING.issuperset(re.findall(r"\w+", words.lower()))
