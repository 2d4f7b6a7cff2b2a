"""The skills that the user names: with `/skills:NAME`, as their host would have it, or in plain words."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from skillsurface.library import Library, Skill
from skillsurface.library.set_aside import why_set_aside
from skillsurface.request.mentions import COMMAND, MAX_MENTIONS

_CONTEXT = 60
_NAME = r"\w[\w-]{0,80}+(?::\w[\w-]{0,80}+)?"
_ENDS = r"(?![/\\=(\[:@]\S|\.\w| ?=)"
_HOST_COMMAND = re.compile(
    rf"(?<![^\s(\[,])(?!{COMMAND})(?:(?P<mark>[/$])|(?=[\w-]{{1,80}}+:\w))(?P<name>{_NAME}){_ENDS}"
)
_COMMAND_MARK = re.compile(rf"{COMMAND}|(?<![\w/.:~])[/$](?=\w[\w:-]*+(?![/.]\w))")
_CALLS = re.compile(
    r"(?:^|[.!?\n]|\b(?:run|use|using|with|via|invoke|try|do|then|and|please|now|apply"
    r"|just|ok|okay|first|finally|done|afterwards|let['’]s|(?:time|ready|need|want) to))[\s,]*$",
    re.IGNORECASE,
)
_BEFORE_A_PATH = re.compile(
    r"\b(?:get|post|put|delete|cd|ls|echo|print|in|into|at|under|from|of|variable"
    r"|(?<!time )(?<!ready )(?<!need )(?<!want )to) $",
    re.IGNORECASE,
)
_RECALLS = re.compile(
    r"\b(?:(?:used|ran|tried|finished|did|typed|called)\b[^.,;!?\n]*|(?:after|before|for) )$", re.I
)
_AFTER_A_PATH = re.compile(
    r" (?:page|route|endpoint|url|path|folder|directory|variable|returns|gives|is|was|has|does|doesn|isn)\b",
    re.I,
)
# Before a name: the user asks about the skill, works on it, or reports what someone else said.
_TALKS_ABOUT = re.compile(
    r"(?:\b(?:what|how|why|when)(?:['’]s| does| is| would| will| did| do I| should I)(?: \w+){0,3}"
    r"|(?:^|[.,!?] )(?:is|was|does|did|should I \w+)"
    r"|(?:^|[.,!?] )(?:is it|would it be|should (?:I|we)|do (?:I|we)|what (?:happens|would happen)"
    r"|why(?! not))(?: [\w'’]+){0,6}"
    r"|\b(?:(?<!I )(?:says?|said|wrote|suggests|suggested)|(?:tells|told) (?:me|us|people))"
    r"(?: (?!so |and )[\w'’]+){0,4}"
    r"|\b(?:document|rename|edit|remove|delete|fix|update|improve|rewrite) (?:the|our|my)"
    r"|\b(?:(?<!how )about|explain|describe|mentions?|typed)) $",
    re.IGNORECASE,
)
_CODE_OR_QUOTE = re.compile(
    r"""`[^`\n]{1,300}`|(?<![\w:])["“'‘][^"“”'‘’\n]{1,300}["”'’]"""
    r"""|(?<![\w:])["“«「](?=\S)[^"“”«»「」]{1,1000}["”»」](?!\w)"""
)
_ORDERS = re.compile(r"(?:^|[.!?\n])\s*(?:(?:please|now|then) )?(?:(?:run|use|invoke) )$", re.IGNORECASE)

_USE = r"use|using|run|running|invoke|invoking|load|loading|apply|call|trigger|activate"
_WORDS = r"[`\"'*/$]{0,2}(?P<name>[\w:-]{1,80}+(?: [\w-]{1,40}+){0,4}?)[`\"'*]{0,2}"
_THE = r"(?:(?:the|your|my|our|that) )?"
_NOT_A_MEANS = r"(?<!wrong )(?<!problem )(?<!issue )(?<!bug )(?<!help )(?<!happy )"
_IN_PLAIN_WORDS = (
    re.compile(
        rf"(?:\b(?:{_USE}|via|through|per|try|follow|following|let|ask|I['’]d like|{_NOT_A_MEANS}with) {_THE}"
        rf"|^{_THE}(?=[\w -]{{1,80}} skill(?:[:,]|$))){_WORDS}"
        rf"(?: and {_THE}(?P<second>{_NAME}))? skills?\b(?!['’])",
        re.IGNORECASE,
    ),
    re.compile(
        rf"(?:\b(?:{_USE}|with|via) {_THE}skill:?|^skill:) "
        rf"(?:called |named )?[`\"']?(?P<name>(?<=[`\"'])[\w -]{{1,80}}+(?=[`\"'])|{_NAME})[`\"']?",
        re.IGNORECASE,
    ),
)
_USE_OF_NAME = re.compile(
    rf"\b(?:use|invoke) (?:(?P<name>\w++-[\w-]++){_ENDS}(?= (?:for|to|on|here)\b|[.,:]|$)"
    r"|(?P<word>\w++)(?= (?:for|on|to do) (?:this|that)(?:[:,.]|$)))",
    re.IGNORECASE,
)
_WISH_FOR_A_SKILL = re.compile(
    r"(?:(?:^|(?<=[.,!?] ))(?:please )?(?:have|get|can|could) |\b(?:I (?:want|need)|(?:pull|bring) in"
    rf"|switch to|fire up|reach for) |^(?=[\w -]{{1,80}} skill please)){_THE}{_WORDS} skill\b(?!['’]| be\b)",
    re.IGNORECASE,
)
_USE_IN_CHINESE = re.compile(r"用 ?(?P<name>[A-Za-z][A-Za-z0-9:-]{0,80}+) ?(?:这个)?(?:技能|skill)")
_LOOSELY = {_USE_OF_NAME: ("use ", "invoke "), _WISH_FOR_A_SKILL: ("skill",), _USE_IN_CHINESE: ("用",)}
"""Each pattern, with the words that make it worth a search."""
_CALLED_A_SKILL = re.compile(rf"(?<![\w-])(?={_WORDS} skills?\b)", re.IGNORECASE)
_REFUSED = re.compile(
    rf"\b(?:{_USE}|not|no|skip|avoid|without|w/o|n?or|neither|instead of|than|from|of|but|except) "
    rf"`?(?P<name>{_NAME})`?{_ENDS}(?= (?:for|or|here|on|to|this|today|yet|until|without)\b|,|$)",
    re.IGNORECASE,
)
_UNWANTED = re.compile(r"^\s*`?(?P<name>\w++-[\w-]++)`? (?:is|isn|must|should)")

