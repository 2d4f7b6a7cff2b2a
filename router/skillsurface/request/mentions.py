"""The skills that a task names with `/skills:NAME`."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from skillsurface.errors import InputError
from skillsurface.library.library import Library
from skillsurface.library.skill import Skill

COMMAND = "/skills:"
MAX_MENTIONS = 32
_MAX_REFERENCE = 600
_MENTION = re.compile(r"(?<![A-Za-z0-9/._-])" + COMMAND)
# Names hold spaces, `/`, `:` and CJK, so one may end anywhere but inside a Latin word or `v1.3`.
_POSSIBLE_END = re.compile(r"(?![A-Za-z0-9_@-]|\.[A-Za-z0-9])")


class Mentions(NamedTuple):
    skills: tuple[Skill, ...] = ()
    problems: tuple[str, ...] = ()
    rest: str = ""
    """The task without the mentions of those skills."""


def find_mentions(library: Library, task: str) -> Mentions:
    """A bad name that opens the task is a mistyped command, and an error. Later on it may be mere text."""
    if COMMAND not in task:
        return Mentions(rest=task)
    skills: dict[str, Skill] = {}
    problems: list[str] = []
    remaining = task
    for count, mention in enumerate(_MENTION.finditer(task)):
        if count == MAX_MENTIONS:
            problems.append(f"Only the first {MAX_MENTIONS} uses of {COMMAND} were read.")
            break
        rest = task[mention.end() : mention.end() + _MAX_REFERENCE].partition("\n")[0]
        try:
            reference = _longest_reference(library, rest)
            skill = library.get(reference)
            if skill.hidden:
                raise InputError(f"{skill.id} is hidden by an override. Remove `hide` to use it.")
            skills[skill.id] = skill
            typed = reference if rest.startswith(reference) else rest.split(" ")[0]
            remaining = remaining.replace(COMMAND + typed, " ", 1)
        except InputError as error:
            if not task[: mention.start()].strip():
                raise
            problems.append(str(error))
    return Mentions(tuple(skills.values()), tuple(dict.fromkeys(problems)), remaining)


def _longest_reference(library: Library, text: str) -> str:
    from html import unescape

    for spelling in dict.fromkeys((unquote(text), text, text.lstrip("\"'`"), unescape(text))):
        for end in reversed([match.start() for match in _POSSIBLE_END.finditer(spelling)]):
            if library.candidates(spelling[:end]):
                return spelling[:end]
    return text.split(" ")[0].rstrip(".,;:!?")
