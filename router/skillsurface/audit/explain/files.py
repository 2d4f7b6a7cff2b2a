"""What stops a skill whatever the task: its file, a namesake or an override."""

from dataclasses import replace

from skillsurface.audit.explain.routed import Routed
from skillsurface.audit.explain.values import Explanation
from skillsurface.audit.finding import cause_and_fix
from skillsurface.library import Diagnostic, Library, Skill
from skillsurface.retrieval.index import read_document, terms
from skillsurface.settings import FILE_NAME


def not_loaded(reference: str, fault: Diagnostic) -> Explanation:
    cause, fix = cause_and_fix(fault)
    if fault.code == "switched-off":
        return Explanation(reference, fault.path, "switched-off", cause, fix)
    message = f"{fault.location} did not load, so no task can reach it. {cause}"
    return Explanation(reference, fault.path, "did-not-parse", message, fix)


def out_of_use(library: Library, skill: Skill) -> Explanation | None:
    if skill in library.shadowed:
        return _shadowed(library, skill)
    if skill.hidden:
        fix = f"Remove `hide` from its entry under [overrides] in {FILE_NAME}."
        return Explanation(skill.id, skill.path, "hidden", f"{skill.id} is hidden by an override.", fix)
    return None


def staleness(library: Library, skill: Skill) -> list[str]:
    """A server goes on with the last good version of a file that stops loading."""
    faults = (fault for fault in library.diagnostics if fault.level == "error" and fault.path == skill.path)
    return [f"{fault.location} no longer loads. {fault.message}" for fault in faults]


def minding_copies(routed: Routed, skill: Skill, answer: Explanation) -> Explanation:
    """A name means the skill in use, but its author may be thinking of the copy that it shadows."""
    library, wanted = routed.router.library, set(terms(routed.words))

    def overlap(candidate: Skill) -> int:
        return len(wanted & set(terms(read_document(candidate, "").summary)))

    copies = [copy for copy in library.shadowed if copy.name == skill.name]
    for copy in copies:
        if answer.stage in ("outranked", "below-threshold") and overlap(copy) > overlap(skill):
            return replace(_shadowed(library, copy), notes=(f"As for the one in use: {answer.message}",))
    return replace(answer, notes=(*answer.notes, *(_shadowed(library, copy).message for copy in copies)))


def _shadowed(library: Library, skill: Skill) -> Explanation:
    winner = library.candidates(skill.name)[0]
    message = f"{skill.path} is shadowed by {winner.path}, which has the same name in an earlier root."
    return Explanation(skill.id, skill.path, "shadowed", message, "Rename one, or put this root first.")
