"""The prompt hook as a route, for Claude Code's `http` hooks."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import Response

from skillsurface.errors import InputError
from skillsurface.hook.advice import advise
from skillsurface.hook.conversations import History, Ledger
from skillsurface.hook.entries import ROUTE
from skillsurface.hook.events import COMPACTED, Event
from skillsurface.service import answers
from skillsurface.service.responses import json_response
from skillsurface.service.state import Service


class HookEvent(BaseModel):
    """A `UserPromptSubmit` or `PostCompact` event. Its other keys are ignored, `cwd` among them."""

    model_config = ConfigDict(extra="ignore", strict=True)

    prompt: str = Field("", examples=["coach the rep on this call"])
    hook_event_name: str | None = Field(None, description="After `PostCompact`, picks are given again.")
    session_id: str | None = Field(None, description="A pick is given only once to each session.")


class HookContext(BaseModel):
    hookEventName: Literal["UserPromptSubmit"]
    additionalContext: str


class HookAnswer(BaseModel):
    hookSpecificOutput: HookContext | None = Field(None, description="Absent when there is nothing to add.")


def hook_routes(service: Service) -> APIRouter:
    routes = APIRouter(tags=["Tasks"], responses=answers.POST_ERRORS)
    history = History()

    @routes.post(ROUTE, response_model=HookAnswer)
    async def hook(
        event: HookEvent,
        bodies: Annotated[
            bool, Query(description="Give a sure pick's instructions too, if they fit.")
        ] = False,
    ) -> Response:
        """The context to add to a prompt. `{}` if no new skill fits, or the server is still starting."""

        def answer() -> Response:
            router = service.live.router
            ledger = Ledger(router.settings.library_cache, event.session_id)
            if event.hook_event_name == COMPACTED:
                ledger.forget()
            try:
                earlier = history.before(event.session_id, event.prompt)
                advice = advise(router, event.prompt, ledger, earlier, bodies=bodies)
            except InputError:  # an empty or huge prompt is the user's affair, and no fault of the hook
                return json_response({})
            service.decided(router, advice.request, advice.selected)
            ledger.save()
            return json_response(Event().answer(advice.text))

        return await service.computing.run(answer) if service.live.status.ready else json_response({})

    return routes
