"""What a skill says that it does, and the requests that one may expect from that."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from skillsurface.audit.words import body_of
from skillsurface.library import Library, Skill
from skillsurface.retrieval.index import read_document, split_description

_MAX_BODY = 60_000
_MAX_REQUEST = 200
_MAX_CLAUSES = 12
_CLAUSE_END = re.compile(r"[;:—()。；]|\.\s|,(?=(?:\s+\S+){2})")
_MARKUP = re.compile(r"\]\([^)]*\)|[*`\[|>]|^\s*(?:[-+#]+|\d+\.)\s")
_BULLET = re.compile(r"\s*(?:[-+*|]|\d+\.)\s")
_NOT = re.compile(r"not\b")
_SCOPE_LIMIT = re.compile(
    r"when not|not (?:to use|for|in scope)|(?:do not|don't|never) (?:use|trigger)|out of scope|non-goals"
)


class PseudoQuery(NamedTuple):
    text: str
    from_body: bool


@dataclass(frozen=True)
class Claims:
    """A skill's text without the parts that say what it is not for."""

    name: str
    summary: str
    body: str
    prose: tuple[str, ...]
    """The body's lines outside code."""

    def requests(self, count: int) -> list[PseudoQuery]:
        """The description's clauses, then lines from all over the body. They stand in for users' tasks."""
        clauses = [clause.strip(" .") for clause in _CLAUSE_END.split(self.summary)]
        clauses = _spread([text for text in clauses if _says_enough(text, 2)], min(_MAX_CLAUSES, count // 2))
        lines = _spread([line for line in self.prose if _says_enough(line, 5)], count - len(clauses))
        return [PseudoQuery(text[:_MAX_REQUEST], False) for text in clauses] + [
            PseudoQuery(_MARKUP.sub("", line[:_MAX_REQUEST]).strip(), True) for line in lines
        ]


def read_claims(library: Library, skill: Skill) -> Claims:
    lines = list(_claiming_lines(body_of(library, skill)[:_MAX_BODY]))
    body = "\n".join(line for line, _ in lines)
    prose = tuple(line for line, is_code in lines if not is_code)
    return Claims(skill.name, read_document(skill, "").summary, body, prose)


def _claiming_lines(body: str) -> Iterator[tuple[str, bool]]:
    """Leaves out "not for" sentences, the lists that they open, and sections such as "When not to use"."""
    in_code = in_limits = False
    unfinished = ""
    for line in filter(None, map(str.strip, body.split("\n"))):
        if line.startswith(("```", "~~~")):
            in_code = not in_code
        elif line[0] == "#" and not in_code:
            in_limits, unfinished = bool(_SCOPE_LIMIT.search(line.lower())), ""
            if not in_limits:
                yield line, False
        elif in_limits:
            continue
        elif in_code:
            yield line, True
        elif unfinished and _continues(unfinished, line):
            unfinished = unfinished if unfinished.endswith(":") else _unfinished(line)
        elif _may_disclaim(line.lower()):
            claim, disclaimer = _split_line(line)
            unfinished = _unfinished(disclaimer)
            yield claim, False
        else:
            unfinished = ""
            yield line, False


def _may_disclaim(lower: str) -> bool:
    """False for most lines, which spares them the slow split."""
    return (
        ("not" in lower and _NOT.search(lower) is not None)
        or "n't" in lower
        or "never" in lower
        or "instead" in lower
        or "for " in lower[:8]
    )


def _split_line(line: str) -> tuple[str, str]:
    # A description's first sentence is never read as a referral, so the line comes second.
    claims, disclaimers = split_description(f". {_MARKUP.sub('', line[:2000]).strip()}")
    return " ".join(claims[1:]), " ".join(disclaimers)


def _unfinished(disclaimer: str) -> str:
    return "" if disclaimer.endswith((".", "。", "!", "?")) else disclaimer


def _continues(disclaimer: str, line: str) -> bool:
    return bool(_BULLET.match(line)) if disclaimer.endswith(":") else line[0].islower()


def _says_enough(text: str, words: int) -> bool:
    return text.count(" ") + 1 >= words or (not text.isascii() and len(text) > 2 * words)


def _spread(texts: list[str], count: int) -> list[str]:
    return texts if len(texts) <= count else [texts[i * len(texts) // count] for i in range(count)]
