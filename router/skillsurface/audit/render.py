"""A report as text for people, and as GitHub's workflow commands."""

import os
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from skillsurface.audit.check import Report
from skillsurface.audit.finding import Finding
from skillsurface.audit.remedy import Remedy
from skillsurface.library import one_line
from skillsurface.wording import RETRIEVAL_NOTES, counted

_SHOWN_OF_A_CODE = 10
_TASKS_SHOWN = 3
_COSTS_SHOWN = 5
_PAIRS_SHOWN = 3
_ANNOTATION = {"error": "error", "warning": "warning", "info": "notice"}
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def text_lines(report: Report, width: int) -> Iterator[str]:
    seen: Counter[str] = Counter()
    totals = Counter(found.code for found in report.findings)
    for found in report.findings:
        seen[found.code] += 1
        if found.level == "error" or seen[found.code] <= _SHOWN_OF_A_CODE:
            where = _relative(found.path, Path.cwd()) + (f":{found.line}" if found.line else "")
            yield one_line(f"{found.level} [{found.code}] {where}")
            yield from _details(found, width, "  ")
            yield ""
        elif seen[found.code] == _SHOWN_OF_A_CODE + 1:
            yield f"And {totals[found.code] - _SHOWN_OF_A_CODE:,} more [{found.code}]; --json has them all."
            yield ""
    pairs = [pair for pair in report.rivals if len(pair.words) > 1 or pair.misroutes][:_PAIRS_SHOWN]
    if rivals := "; ".join(f"{pair.skill.id} and {pair.rival.id}" for pair in pairs):
        yield from _wrapped(f"Likeliest to be confused: {rivals}.", width, "")
    if costs := ", ".join(f"{cost.skill.id} {cost.tokens:,}" for cost in report.costliest[:_COSTS_SHOWN]):
        yield from _wrapped(f"Costliest when inline, in tokens ({report.counter}): {costs}.", width, "")
    yield summary(report)


def annotations(report: Report) -> Iterator[str]:
    root = Path(os.environ.get("GITHUB_WORKSPACE") or Path.cwd())
    for found in report.findings:
        where = {"file": _relative(found.path, root), "line": found.line or 1, "title": found.keys[-1]}
        properties = ",".join(f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in where.items())
        message = "\n".join(_details(found, 10_000, ""))
        command = f"::{_ANNOTATION[found.level]} {properties}::{message.translate(_IN_MESSAGE)}"
        yield _CONTROL.sub("\ufffd", command)  # a log obeys escape codes, and a folder's name may hold them
    yield summary(report)


def summary(report: Report) -> str:
    errors, warnings, notes = report.counts.values()
    parts = [counted(errors, "error"), counted(warnings, "warning"), counted(notes, "note")]
    parts += [f"{report.silenced:,} silenced"] * bool(report.silenced)
    tasks = f" {report.right:,} of {counted(len(report.results), 'task')} go to the right skill."
    return (
        f"Checked {counted(report.skills, 'skill')}{RETRIEVAL_NOTES[report.retrieval]}: {', '.join(parts)}."
        + (tasks if report.results else "")
        + ("" if report.passed else " The check fails.")
    )


def _details(found: Finding, width: int, indent: str) -> Iterator[str]:
    yield from _wrapped(found.message, width, indent)
    if passage := found.evidence.get("passage"):
        yield from _wrapped(f'- {found.rival} says: "{passage}"', width, indent, hanging="  ")
    tasks = found.evidence.get("tasks", [])
    shown = tasks if found.code == "regression" else tasks[:_TASKS_SHOWN]
    for task in shown:
        label = f"{task['id']}: " if task["id"] else f"It takes this sentence of {found.skill}: "
        yield from _wrapped(f'- {label}"{task["prompt"]}"', width, indent, hanging="  ")
    if len(shown) < len(tasks):
        yield f"{indent}- and {len(tasks) - len(shown):,} more"
    if not found.remedies:
        yield from _wrapped(f"Fix: {found.fix}", width, indent)
        return
    yield f"{indent}Remedies, best first, each with its lines for skillsurface.toml:"
    for place, remedy in enumerate(found.remedies, 1):
        yield from _wrapped(
            f"{place}. {_effect(remedy, found.evidence['pull'])}", width, indent, hanging="   "
        )
        yield from (f"{indent}     {line}" for line in remedy.settings.split("\n"))


def _effect(remedy: Remedy, pull: float) -> str:
    cost = "" if remedy.tokens is None else f", {remedy.tokens:+,} tokens a request"
    opening = f"{remedy.action}{cost}. Predicted: the rival pulls {remedy.pull:.0%} (was {pull:.0%})"
    if not (effect := remedy.effect):
        return f"{opening}. Not tried on requests."
    before, after = effect.before, effect.after
    joint = "," if effect.predicted else f". Measured on {effect.planner}: the rival"
    return (
        f"{opening}{joint} takes {after.taken} (was {before.taken}), and {after.right}/{after.answered} "
        f"requests go right (was {before.right}/{before.answered})."
    )


def _wrapped(text: str, width: int, indent: str, hanging: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(
        width, indent, indent + hanging, break_on_hyphens=False, break_long_words=False
    )
    return wrapper.wrap(one_line(text))


def _relative(path: str, root: Path) -> str:
    file, root = Path(path), root.resolve()
    return file.relative_to(root).as_posix() if file.is_relative_to(root) else path
