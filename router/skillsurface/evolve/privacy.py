"""What belongs to one user's request, and so has no place in a skill: logs, addresses, paths and ids."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from skillsurface.evolve.raw import RawTrace
from skillsurface.evolve.wiki import Rejected
from skillsurface.request.pastes import split_pastes

GAP = "…"

_COPIED_WORDS = 5
"""So many words of a log in a row are a copy of it."""
# A log that starts within a line. Whole lines and fences are `split_pastes`'s.
_LOG = re.compile(
    r"""Traceback\ \(most | \bFile\ "[^"\n]{1,300}",\ line | \b[\w.]{0,80}(?:Error|Exception|Warning):
      | \b(?:panic|fatal|error(?:\[\w+\]|\ \w+\d)?): | \b(?:DEBUG|INFO|WARN|WARNING|ERROR|FATAL|ERR!)[\]:\ ]
      | \bat\ [\w$.<>]{1,200}\ ?\([^\s()]{1,300}:\d | \b(?:\d{4}-\d\d-\d\d[T\ ])?\d\d:\d\d:\d\d[.,]\d
      | \b\d{4}-\d\d-\d\d[T\ ]\d\d:\d\d | \{\s?" """,
    re.VERBOSE,
)
_LOG_LINE = re.compile(f"(?:{_LOG.pattern}).*", re.VERBOSE)
_TOKEN = re.compile(r"\+?\(?\d[\d() .-]{7,20}\d(?![!-~]*\w)|(?:[\w!#-&*+\--;=?@\\^~](?<![\u2e80-\uffff]))+")
_ADDRESS = re.compile(
    r"""://|^www\.|@\w                                          # a URL, a mail address or a handle
      | ^[~.]{0,2}[/\\]\w.*[/\\.] | ^[A-Za-z]:[/\\] | /.*\.\w | /.*/.*[\d_-]  # a path
      | \w\.[\w-]+\.\w{2} | \w\.(?:com|org|net|io|dev|co|internal|local|corp|lan)\b | \d\.\d+\.\d+\.\d
      | \d{5} | \d{3}\D{1,2}\d{3} | ^\#\d | ^[A-Z]{2,10}-\d{2}  # a number that names something
      | ^(?=.*[A-Za-z])(?=(?:.*\d){3}).{7} | ^(?=.*\d).{16} | \w=\S""",
    re.VERBOSE,
)
_CODE_NAME = re.compile(r"\w_\w|\w\w\.[A-Za-z]\w|[a-z][A-Z][a-z]+[A-Z]|[a-z]{2}-.*-?\d$")
_WORD = re.compile(r"\w+")


def own_words(request: str, known: str = "") -> str:
    """A request without what was pasted into it, and with a gap for each identifier that is not `known`."""

    def masked(match: re.Match[str]) -> str:
        token = match[0].rstrip(".:;!?")
        return GAP + match[0][len(token) :] if _is_identifier(token) and token not in known else match[0]

    return _TOKEN.sub(masked, _split(request)[0])


def check_not_copied(added: str, known: str, traces: Iterable[RawTrace]) -> None:
    """Raises Rejected if new text repeats a trace's logs or identifiers. `known` is the skill as it is."""
    tokens = {token.casefold() for token in _tokens(added) if token.casefold() not in known.casefold()}
    runs = _runs(added) - _runs(known)
    sources = set[tuple[str, bool]]()
    for trace in traces:
        sources |= {(trace.prompt, True), (f"{trace.output}\n{trace.remark}\n{trace.steps}", False)}
    private = [_private(text, is_request) for text, is_request in sources]
    names = {name for names, _ in private for name in names}
    if any(name in token for name in names for token in tokens):
        raise Rejected("It copies an address, path or identifier from a trace. Describe its kind.")
    if any(not runs.isdisjoint(logged) for _, logged in private):
        raise Rejected("It copies a log or a paste from a trace. Describe its kind.")


@lru_cache(maxsize=2**15)
def _private(text: str, is_request: bool) -> tuple[set[str], set[tuple[str, ...]]]:
    """Its identifiers, and the runs of words in its logs. The names in an output are a skill's to teach."""
    names = filter(_is_identifier if is_request else _ADDRESS.search, _tokens(text))
    logs = _split(text)[1] if is_request else "\n".join(_LOG_LINE.findall(text))
    return {name.casefold() for name in names}, _runs(logs)


def _split(request: str) -> tuple[str, str]:
    """Nothing after the start of a log is trusted to be typed: a log's later lines can look like anything."""
    start = log.start() if (log := _LOG.search(request)) else len(request)
    words, pasted = split_pastes(request[:start])
    return words, f"{pasted}\n{request[start:]}"


def _tokens(text: str) -> Iterator[str]:
    return (token[:300].rstrip(".:;!?") for token in _TOKEN.findall(text))


def _is_identifier(token: str) -> bool:
    return bool(_ADDRESS.search(token[:300]) or _CODE_NAME.search(token[:300]))


def _runs(text: str) -> set[tuple[str, ...]]:
    words = _WORD.findall(text.casefold())
    return set(zip(*(words[start:] for start in range(_COPIED_WORDS)), strict=False))
