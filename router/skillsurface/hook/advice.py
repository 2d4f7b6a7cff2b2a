"""What the hook adds to a prompt: the skills that it names, and picks that are new to the conversation."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillsurface.exposure.hook import Card, hook_context
from skillsurface.hook.conversations import Ledger
from skillsurface.hook.native import NativeSkills
from skillsurface.request import MAX_MENTIONS, Request
from skillsurface.router import Router


@dataclass(frozen=True)
class Advice:
    request: Request
    text: str = ""
    """Empty when there is nothing to add."""
    selected: tuple[str, ...] = ()
    """Every pick, even those that the conversation has had."""
    given: tuple[str, ...] = ()
    """The skills in `text`."""


def advise(
    router: Router,
    prompt: str,
    ledger: Ledger,
    history: Sequence[str] = (),
    native: NativeSkills | None = None,
    *,
    bodies: bool = False,
    for_model: str | None = None,
) -> Advice:
    """It never asks a model, since the user is waiting. What it gives goes into `ledger`, unsaved."""
    request = router.read(prompt, for_model=for_model)
    if request.is_notification:
        return Advice(request)
    call = native.call if native else lambda _: None
    named = [skill for skill in request.named if not (native and native.loads(skill, prompt))]
    cards = [Card(skill, call(skill), named=True, body=bodies) for skill in named]
    selected = tuple(skill.id for skill in request.named)
    if not (request.invoked or (native and native.invoked(prompt))):  # the user has chosen, so no rivals
        understood, ranking = router.search(request, top=MAX_MENTIONS, history=history)
        confidence = {match.id: match.confidence for match in ranking.ranked}
        picks = [router.library.get(pick) for pick in ranking.selected if pick not in selected]
        for skill in ledger.unseen(picks):
            is_sure = confidence[skill.id] >= router.settings.inline_confidence
            cards.append(Card(skill, call(skill), confidence[skill.id], body=bodies and is_sure))
        request, selected = understood, ranking.selected
    text, given = hook_context(router.library, cards)
    ledger.add(given)
    return Advice(request, text, selected, tuple(skill.id for skill in given))
