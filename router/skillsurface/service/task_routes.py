"""Routes that take a task."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from skillsurface.audit.explain import Explanation, Overview, explain
from skillsurface.errors import InputError
from skillsurface.router import Router
from skillsurface.service import answers, feedback_routes, requests
from skillsurface.service.comparison import Comparison, WholeCosts, compare
from skillsurface.service.responses import json_response
from skillsurface.service.state import Service
from skillsurface.service.workers import WorkerPool

_BATCH_STEP = 8
"""A batch queues again after this many tasks, so that it does not hold up single requests."""


def task_routes(service: Service) -> APIRouter:
    routes = APIRouter(tags=["Tasks"], responses=answers.POST_ERRORS)
    compare_with_costs = partial(compare, whole_costs=WholeCosts())

    @routes.post("/v1/route", response_model=answers.Ranking)
    async def route(body: requests.RouteRequest) -> Response:
        """Select the skills for a task. If the server has a `--model`, that makes the final choice."""
        return await service.answer(partial(_route, service, body), _routing_pool(service))

    @routes.post("/v1/route/batch", response_model=answers.Batch)
    async def route_batch(body: requests.BatchRequest) -> Response:
        """Route several tasks, in order, on one version of the library. One bad task refuses them all."""
        router, pool = service.live.router, _routing_pool(service)
        results: list[dict[str, Any]] = []
        for start in range(0, len(body.tasks), _BATCH_STEP):
            results += await pool.run(partial(_route_some, service, router, body, start), admitted=start > 0)
        answer = service.stamped({"results": results}, router)
        return await pool.run(partial(json_response, answer), admitted=True)

    @routes.post("/v1/prompt", response_model=answers.SessionPrompt | answers.Prompt)
    async def prompt(body: requests.PromptRequest) -> Response:
        """Build the skills part of a prompt, inside a token budget. The server keeps no state."""
        return await service.answer(partial(_prompt, service, body))

    @routes.post("/v1/tool", response_model=answers.ToolOutput)
    async def tool(body: requests.ToolRequest) -> Response:
        """Answer a model's call of a skill tool. The model's mistakes come back as text for it to read."""
        return await service.answer(partial(_tool, body))

    @routes.post("/v1/compare", response_model=answers.Comparison)
    async def compare_modes(body: requests.CompareRequest) -> Response:
        """The prompt in every mode, and why skills are left out. It is not logged as a decision."""
        return await service.answer(partial(_report, compare_with_costs, body))

    @routes.post("/v1/explain", response_model=answers.Explanation | answers.Overview)
    async def explain_skill(body: requests.ExplainRequest) -> Response:
        """Why a skill did or did not fire on a task, and what would change that; or why each pick did."""
        return await service.answer(partial(_report, explain, body))

    @routes.post("/v1/feedback", response_model=feedback_routes.Receipt)
    async def feedback(body: requests.FeedbackRequest) -> Response:
        """Say which skill was right. It is stored durably before the answer, and learned from just after."""

        def record(router: Router) -> dict[str, Any]:
            request = router.read(body.task)
            understood, ranking = router.search(request, history=body.history)
            if not ranking.selected:
                understood = next(request.interpretations(router.library, body.history))
            return service.live.record_feedback(understood.standalone, body.gold).to_json()

        return await service.answer(record, service.waiting)

    return routes


def _routing_pool(service: Service) -> WorkerPool:
    return service.waiting if service.live.router.settings.model else service.computing


def _route(service: Service, body: requests.RouteRequest, router: Router) -> dict[str, Any]:
    allowed = router.allowing(body.allow)
    request = allowed.read(body.task, for_model=body.for_model)
    request, ranking = allowed.decide(request, top=body.top, history=body.history)
    service.decided(router, request, ranking.selected)
    return ranking.to_json()


def _route_some(
    service: Service, router: Router, body: requests.BatchRequest, start: int
) -> list[dict[str, Any]]:
    results, allowed = [], router.allowing(body.allow)
    for position, task in enumerate(body.tasks[start : start + _BATCH_STEP], start + 1):
        try:
            request = allowed.read(task.prompt, for_model=body.for_model)
            request, ranking = allowed.decide(request, top=body.top)
        except InputError as error:
            raise type(error)(f"Task {position}: {error}") from error
        service.decided(router, request, ranking.selected)
        results.append({"id": position if task.id is None else task.id} | ranking.to_json())
    return results


def _prompt(service: Service, body: requests.PromptRequest, router: Router) -> dict[str, Any]:
    state = {}
    if body.session is None:
        allowed = router.allowing(body.allow)
        request = allowed.read(body.task, for_model=body.for_model, optional=True)
        understood, prompt = allowed.expose(
            request, mode=body.mode, budget=body.budget, loaded=body.loaded, history=body.history
        )
    elif body.history:
        raise InputError("A session keeps its own history. Send `session` or `history`, not both.")
    else:
        session = router.session(
            body.session, mode=body.mode, budget=body.budget, for_model=body.for_model, allow=body.allow
        )
        session.mark_loaded(body.loaded)
        understood, prompt = session.expose(body.task)
        state = {"session": session.to_json()}
    if understood:
        service.decided(router, understood, prompt.selected)
    return prompt.to_json() | state


def _tool(body: requests.ToolRequest, router: Router) -> dict[str, Any]:
    session = router.session(body.session, for_model=body.for_model, allow=body.allow)
    output = session.tools.call(body.name, body.arguments)
    state = None if body.session is None else session.to_json()
    return output._asdict() | {"session": state, "notes": session.take_notes()}


def _report(
    make: Callable[..., Comparison | Explanation | Overview],
    body: requests.CompareRequest | requests.ExplainRequest,
    router: Router,
) -> dict[str, Any]:
    return make(router.allowing(body.allow), **body.model_dump(exclude={"allow"})).to_json()
