"""Why a loaded skill was or was not selected for one task."""

from dataclasses import replace

from skillsurface.audit.explain import wording
from skillsurface.audit.explain.exposure import exposure, seen
from skillsurface.audit.explain.routed import Routed
from skillsurface.audit.explain.values import Cause, Explanation, SkillScore, Stage
from skillsurface.audit.words import excerpt, under
from skillsurface.library import Skill
from skillsurface.request import COMMAND
from skillsurface.retrieval.ranking import GeneratedExample
from skillsurface.router import DEFAULT_TOP
from skillsurface.wording import counted

_MAX_RIVALS = 3
_NOTIFICATION = (
    "The task is a notification from the agent's host, with no words of the user's, so it needs no skill."
)


def summary(routed: Routed) -> str:
    """Why the task has picks at all, or has none."""
    request = routed.request
    ruled_out = ", ".join(skill.id for skill in request.forbidden)
    ending = f" The task rules out {ruled_out}." if ruled_out else ""
    if request.is_notification:
        return _NOTIFICATION
    if request.named:
        return f"The task names {', '.join(skill.id for skill in request.named)}.{ending}"
    if routed.picks:
        return (
            f"The router picks {counted(len(routed.picks), 'skill')}: the chance that some skill fits is "
            f"{routed.result.chance_of_any:.2f}, and list_confidence is "
            f"{routed.router.settings.list_confidence:g}.{ending}"
        )
    if routed.untaught and (otherwise := routed.untaught.ranking(DEFAULT_TOP).selected):
        why = f"because of {_examples(routed)}"
        return f"No skill is selected, {why}. Otherwise {otherwise[0]} would be.{ending}"
    return _nothing_fits(routed) + ending


def explain_skill(routed: Routed, skill: Skill) -> Explanation:
    request = routed.request
    if skill in request.named:
        return exposure(routed, skill, f"{skill.id} is named in the task")
    if skill.id in request.mask.withheld:
        message = f"{skill.id} is withheld, because it was measured to make {request.mask.model} worse."
        return Explanation(skill.id, skill.path, "withheld", message, "Improve it, and measure it again.")
    if skill.pinned:
        return exposure(routed, skill, f"{skill.id} is pinned")
    answer = _never_ranked(routed, skill) or _ranked(routed, skill)
    if skill.id not in routed.picks and routed.by_hook is None and (shown := routed.shown(skill.id)):
        return replace(answer, message=f"{answer.message} The model still sees {seen(shown)}.")
    return answer


def _never_ranked(routed: Routed, skill: Skill) -> Explanation | None:
    request, command = routed.request, f"{COMMAND}{skill.id}"

    def stopped(stage: Stage, message: str, fix: str | None, cause: Cause | None = None) -> Explanation:
        return Explanation(skill.id, skill.path, stage, message, fix, cause)

    if skill in request.forbidden:
        message = f"The task, or the request that it follows, rules {skill.id} out."
        message = message if request.earlier else f"The task rules {skill.id} out."
        return stopped("withheld", message, "Leave out the words that forbid it.", "forbidden")
    if skill.manual_only:
        is_typed = any(call in request.task for call in (command, f"/{skill.name}", f"${skill.name}"))
        quoted = " A command that is pasted, quoted or talked about is no call." if is_typed else ""
        fix = (
            "Remove `disable-model-invocation` from its frontmatter, and "
            "`allow_implicit_invocation: false` from its agents/openai.yaml."
        )
        return stopped("manual-only", f"{skill.id} is shown only when the task has {command}.{quoted}", fix)
    if reason := request.mask.why_set_aside(routed.router.library, skill):
        message = f"{skill.id} is {reason}, so it is picked only when the task names it."
        return stopped("manual-only", message, f"Add {command} to the task.", "set-aside")
    if request.is_notification:
        return stopped("below-threshold", _NOTIFICATION, None, "notification")
    return None


def _ranked(routed: Routed, skill: Skill) -> Explanation:
    own = routed.standing(skill)
    above = routed.order[: own.rank - 1 if own.rank else None][:_MAX_RIVALS]
    rivals = tuple(routed.standing(routed.router.library.get(rival)) for rival in above)
    answer = (
        _picked(routed, skill, own, rivals)
        if skill.id in routed.picks
        else _passed(routed, skill, own, rivals)
    )
    notes = (*answer.notes, *wording.disclaimed(routed, skill))
    return replace(answer, score=own, rivals=rivals, notes=notes)


