"""Give a follow-up such as "do that again" the request that it refers to."""

import re
from collections.abc import Sequence

MAX_HISTORY = 6
_MAX_LENGTH = 240
_MAX_BARE_WORDS = 8

_REFERS_BACK = re.compile(
    r"\b(?:again|same|redo|repeat|retry|rerun|likewise|ditto|another one|once more|one more"
    r"|(?:do|try|run|make) (?:it|that|this|them)|next one|other one)\b"
    r"|再来|再做|再试|再試|同样|同樣|重新|もう一度|同じ|다시|nochmal|noch einmal|otra vez|de nuevo|encore",
    re.IGNORECASE,
)
_MAY_REFER_BACK = re.compile(r"\b(?:as well|too\W*$|(?:what|how) about|(?:now|and) for)\b", re.IGNORECASE)


def earlier_requests(task: str, history: Sequence[str]) -> list[str | None]:
    """What the task may follow up, the likeliest first; None for nothing. `history` is oldest first."""
    if not (history and _is_follow_up(task)):
        return [None]
    requests = list(filter(_is_request, reversed(history[-MAX_HISTORY:])))
    # "How about a brine?" may well open a subject of its own.
    return [*requests, None] if _REFERS_BACK.search(task) else [None, *requests]


def _is_follow_up(message: str) -> bool:
    return len(message) <= _MAX_LENGTH and bool(
        _REFERS_BACK.search(message) or _MAY_REFER_BACK.search(message)
    )


def _is_request(message: str) -> bool:
    return bool(message.strip()) and (len(message.split()) > _MAX_BARE_WORDS or not _is_follow_up(message))