_spellings: WeakKeyDictionary[Library, dict[str, list[Skill]]] = WeakKeyDictionary()


class Naming(NamedTuple):
    skill: Skill
    start: int
    end: int
    by_host: bool = False
    """Whether it is `/name` or `$name` where the host itself would load the skill."""


def disarm(words: str) -> str:
    """A command that is quoted or talked about is no call, so it loses its `/` or `$`."""
    if "/" not in words and "$" not in words:
        return words

    def quoted(match: re.Match[str]) -> str:
        is_order = _ORDERS.search(_before(match)) or match[0] == words
        return match[0][1:-1] if is_order else _COMMAND_MARK.sub("", match[0])

    def talked_about(mark: re.Match[str]) -> str:
        return "" if _TALKS_ABOUT.search(_before(mark)) else mark[0]

    return _COMMAND_MARK.sub(talked_about, _CODE_OR_QUOTE.sub(quoted, words))


def find_namings(library: Library, words: str) -> list[Naming]:
    """In order. One that matches no skill is no mistake: it is a path, or just a word."""
    found = [*_host_commands(library, words), *_plain_namings(library, words)]
    return sorted(found, key=lambda naming: naming.start)


def ruled_out(library: Library, clause: str) -> Iterator[Skill]:
    """The skills that a negated clause names, with all their namesakes."""
    for pattern in (_CALLED_A_SKILL, _REFUSED, _UNWANTED, _HOST_COMMAND):
        for match in islice(pattern.finditer(clause), MAX_MENTIONS):
            yield from _called(library, match["name"])


def _host_commands(library: Library, words: str) -> Iterator[Naming]:
    if "/" not in words and "$" not in words and ":" not in words:
        return
    for match in islice(_HOST_COMMAND.finditer(words), MAX_MENTIONS):
        if _is_call(library, match) and (skill := _best(library, match["name"])):
            by_host = match["mark"] == "$" or (match["mark"] == "/" and not match.start())
            yield Naming(skill, *match.span(), by_host)


def _is_call(library: Library, match: re.Match[str]) -> bool:
    """As opposed to `GET /health`, `echo $PATH`, `npm run db:migrate` or "yesterday I ran /deploy"."""
    mark, name, before = match["mark"], match["name"], _before(match)
    if mark == "/" and not before:
        return True
    if _RECALLS.search(before):
        return False
    if not mark:
        return "-" in name or bool(library.candidates(name))
    if _BEFORE_A_PATH.search(before) or _AFTER_A_PATH.match(match.string, match.end()):
        return False
    if mark == "$":
        return (name.islower() and "_" not in name) or any(s.name == name for s in library.candidates(name))
    return "-" in name or ":" in name or bool(_CALLS.search(before))


def _plain_namings(library: Library, words: str) -> Iterator[Naming]:
    lower = words.lower()
    for pattern in _IN_PLAIN_WORDS if "skill" in lower else ():
        for match, skill in _matches(library, pattern, words):
            yield Naming(skill, *match.span())
    # These may be chance, which must not start a skill that is manual-only.
    for pattern, hints in _LOOSELY.items():
        for match, skill in _matches(library, pattern, words) if any(h in lower for h in hints) else ():
            if skill.routable:
                yield Naming(skill, *match.span())
    if " " not in words and len(alone := library.candidates(words)) == 1 and alone[0].routable:
        yield Naming(alone[0], 0, 0)


def _matches(library: Library, pattern: re.Pattern[str], words: str) -> Iterator[tuple[re.Match[str], Skill]]:
    for match in islice(pattern.finditer(words), MAX_MENTIONS):
        for name in () if _TALKS_ABOUT.search(_before(match)) else filter(None, match.groups()):
            if skill := _best(library, name):
                yield match, skill


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - _CONTEXT) : match.start()]


def _best(library: Library, name: str) -> Skill | None:
    visible = (skill for skill in _called(library, name) if not skill.hidden)
    return min(visible, key=lambda skill: bool(why_set_aside(library, skill)), default=None)


def _called(library: Library, name: str) -> list[Skill]:
    """By any spelling, and with or without a plugin's prefix."""
    if found := library.candidates(name):
        return list(found)
    if library not in _spellings:
        spellings: dict[str, list[Skill]] = {}
        for skill in library.skills:
            spellings.setdefault(_spelling(skill.name), []).append(skill)
        _spellings[library] = spellings
    found = _spellings[library].get(_spelling(name), [])
    return [skill for skill in found if ":" not in name or ":" not in skill.name]


def _spelling(name: str) -> str:
    return name.rpartition(":")[2].casefold().replace("-", "").replace("_", "").replace(" ", "")