def _picked(routed: Routed, skill: Skill, own: SkillScore, rivals: tuple[SkillScore, ...]) -> Explanation:
    place = routed.picks.index(skill.id) + 1
    which = "the router's first pick" if place == 1 else f"pick {place}"
    answer = exposure(routed, skill, f"{skill.id} is {which}, with confidence {own.confidence:.2f}")
    untaught = routed.untaught
    if untaught and skill.id not in untaught.ranking(DEFAULT_TOP).selected:
        evidence = f"It is selected because of {_examples(routed)}."
    else:
        evidence = wording.evidence(own)
    answer = replace(answer, message=f"{answer.message} {evidence}")
    if place == 1:
        return answer
    if routed.request.named or not rivals:
        return replace(answer, stage="outranked", cause="later-pick")
    lead = wording.outranking(rivals[0], own)
    fix = wording.advice(routed, skill, rivals[0].id)
    return replace(answer, stage="outranked", cause="later-pick", fix=fix, notes=(lead,))


def _passed(routed: Routed, skill: Skill, own: SkillScore, rivals: tuple[SkillScore, ...]) -> Explanation:
    decision, untaught = routed.result.evidence(skill).decision, routed.untaught
    stage: Stage = "below-threshold" if decision == "nothing fits" else "outranked"

    def stopped(message: str, fix: str, cause: Cause | None = None) -> Explanation:
        return Explanation(skill.id, skill.path, stage, message, fix, cause)

    if untaught and skill.id in untaught.ranking(DEFAULT_TOP).selected:
        message = (
            f"{skill.id} is not selected, because of {_examples(routed)}. "
            f"Its confidence goes from {untaught.evidence(skill).confidence:.2f} to {own.confidence:.2f}."
        )
        if isinstance(routed.result.example, GeneratedExample):
            return stopped(
                message, "Mark it right for this task. Your marks outweigh a model's examples.", "taught"
            )
        return stopped(message, "Take that mark back, or mark this skill right for this task.", "feedback")
    if decision == "nothing fits":
        return stopped(
            f"{_nothing_fits(routed)} {skill.id} has {own.confidence:.2f}.", wording.advice(routed, skill)
        )
    if decision in ("copy", "selected"):  # exact copies share a decision, and the first takes it
        message = f"{skill.id} is not selected, because it is a copy or near copy of {_twins(routed, skill)}."
        return stopped(message, "Remove one, or make their descriptions tell them apart.", "copy")
    config = routed.router.retriever.config.selection
    if decision == "too many":
        why = f"a task gets at most {config.max_picks} picks"
    else:
        best = float(routed.result.candidates.confidence.max())
        why = (
            f"its confidence is {own.confidence:.3f}, and a further pick needs {config.least_confidence:g}, "
            f"and {config.least_share:.0%} of the best pick's {best:.2f}"
        )
    message, example = f"{skill.id} is not selected, because {why}.", routed.result.example
    if not rivals:
        return stopped(message, wording.advice(routed, skill))
    if example and rivals[0].id in routed.router.library.ids_of(example.gold):
        lead = f"{rivals[0].id} outranks {skill.id} because of {_examples(routed)}."
        return stopped(f"{lead} {message}", wording.advice(routed, skill))
    lead = wording.outranking(rivals[0], own)
    return stopped(f"{lead} {message}", wording.advice(routed, skill, rivals[0].id))


def _nothing_fits(routed: Routed) -> str:
    if not routed.request.query:
        return "No skill is selected, because the task rules out every skill, or only says what not to do."
    if not routed.order:
        return "No skill is selected, because none is a candidate."
    chance = under(routed.result.chance_of_any, routed.router.settings.list_confidence, "list_confidence")
    return f"No skill is selected, because the chance that any fits, {chance}."


def _twins(routed: Routed, skill: Skill) -> str:
    """The picks that it may be a copy of."""
    above = [pick for pick in routed.order[: routed.order.index(skill.id)] if pick in routed.picks]
    namesakes = [pick for pick in above if routed.router.library.get(pick).name == skill.name]
    return " or ".join(namesakes or above)


def _examples(routed: Routed) -> str:
    """A caller who is allowed only some skills must not learn of the others, so no example is quoted."""
    example = routed.result.example
    source = (
        "examples that a model wrote"
        if isinstance(example, GeneratedExample)
        else "your feedback or examples"
    )
    if example is None or routed.request.mask.allowed is not None:
        return source
    label = ", ".join(sorted(routed.router.library.ids_of(example.gold))) if example.gold else "no skill"
    return f"{source}: the nearest, {excerpt(example.prompt)}, is marked as needing {label}"
