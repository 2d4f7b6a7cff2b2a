"""Findings that need only one skill's folder."""

import os
from collections.abc import Iterator

from skillsurface.audit import spec
from skillsurface.audit.calls import CallChecker
from skillsurface.audit.finding import Finding, about, cause_and_fix
from skillsurface.audit.references import missing_files
from skillsurface.audit.remedy import override
from skillsurface.errors import InputError, did_you_mean
from skillsurface.hosts import HOSTS
from skillsurface.library import MAX_SKILL_BYTES, Diagnostic, Library, Skill
from skillsurface.library.set_aside import why_set_aside
from skillsurface.progress import Progress
from skillsurface.retrieval.index import is_stuffed
from skillsurface.settings import Settings
from skillsurface.textfiles import decode, read_bytes
from skillsurface.wording import counted

_SAID_BY_LOADER = {"long-description": "description-length", "missing-name": "name-missing"}
_FILES_NAMED = 5


def file_findings(
    library: Library, settings: Settings, progress: Progress, *, autoloads: bool
) -> Iterator[Finding]:
    host = HOSTS[settings.skills_of] if settings.skills_of else None
    calls = CallChecker(library, host.built_in if host else None)
    ids = {skill.path: skill.id for skill in (*library.shadowed, *library.skills)}
    for diagnostic in library.diagnostics:
        yield _from_loader(diagnostic, ids.get(diagnostic.path))
    said = {(found.path, _SAID_BY_LOADER.get(found.code)) for found in library.diagnostics}
    deliberate = {
        skill.id
        for reference, change in settings.overrides.items()
        if change.autoload is not None
        for skill in library.candidates(reference)
    }
    for done, skill in enumerate(library.skills, 1):
        progress(done, len(library.skills))
        if not skill.hidden:
            # An agent has loaded its own skills, whatever the spec says of them.
            of_file = _of_file(library, skill, calls, by_spec=host is None)
            yield from (found for found in of_file if not (found.topic and (found.path, found.topic) in said))
        if autoloads and skill.routable and not skill.pinned and skill.id not in deliberate:
            yield from _autoload(skill)


def _from_loader(diagnostic: Diagnostic, skill: str | None) -> Finding:
    level, code, path = diagnostic.level, diagnostic.code, diagnostic.path
    cause, fix = cause_and_fix(diagnostic)
    is_file = os.path.basename(path).lower() == "skill.md"
    skill = skill or (os.path.basename(os.path.dirname(path)) if is_file else None)
    return Finding(level, code, path, cause, fix, skill, line=diagnostic.line)


def _of_file(library: Library, skill: Skill, calls: CallChecker, *, by_spec: bool) -> Iterator[Finding]:
    try:
        data = read_bytes(skill.path, MAX_SKILL_BYTES)
        text = decode(data, library.encodings.get(skill.path)).text
    except InputError as error:
        yield about(skill, "error", "unloadable", f"It changed during the check: {error}.", "Check again.")
        return
    for rule, message, fix, line in spec.violations(skill.path, data) if by_spec else ():
        yield about(skill, "warning", "spec", message, fix, topic=rule, line=line, evidence={"rule": rule})
    if is_stuffed(skill.description):
        message = "Its description is stuffed with keywords, so routing ignores them, and its body too."
        yield about(skill, "warning", "stuffed", message, "Say in a sentence or two what it does, and when.")
    if why := why_set_aside(library, skill):
        message = f"It is {why}, so it is picked only when a task names it."
        yield about(skill, "info", "set-aside", message, "Remove it, or what marks it so.")
    yield from calls.findings(skill, text)
    if not skill.is_command and (missing := missing_files(skill.directory, text)):
        paths = list(missing)
        more = " and more" if len(paths) > _FILES_NAMED else ""
        message = (
            f"It refers to {counted(len(paths), 'missing file')}: {', '.join(paths[:_FILES_NAMED])}{more}."
        )
        present = skill.scripts + skill.templates + skill.references + skill.assets
        fix = f"Add the file, or correct the path.{did_you_mean(paths[0], present[:200])}"
        evidence = {"files": [{"path": path, "line": line} for path, line in missing.items()]}
        yield about(skill, "warning", "missing-file", message, fix, line=missing[paths[0]], evidence=evidence)


def _autoload(skill: Skill) -> Iterator[Finding]:
    if skill.autoload == (skill.kind == "tool"):
        return
    consequence = (
        "so its body is in every prompt though it serves one kind of request"
        if skill.autoload
        else "so the model must load it before any use"
    )
    templates = counted(len(skill.templates), "template")
    setting = f"autoload = {str(skill.autoload).lower()}"
    message = f"{skill.id} is a {skill.kind} ({templates}) with {setting}, {consequence}."
    fix = f"Remove `autoload` from its frontmatter. If it is meant, set `{setting}` under {override(skill)}."
    evidence = {"kind": skill.kind, "autoload": skill.autoload, "templates": len(skill.templates)}
    yield about(skill, "warning", "autoload", message, fix, evidence=evidence)
