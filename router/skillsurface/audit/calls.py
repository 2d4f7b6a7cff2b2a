"""Skills that tell the model to use another skill, which it cannot."""

import re
from collections.abc import Collection, Iterator
from functools import cache

from skillsurface.audit.finding import Finding, about
from skillsurface.library import Level, Library, Skill

_MAX_CHECKED = 50
_NAME = r"[a-z0-9][a-z0-9_-]{0,63}+(?::[a-z0-9][a-z0-9_-]{0,63}+){0,2}+"
_VERB = r"(?i:\b(?:use|invoke|call|run|load|activate|delegate to|hand off to))"
_MARKS = r"""[`*"']{1,3}"""
# Each of these says that the name is a skill's.
_CALLS = re.compile(
    "|".join(
        (
            rf"""(?<!")\bSkill\((?:skill ?[=:] ?)?["']?({_NAME})["']?[,)]""",
            rf"/skills:({_NAME})",
            rf"{_VERB} (?:the )?{_MARKS}[/$]?({_NAME}){_MARKS} (?:sub-)?skill\b",
            rf"{_VERB} the [/$]?(?=\w{{1,64}}[-:])({_NAME}) (?:sub-)?skill\b",
            rf"{_VERB} (?:the )?skill:? {_MARKS}[/$]?({_NAME}){_MARKS}",
            rf"SUB-SKILL:\** Use `?({_NAME})",
        )
    )
)
# This may as well be any other command, so it counts only if the library has such a skill.
_COMMAND = re.compile(rf"{_VERB} (?:the )?[`*]{{0,3}}[/$]({_NAME})(?![/.]\w)|{_VERB} the ({_NAME}) skill\b")
_COMMAND_SIGN = re.compile(r"[/$](?<=[ `*].)[a-z0-9]")
_NOT_AN_ORDER = re.compile(
    r"\b(?:not|never|don't|e\.g|example"
    r"|(?:tell|ask|suggest|remind|recommend)\b.{0,30}|user (?:can|must|should|to))\W",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"(?:^|[-_:])(?:my|your|some|other|example|foo|xxx?|name)(?:[-_:]|$)|^(?:s|skills?)$"
    r"|-(?:oriented|specific|based|related|level)$"
)


class CallChecker:
    def __init__(self, library: Library, built_in: Collection[str] | None) -> None:
        """`built_in` are the agent's other skills. With None there is no agent, and they might be any."""
        self._library, self._built_in = library, built_in
        self._hint = cache(library.did_you_mean)

    def findings(self, skill: Skill, text: str) -> Iterator[Finding]:
        built_in, plugin = self._built_in, skill.name.rpartition(":")[0]
        for name, (line, is_certain) in _calls(text).items():
            spellings = (f"{plugin}:{name}", name, name.rpartition(":")[2] if built_in is None else name)
            aliased = self._library.aliased(name) if is_certain and built_in is not None else []
            called = next(filter(None, map(self._library.candidates, spellings)), aliased)
            details = {"topic": name, "line": line, "evidence": {"calls": name}}
            if called and skill not in called and all(other.manual_only for other in called):
                message = f"It calls {called[0].id}, which is manual-only: the model cannot invoke it."
                fix = f"Let the model invoke {called[0].id}, or have this skill ask the user to."
                yield about(skill, "warning", "calls-manual-only", message, fix, **details)
            elif not called and is_certain and name not in (built_in or ()) and not _PLACEHOLDER.search(name):
                level: Level = "info" if built_in is None else "warning"
                message = f"It calls a skill {name}, and there is none."
                fix = f"Install it or switch it on, or correct the name.{self._hint(name)}"
                yield about(skill, level, "calls-missing", message, fix, **details)


def _may_call(line: str) -> bool:
    """False for most lines, which spares them the slow patterns."""
    if "kill" in line or "KILL" in line:
        return True
    return ("/" in line or "$" in line) and _COMMAND_SIGN.search(line) is not None


def _calls(text: str) -> dict[str, tuple[int, bool]]:
    """Each name, with its first line, and whether it is certain to mean a skill."""
    calls: dict[str, tuple[int, bool]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if len(calls) < _MAX_CHECKED and _may_call(line):
            for pattern in (_CALLS, _COMMAND):
                for call in pattern.finditer(line):
                    sentence = line[max(0, call.start() - 60) : call.start()].rpartition(". ")[2]
                    if not _NOT_AN_ORDER.search(sentence):
                        calls.setdefault(call[call.lastindex or 0], (number, pattern is _CALLS))
    return calls
