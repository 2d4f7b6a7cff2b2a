"""The skills that the user names: with `/skills:NAME`, as their host would have it, or in plain words."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from skillsurface.library import Library, Skill
from skillsurface.library.set_aside import why_set_aside
from skillsurface.request.mentions import COMMAND, MAX_MENTIONS

_NAME = r"\w[\w-]{0,80}+(?::\w[\w-]{0,80}+)?"
_ENDS = r"(?![/\\=(\[:@]\S|\.\w| ?=)"
_HOST_COMMAND = re.compile(rf"(?<![^\s(\[,])(?!{COMMAND})(?:([/$])|(?=[\w-]{{1,80}}+:\w))({_NAME}){_ENDS}")
_CALLS = re.compile(
    r"(?:^|[.!?\n]|\b(?:run|use|using|with|via|invoke|try|do|then|and|please|now|apply))[\s,]*$",
    re.IGNORECASE,
)
_BEFORE_A_PATH = re.compile(
    r"\b(?:get|post|put|delete|cd|ls|echo|print|in|into|at|to|under|from|of|variable) $", re.I
)
_RECALLS = re.compile(
    r"\b(?:(?:used|ran|tried|finished|did|typed|called)\b[^.,;!?\n]*|(?:about|after|before|for) )$", re.I
)
_AFTER_A_PATH = re.compile(
    r" (?:page|route|endpoint|url|path|folder|directory|variable|returns|gives|is|was|has|does|doesn|isn)\b",
    re.I,
)
_ASKS_ABOUT = re.compile(
    r"\b(?:what|how|why|when)(?:['’]s| does| is| would| will| did| do I| should I)(?: \w+)? $", re.I
)
_CODE_OR_QUOTE = re.compile(r"""`[^`\n]{1,300}`|(?<![\w:])["“'‘][^"“”'‘’\n]{1,300}["”'’]""")
_ORDERS = re.compile(r"(?:^|[.!?\n])\s*(?:(?:please|now|then) )?(?:(?:run|use|invoke) )$", re.IGNORECASE)

_USE = r"use|using|run|running|invoke|invoking|load|loading|apply|call|trigger|activate"
_WORDS = r"[`\"'*/$]{0,2}(?P<name>[\w:-]{1,80}+(?: [\w-]{1,40}+){0,4}?)[`\"'*]{0,2}"
_THE = r"(?:(?:the|your|my|our|that) )?"
_NOT_A_MEANS = r"(?<!wrong )(?<!problem )(?<!issue )(?<!bug )(?<!help )(?<!happy )"
_IN_PLAIN_WORDS = (
    re.compile(
        rf"(?:\b(?:{_USE}|via|through|per|try|follow|following|let|have|ask|{_NOT_A_MEANS}with) {_THE}"
        rf"|^{_THE}(?=[\w -]{{1,80}} skill(?:[:,]|$))){_WORDS} skill\b(?!['’]s)",
        re.IGNORECASE,
    ),
    re.compile(
        rf"\b(?:{_USE}|with|via) {_THE}skill:? (?:called |named )?[`\"']?(?P<name>{_NAME})[`\"']?", re.I
    ),
)
_USE_OF_NAME = re.compile(
    rf"\b(?:use|invoke) (?P<name>\w+-[\w-]+){_ENDS}(?= (?:for|to|on|here)\b|[.,:]|$)", re.I
)
_RULED_OUT = (
    re.compile(r"(?<![\w-])(?=(?P<name>[\w:-]{1,80}+(?: [\w-]{1,40}+){0,4}?)[`\"'*]{0,2} skills?\b)", re.I),
    re.compile(
        rf"\b(?:{_USE}|not|no|skip|without|or|of|than) {_THE}"
        rf"(?={_WORDS}(?: (?:for|or|here|on|to|this|today)\b|$))",
        re.I,
    ),
    re.compile(rf"(?<![\w/])[/$](?P<name>{_NAME}){_ENDS}"),
)

_spellings: WeakKeyDictionary[Library, dict[str, list[Skill]]] = WeakKeyDictionary()


class Naming(NamedTuple):
    skill: Skill
    start: int
    end: int
    by_host: bool = False
    """Whether it is `/name` or `$name` where the host itself would load the skill."""


def disarm(words: str) -> str:
    """A command that is quoted or asked about is no call, so it loses its `/` or `$`."""
    if "/" not in words and "$" not in words:
        return words

    def quoted(match: re.Match[str]) -> str:
        ordered = _ORDERS.search(words[max(0, match.start() - 30) : match.start()]) or match[0] == words
        return (
            match[0][1:-1]
            if ordered
            else re.sub(rf"{COMMAND}|(?<!\w)[/$](?=[\w:-]+(?![\w:./-]))", "", match[0])
        )

    def asked_about(match: re.Match[str]) -> str:
        return (
            "" if _ASKS_ABOUT.search(match.string[max(0, match.start() - 30) : match.start()]) else match[0]
        )

    return re.sub(
        rf"{COMMAND}|(?<= )[/$](?=\w[\w:-]*+(?![/.]\w))", asked_about, _CODE_OR_QUOTE.sub(quoted, words)
    )


def find_namings(library: Library, words: str) -> list[Naming]:
    """In order. One that matches no skill is no mistake: it is a path, or just a word."""
    found = [*_host_commands(library, words), *_plain_namings(library, words)]
    return sorted(found, key=lambda naming: naming.start)


def ruled_out(library: Library, clause: str) -> Iterator[Skill]:
    """The skills that a negated clause names, with all their namesakes."""
    for pattern in _RULED_OUT:
        for match in islice(pattern.finditer(clause), MAX_MENTIONS):
            if skills := _called(library, match["name"]):
                yield from skills


def _host_commands(library: Library, words: str) -> Iterator[Naming]:
    if not any(mark in words for mark in "/$:"):
        return
    for match in islice(_HOST_COMMAND.finditer(words), MAX_MENTIONS):
        mark, name, before = match[1], match[2], words[max(0, match.start() - 30) : match.start()]
        is_distinct = "-" in name or (mark and ":" in name) or (not mark and library.candidates(name))
        if mark and (_AFTER_A_PATH.match(words, match.end()) or _BEFORE_A_PATH.search(before)):
            continue
        if _RECALLS.search(words[max(0, match.start() - 80) : match.start()]):
            continue
        is_variable = mark == "$" and (name.isupper() or "_" in name) and not library.candidates(name)
        if (
            (is_distinct or (mark and _CALLS.search(before)))
            and not is_variable
            and (skill := _best(library, name))
        ):
            by_host = mark == "$" or (mark == "/" and not match.start())
            yield Naming(skill, *match.span(), by_host)


def _plain_namings(library: Library, words: str) -> Iterator[Naming]:
    best = partial(_best, library)
    for pattern in _IN_PLAIN_WORDS if "skill" in words.lower() else ():
        for match in islice(pattern.finditer(words), MAX_MENTIONS):
            asks = _ASKS_ABOUT.search(words[max(0, match.start() - 30) : match.start()])
            if not asks and (skill := best(match["name"])):
                yield Naming(skill, *match.span())
    # Without the word "skill" it may be chance, which must not start one that is manual-only.
    for match in islice(_USE_OF_NAME.finditer(words), MAX_MENTIONS):
        if (skill := best(match["name"])) and skill.routable:
            yield Naming(skill, *match.span())
    if " " not in words and len(alone := library.candidates(words)) == 1 and alone[0].routable:
        yield Naming(alone[0], 0, 0)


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
