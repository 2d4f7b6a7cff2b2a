"""One thing that an author should know, and how findings are ordered and silenced."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from skillsurface.audit.remedy import Remedy
from skillsurface.library import Diagnostic, Level, Skill
from skillsurface.settings import FILE_NAME

LEVELS: tuple[Level, ...] = ("error", "warning", "info")
_LAST_SENTENCE = re.compile(r"(?<=\.) (?=[A-Z])(?!.*\. [A-Z])")
_NEED_TASKS = ("regression", "drift", "misroute")
OF_THIS_MACHINE = ("hook", "orphaned-feedback")
"""These never fail a check, which must answer alike on every machine."""
_WORST_FIRST = (
    *(
        "regression",
        "unloadable",
        "host-budget",
        "hook",
        "drift",
        "competition",
        "misroute",
        "shadowed",
        "duplicate",
    ),
    *(
        "missing-file",
        "calls-manual-only",
        "calls-missing",
        "stuffed",
        "autoload",
        "costly",
        "rival",
        "other",
        "spec",
    ),
)


@dataclass(frozen=True)
class Finding:
    level: Level
    code: str
    path: str
    message: str
    fix: str
    skill: str | None = None
    rival: str | None = None
    topic: str | None = None
    """The rule or host, where one code has several."""
    line: int | None = None
    evidence: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The facts behind the message, as JSON values."""
    remedies: tuple[Remedy, ...] = ()
    """Best first."""
    weight: float = 0.0
    """Orders findings of one code, heaviest first."""

    @property
    def keys(self) -> list[str]:
        """What silences it, from the widest to the narrowest."""
        parts = list(filter(None, (self.code, self.skill, self.rival, self.topic)))
        return [":".join(parts[:end]) for end in range(1, len(parts) + 1)]

    def to_json(self) -> dict[str, Any]:
        plain = ("level", "code", "path", "line", "skill", "rival", "message", "fix")
        return {key: getattr(self, key) for key in plain} | {
            "evidence": dict(self.evidence),
            "remedies": [remedy.to_json() for remedy in self.remedies],
            "silence": self.keys[-1],
        }


def about(skill: Skill, level: Level, code: str, message: str, fix: str, **details: Any) -> Finding:
    return Finding(level, code, skill.path, message, fix, skill.id, **details)


def cause_and_fix(diagnostic: Diagnostic) -> tuple[str, str]:
    """The loader's messages give the cause, and end with the fix."""
    cause, *fix = _LAST_SENTENCE.split(diagnostic.message, 1)
    if not fix and "; " in cause:
        cause, _, advice = cause.rpartition("; ")
        return f"{cause}.", advice[:1].upper() + advice[1:]
    return cause, "".join(fix) or "Correct the file."


def some_of(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    def order(found: Finding) -> tuple[int, int, float, str, int]:
        code = _WORST_FIRST.index(found.code if found.code in _WORST_FIRST else "other")
        return LEVELS.index(found.level), code, -found.weight, found.path, found.line or 0

    return sorted(findings, key=order)


def silencers(keys: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The patterns that match a finding. `*` stands for any text."""
    return [p for p in patterns if any(key == p or fnmatchcase(key, p) for key in keys)]


def silence(findings: Iterable[Finding], patterns: Sequence[str]) -> tuple[list[Finding], int]:
    """What is left, and how many were silenced. A pattern that matches nothing may be a typo."""
    left, used, silenced = [], set(), 0
    for found in findings:
        if matched := silencers(found.keys, patterns):
            used.update(matched)
            silenced += 1
        else:
            left.append(found)
    for pattern in patterns:
        if pattern not in used and pattern.partition(":")[0] not in (*_NEED_TASKS, *OF_THIS_MACHINE):
            message = f"`silence` has {pattern!r}, which matches no finding."
            left.append(Finding("info", "unused-silence", FILE_NAME, message, "Remove or correct it."))
    return left, silenced
