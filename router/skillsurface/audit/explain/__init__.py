"""Why a skill did or did not fire on a task, across every stage from file to prompt."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from skillsurface.audit.absent import locate
from skillsurface.audit.explain import files, selection
from skillsurface.audit.explain.routed import Routed, route_once
from skillsurface.audit.explain.values import Cause, Explanation, Overview, SkillScore, Stage
from skillsurface.library import Diagnostic, Skill
from skillsurface.router import Router

__all__ = ["Cause", "Explanation", "Overview", "SkillScore", "Stage", "explain"]

_CLOSEST = 3


def explain(
    router: Router,
    task: str,
    skill: str | None = None,
    *,
    mode: str | None = None,
    budget: int | None = None,
    loaded: Collection[str] = (),
    history: Sequence[str] = (),
    for_model: str | None = None,
    by_hook: Collection[str] | None = None,
) -> Explanation | Overview:
    """The first stage that stops a skill; without one, why each pick fired, or why none did.

    `by_hook` is what an agent's hook gives for the task, if that is how picks reach the model.
    Raises NotFoundError if no skill or broken file is so called.
    """
    request, library = router.read(task, for_model=for_model), router.library
    found = None if skill is None else locate(library, skill)
    if isinstance(found, Diagnostic):
        return files.not_loaded(skill or "", found)
    if found and (stopped := files.out_of_use(library, found)):
        return stopped
    routed = route_once(router, request, found, mode=mode, budget=budget, loaded=loaded, history=history)
    routed = replace(routed, by_hook=by_hook)
    if found is None:
        return _overview(routed)
    answer = _explained(routed, found)
    return files.minding_copies(routed, found, replace(answer, notes=(*answer.notes, *routed.notes)))


def _explained(routed: Routed, skill: Skill) -> Explanation:
    answer = selection.explain_skill(routed, skill)
    notes = (*answer.notes, *files.staleness(routed.router.library, skill))
    return replace(answer, prompt=routed.prompt, thresholds=routed.thresholds, notes=notes)


def _overview(routed: Routed) -> Overview:
    near = routed.ranking.ranked[:_CLOSEST] if routed.request.query else ()
    skills = list(map(routed.router.library.get, routed.picks or [match.id for match in near]))
    answers = [_explained(routed, skill) for skill in skills] if routed.picks else []
    notes = [note for skill in skills for note in files.staleness(routed.router.library, skill)]
    closest = () if routed.picks else tuple(map(routed.standing, skills))
    return Overview(
        selection.summary(routed),
        tuple(answers),
        closest,
        routed.thresholds,
        routed.prompt,
        (*notes, *routed.notes),
    )
