"""Routes that list feedback and take it back."""

from typing import Annotated, Any

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field
from starlette.responses import Response

from skillsurface.router import Router
from skillsurface.service import answers
from skillsurface.service.library_routes import DEFAULT_PAGE, Limit, Offset, page_of
from skillsurface.service.state import Service
from skillsurface.tasks.marks import State


class Mark(BaseModel):
    id: str
    prompt: str
    gold: list[str] = Field(description="As stored, in the qualified form. Empty means that no skill fits.")
    skills: list[str] = Field(description="Today's ids for those of `gold` that the library has.")
    time: str
    state: State
    problem: str | None = Field(description="Why routing does not learn all of it.")


class Receipt(answers.Answer, Mark):
    replaced: Mark | None = Field(description="The earlier mark on the same task.")


class Listed(Mark):
    in_use: bool = Field(description="Whether routing has learned it yet.")


class Marks(answers.Page):
    feedback: list[Listed]
    learned: int = Field(description="How many marks and examples are in use. It falls as one is unlearned.")


class Withdrawn(answers.Answer, Mark):
    pass


def feedback_routes(service: Service) -> APIRouter:
    routes = APIRouter(tags=["Feedback"])

    @routes.get("/v1/feedback", response_model=Marks, responses=answers.GET_ERRORS)
    async def list_feedback(offset: Offset = 0, limit: Limit = DEFAULT_PAGE) -> Response:
        """The mark on each task, newest first."""

        def page(_: Router) -> dict[str, Any]:
            marks = service.live.feedback()[::-1]
            answer = page_of("feedback", marks, offset, limit)
            for row, mark in zip(answer["feedback"], marks[offset:], strict=False):
                row["in_use"] = service.live.uses(mark)
            return answer | {"learned": service.live.status.learned}

        return await service.answer(page, service.waiting)

    @routes.delete(
        "/v1/feedback/{id}", response_model=Withdrawn, responses=answers.GET_ERRORS | answers.errors(404)
    )
    async def withdraw_feedback(id: Annotated[str, Path(max_length=200)]) -> Response:
        """Take a mark back, so that its task has none."""
        return await service.answer(lambda _: service.live.withdraw_feedback(id).to_json(), service.waiting)

    return routes
