"""What the prompt hook adds to a prompt, by either door: the picks that are new to the conversation."""

from dataclasses import dataclass
from typing import Any

from skillsurface.exposure.hook import hook_context
from skillsurface.hook.conversations import Note
from skillsurface.library import Skill
from skillsurface.request import MAX_MENTIONS, Request
from skillsurface.retrieval.ranking import Retrieval
from skillsurface.router import Router

EVENT = "UserPromptSubmit"


@dataclass(frozen=True)
class Advice:
    request: Request
    text: str
    """Empty when there is nothing to add."""
    given: tuple[Skill, ...]
    selected: tuple[str, ...]
    """Every pick, even those that the conversation has had."""
    retrieval: Retrieval
    note: Note

    def to_json(self) -> dict[str, Any]:
        """Codex rejects any other key."""
        output = {"hookEventName": EVENT, "additionalContext": self.text}
        return {"hookSpecificOutput": output} if self.text else {}

    def remember(self) -> None:
        """Call it once the advice has gone out, so that one which came too late is given again."""
        self.note.add(self.given)


def advise(
    router: Router, prompt: str, session: str | None, *, bodies: bool = False, for_model: str | None = None
) -> Advice:
    """It never asks a model, since the user is waiting."""
    request, ranking = router.search(router.read(prompt, for_model=for_model), top=MAX_MENTIONS)
    note = Note(router.settings.library_cache, session)
    picks = [router.library.get(skill_id) for skill_id in ranking.selected]
    named = ranking.chosen_by == "task"
    text, given = hook_context(
        router.library, picks if named else note.unseen(picks), named=named, bodies=bodies
    )
    return Advice(request, text, given, ranking.selected, ranking.retrieval, note)
