"""How much the model sees of a skill that is wanted, and why not more."""

from skillsurface.audit.explain.routed import Routed
from skillsurface.audit.explain.values import Explanation
from skillsurface.audit.words import under
from skillsurface.errors import StoreError
from skillsurface.exposure import RANKED_MODES, Shown
from skillsurface.library import Skill

_SEEN = {"inline": "all of it", "listed": "its name and description", "named": "its name"}
_LEFT_OUT = "but the hook leaves it out, as it does when the task invokes a skill or command itself"


def seen(shown: Shown | None) -> str:
    """As it would follow "the model sees"."""
    if shown is None:
        return "nothing of it"
    return "an outline" if shown.form == "outline" else _SEEN[shown.surface]


def exposure(routed: Routed, skill: Skill, opening: str) -> Explanation:
    """`opening` is a clause that says why the skill is wanted."""
    if routed.by_hook is not None and skill.id in routed.picks:
        does = "and the hook suggests it" if skill.id in routed.by_hook else _LEFT_OUT
        return Explanation(skill.id, skill.path, "selected", f"{opening}, {does}.")
    prompt, shown = routed.prompt, routed.shown(skill.id)
    if shown and shown.surface == "inline":
        return Explanation(skill.id, skill.path, "selected", f"{opening}, and the model sees it in full.")
    if skill in routed.request.named:
        return _no_room(routed, skill, opening)
    if prompt.mode not in RANKED_MODES:
        inline = sum(entry.surface == "inline" for entry in prompt.skills)
        beside = f", beside {inline} inlined in full" if inline else ""
        message = f"{opening}, but {prompt.mode} mode shows it as one line{beside}."
        fix = "Use the mode `auto`, which adds the body of a pick that is near certain."
        return Explanation(skill.id, skill.path, "listed", message, fix)
    least = routed.router.settings.inline_confidence
    confidence = next(match.confidence for match in routed.ranking.ranked if match.id == skill.id)
    if shown is None:
        return _no_room(routed, skill, opening, body=confidence >= least)
    if shown.form in ("outline", "pointer") or shown.surface == "named":
        return _no_room(routed, skill, opening, body=shown.form != "name")
    listed = f"{opening}. The model sees {seen(shown)}, and can load it. It is not inlined, because"
    if confidence >= least:  # the plan's own reason follows that of the pick
        message = f"{listed} {shown.reason.split('; ')[1]}."
        return Explanation(skill.id, skill.path, "listed", message, "Name it in the task.")
    message = f"{listed} its confidence, {under(confidence, least, 'inline_confidence')}."
    fix = "Name it in the task, mark it right for tasks like this, or lower `inline_confidence`."
    return Explanation(skill.id, skill.path, "listed", message, fix, "unsure")


def _no_room(routed: Routed, skill: Skill, opening: str, *, body: bool = True) -> Explanation:
    tokens, ending = routed.prompt.tokens, f"The model sees {seen(routed.shown(skill.id))}."
    what, fix = "even its description does", "Raise the budget."
    if body:
        try:
            needed = routed.router.counter.count(routed.router.show(skill.id))
        except StoreError as error:
            message = f"{opening}, but its body cannot be read just now. {ending}"
            return Explanation(skill.id, skill.path, "listed", message, str(error))
        what = f"its {needed:,} tokens ({tokens.counter}) do"
        fix = "Raise the budget, or move part of its body into references/."
    message = (
        f"{opening}, but {what} not fit: the budget is {routed.prompt.budget or 0:,}, the system prompt "
        f"takes {tokens.system:,}, and the turn {tokens.turn:,}. {ending}"
    )
    return Explanation(skill.id, skill.path, "out-of-budget", message, fix)
